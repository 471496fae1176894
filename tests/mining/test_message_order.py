"""Count windows, late baskets and revisions, on messages that come in any order."""

import random

import pytest

from stream_miner import Miner
from stream_miner.mining.history import history, revisions
from tests.mining.checks import Twins, counts, mined
from tests.mining.stored import Checkpoints, restored

EVERY_ITEM = {"min_support": 0, "min_count": 1, "max_length": 1}
WINDOWS = [{}, {"window_baskets": 1}, {"window_baskets": 25}, {"window_seconds": 30}]


def disorderly(chance, length):
    """Each message has an item of its own, so a model shows just which of them count."""
    messages, lateness, ids = [], chance.choice([0, 3, 60]), chance.choice([8, 40, 400])
    for number in range(length):
        message = {"items": [f"item{number}"], "ts": 1000 + number // 2 - chance.randint(0, lateness)}
        if chance.random() < 0.9:
            message["id"] = number // 20 + chance.randrange(ids)
            message |= chance.choice([{}, {}, {"append": True}, {"append": True}, {"deleted": True}])
            message |= chance.choice([{}, {"revision": chance.randrange(4)}])
        messages.append(message)
    return messages


@pytest.mark.parametrize("window", [*WINDOWS, WINDOWS[2] | WINDOWS[3]], ids=str)
def test_neither_batching_nor_restarts_nor_purges_change_anything(window, monkeypatch):
    monkeypatch.setattr(history, "_MIN_WINDOW_ROWS", 4)
    for seed in range(12):
        chance, twins, checkpoints = random.Random(seed), Twins(**EVERY_ITEM, **window), Checkpoints()
        messages = disorderly(chance, 400)
        if "window_seconds" not in window:
            for message in chance.sample(messages, chance.choice([0, 100, 400])):
                del message["ts"]
        while messages:
            size = chance.choice([1, 2, 7, 30, 150])
            twins.add(messages[:size])
            del messages[:size]
            if chance.random() < 0.3:
                twins.miner.engine.purge()
            checkpoints.save(twins.miner.engine)
            if chance.random() < 0.3:
                twins.miner.engine = checkpoints.restore(twins.miner.engine)
            twins.checked_update(rules=False)
            engine, oracle = twins.miner.engine, twins.oracle
            assert (engine.baskets_seen, engine.late_baskets) == (oracle.baskets_seen, oracle.late_baskets)


def test_a_count_window_keeps_the_newest_of_a_backfill_read_partition_by_partition():
    miner = Miner(window_baskets=5000, **EVERY_ITEM)
    for partition in range(16):
        miner.add([{"items": [at // 1000], "ts": 10**9 + at} for at in range(partition, 50_000, 16)])
    assert miner.update().itemsets == {frozenset([str(item)]): 1000 for item in range(45, 50)}


def test_a_count_window_holds_orders_however_many_lines_each_has():
    miner = Miner(window_baskets=10_000, **EVERY_ITEM)
    lines = [{"id": order, "items": [line], "append": True} for order in range(12_000) for line in range(8)]
    for first in range(0, len(lines), 4999):
        miner.add(lines[first : first + 4999])
    assert miner.update().itemsets == {frozenset([str(line)]): 10_000 for line in range(8)}
    assert (miner.engine.baskets_seen, miner.engine.late_baskets) == (12_000, 0)


def test_a_freed_place_does_not_let_in_a_basket_older_than_one_that_expired():
    miner = Miner(window_baskets=2)
    miner.add([{"id": item, "items": [item], "ts": ts} for item, ts in (("p", 20), ("q", 30), ("r", 40))])
    miner.add([{"id": "r", "deleted": True}, {"items": ["s"], "ts": 19}])
    assert (miner.update().itemsets, miner.engine.late_baskets) == (counts(q=1), 1)
    miner.add([{"items": ["t"], "ts": 20}])
    assert miner.update().itemsets == counts(q=1, t=1)


def test_a_narrowed_count_window_keeps_the_newest_by_time():
    miner = Miner()
    miner.add([{"items": [item], "ts": ts} for item, ts in (("p", 30), ("q", 10), ("r", 20), ("s", 20))])
    assert restored(miner.engine, window_baskets=2).update().itemsets == counts(p=1, s=1)


def test_an_append_whose_own_time_expires_the_basket_begins_a_new_one():
    lines = [{"id": "a", "items": ["p"], "ts": 1000}, {"id": "a", "items": ["q"], "ts": 1011, "append": True}]
    assert mined(lines, window_seconds=10).itemsets == counts(q=1)


def order(item, revision=None):
    return {"id": "o", "revision": revision} | ({"items": [item]} if item else {"deleted": True})


@pytest.mark.parametrize(
    ("messages", "live"),
    [
        ([order("p", 2), order("q", 1)], "p"),
        ([order("p", 2), order("q", 2)], "q"),
        ([order("p", 2), order(None, 1)], "p"),
        ([order("p", 1), order(None, 2), order("p", 1)], ""),
        ([order(None, 2**63 - 1), order("p", 1)], ""),
        ([order(None, 2), order("p", 3)], "p"),
        ([order("p", 2), order("q"), order("r", 1)], "q"),
        ([order("p", 2), order(None), order("r", 1)], ""),
    ],
)
def test_a_message_below_the_highest_revision_is_ignored(messages, live, tmp_path):
    miner = Miner()
    for message in messages:
        miner.add([message])
        miner.save(tmp_path / "miner")
        miner = Miner.load(tmp_path / "miner")
    assert miner.update().itemsets == mined(messages).itemsets == counts(**dict.fromkeys(live, 1))


@pytest.mark.parametrize("window", [{"window_baskets": 50}, {"window_seconds": 500}], ids=str)
def test_the_revisions_of_cancelled_orders_are_bounded_under_a_window(window, monkeypatch):
    monkeypatch.setattr(revisions, "_LEAST_MESSAGES", 1)
    miner, checkpoints, sizes = Miner(**window), Checkpoints(), []
    for first in range(0, 20_000, 200):
        created = [
            {"id": at, "items": ["p"], "ts": 10**9 + at, "revision": 1} for at in range(first, first + 200)
        ]
        miner.add([step for each in created for step in (each, each | {"deleted": True, "revision": 2})])
        miner.add(created[-20:])
        assert not miner.engine.baskets_stored
        checkpoints.save(miner.engine)
        sizes.append(checkpoints.size)
    assert max(sizes[50:]) < 1.2 * max(sizes[:15])

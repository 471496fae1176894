"""Windows, and messages that reuse an id."""

import gc
import random
import sys
import time

import pytest

from stream_miner import Miner
from tests.mining.checks import STRATEGIES, counts, mined, traced_memory


def test_a_later_message_replaces_extends_or_removes_its_basket():
    miner = Miner(max_length=1)
    miner.add([{"id": "a", "items": ["p"]}, {"id": 7, "items": ["q"]}, {"id": "c", "items": ["r"]}])
    miner.update()
    miner.add(
        [
            {"id": "a", "items": ["s"]},
            {"id": "7", "items": ["q", "t"], "append": True},
            {"id": "c", "deleted": True},
            {"id": "new", "items": ["u"], "append": True},
            {"id": "unknown", "deleted": True},
        ]
    )
    model = miner.update()
    assert (model.baskets, model.itemsets) == (3, counts(s=1, q=1, t=1, u=1))


@pytest.mark.parametrize(
    ("later", "live"),
    [
        ([[], []], ""),
        ([{"id": "b", "deleted": True}], "p"),
        ([{"id": "b", "deleted": True}, ["r"]], "pr"),
        ([{"id": "b", "items": ["r"]}], "pr"),
        ([["r"], {"id": "b", "deleted": True}], "r"),
        ([{"id": "a", "items": ["s"]}, ["r"]], "rs"),
        ([["r"], {"id": "a", "items": ["s"], "append": True}], "rs"),
    ],
)
def test_a_count_window_holds_the_newest_baskets_and_expiry_is_final(later, live):
    first = [{"id": "a", "items": ["p"]}, {"id": "b", "items": ["q"]}]
    assert mined(first + later, window_baskets=2).itemsets == counts(**dict.fromkeys(live, 1))


def test_the_edge_of_a_time_window_is_inclusive_and_never_moves_back():
    miner = Miner(window_seconds=10)
    miner.add(
        [{"items": ["p"], "ts": 999}, {"items": ["q"], "ts": 1000}, {"id": "n", "items": ["r"], "ts": 1010}]
    )
    assert miner.update().itemsets == counts(q=1, r=1)
    miner.add([{"id": "n", "deleted": True}, {"items": ["s"], "ts": 999}])
    assert miner.update().itemsets == counts(q=1)


def test_an_append_keeps_the_later_time():
    lines = [{"id": "a", "items": ["p"], "ts": 1008}, {"id": "a", "items": ["q"], "ts": 1000, "append": True}]
    assert frozenset("pq") in mined([*lines, {"items": ["r"], "ts": 1015}], window_seconds=10).itemsets


def test_every_form_of_time_means_the_same_moment():
    times = [1_700_000_000, 1_700_000_000_000, "2023-11-14T22:13:20", "2023-11-14T23:13:20+01:00"]
    assert mined([{"items": ["p"], "ts": ts} for ts in times], window_seconds=0.5).itemsets == counts(p=4)


def test_a_clock_nine_hours_fast_expires_nothing():
    now = time.time()
    live = [{"items": ["p"], "ts": now - 1800}] * 5000
    later = [{"items": ["q"], "ts": now + 9 * 3600}, {"items": ["p"], "ts": now - 60}]
    assert mined(live + later, window_seconds=3600).baskets == 5002


@pytest.mark.parametrize("bad", [{"items": ["q"]}, ["q"]], ids=range(2))
def test_a_missing_time_is_refused_and_the_window_stays(bad):
    miner = Miner(window_seconds=10)
    miner.add([{"items": ["p"], "ts": 1000}])
    with pytest.raises(ValueError, match=r"ts|time"):
        miner.add([bad])
    assert miner.update().itemsets == counts(p=1)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_expiry_finds_itemsets_that_are_frequent_only_because_fewer_baskets_remain(strategy):
    miner = Miner(window_seconds=10, min_support=0.5, strategy=strategy)
    miner.add([{"items": ["x"], "ts": 1000}] * 8 + [{"items": ["p", "q"], "ts": 1005}] * 2)
    assert miner.update().itemsets == counts(x=8)
    miner.add([{"items": ["y"], "ts": 1012}])
    assert miner.update().itemsets == counts(p=2, q=2, pq=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{"window_baskets": 4000}, {"window_seconds": 4000}, {"window_baskets": 4000, "itemsets": "maximal"}],
)
def test_twenty_turns_of_a_window_hold_no_more_memory_than_two(settings):
    chance, items = random.Random(0), [f"item {number}" for number in range(60)]
    baskets = [chance.sample(items, 6) for _ in range(4001)]

    def turn(miner, number):
        for first in range(4000 * number, 4000 * number + 4000, 1000):
            places = range(first, first + 1000)
            miner.add([{"id": f"{at:08}", "ts": 10**9 + at, "items": baskets[at % 4001]} for at in places])
            miner.estimate()
        miner.update()

    warming = Miner(min_support=0.004, **settings)
    for number in range(3):
        turn(warming, number)
    held = {}
    with traced_memory() as memory:
        miner = Miner(min_support=0.004, **settings)
        for number in range(21):
            turn(miner, number)
            if number in (2, 20):
                gc.collect()
                sys._clear_type_cache()  # the interpreter keeps the last 4,096 attribute names
                held[number] = memory()[0]
    assert held[20] <= 1.1 * held[2]

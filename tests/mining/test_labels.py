"""Labels and times stay with their baskets through corrections, windows, spilling and saving."""

from dataclasses import replace

import numpy as np
import pytest

from stream_miner import Miner
from stream_miner.messages.baskets import batch_of_lines, batch_of_messages
from stream_miner.mining.batch import Batch
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.label_column import LabelColumn
from stream_miner.mining.limits import MAX_LABEL_VALUES
from tests.histories import CORRECTED, Add, random_history
from tests.mining.stored import Checkpoints, unpacked_bytes
from tests.mining.stored_labels import times_and_labels

LABELLED = replace(CORRECTED, labels=True, timed=True, revisions=True, first_baskets=120, increment=80)
SHAPES = {
    "no window": LABELLED,
    "no times": replace(LABELLED, timed=False),
    "count window": replace(LABELLED, window="baskets"),
    "time window": replace(LABELLED, window="seconds"),
}


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr("stream_miner.mining.history.history._MIN_WINDOW_ROWS", 16)


def labels_of(miner):
    return [labels for _, labels in times_and_labels(miner.engine)]


def values_of(engine):
    return {name: set(each.texts) - {""} for name, each in engine.history.snapshot().labels.items()}


def assert_same_baskets(engine, oracle):
    assert times_and_labels(engine) == [(basket.time_ms, basket.labels) for basket in oracle.stored()]
    pairs = {(name, value) for name, values in values_of(engine).items() for value in values}
    assert pairs == {pair for basket in oracle.stored() for pair in basket.labels.items()}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", SHAPES)
def test_random_histories_equal_the_oracle_across_checkpoints(shape, seed):
    history, checkpoints = random_history(seed, SHAPES[shape]), Checkpoints()
    miner, oracle = Miner(**history.settings), history.oracle()
    for number, step in enumerate(step for step in history.steps if isinstance(step, Add)):
        miner.add(step.messages)
        oracle.add(step.messages)
        assert_same_baskets(miner.engine, oracle)
        if number % 4 == 3:
            miner.engine.purge()
        checkpoints.save(miner.engine)
        if number % 3 == 2:
            miner.engine = checkpoints.restore(miner.engine)


@pytest.mark.parametrize("shape", SHAPES)
def test_spilled_and_saved_baskets_keep_their_labels(shape, tmp_path):
    history = random_history(7, SHAPES[shape])
    miner, oracle = Miner(**history.settings, memory_limit=1), history.oracle()
    for step in history.steps:
        if isinstance(step, Add):
            miner.add(step.messages)
            oracle.add(step.messages)
    assert_same_baskets(miner.engine, oracle)
    miner.save(tmp_path / "miner")
    assert_same_baskets(Miner.load(tmp_path / "miner").engine, oracle)


@pytest.mark.parametrize("together", [False, True])
def test_a_replacement_takes_its_own_labels_and_an_append_keeps_the_baskets(together):
    messages = [
        {"id": "replaced", "items": ["a"], "store": 1, "channel": "web"},
        {"id": "extended", "items": ["a"], "store": 2},
        {"id": "replaced", "items": ["b"], "store": 3},
        *[{"id": "extended", "items": ["b"], "append": True, "store": 4, "channel": "web"}] * 5,
        {"id": "begun", "items": ["b"], "append": True, "store": 5},
    ]
    miner = Miner(labels=["store", "channel"])
    for some in [messages] if together else [[message] for message in messages]:
        miner.add(some)
    assert labels_of(miner) == [{"store": "3"}, {"store": "2"}, {"store": "5"}]


def test_labels_may_be_named_reordered_and_dropped_between_runs(tmp_path):
    miner, path = Miner(), tmp_path / "miner"
    for number, labels in enumerate([["store"], ["channel", "store"], ["channel"], ["store"], []]):
        miner.add([{"items": ["a"], "store": f"s{number}", "channel": f"c{number}"}])
        miner.save(path)
        miner = Miner.load(path, labels=labels)
    assert labels_of(miner) == [
        {},
        {"store": "s1"},
        {"store": "s2", "channel": "c2"},
        {"channel": "c3"},
        {"store": "s4"},
    ]


def test_a_saved_miner_holds_no_value_that_only_removed_baskets_had(tmp_path):
    miner = Miner(labels=["store"], window_seconds=1000)
    stores = {"expired": 1, "deleted": 500, "replaced": 500}
    miner.add([{"id": id_, "items": ["a"], "ts": ts, "store": f"secret {id_}"} for id_, ts in stores.items()])
    miner.add(
        [
            {"id": "replaced", "items": ["a"], "ts": 1200, "store": "kept store", "revision": 2},
            {"id": "replaced", "items": ["a"], "ts": 1200, "store": "secret stale", "revision": 1},
            {"id": "replaced", "items": ["b"], "ts": 1200, "store": "secret append", "append": True},
            {"id": "deleted", "deleted": True, "store": "secret delete"},
            {"items": ["a"], "ts": 2, "store": "secret late"},
        ]
    )
    miner.save(tmp_path / "miner")
    content = unpacked_bytes(tmp_path / "miner")
    assert b"kept store" in content
    assert b"secret" not in content


def test_a_snapshot_keeps_its_values_when_their_codes_are_given_out_again():
    miner = Miner(labels=["store"])
    miner.add([{"id": 1, "items": ["a"], "store": "old"}, {"items": ["a"], "store": "other"}])
    before = miner.engine.history.snapshot().label("store")
    miner.add([{"id": 1, "deleted": True}])
    miner.add([{"items": ["a"], "store": "new"}])
    after = miner.engine.history.snapshot().label("store")
    assert before.code("old") == after.code("new")
    assert (before.code("new"), after.code("old"), after.code("")) == (None, None, None)


def test_past_the_limit_nothing_is_added_until_a_value_has_gone():
    miner, numbers = Miner(labels=["channel", "customer"]), list(range(MAX_LABEL_VALUES))
    miner.add(Batch.of([["a"]] * len(numbers), numbers).with_labels({"customer": numbers}))
    known = {"id": 1, "items": ["b"], "customer": 7, "channel": "web", "revision": 5}
    with pytest.raises(ValueError, match="`customer` would have more than 65,535 distinct values"):
        miner.add([known, {"items": ["b"], "customer": "new"}])
    assert values_of(miner.engine) == {"customer": set(map(str, numbers))}
    assert miner.engine.baskets_stored == len(numbers)

    miner.add([known | {"revision": 4}])
    miner.add([{"items": ["b"], "customer": "new"}])
    assert values_of(miner.engine)["customer"] == set(map(str, numbers)) - {"1"} | {"new"}


def test_a_label_costs_two_bytes_a_basket():
    def size(**columns):
        miner = Miner()
        miner.add(Batch.of([["a"]] * 1000).with_labels(columns))
        return sum(segment.stored.nbytes for segment in miner.engine.history.segments)

    assert size(store=list(range(1000))) - size() == 2000
    assert size(store=[None] * 1000) == size()


@pytest.mark.parametrize(
    "value", [1.5, True, ["a"], {"a": 1}, "x" * 1025, "\ud800"], ids=lambda v: ascii(v)[:9]
)
def test_a_value_is_checked_as_an_item_is(value):
    miner = Miner(labels=["store"])
    with pytest.raises(ValueError, match=r"basket 2: the label `store` is"):
        miner.add([{"items": ["a"], "store": 1}, {"items": ["a"], "store": value}])
    assert miner.engine.baskets_stored == 0


def test_a_batch_carries_its_labels_through_every_operation():
    first = batch_of_lines([b'{"items": [], "Store no.": 7}', b'{"items": [], "x": 1.5}'], 1, ["Store no."])
    second = batch_of_messages([["a"], {"items": [], "channel": "web"}], ["channel"])
    coded = LabelColumn.coded(Texts.of(["unused", " ", "shop"]), np.array([2, -1, 1], np.int8))
    third = Batch.of([[], [], []]).with_labels({"channel": coded})
    batch = Batch.from_arrays(Batch.join([first, second, third]).to_arrays())
    assert {name: column.tolist() for name, column in batch.labels.items()} == {
        "Store no.": ["7", None, None, None, None, None, None],
        "channel": [None, None, None, "web", "shop", None, None],
    }
    assert batch.slice(3, 5).take(np.array([1])).labels["channel"].values.tolist() == ["shop"]


@pytest.mark.parametrize("name", ["maximal", "time-window"])
def test_a_miner_saved_before_labels_existed_takes_them_from_then_on(name, pytestconfig):
    miner = Miner.load(pytestconfig.rootpath / "tests" / "format_1" / f"{name}.miner", labels=["store"])
    before = times_and_labels(miner.engine)
    newest = max(0, *(time for time, _ in before))
    miner.add([{"items": ["a"], "store": 1, "ts": newest / 1000}])
    assert times_and_labels(miner.engine) == [*((time, {}) for time, _ in before), (newest, {"store": "1"})]

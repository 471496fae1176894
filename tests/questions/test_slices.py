"""How a slice, a period and a series are written and read."""

from datetime import UTC, date, datetime

import numpy as np
import pytest

from stream_miner import Miner
from stream_miner.questions.slices import Slice


@pytest.fixture
def miner():
    miner = Miner(labels=["store"])
    miner.add([["tea"]])  # It has no time.
    miner.add(
        [
            {"items": ["tea", 7], "ts": "2026-10-24T23:30:00Z", "store": 12},
            {"items": ["tea"], "ts": "2026-10-25T23:30:00Z", "store": "12"},
            {"items": ["jam"], "ts": "2026-10-28T00:00:00Z", "store": "a=b"},
        ]
    )
    return miner


@pytest.mark.parametrize(
    "since",
    [
        "2026-10-28",
        "20261028",
        date(2026, 10, 28),
        datetime(2026, 10, 28),
        np.datetime64("2026-10-28"),
        "2026-10-28T01:00:00+01:00",
        datetime(2026, 10, 28, tzinfo=UTC).timestamp(),
    ],
)
def test_forms_of_a_time(miner, since):
    assert (miner.count([], since=since), miner.count([], until=since)) == (1, 2)


def test_values_of_a_label(miner):
    counts = [
        miner.count([], where={"store": each}) for each in (12, ["12", "a=b"], None, [], "13", [*range(20)])
    ]
    assert counts == [2, 3, 1, 0, 0, 2]


def test_days_are_those_of_the_zone_and_none_is_skipped(miner):
    def days(**zone):
        return [(point.key, point.count, point.baskets) for point in miner.series(["tea"], "day", **zone)]

    rest = [("2026-10-26", 0, 0), ("2026-10-27", 0, 0), ("2026-10-28", 0, 1), (None, 1, 1)]
    assert days() == [("2026-10-24", 1, 1), ("2026-10-25", 1, 1), *rest]
    assert days(zone="Europe/London") == [("2026-10-25", 2, 2), *rest]  # A day of 25 hours.


def test_a_mistyped_id_is_told_from_a_pair_that_nobody_buys(miner, recwarn):
    assert (miner.count(["tea", 7]), miner.count(["tea", "jam"]), len(recwarn)) == (1, 0, 0)
    with pytest.warns(UserWarning, match="'taa' is unknown"):
        assert miner.count(["taa", "jam"]) == 0


@pytest.mark.parametrize(
    ("terms", "fields"),
    [
        (["2026"], {"since": "2026-01-01", "until": "2027-01-01"}),
        (["2026-12", "store=a=b"], {"since": "2026-12-01", "until": "2027-01-01", "where": {"store": "a=b"}}),
        (["2028-02-28"], {"since": "2028-02-28", "until": "2028-02-29"}),
        (["..2026-03", "store=2", "store=1"], {"until": "2026-03-01", "where": {"store": [1, 2]}}),
    ],
)
def test_terms(terms, fields):
    assert Slice.of_terms(terms) == Slice.of(**fields)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda miner: miner.count("tea"), "list of ids"),
        (lambda miner: miner.count(range(101)), "at most 100 nodes"),
        (lambda miner: miner.count([], where={"shop": 1}), "not among mining.labels. Choose from store"),
        (lambda miner: miner.count([], where={"store": 1.5}), "text or an integer"),
        (lambda miner: miner.count([], since="2026-13"), "not a time"),
        (lambda miner: miner.series([], "year"), "day, week, month, store"),
        (lambda miner: miner.series([], "day", zone="../Mars"), "no time zone"),
        (lambda miner: miner.mine(window_baskets=5), "window_baskets: not a setting"),
        (lambda miner: miner.mine(min_support=5), "min_support"),
        (lambda miner: miner.compare({"store": 12}, {}), "where, since and until"),
        (lambda miner: miner.compare(last="fortnight"), "day, week, month"),
        (lambda miner: miner.compare(last="99999w"), "before the year 1"),
        (lambda miner: Miner().compare(last="week"), "No basket has a time"),
    ],
)
def test_refusals(miner, ask, words):
    with pytest.raises(ValueError, match=words):
        ask(miner)


def test_a_slice_that_a_few_large_baskets_blow_up_names_a_basket_size():
    miner = Miner(max_itemsets=1000)
    miner.add([{"items": items, "ts": "2026-11-05"} for items in [["tea", "jam"]] * 50 + [[*range(30)]]])
    with pytest.raises(ValueError, match="max_basket_size = 2"):
        miner.mine(since="2026")

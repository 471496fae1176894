"""Whether chance explains a change, and which changes come first."""

from random import Random

import pytest
from scipy.stats import fisher_exact

from stream_miner import Miner

OCTOBER, NOVEMBER = {"until": "2026-11-01"}, {"since": "2026-11-01"}


def month(number, sizes):
    """`sizes` has the number of baskets of each kind. Every third is from the north."""
    baskets = [kind.split() for kind, size in sizes.items() for _ in range(size)]
    return [
        {
            "items": items,
            "ts": f"2026-{number}-{1 + at % 30:02}T12:00:00Z",
            "store": "south" if at % 3 else "north",
        }
        for at, items in enumerate(baskets)
    ]


@pytest.fixture(scope="module")
def shop():
    miner = Miner(min_support=0.02, labels=["store"])
    miner.add(month(10, {"tree star": 4, "tree": 9, "pumpkin candle": 90, "tea milk": 100, "bread": 300}))
    miner.add(
        month(11, {"tree star lights": 70, "tree": 9, "pumpkin candle": 2, "tea milk": 130, "bread": 370})
    )
    return miner


def p_value(hits, trials, other_hits, other_trials):
    table = [[hits, trials - hits], [other_hits, other_trials - other_hits]]
    return min(1, 2 * min(fisher_exact(table, tail).pvalue for tail in ("less", "greater")))


def itemsets(changes):
    return [" ".join(sorted(change.antecedent | change.consequent)) for change in changes]


def test_p_values_are_fishers(shop):
    for change in shop.compare(OCTOBER, NOVEMBER):
        before, after = change.before, change.after
        assert change.p_value == pytest.approx(
            p_value(before.count, before.baskets, after.count, after.baskets)
        )
        expected = p_value(before.count, before.antecedent_count, after.count, after.antecedent_count)
        assert change.confidence_p_value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("one", "other", "disjoint"),
    [
        ({}, NOVEMBER, (OCTOBER, NOVEMBER)),
        (OCTOBER, {}, (OCTOBER, NOVEMBER)),
        (
            {"until": "2026-11-20"},
            {"since": "2026-10-20"},
            ({"until": "2026-10-20"}, {"since": "2026-11-20"}),
        ),
    ],
)
def test_baskets_in_both_slices_are_not_tested_against_themselves(shop, one, other, disjoint):
    for change in shop.compare(one, other):
        items = change.antecedent | change.consequent
        numbers = [shop.count(each, **part) for part in disjoint for each in (items, [])]
        assert change.p_value == pytest.approx(p_value(*numbers))


def test_rising_and_falling_have_the_significant_changes_first(shop):
    changes = shop.compare(last="month", until="2026-12-01")
    assert list(changes) == list(shop.compare(OCTOBER, NOVEMBER))
    assert itemsets(changes.falling) == ["candle pumpkin"] * 2
    assert [change.significant for change in changes.rising] == [True] * 9 + [False] * 2
    assert itemsets(changes.rising[-2:]) == ["milk tea"] * 2
    assert itemsets(changes.rising.varied(2)) == ["lights star", "milk tea"]


def test_the_last_period_ends_with_the_newest_basket(shop):
    changes = shop.compare(last="week", where={"store": "south"})
    south = {"where": {"store": "south"}}
    assert changes.after.baskets == shop.count([], since="2026-11-24", **south)
    assert changes.before.baskets == shop.count([], since="2026-11-17", until="2026-11-24", **south)


def test_chance_is_not_called_a_change():
    random, miner = Random(1), Miner(min_support=0.004, min_confidence=0.1, labels=["coin"])
    weights = [1 / rank for rank in range(1, 61)]
    miner.add(
        [{"items": random.choices(range(60), weights, k=5), "coin": random.randrange(2)} for _ in range(4000)]
    )
    changes = miner.compare({"where": {"coin": 0}}, {"where": {"coin": 1}})
    assert (changes.p_value < 0.05).sum() > 20
    assert not changes.significant.any()


def test_an_empty_slice_compares(shop):
    changes = shop.compare({"where": {"store": "east"}}, NOVEMBER)
    assert {(each.before.baskets, each.before.support, each.p_value) for each in changes} == {(0, 0, 1)}
    assert list(shop.compare({"since": "2030"}, {"since": "2031"}).rising.varied()) == []

import random
from dataclasses import replace
from statistics import mean

import pytest
from scipy.stats import spearmanr

from stream_miner import Miner
from tests import data
from tests.histories import LARGE, Add, random_history
from tests.mining.checks import Twins, assert_exact, rule_counts

DRIFTING = replace(
    LARGE, items=40, categories=6, first_baskets=1200, increment=200, rounds=7, change_chance=0
)


def estimates(seed, shape):
    """Yields each estimate with the model before it and the oracle. Only the first model is exact."""
    history = random_history(seed, shape)
    twins = Twins(
        history.taxonomy, **history.settings | {"min_confidence": 0.4, "max_length": 3, "bin_size": 50}
    )
    first, *later = (step.messages for step in history.steps if isinstance(step, Add))
    twins.add(first)
    model = twins.checked_update()
    for messages in filter(None, later):
        twins.add(messages)
        before, model = model, twins.miner.estimate()
        yield before, model, twins.oracle


@pytest.mark.parametrize(
    "shape",
    [
        DRIFTING,
        replace(DRIFTING, window="baskets", reused_ids=True),
        replace(DRIFTING, window="seconds", node_support=True),
    ],
    ids=["growing", "count window", "time window"],
)
def test_rules_enter_and_leave_only_on_exact_counts_and_exact_flags_are_true(shape):
    entered = left = estimated = 0
    for seed in range(2):
        for before, model, oracle in estimates(seed, shape):
            old, new, true = rule_counts(before), rule_counts(model), oracle.rules()
            assert model.baskets == oracle.baskets
            assert all(new[rule] == true.get(rule) for rule in new.keys() - old.keys())
            assert not (old.keys() - new.keys()) & true.keys()
            for rule in model.rules:
                assert 0.4 <= rule.confidence <= 1
                if rule.exact:
                    assert rule.count == oracle.count(rule.antecedent | rule.consequent)
                    assert rule.confidence == pytest.approx(rule.count / oracle.count(rule.antecedent))
                    assert rule.confidence / rule.lift == pytest.approx(
                        oracle.count(rule.consequent) / model.baskets
                    )
                estimated += not rule.exact
            if model.exact:
                assert_exact(model, oracle)
            entered, left = entered + len(new.keys() - old.keys()), left + len(old.keys() - new.keys())
    assert entered
    assert left
    assert estimated


@pytest.mark.parametrize("window", [None, 1000])
def test_estimates_stay_within_hard_bounds_when_the_trend_breaks(window):
    chance = random.Random(1)
    rising = [[item for item in "pqrs" if chance.random() < 0.3 + at / 2000] + ["z"] for at in range(1000)]
    fallen = [chance.sample("pqxyz", 2) for _ in range(600)]
    miner = Miner(min_support=0.01, bin_size=100, window_baskets=window, min_r2=0, max_error=100)
    miner.add(rising)
    base = miner.update()

    def most(baskets, itemset):
        return min(sum(item in basket for basket in baskets) for item in itemset)

    for end in range(100, 601, 100):
        miner.add(fallen[end - 100 : end])
        model, gone = miner.estimate(), rising[:end] if window else []
        assert not model.exact
        for itemset in model.itemsets.keys() & base.itemsets.keys():
            count = model.itemsets[itemset]
            assert -most(gone, itemset) <= count - base.itemsets[itemset] <= most(fallen[:end], itemset)
            assert count <= most(rising[len(gone) :] + fallen[:end], itemset)


def test_an_estimate_is_an_exact_update_at_first_after_a_change_and_at_the_longevity():
    twins, baskets = Twins(longevity=30, bin_size=10), [["p", "q"], ["p"]] * 5
    exact = []
    for number in range(7):
        twins.add(baskets)
        if number == 5:
            twins.change({"op": "move", "id": "p", "parent": "P"})
        model = twins.miner.estimate()
        exact.append(model.report.kind != "estimate")
        if exact[-1]:
            assert_exact(model, twins.oracle)
    assert exact == [True, False, False, True, False, True, False]


def test_new_itemsets_wait_for_an_exact_update():
    miner = Miner(min_support=0.2, bin_size=10)
    miner.add([["p", "q"]] * 20)
    miner.update()
    miner.add([["x", "y"]] * 20)
    estimate = miner.estimate()
    assert not estimate.exact
    assert frozenset("xy") not in estimate.itemsets
    assert miner.update().itemsets[frozenset("xy")] == 20


@pytest.mark.parametrize("windowed", [False, True], ids=["growing", "window"])
@pytest.mark.parametrize(
    ("dataset", "has_taxonomy", "min_support"),
    [
        ("foodmart", True, 0.005),
        ("fruithut", True, 0.005),
        ("retail", False, 0.005),
        ("online_retail", False, 0.01),
    ],
)
def test_accuracy_after_an_increment_half_the_size_of_the_base(dataset, has_taxonomy, min_support, windowed):
    baskets, taxonomy = data.baskets(dataset), data.edges(f"{dataset}/taxonomy.csv") if has_taxonomy else ()
    size = len(baskets) * 2 // 3
    miner = Miner(taxonomy, min_support=min_support, window_baskets=size if windowed else None)
    miner.add(baskets[:size])
    base = miner.update()
    for first in range(size, len(baskets), 1000):
        miner.add(baskets[first : first + 1000])
        estimate = miner.estimate()
    exact = miner.update()
    assert not estimate.exact
    assert sum(estimate.report.classes.values()) > 0

    stale, guessed, true = (
        {itemset: count / model.baskets for itemset, count in model.itemsets.items() if len(itemset) > 1}
        for model in (base, estimate, exact)
    )
    shared = list(stale.keys() & guessed.keys() & true.keys())
    error, stale_error = (mean(abs(told[key] / true[key] - 1) for key in shared) for told in (guessed, stale))
    assert error <= min(0.03, stale_error / 2)
    assert spearmanr([guessed[key] for key in shared], [true[key] for key in shared]).statistic >= 0.98
    assert exact.report.estimate_error == pytest.approx(error, abs=0.01)

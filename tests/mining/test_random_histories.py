"""After every update of a random history, the model is the one that mining from scratch gives."""

import random
from copy import deepcopy
from dataclasses import replace

import pytest

from stream_miner import Miner
from tests.histories import CORRECTED, LARGE, PLAIN, random_history
from tests.mining.checks import STRATEGIES, assert_exact, assert_measures, replay

SHAPES = {
    "plain": PLAIN,
    "corrected": CORRECTED,
    "count window": replace(CORRECTED, window="baskets"),
    "time window": replace(CORRECTED, window="seconds"),
    "node supports": replace(CORRECTED, node_support=True, ignore=True),
    "everything": replace(CORRECTED, window="baskets", node_support=True, ignore=True),
    "disorder": replace(
        CORRECTED, window="baskets", timed=True, revisions=True, max_basket_size=True, rare_items=True
    ),
}
LARGE_SHAPES = {
    "plain": LARGE,
    "time window": replace(LARGE, reused_ids=True, window="seconds"),
    "node supports": replace(LARGE, reused_ids=True, retirement=True, window="baskets", node_support=True),
}


def check_seeds(seeds, shape, *between, **overrides):
    for seed in seeds:
        for number, (model, oracle) in enumerate(replay(random_history(seed, shape), *between, **overrides)):
            print(f"seed {seed}, round {number}")  # shown if the next line fails
            assert_exact(model, oracle)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("shape", SHAPES)
def test_small_histories(shape, strategy):
    first = 100 * list(SHAPES).index(shape)
    check_seeds(range(first, first + 12), SHAPES[shape], strategy=strategy)


@pytest.mark.parametrize("strategy", ["auto", "idte2", "idte"])
@pytest.mark.parametrize("shape", LARGE_SHAPES)
def test_small_increments_on_a_long_tail(shape, strategy):
    check_seeds([1 + STRATEGIES.index(strategy)], LARGE_SHAPES[shape], strategy=strategy)


@pytest.mark.parametrize("shape", ["plain", "time window"])
def test_maximal_itemsets_on_a_long_tail(shape):
    check_seeds([1], LARGE_SHAPES[shape], itemsets="maximal", strategy="idte2", max_length=0)


@pytest.mark.parametrize("strategy", ["idte2", "idte", "remine"])
def test_a_history_that_does_not_fit_the_memory_limit(strategy):
    shape = replace(LARGE_SHAPES["node supports"], items=40, categories=6, first_baskets=1200, rounds=8)
    check_seeds([1], shape, memory_limit=1, strategy=strategy)


@pytest.mark.parametrize("itemsets", ["closed", "maximal"])
@pytest.mark.parametrize("shape", ["corrected", "count window", "time window"])
def test_closed_and_maximal_itemsets_with_the_same_rules(shape, itemsets):
    check_seeds(range(12), replace(SHAPES[shape], first_baskets=80, increment=8), itemsets=itemsets)


@pytest.mark.parametrize("itemsets", ["frequent", "maximal"])
@pytest.mark.parametrize("shape", ["count window", "time window", "disorder"])
def test_saving_and_loading_at_any_moment_changes_nothing(shape, itemsets, tmp_path):
    chance = random.Random(0)

    def reloaded(miner):
        if chance.random() < 0.3:
            miner.save(tmp_path / "miner")
            return Miner.load(tmp_path / "miner")
        return miner

    check_seeds(range(6), SHAPES[shape], reloaded, itemsets=itemsets, strategy="idte2")


@pytest.mark.parametrize("settings", [{}, {"memory_limit": 1}], ids=["in memory", "spilled"])
def test_freeing_codes_changes_no_model_past_or_present(settings):
    def purged(miner):
        miner.engine.purge()
        return miner

    shape = replace(SHAPES["disorder"], node_support=True, ignore=True)
    for seed in range(6):
        rounds = replay(random_history(seed, shape), purged, **settings)
        models = [(model, deepcopy(oracle)) for model, oracle in rounds]
        assert models[0][0].catalogue.vocabulary is not models[-1][0].catalogue.vocabulary
        for model, oracle in models:
            assert_exact(model, oracle)


@pytest.mark.parametrize("shape", ["corrected", "time window", "everything", "disorder"])
def test_estimates_on_the_way_leave_exact_updates_exact(shape):
    def estimated(miner):
        miner.estimate()
        return miner

    check_seeds(range(10), SHAPES[shape], estimated, bin_size=4, strategy="idte2")


def test_measures_use_true_counts_of_subsets_that_are_not_frequent():
    unlisted = 0
    for seed in range(6):
        for model, oracle in replay(random_history(seed, SHAPES["node supports"])):
            assert_measures(model, oracle)
            unlisted += sum(rule.antecedent not in model.itemsets for rule in model.rules)
    assert unlisted


@pytest.mark.parametrize("strategy", ["idte2", "idte", "remine"])
def test_a_forced_strategy_is_the_one_that_runs(strategy):
    history = random_history(2, LARGE)
    kinds = [model.report.kind for model, _ in replay(history, strategy=strategy)]
    assert kinds[0] == "first"
    assert set(kinds[1:]) == {strategy}


def test_random_histories_meet_all_seven_cases_of_idte2():
    met = set()
    for seed in range(12):
        for model, _ in replay(random_history(seed), strategy="idte2"):
            met |= {case for case, cost in model.report.cases.items() if cost.itemsets}
    assert met == set(range(1, 8))

"""A model never changes once returned."""

from dataclasses import replace

import pytest

from stream_miner import Miner
from tests.histories import CORRECTED, apply, random_history
from tests.mining.checks import counts, mined, rule_counts


@pytest.mark.parametrize("itemsets", ["frequent", "closed", "maximal"])
@pytest.mark.parametrize("seed", range(3))
def test_a_model_first_read_after_later_updates_shows_its_own_moment(itemsets, seed):
    history = random_history(seed, replace(CORRECTED, window="baskets"))
    miner = Miner(history.taxonomy, **history.settings, itemsets=itemsets, bin_size=4)
    oracle, unread = history.oracle(itemsets=itemsets), []
    for steps in history.rounds:
        for step in steps:
            apply(step, miner)
            apply(step, oracle)
            miner.estimate()
        unread.append((miner.update(), oracle.itemsets(), oracle.rules(), dict(oracle.taxonomy.names)))
    for model, listed, rules, names in unread:
        assert model.itemsets == listed
        assert rule_counts(model) == rules
        assert all(name == names.get(node, node) for rule in model.rules for node, name in rule.names.items())


def test_an_estimate_stays_as_it_was_returned():
    def estimates(miner):
        miner.add([["p", "q"], ["p"], ["q", "r"]] * 50)
        miner.update()
        for number in range(5):
            miner.add([["p", "q"]] * number + [["r"]] * 10)
            yield miner.estimate()
        miner.update()

    def contents(model):
        return model.baskets, dict(model.itemsets), rule_counts(model)

    read_at_once = [contents(model) for model in estimates(Miner(bin_size=10))]
    read_later = [contents(model) for model in list(estimates(Miner(bin_size=10)))]
    assert read_later == read_at_once


def test_the_miner_keeps_no_hold_on_the_lists_it_was_given():
    miner, basket = Miner(), ["p"]
    miner.add([basket])
    basket.append("q")
    assert miner.update().itemsets == counts(p=1)


def test_itemsets_behave_as_a_read_only_mapping():
    itemsets = mined([["p", "q"], ["p"], ["r"]], min_support=0.5).itemsets
    assert (list(itemsets), list(itemsets.values())) == ([frozenset("p")], [2])
    for absent in frozenset("r"), frozenset("pq"), frozenset(["p", "never seen"]), frozenset(), 7:
        assert absent not in itemsets
        with pytest.raises(KeyError):
            itemsets[absent]
    with pytest.raises(TypeError):
        itemsets[frozenset("p")] = 3

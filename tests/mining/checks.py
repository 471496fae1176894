"""Comparisons of a Miner with the oracle."""

import tracemalloc
from contextlib import contextmanager

import pytest

from stream_miner import Miner
from tests.histories import apply
from tests.oracle import Oracle

STRATEGIES = ["auto", "idte2", "idte", "remine"]


def counts(**itemsets):
    """Itemsets of one-letter nodes: counts(p=2, pq=1)."""
    return {frozenset(nodes): count for nodes, count in itemsets.items()}


def rule_counts(model):
    rules = {(rule.antecedent, rule.consequent): rule.count for rule in model.rules}
    assert len(rules) == len(model.rules), "a rule is listed twice"
    return rules


def assert_exact(model, oracle, rules=True):
    assert model.exact
    assert model.baskets == oracle.baskets
    assert dict(model.itemsets.items()) == oracle.itemsets()
    assert len(model.itemsets) == len(oracle.itemsets())
    if rules:
        assert rule_counts(model) == oracle.rules()


def assert_measures(model, oracle):
    for rule in model.rules:
        confidence = rule.count / oracle.count(rule.antecedent)
        lift = confidence * oracle.baskets / oracle.count(rule.consequent)
        expected = (rule.count / oracle.baskets, confidence, lift)
        assert (rule.support, rule.confidence, rule.lift) == pytest.approx(expected)


def replay(history, between=lambda miner: miner, **overrides):
    """Yield the model and the oracle after each round. `between` may swap the miner after any step."""
    miner, oracle = Miner(history.taxonomy, **history.settings | overrides), history.oracle(**overrides)
    for steps in history.rounds:
        for step in steps:
            apply(step, miner)
            apply(step, oracle)
            miner = between(miner)
        yield miner.update(), oracle


class Twins:
    """A Miner and an oracle that are told the same things."""

    def __init__(self, taxonomy=(), **settings):
        self.miner, self.oracle = Miner(taxonomy, **settings), Oracle(taxonomy, **settings)

    def add(self, messages):
        self.miner.add(messages)
        self.oracle.add(messages)

    def change(self, changes):
        self.miner.change(changes)
        self.oracle.change(changes)

    def checked_update(self, rules=True):
        model = self.miner.update()
        assert_exact(model, self.oracle, rules)
        return model


def mined(baskets, taxonomy=(), **settings):
    miner = Miner(taxonomy, **settings)
    miner.add(baskets)
    return miner.update()


@contextmanager
def traced_memory():
    """Yields a function that gives the bytes held now and at the peak, arrays included."""
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()

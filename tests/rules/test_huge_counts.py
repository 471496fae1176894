"""Verdicts stay exact where products of counts are past floats and 64-bit integers."""

import random
from fractions import Fraction
from math import prod

import numpy as np
import pytest

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.comparisons import product_at_least
from stream_miner.mining.rules.pruning import select_splits
from stream_miner.mining.rules.settings import RuleSettings
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue, Node


@pytest.mark.parametrize("bits", [3, 20, 31, 45])
@pytest.mark.parametrize("ratio", [Fraction(1), Fraction(11, 10), Fraction(10**25 + 1, 10**25)])
def test_products_compare_as_python_integers_do(bits, ratio):
    draw = random.Random(bits)
    pairs = []
    for _ in range(300):
        a, b = draw.randrange(2, 2**bits), draw.randrange(2, 2**bits)
        tenths = int(ratio * 10)
        even, near = [a, a, b], [a - 1, a + 1, b]
        left, right = draw.choice([(even, even), (even, near), (near, even), (even, [a, b, b])])
        pairs.append(([*left, tenths], [*right, 10]))
    left, right = (list(np.array(side).T) for side in zip(*pairs, strict=True))
    expected = [prod(above) >= ratio * prod(below) for above, below in pairs]
    assert product_at_least(left, ratio, right).tolist() == expected


@pytest.mark.parametrize(("gain", "kept"), [(1, True), (0, False), (-1, False)])
def test_the_least_gain_in_confidence_counts_among_a_trillion_baskets(gain, kept):
    big = 10**11
    # p => r has confidence (big - 1) / big, and p q => r has (big - 2) / (big - 1) at gain -1.
    short, long = {1: (big - 1, big), 0: (big, big), -1: (big, big - 1)}[gain]
    counts = {"p": 2 * short, "q": 5 * big, "r": 5 * big, "pr": 2 * (short - 1), "qr": 2 * big}
    counts |= {"pq": long, "pqr": long - 1}
    catalogue = Catalogue.of(Node(item, item) for item in "pqr")
    nodes = [sorted(map(catalogue.code, itemset)) + [-1] * (3 - len(itemset)) for itemset in counts]
    every = np.ones(len(counts), bool)
    table = ItemsetTable(np.array(nodes, np.int32), np.array([*counts.values()]), 10 * big, every, every)
    rules = Rules.of(select_splits(table, catalogue, RuleSettings(drop_redundant=True)), table, catalogue)
    assert any(rule.antecedent == {"p", "q"} for rule in rules) == kept

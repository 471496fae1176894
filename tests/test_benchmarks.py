"""The benchmark's data is reproducible, and it notices a miner that gives a different result."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.harness.agreement import DisagreementError, digest_of_peer
from benchmarks.harness.baskets import Baskets, matrix_of_lines
from benchmarks.harness.generator import Shape, generate
from benchmarks.harness.ours import check, mined
from benchmarks.harness.workloads import Workload
from tests.oracle import Oracle

SHAPE = Shape(300, items=60, groups=3, fanout=2, mean_size=3, patterns=10)
WORKLOAD = Workload("tiny", True, 0.05, max_length=3)


def test_a_seed_fixes_the_generated_baskets():
    assert generate(SHAPE).lists() == generate(SHAPE).lists()
    assert generate(SHAPE).lists() != generate(replace(SHAPE, seed=2)).lists()


def test_generated_baskets_have_a_long_tail_that_drifts():
    matrix = generate(Shape(20_000, items=2_000, drift=1)).matrix
    early, late = matrix[:2_000].sum(axis=0), matrix[-2_000:].sum(axis=0)
    best_sellers = np.argsort(early)[-100:]
    assert matrix.nnz / 20_000 == pytest.approx(8, rel=0.05)
    assert early[best_sellers].sum() > early.sum() / 3
    assert late[best_sellers].sum() < early[best_sellers].sum() / 2


def test_the_lines_that_a_peer_encodes_give_the_same_extended_baskets():
    baskets = generate(SHAPE)
    encoded, extended = matrix_of_lines(baskets.lines(), baskets.edges), baskets.extended()
    assert np.array_equal(
        (encoded.astype(int) @ encoded.T).toarray(), (extended.astype(int) @ extended.T).toarray()
    )


def digest_of(baskets: Baskets, counts: dict):
    codes = baskets.codes()
    nodes = np.array([codes[node] for itemset in counts for node in itemset])
    return digest_of_peer(baskets, nodes, np.array(list(map(len, counts))), np.array(list(counts.values())))


@pytest.fixture
def mined_both_ways():
    baskets = generate(SHAPE)
    oracle = Oracle(taxonomy=baskets.edges, min_support=WORKLOAD.support, max_length=WORKLOAD.max_length)
    oracle.add(baskets.lists())
    return baskets, mined(WORKLOAD, baskets).update(), oracle.itemsets()


def test_order_and_itemsets_of_a_node_with_its_ancestor_are_no_disagreement(mined_both_ways):
    baskets, model, counts = mined_both_ways
    listed = dict(reversed(counts.items())) | {frozenset(baskets.edges[0]): 7}
    check(baskets, model, digest_of(baskets, listed))


def test_a_wrong_count_or_a_missing_or_different_itemset_is_caught(mined_both_ways):
    baskets, model, counts = mined_both_ways
    pair = next(itemset for itemset in counts if len(itemset) == 2)
    without = {itemset: count for itemset, count in counts.items() if itemset != pair}
    rare = next(frozenset([name]) for name in baskets.names if frozenset([name]) not in counts)
    for wrong in (counts | {pair: counts[pair] + 1}, without, without | {rare: counts[pair]}):
        with pytest.raises(DisagreementError):
            check(baskets, model, digest_of(baskets, wrong))

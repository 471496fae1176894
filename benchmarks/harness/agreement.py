"""Checks that two miners found the same itemsets with the same counts, in whatever order."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from benchmarks.harness.baskets import Baskets


class DisagreementError(Exception):
    pass


class Digest(NamedTuple):
    itemsets: int
    checksum: int


def digest(baskets: Baskets, nodes, counts) -> Digest:
    """`nodes` has a row per itemset of columns of the baskets' matrix, padded with -1."""
    weights = np.random.default_rng(0).integers(2**64, size=len(baskets.names) + 1, dtype=np.uint64)
    weights[-1] = 0
    sums = weights[nodes].sum(axis=1)
    # Squared, or the total would not tell which nodes stood together.
    return Digest(len(counts), int((sums * sums * np.asarray(counts, np.uint64)).sum()))


def digest_of_model(baskets: Baskets, model) -> Digest:
    codes, table = baskets.codes(), model.itemsets.table
    columns = np.array([codes[name] for name in model.catalogue.ids[: model.catalogue.size]] + [-1])
    return digest(baskets, columns[table.nodes], table.counts)


def digest_of_peer(baskets: Baskets, flat_nodes, sizes, counts) -> Digest:
    """A peer also lists itemsets that hold a node with its ancestor. Dropping them costs it no time."""
    nodes = np.full((len(sizes), sizes.max(initial=1)), -1)
    nodes[np.arange(nodes.shape[1]) < sizes[:, None]] = flat_nodes
    legal = np.ones(len(nodes), bool)
    if baskets.edges:
        ancestry = baskets.ancestry()
        related = ancestry + ancestry.T
        for first, second in combinations(range(nodes.shape[1]), 2):
            rows = np.flatnonzero(sizes > second)
            legal[rows] &= ~related[nodes[rows, first], nodes[rows, second]]
    return digest(baskets, nodes[legal], counts[legal])


def check_agreement(digests: dict[str, Digest]):
    if len(set(digests.values())) > 1:
        raise DisagreementError(f"The results differ: {digests}")

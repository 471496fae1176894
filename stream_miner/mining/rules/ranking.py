"""Orders of rules. They depend on counts and ids alone, never on the codes that nodes happened to get."""

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.taxonomy.catalogue import Catalogue


def best_first(splits: Splits, counts: Counts, table: ItemsetTable, catalogue: Catalogue) -> NDArray[np.intp]:
    """Indexes of the splits by falling confidence, then falling lift, then key."""
    key = _id_ranks(splits.antecedent, table, catalogue) * len(table.counts)
    key += _id_ranks(splits.consequent, table, catalogue)
    # At equal confidence, the rarer consequent has the higher lift.
    return np.lexsort((key, counts.measure("consequent_support"), -counts.measure("confidence")))


def best_per_antecedent(splits: Splits, table: ItemsetTable, catalogue: Catalogue, most: int) -> Splits:
    """The first `most` rules of each antecedent in the order of `best_first`, decided in integers."""
    key = _id_ranks(splits.consequent, table, catalogue)
    order = np.lexsort(
        (key, table.counts[splits.consequent], -table.counts[splits.itemset], splits.antecedent)
    )
    antecedents = splits.antecedent[order]
    kept = np.ones(len(splits), np.bool_)
    kept[order[most:]] = antecedents[most:] != antecedents[:-most]
    return splits.take(kept)


def node_ranks(nodes: NDArray[np.int32], catalogue: Catalogue) -> NDArray[np.int64]:
    """In place of each code, the rank of its id by code point; for padding, the catalogue's size."""
    codes = sorted(np.flatnonzero(np.bincount(nodes[nodes >= 0])).tolist(), key=catalogue.ids.__getitem__)
    ranks = np.full(catalogue.size + 1, catalogue.size)
    ranks[codes] = np.arange(len(codes))
    return ranks[nodes]


def _id_ranks(rows: NDArray[np.int32], table: ItemsetTable, catalogue: Catalogue) -> NDArray[np.int64]:
    """The place of each row's sorted list of ids among those of all `rows`."""
    distinct = np.flatnonzero(np.bincount(rows))
    nodes = table.nodes[distinct]
    lists = np.sort(node_ranks(nodes, catalogue), axis=1)
    lists[lists == catalogue.size] = -1  # a list comes before those that extend it
    ranks = np.zeros(len(table.counts), np.int64)
    if len(distinct):
        ranks[distinct[np.lexsort(lists.T[::-1])]] = np.arange(len(distinct))
    return ranks[rows]

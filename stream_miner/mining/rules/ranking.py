"""Orders of rules. They depend on counts and ids alone, never on the codes that nodes happened to get."""

from collections.abc import Iterable
from functools import partial
from operator import call
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.compiler.kernels import in_threads
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.taxonomy.catalogue import Catalogue

Rows = NDArray[np.int32]

_MANY_RULES = 50_000


def best_first(
    antecedent: Rows, consequent: Rows, sides: NDArray[np.int32], counts: Counts, catalogue: Catalogue
) -> NDArray[np.intp]:
    """The positions of rules by falling confidence, then falling lift, then key."""
    # At equal confidence, the rarer consequent has the higher lift.
    columns = [
        partial(_ranks, -counts.measure("confidence")),
        partial(_ranks, counts.measure("consequent_support")),
        *(partial(_id_ranks, rows, sides, catalogue) for rows in (antecedent, consequent)),
    ]
    return _packed(in_threads(call, columns, len(antecedent) > _MANY_RULES)).argsort()


def best_per_antecedent(
    splits: Splits, merits: NDArray[Any], table: ItemsetTable, catalogue: Catalogue, most: int
) -> Splits:
    """Of each antecedent, the `most` rules of highest merit. Ties go by the order of `best_first`."""
    contenders = _contenders(splits.antecedent, merits, most)
    splits, merits = splits.take(contenders), merits[contenders]
    key = _id_ranks(splits.consequent, table.nodes, catalogue)
    order = np.lexsort(
        (key, table.counts[splits.consequent], -table.counts[splits.itemset], -merits, splits.antecedent)
    )
    antecedents = splits.antecedent[order]
    kept = np.ones(len(splits), np.bool_)
    kept[order[most:]] = antecedents[most:] != antecedents[:-most]
    return splits.take(kept)


def _contenders(antecedent: Rows, merits: NDArray[Any], most: int) -> NDArray[np.bool_]:
    """The best of each antecedent, and those that tie with them in 32 bits. One plain sort finds them."""
    # The bits of a float that is not negative are in the order of its value.
    keys = antecedent.astype(np.int64) << 32 | ~merits.astype(np.float32).view(np.uint32)
    sizes = np.bincount(antecedent)
    last_kept = sizes.cumsum() - np.maximum(sizes - min(most, len(keys)), 0) - 1
    contenders: NDArray[np.bool_] = keys <= np.sort(keys)[last_kept[antecedent]]
    return contenders


def codes_in(nodes: NDArray[np.int32], catalogue: Catalogue) -> NDArray[np.intp]:
    """The distinct codes among padded rows of nodes."""
    found = np.zeros(catalogue.size + 1, np.bool_)  # The last element is for the padding, -1.
    for column in np.atleast_2d(nodes.T):
        found[column] = True
    return np.flatnonzero(found[:-1])


def _id_ranks(rows: Rows, sides: NDArray[np.int32], catalogue: Catalogue) -> NDArray[np.int64]:
    """The rank of each row's sorted list of ids among those of all `rows`. Equal lists share a rank."""
    distinct = np.flatnonzero(np.bincount(rows))
    lists = NodeLists(sides, catalogue, distinct)
    ranks = np.zeros(len(sides), np.int64)
    # The padding becomes 0, as a list comes before those that extend it.
    ranks[distinct] = _ranks(_packed((lists.places.T + 1) % (len(lists.ids) + 1)))
    return ranks[rows]


def _ranks(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.unique(values, return_inverse=True)[1]


def _packed(columns: Iterable[NDArray[Any]]) -> NDArray[np.int64]:
    """For columns of ranks, one number for each row that sorts as the row does. It beats `lexsort`."""
    keys = np.zeros(1, np.int64)
    for column in columns:
        base = int(column.max(initial=0)) + 1
        keys = (keys if keys.max(initial=0) < 2**62 // base else _ranks(keys)) * base + column
    return keys

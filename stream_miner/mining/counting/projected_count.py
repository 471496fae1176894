"""Counts a large batch of itemsets in one segment by reading its baskets, which then beats the index.

Prefixes that end in the same node are counted together, in bitmaps over just the baskets that hold it.
"""

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.bits import common_bits, intersect, new_bitmaps, padded, set_bit
from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.counting.extension import extend
from stream_miner.mining.history.segment import Segment

# Rows of the matrix of bitmaps. Row 0 takes the nodes that a group does not ask about.
_MATCHED, _FIRST_ASKED = 1, 2

# Rough costs in nanoseconds: of one node asked of the index, for each basket; and of projecting one node.
_PER_ASKED_BASKET = 1 / 200
_PER_NODE = 20


def beats_index(segment: Segment, ancestry: Ragged, prefixes: Ragged, extensions: Ragged) -> bool:
    """Whether `count_projected` is likely to be quicker than the segment's index."""
    nodes_per_basket = segment.stored.items / len(segment) * ancestry.mean_length
    asked = len(prefixes.values) + len(extensions.values)
    projecting = nodes_per_basket * (_PER_NODE + nodes_per_basket) * segment.live_count
    return asked * _PER_ASKED_BASKET * len(segment) > projecting


def count_projected(
    segment: Segment, ancestry: Ragged, size: int, prefixes: Ragged, extensions: Ragged
) -> Array:
    """The count of each prefix, followed by its count with each of its extensions."""
    extended = extend(segment.rows(), ancestry)
    ranks, rows, *query = _renumber(extended.arrays, size, prefixes.arrays, extensions.arrays)
    last_nodes = query[0][1][prefixes.starts[1:] - 1]
    tasks = np.argsort(last_nodes, kind="stable")
    group_starts = np.searchsorted(last_nodes[tasks], np.arange(ranks + 1, dtype=np.int32))
    return _count_groups(rows, Ragged(*rows).transposed(ranks).arrays, (group_starts, tasks), *query)


@inner
def _number(nodes: Array, number_of: Array, following: int) -> int:
    """Number the nodes that have no number yet, from `following` on. Returns the next number."""
    for node in nodes:
        if number_of[np.uint32(node)] == 0:
            number_of[node] = following
            following += 1
    return following


@kernel
def _renumber(baskets: Pair, size: int, prefixes: Pair, extensions: Pair) -> tuple[int, Pair, Pair, Pair]:
    """Number the nodes asked about densely, from 1, and drop the others from the baskets."""
    rank_of = np.zeros(size, np.int32)
    ranks = _number(extensions[1], rank_of, _number(prefixes[1], rank_of, 1))
    starts, nodes, filled = np.zeros_like(baskets[0]), np.empty(len(baskets[1]) + 1, np.int32), 0
    for row in range(len(starts) - 1):
        for position in range(np.uint64(baskets[0][row]), np.uint64(baskets[0][row + 1])):
            nodes[filled] = rank = rank_of[np.uint32(baskets[1][position])]
            filled += rank > 0
        starts[row + 1] = filled
    ranked = (prefixes[0], rank_of[prefixes[1]]), (extensions[0], rank_of[extensions[1]])
    return ranks, (starts, nodes[:filled]), ranked[0], ranked[1]


@kernel
def _count_groups(baskets: Pair, holders: Pair, groups: Pair, prefixes: Pair, extensions: Pair) -> Array:
    ranks, tasks = len(groups[0]) - 1, len(groups[1])
    counts, row_of = np.zeros(tasks + len(extensions[1]), np.int32), np.zeros(ranks, np.int32)
    for rank in range(ranks):
        group = groups[1][groups[0][rank] : groups[0][rank + 1]]
        holding = holders[1][holders[0][rank] : holders[0][rank + 1]]
        if len(group) == 0 or len(holding) == 0:
            continue
        rows = _FIRST_ASKED
        for task in group:
            rows = _number(prefixes[1][prefixes[0][task] : prefixes[0][task + 1]], row_of, rows)
            rows = _number(extensions[1][extensions[0][task] : extensions[0][task + 1]], row_of, rows)
        bitmaps = new_bitmaps(rows, padded((len(holding) + 63) >> 6))
        bitmaps.reshape(-1)[:] = 0
        for bit, basket in enumerate(holding):
            for position in range(np.uint64(baskets[0][basket]), np.uint64(baskets[0][basket + 1])):
                set_bit(bitmaps, row_of[np.uint32(baskets[1][position])], bit)
        for task in group:
            intersect(bitmaps, row_of[rank], row_of[rank], _MATCHED)
            for position in range(prefixes[0][task], prefixes[0][task + 1] - 1):
                intersect(bitmaps, _MATCHED, row_of[prefixes[1][position]], _MATCHED)
            counts[task] = common_bits(bitmaps, _MATCHED, _MATCHED)
            for position in range(extensions[0][task], extensions[0][task + 1]) if counts[task] else range(0):
                counts[tasks + position] = common_bits(bitmaps, _MATCHED, row_of[extensions[1][position]])
        row_of[:] = 0
    return counts

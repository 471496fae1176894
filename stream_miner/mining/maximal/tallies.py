"""How ZigZag's search counts the head's candidates, in the history or in the baskets that came and went."""

import numpy as np

from stream_miner.mining.compiler.bits import popcount
from stream_miner.mining.compiler.kernels import Array, inner
from stream_miner.mining.maximal.state import Projection, Search

# Projecting on a head's first node costs about as much as this many projections on longer heads.
NARROW_PROJECTIONS = 8


@inner
def count_extensions(projection: Projection, search: Search) -> int:
    """Tally the head with each node left in its parent's combine set.

    Returns how many nodes it listed in `search.candidates`. The tally of any other is zero.
    """
    at, depth, parent = projection.at, search.at.depth, search.path[search.at.depth - 1]
    if at.ready < at.depth:
        at.narrow = at.narrow + 1 if at.root == search.head[0] else 1
        _project(projection, search, depth if at.narrow <= NARROW_PROJECTIONS else 1)
    words = at.words
    while at.ready < depth:
        above, below = projection.prefixes[at.ready * words :], projection.prefixes[(at.ready + 1) * words :]
        bitmap = projection.bitmaps[projection.column[search.head[at.ready]] * words :]
        for word in range(words):
            below[word] = above[word] & bitmap[word]
        at.ready += 1
    prefix = projection.prefixes[depth * words :]
    listed: int = at.columns if at.depth == depth else search.tree[parent.entry].combined - parent.next
    for index in range(listed):
        node = projection.nodes[index] if at.depth == depth else search.tree[parent.next + index].node
        bitmap = projection.bitmaps[projection.column[node] * words :]
        search.candidates[index] = node
        search.tally[node] = _shared(prefix, bitmap, 0, at.split) - _shared(prefix, bitmap, at.split, words)
    return listed


@inner
def _shared(left: Array, right: Array, first: int, end: int) -> int:
    count = 0
    for word in range(np.uint64(first), np.uint64(end)):
        count += popcount(left[word] & right[word])
    return count


@inner
def _project(projection: Projection, search: Search, depth: int) -> None:
    """Make a bitmap for each candidate that occurs in the rows holding the head's first `depth` nodes."""
    at, (starts, nodes) = projection.at, projection.tidlists.rows
    column, bitmaps = projection.column, projection.bitmaps
    rows = projection.rows[: _intersect_tidlists(projection, search.head[:depth])]
    for node in projection.nodes[: at.columns]:
        column[node] = 0
    words, columns, added = len(rows) // 64 + 2, 0, 0
    bitmaps[:words] = 0
    for seen, row in enumerate(rows):
        position = 64 * words - 1 - (seen - added) if projection.tidlists.removed[row] else added
        added += not projection.tidlists.removed[row]
        for node in nodes[starts[row] : starts[row + 1]]:
            if search.level[node] >= depth - 1:
                if column[node] == 0:
                    projection.nodes[columns] = node
                    columns += 1
                    column[node] = columns
                    bitmaps[columns * words : (columns + 1) * words] = 0
                bitmaps[column[node] * words + (position >> 6)] |= np.uint64(1) << np.uint64(position & 63)
    projection.prefixes[depth * words : (depth + 1) * words] = ~np.uint64(0)
    at.root, at.depth, at.ready = search.head[0], depth, depth
    at.words, at.split, at.columns = words, (added + 63) // 64, columns


@inner
def _intersect_tidlists(projection: Projection, itemset: Array) -> int:
    """List the rows that hold the itemset in `projection.rows`, and return their number."""
    (starts, tids), marked = projection.tidlists.holders, projection.marked
    size = 0
    for row in tids[starts[itemset[0]] : starts[itemset[0] + 1]]:
        projection.rows[size] = row
        size += 1
    for node in itemset[1:]:
        holders = tids[starts[node] : starts[node + 1]]
        for row in holders:
            marked[row] = True
        rows, size = projection.rows[:size], 0
        for row in rows:
            projection.rows[size] = row
            size += marked[row]
        for row in holders:
            marked[row] = False
    return size

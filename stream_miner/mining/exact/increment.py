"""Counts the baskets that have come and gone into the trie, in one depth-first pass over both."""

from typing import Any

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.bits import add_common_bits, intersect
from stream_miner.mining.compiler.kernels import THREADS, Array, borrowed, in_threads, inner, kernel, prefetch
from stream_miner.mining.counting.extension import Difference
from stream_miner.mining.counting.projection import (
    GAINED,
    LOST,
    Projection,
    bitmaps_of,
    count_pairs,
    holders,
    new_scratch,
    project,
)
from stream_miner.mining.exact.search import Search
from stream_miner.mining.exact.sketch import SATURATED, STRIPES, counter_of, is_sketched
from stream_miner.mining.exact.trie import (
    BOUND,
    DROPPED,
    ENTRY,
    MEMBER,
    UNEXPLORED,
    Trie,
    highest_bound,
    with_room,
    write,
)
from stream_miner.mining.taxonomy.hierarchy import related

_THREADED_WORK = 60_000
_BYTES_AHEAD = 768

# Nodes by rank, ranks by node, thresholds, ancestry, the longest itemset, and the new entries allowed a job.
Scope = tuple[Array, Array, Array, Pair, int, int]
State = tuple[Array, Array, Array]  # the trie's entries, roots and sketch
# Of each row of the bitmaps: its entry, its row in the class above (for a pair, its rank), its rank, and a
# count, which is zero between parents.
Rows = tuple[Array, Array, Array, Array]
# By the size of its members: a class's first, next and end rows, and the row of each rank in it, or zero.
Stack = tuple[Array, Array]


def count_difference(trie: Trie, difference: Difference, search: Search) -> None:
    """Afterwards every count and bound below the roots holds for the baskets as they now are."""
    if not len(difference) or not len(trie.roots):
        return
    nodes, rank_of = trie.ranking(search.size)
    projection = project(
        _shared_out(difference.gained),
        _shared_out(difference.lost),
        rank_of,
        trie.root_supports(search.baskets),
    )
    jobs = THREADS if len(projection[1]) + len(trie.entries) * 2 > _THREADED_WORK else 1
    state = trie.entries, trie.roots, trie.sketch
    room = trie.border_room(search.max_itemsets) // jobs
    scope = nodes, rank_of, search.thresholds, search.ancestry.arrays, search.longest, room
    trie.extend(in_threads(lambda job: _walk(projection, scope, state, job, jobs), range(jobs)))


def _shared_out(baskets: Ragged) -> list[Ragged]:
    """In chunks, one for each thread if that is worthwhile."""
    if len(baskets.values) <= _THREADED_WORK:
        return [baskets] if len(baskets.values) else []
    step = len(baskets) // THREADS + 1
    return [baskets.slice(first, first + step) for first in range(0, len(baskets), step)]


@kernel
def _walk(projection: Projection, scope: Scope, state: State, job: int, jobs: int) -> Array:
    """Update the subtrees of this job's share of the roots. Returns the candidates that now need entries."""
    projection, scope, (entries, roots, sketch) = borrowed((projection, scope, state))
    rank_of, longest, scratch = scope[1], scope[4], new_scratch(len(roots))
    counts, seen, columns = scratch[0], scratch[1], np.empty((3, 2 + len(roots) * longest), np.int32)
    rows = columns[0], columns[1], columns[2], np.zeros(columns.shape[1], np.int64)
    stack = np.empty((longest + 2, 3), np.int64), np.zeros((longest + 1, len(roots)), np.int32)
    fresh, filled, nothing = np.empty(len(roots) * 2, ENTRY), 0, np.empty((0, 0), np.uint64)
    for rank, root in enumerate(roots):
        if root % STRIPES % jobs != job or entries[root].border_bound == UNEXPLORED:
            continue
        found, masked_gained, masked_lost, lost = 0, nothing, nothing, nothing
        if holders(projection, rank, GAINED):
            found, masked_gained = count_pairs(projection, rank, GAINED, scratch, found)
        if holders(projection, rank, LOST):
            found, masked_lost = count_pairs(projection, rank, LOST, scratch, found)
        if not found:
            continue
        if filled + len(roots) > len(fresh):
            fresh = with_room(fresh, filled, len(roots))
        stripe = sketch[root % STRIPES]
        if is_sketched(stripe, entries[root].border_bound, scope[2][entries[root].tier]):
            _fetch_counters(stripe, root, scope[0], None, seen, found)
        end = _count_children(entries, root, rank_of, None, counts, rows, 1)
        filled = _raise_bounds(entries, root, scope, stripe, None, counts, seen, found, fresh, filled)
        if end < 3 or longest == 2:
            continue
        wanted, height = rows[1][:end], end * min(end, longest - 1)
        gained = bitmaps_of(projection, rank, GAINED, scratch, masked_gained, wanted, height)
        if masked_lost.shape[1]:
            lost = bitmaps_of(projection, rank, LOST, scratch, masked_lost, wanted, height)
        size = _open_class(stack, rows, 2, 1, end)
        while size >= 2:
            if filled + len(roots) > len(fresh):
                fresh = with_room(fresh, filled, len(roots))
            size, filled = _descend(
                entries, scope, stripe, (gained, lost), rows, stack, seen, size, fresh, filled
            )
    return fresh[:filled]


@inner
def _descend(
    entries: Array,
    scope: Scope,
    stripe: Array,
    bitmaps: Pair,
    rows: Rows,
    stack: Stack,
    seen: Array,
    size: int,
    fresh: Array,
    filled: int,
) -> tuple[int, int]:
    """Walk on below a root until done or `fresh` is full. Returns `size` and `filled`."""
    (gained, lost), (entry_at, source_at, rank_at, counts), (spans, row_of) = bitmaps, rows, stack
    nodes, rank_of, thresholds, _, longest, _ = scope
    while size >= 2 and filled + len(nodes) <= len(fresh):
        first, row, end = spans[size, 0], spans[size, 1], spans[size, 2]
        if row + 1 >= end:
            for member in range(first, end):
                row_of[size, np.uint32(rank_at[member])] = 0
            size -= 1
            continue
        spans[size, 1] += 1
        parent, top, found = entry_at[row], end, 0
        if entries[parent].border_bound == UNEXPLORED:
            continue
        prefetch(_address(entries, entries[entry_at[row + 1]].child))
        add_common_bits(gained, row, end, GAINED, counts)
        add_common_bits(lost, row, end, LOST, counts)
        if size + 1 < longest:
            top = _count_children(entries, parent, rank_of, row_of[size], counts, rows, end)
        else:
            _count_children(entries, parent, rank_of, row_of[size], counts, None, end)
        for older in range(np.uint64(row + 1), np.uint64(end)):
            seen[np.uint64(found)] = older
            found += counts[older] != 0
        if is_sketched(stripe, entries[parent].border_bound, thresholds[entries[parent].tier]):
            _fetch_counters(stripe, parent, nodes, rank_at, seen, found)
        filled = _raise_bounds(entries, parent, scope, stripe, rank_at, counts, seen, found, fresh, filled)
        if top > end + 1:
            for child in range(end, top):
                intersect(gained, row, source_at[child], child)
                intersect(lost, row, source_at[child], child)
            size = _open_class(stack, rows, size + 1, end, top)
    return size, filled


@inner
def _open_class(stack: Stack, rows: Rows, size: int, first: int, end: int) -> int:
    (spans, row_of), (_, source_at, rank_at, _) = stack, rows
    spans[size, 0], spans[size, 1], spans[size, 2] = first, first, end
    for row in range(first, end):
        rank_at[row] = source_at[row] if size == 2 else rank_at[source_at[row]]
        row_of[size, np.uint32(rank_at[row])] = row
    return size


# Below, `counts` go by row, or for the children of a root by rank: then `row_of` and `rank_at` are None.
# Numba compiles each use on its own, without the branches for an argument that is None.


@inner
def _count_children(
    entries: Array,
    parent: int,
    rank_of: Array,
    row_of: Array | None,
    counts: Array,
    rows: Rows | None,
    top: int,
) -> int:
    """Move the counts into a parent's children. Members met take `rows` from `top`. Returns the new top."""
    position = entries[parent].child
    while position >= 0:
        prefetch(_address(entries, position) - _BYTES_AHEAD)  # older entries lie lower, and come later
        child = entries[np.uint32(position)]
        state, sibling = child.state, child.sibling
        if state != DROPPED:
            # Written without branches, since whether the baskets hold a child is as good as random.
            index = np.uint32(rank_of[np.uint32(child.node)])
            if row_of is not None:
                index = np.uint32(row_of[index])
            count, counts[index] = counts[index], 0
            child.count += _net(count)
            if rows is not None:
                rows[0][np.uint64(top)], rows[1][np.uint64(top)] = position, index
                top += (state == MEMBER) & (count != 0)
        position = sibling
    return top


@inner
def _node_at(index: Any, nodes: Array, rank_at: Array | None) -> int:
    if rank_at is not None:
        index = rank_at[np.uint32(index)]
    return int(nodes[np.uint32(index)])


@inner
def _fetch_counters(
    stripe: Array, parent: int, nodes: Array, rank_at: Array | None, seen: Array, found: int
) -> None:
    for at in range(found):
        prefetch(np.intp(stripe.ctypes.data + counter_of(stripe, parent, _node_at(seen[at], nodes, rank_at))))


@inner
def _raise_bounds(
    entries: Array,
    parent: int,
    scope: Scope,
    stripe: Array,
    rank_at: Array | None,
    counts: Array,
    seen: Array,
    found: int,
    fresh: Array,
    filled: int,
) -> int:
    """Move the other counts into the parent's border bound, or into fresh entries if that gets too high."""
    (nodes, _, thresholds, ancestry, _, room), owner = scope, entries[parent]
    threshold, old_bound, border = thresholds[owner.tier], owner.border_bound, owner.border_bound
    sketched, base = is_sketched(stripe, old_bound, threshold), old_bound - owner.sketched
    highest = threshold - 1 if sketched else highest_bound(threshold)
    for at in range(found):
        index = np.uint32(seen[at])
        count, counts[index] = _net(counts[index]), 0
        bound = old_bound + count
        if sketched:
            counter = counter_of(stripe, parent, _node_at(index, nodes, rank_at))
            stripe[counter] = occurrences = min(stripe[counter] + max(count, 0), SATURATED)
            bound = bound if occurrences == SATURATED else min(bound, base + occurrences)
        if bound > border and not related(ancestry, owner.node, _node_at(index, nodes, rank_at)):
            if bound <= highest or filled >= room:
                border = bound
            else:
                write(fresh[filled], parent, _node_at(index, nodes, rank_at), bound, BOUND)
                filled += 1
    owner.border_bound = border
    if sketched:
        owner.sketched = min(border - base, SATURATED)
    return filled


@inner
def _address(entries: Array, position: int) -> int:
    return int(np.intp(entries.ctypes.data) + position * entries.itemsize)


@inner
def _net(count: int) -> int:
    return (count & (LOST - 1)) - (count >> 32)

"""Counts the baskets that have come and gone into the trie, in one depth-first pass over both."""

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.bits import common_bits, intersect
from stream_miner.mining.compiler.kernels import THREADS, Array, borrowed, in_threads, inner, kernel
from stream_miner.mining.counting.extension import Difference
from stream_miner.mining.counting.projection import (
    GAINED,
    LOST,
    Projection,
    Scratch,
    bitmaps_of,
    count_pairs,
    holders,
    new_scratch,
    project,
)
from stream_miner.mining.exact.search import Search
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

# Nodes by rank, ranks by node, thresholds, ancestry, the longest itemset, and the new entries allowed a job.
Scope = tuple[Array, Array, Array, Pair, int, int]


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
    room = trie.border_room(search.max_itemsets) // jobs
    scope = nodes, rank_of, search.thresholds, search.ancestry.arrays, search.longest, room
    trie.extend(
        in_threads(lambda job: _walk(projection, scope, trie.entries, trie.roots, job, jobs), range(jobs))
    )


def _shared_out(baskets: Ragged) -> list[Ragged]:
    """In chunks, one for each thread if that is worthwhile."""
    step = len(baskets) // (THREADS if len(baskets.values) > _THREADED_WORK else 1) + 1
    return [baskets.slice(first, first + step) for first in range(0, len(baskets), step)]


@kernel
def _walk(projection: Projection, scope: Scope, entries: Array, roots: Array, job: int, jobs: int) -> Array:
    """Update the subtrees of every `jobs`-th root. Returns the candidates that now need their own bounds."""
    projection, scope, entries = borrowed((projection, scope, entries))
    longest, scratch = scope[4], new_scratch(len(roots))
    counts, seen, source_of = scratch[0], scratch[1], np.empty(len(roots), np.int32)
    entry_at, rank_at = np.empty((2, 2 + len(roots) * longest), np.int32)  # of each row of the bitmaps
    rows, stack = (entry_at, rank_at), np.empty((longest + 2, 2), np.int64)
    fresh, filled = np.empty(1024, ENTRY), 0
    nothing = np.empty((0, 0), np.uint64)
    for rank in range(job, len(roots), jobs):
        if not holders(projection, rank, GAINED) + holders(projection, rank, LOST):
            continue
        if entries[roots[rank]].border_bound == UNEXPLORED:
            continue
        found, masked_gained = count_pairs(projection, rank, GAINED, scratch, 0)
        masked_lost = lost = nothing
        if holders(projection, rank, LOST):
            found, masked_lost = count_pairs(projection, rank, LOST, scratch, found)
        if not found:
            continue
        if filled + found > len(fresh):
            fresh = with_room(fresh, filled, found)
        end, filled = _update_class(entries, roots[rank], scope, scratch, found, rows, 1, fresh, filled)
        if end < 3 or longest == 2:
            continue

        height = end * min(end, longest - 1)
        gained = bitmaps_of(projection, rank, GAINED, scratch, masked_gained, rank_at[:end], height)
        if masked_lost.shape[1]:
            lost = bitmaps_of(projection, rank, LOST, scratch, masked_lost, rank_at[:end], height)
        size = 2
        stack[size, 0], stack[size, 1] = 1, end  # the next and the end row of the class being walked
        while size >= 2:
            row, end = stack[size, 0], stack[size, 1]
            if row + 1 >= end:
                size -= 1
                continue
            stack[size, 0] += 1
            if entries[entry_at[row]].border_bound == UNEXPLORED:
                continue
            found = 0
            for older in range(row + 1, end):
                count, later = common_bits(gained, row, older), np.uint32(rank_at[np.uint64(older)])
                if lost.shape[1]:
                    count += common_bits(lost, row, older) * LOST
                counts[later], seen[np.uint64(found)], source_of[later] = count, later, older
                found += count != 0
            if not found:
                continue
            if filled + found > len(fresh):
                fresh = with_room(fresh, filled, found)
            top, filled = _update_class(
                entries, entry_at[row], scope, scratch, found, rows, end, fresh, filled
            )
            if top > end + 1 and size + 1 < longest:
                for child in range(end, top):
                    intersect(gained, row, source_of[rank_at[child]], child)
                    intersect(lost, row, source_of[rank_at[child]], child)
                size += 1
                stack[size, 0], stack[size, 1] = end, top
    return fresh[:filled]


@inner
def _update_class(
    entries: Array,
    parent: int,
    scope: Scope,
    scratch: Scratch,
    found: int,
    rows: Pair,
    top: int,
    fresh: Array,
    filled: int,
) -> tuple[int, int]:
    """Move the counts into a parent's children and its border bound. Members met take rows from `top`."""
    (nodes, rank_of, thresholds, ancestry, _, room), (counts, seen, _, _), (entry_at, rank_at) = (
        scope,
        scratch,
        rows,
    )
    owner = entries[parent]
    position = owner.child
    while position >= 0:
        # Written without branches, since whether the baskets hold a child is as good as random.
        child = entries[np.uint32(position)]
        rank = np.uint32(max(rank_of[np.uint32(child.node)], 0))  # a dropped child's node may have no rank
        count = counts[rank] * (child.state != DROPPED)
        counts[rank] -= count
        child.count += _net(count)
        entry_at[np.uint64(top)], rank_at[np.uint64(top)] = position, rank
        top += (child.state == MEMBER) & (count != 0)
        position = child.sibling
    old_bound, highest = owner.border_bound, highest_bound(thresholds[owner.tier])
    for index in range(found):
        rank = np.uint32(seen[index])
        bound = old_bound + _net(counts[rank])
        counts[rank] = 0
        if bound > owner.border_bound and not related(ancestry, owner.node, nodes[rank]):
            if bound <= highest or filled >= room:
                owner.border_bound = bound
            else:
                write(fresh[filled], parent, nodes[rank], bound, BOUND)
                filled += 1
    return top, filled


@inner
def _net(count: int) -> int:
    return (count & (LOST - 1)) - (count >> 32)

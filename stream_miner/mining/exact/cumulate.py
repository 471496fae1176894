"""Mining from scratch: the result of Cumulate, found depth first over bitmaps as in Eclat.

For each root, a frequent node, it counts the pairs in the baskets that hold the root, then intersects bitmaps
over those baskets alone. A first mining does this for every root, an update for the newly frequent ones.
"""

from collections.abc import Sequence

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.bits import common_bits, intersect
from stream_miner.mining.compiler.kernels import THREADS, Array, borrowed, in_threads, inner, kernel
from stream_miner.mining.counting.projection import (
    GAINED,
    Projection,
    bitmaps_of,
    count_pairs,
    new_scratch,
    project,
)
from stream_miner.mining.exact.search import Search
from stream_miner.mining.exact.trie import (
    COUNTED,
    ENTRY,
    MEMBER,
    Trie,
    highest_first_bound,
    with_room,
    within,
    write,
)
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.taxonomy.hierarchy import related

ENTRY_NANOSECONDS = 15
_PAIR_NANOSECONDS = 10

_THREADED_NODES = 8_000
_ENTRIES_BETWEEN_CHECKS = 1 << 16
_FREQUENT, _WRITTEN, _EFFORT = range(3)  # what each job reports to the others

# Nearly frequent itemsets are searched too, which spares later updates their scans: one for so many nodes.
_NODES_PER_NEAR = 500

# Nodes by rank, thresholds and near counts by tier, ancestry, the longest itemset, how many more may be
# frequent, the trie's room for a border, and how many nearly frequent members each job may make.
Scope = tuple[Array, Pair, Pair, int, int, int, int]


def explore_roots(trie: Trie, roots: Array, baskets: Sequence[Ragged], search: Search) -> None:
    """Find every frequent itemset under the given roots. `baskets` must include all that hold one of them."""
    nodes, rank_of = trie.ranking(search.size)
    projection = project(baskets, (), rank_of, trie.root_supports(search.baskets))
    allowed, border_room = search.max_itemsets - len(roots), trie.border_room(search.max_itemsets)
    jobs = THREADS * 4 if len(projection[1]) > _THREADED_NODES else 1
    counts, spare = (search.thresholds, search.near), len(projection[1]) // (_NODES_PER_NEAR * jobs)
    scope = nodes, counts, search.ancestry.arrays, search.longest, allowed, border_room, spare
    ranks, totals = rank_of[trie.entries["node"][roots]], np.zeros((3, jobs), np.int64)
    parts = in_threads(
        lambda job: _explore(projection, scope, trie.entries, trie.roots, ranks, totals, job), range(jobs)
    )
    if totals[_FREQUENT].sum() > allowed:
        raise TooManyItemsetsError.past(search.max_itemsets)
    trie.effort += int(totals[_EFFORT].sum()) + len(trie.extend(parts)) * ENTRY_NANOSECONDS


@kernel
def _explore(
    projection: Projection, scope: Scope, entries: Array, roots: Array, ranks: Array, totals: Array, job: int
) -> Array:
    """The new entries under this job's share of the ranks. All jobs stop once they have found too many."""
    projection, scope, totals = borrowed((projection, scope, totals))
    nodes, (thresholds, near_counts), ancestry, longest, allowed, border_room, spare = scope
    scratch = new_scratch(len(roots))
    counts, seen, member_ranks = scratch[0], scratch[1], np.empty(len(roots) + 1, np.int32)
    stack = np.empty((longest + 2, 3), np.int64)
    fresh, filled = np.empty(100_000, ENTRY), 0
    for rank in ranks[job :: totals.shape[1]]:
        if totals[_FREQUENT].sum() > allowed:
            break
        root = entries[roots[rank]]
        threshold, near = thresholds[root.tier], near_counts[root.tier]
        totals[_WRITTEN, job] = filled
        highest = highest_first_bound(threshold, totals[_WRITTEN].sum() < border_room)
        found, masked = count_pairs(projection, rank, GAINED, scratch, 0)
        fresh = with_room(fresh, filled, found)
        members = root.border_bound = 0
        for later in seen[:found]:
            count = counts[later]
            if count <= root.border_bound or related(ancestry, root.node, nodes[later]):
                continue
            if count >= (near if spare > 0 else threshold):
                members += 1
                spare -= count < threshold
                totals[_FREQUENT, job] += count >= threshold
                _insert_by_count(member_ranks, members, later, counts, longest > 2)
            elif count > highest:
                write(fresh[filled], roots[rank], nodes[later], count, COUNTED)
                filled += 1
            else:
                root.border_bound = count
        entry_at = np.empty(1 + members * min(members, longest - 1), np.int32)  # of each row of the bitmaps
        for row in range(1, members + 1):
            write(fresh[filled], roots[rank], nodes[member_ranks[row]], counts[member_ranks[row]], MEMBER)
            entry_at[row] = filled
            filled += 1
        totals[_EFFORT, job] += found * _PAIR_NANOSECONDS
        for later in seen[:found]:
            counts[later] = 0
        if not members or longest == 2:
            continue

        wanted = member_ranks[: members + 1 if members > 1 else 0]
        bitmaps = bitmaps_of(projection, rank, GAINED, scratch, masked, wanted, len(entry_at))
        size = 2
        stack[size, 0], stack[size, 1], stack[size, 2] = 1, 1, members + 1
        while size >= 2 and totals[_FREQUENT].sum() <= allowed:
            fresh = with_room(fresh, filled, members)
            room = fresh[: filled + members + _ENTRIES_BETWEEN_CHECKS]
            highest = highest_first_bound(threshold, totals[_WRITTEN].sum() < border_room)
            size, filled, spare, frequent, tested = _descend(
                bitmaps,
                entry_at,
                stack,
                ancestry,
                (threshold, near, highest, longest),
                room,
                size,
                filled,
                spare,
            )
            totals[_FREQUENT, job] += frequent
            totals[_WRITTEN, job] = filled
            totals[_EFFORT, job] += tested * (1 + bitmaps.shape[1] // 16)
    return fresh[:filled]


@inner
def _insert_by_count(ranks: Array, last: int, rank: int, counts: Array, in_order: bool) -> None:
    """The commonest pair becomes the oldest member, which has the fewest candidates."""
    while in_order and last > 1 and counts[ranks[last - 1]] < counts[rank]:
        ranks[last] = ranks[last - 1]
        last -= 1
    ranks[last] = rank


@inner
def _descend(
    bitmaps: Array,
    entry_at: Array,
    stack: Array,
    ancestry: Pair,
    limits: tuple[int, int, int, int],
    fresh: Array,
    size: int,
    filled: int,
    spare: int,
) -> tuple[int, int, int, int, int]:
    """Search until done or `fresh` is full. Returns the last three arguments, and itemsets found and tested.

    `stack[size]` holds the first, next and end rows of the class of that size which is being explored.
    """
    (threshold, near, highest, longest), frequent, tested = limits, 0, 0
    while size >= 2:
        first, row, end = stack[size, 0], stack[size, 1], stack[size, 2]
        if row == end:
            size -= 1
            continue
        if filled + row - first > len(fresh):
            break
        stack[size, 1] += 1
        member, bound, top = fresh[entry_at[row]], 0, end
        for older in range(first, row):
            count = common_bits(bitmaps, row, older)
            if count <= bound:
                continue
            other = fresh[entry_at[older]]
            # Every basket with a node holds its ancestors, so other counts need no look at the taxonomy.
            if count == min(member.count, other.count) and related(ancestry, member.node, other.node):
                continue
            if count <= highest:
                bound = count
                continue
            state = MEMBER if count >= (near if spare > 0 else threshold) else COUNTED
            write(fresh[filled], within(entry_at[row]), other.node, count, state)
            frequent += count >= threshold
            spare -= (state == MEMBER) & (count < threshold)
            if state == MEMBER and size + 1 < longest:
                intersect(bitmaps, row, older, top)
                entry_at[top] = filled
                top += 1
            filled += 1
        member.border_bound = bound
        tested += row - first
        if top > end:
            size += 1
            stack[size, 0], stack[size, 1], stack[size, 2] = end, end, top
    return size, filled, spare, frequent, tested

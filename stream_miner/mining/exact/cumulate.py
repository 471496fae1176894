"""Mining from scratch: the result of Cumulate, found depth first over bitmaps.

For each root it counts partners from the baskets that hold it, then intersects the partners' bitmaps
over those baskets alone. A first mining does this for every root, an update for newly frequent ones.
"""

from collections.abc import Sequence

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.bits import common_bits, intersect, new_bitmaps, padded
from stream_miner.mining.compiler.kernels import THREADS, Array, in_threads, inner, kernel
from stream_miner.mining.counting.projection import (
    MOST_MASK_WORDS,
    Projection,
    fill_bitmaps,
    masked_partners,
    project,
    tally_partners,
    words_for,
)
from stream_miner.mining.exact.search import Search
from stream_miner.mining.exact.trie import COUNTED, ENTRY, MEMBER, Trie, first_floor, within, write
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.taxonomy.hierarchy import related

_FULL, _TOO_MANY = -1, -2
_THREADED_NODES = 8_000
_ENTRY_NANOSECONDS = 15
_FIRST_ROOM = 100_000

Scope = tuple[Array, Array, Pair, int]  # nodes by rank, thresholds by tier, ancestry, the longest itemset


def explore_roots(trie: Trie, roots: Array, baskets: Sequence[Ragged], search: Search) -> int:
    """Find every frequent itemset under the given roots. `baskets` must include all that hold one of them.

    Returns the search's effort, in rough nanoseconds.
    """
    nodes, rank_of = trie.ranking(search.size)
    projection = project(baskets, (), rank_of, trie.root_supports(search.baskets))
    scope = nodes, search.thresholds, search.ancestry.arrays, search.longest
    found, efforts = [len(roots)], [0]

    def explore(ranks: Array) -> list[Array]:
        parts, room = [], _FIRST_ROOM
        while len(ranks):
            fresh = np.empty(room, ENTRY)
            allowed = search.max_itemsets - sum(found)
            outcome = _explore(projection, scope, entries, trie.roots, ranks, allowed, fresh)
            done, filled, frequent, tests = outcome
            efforts.append(tests + filled * _ENTRY_NANOSECONDS)
            found.append(frequent)
            if done == _TOO_MANY:
                raise TooManyItemsetsError.past(search.max_itemsets)
            parts.append(fresh[:filled])
            ranks, room = ranks[done:], room * 4
        return parts

    entries, ranks = trie.entries, rank_of[trie.entries["node"][roots]]
    jobs = THREADS * 4 if len(projection[1]) > _THREADED_NODES else 1
    results = in_threads(explore, [ranks[job::jobs].copy() for job in range(jobs)])
    trie.extend([part for parts in results for part in parts])
    return sum(efforts)


@kernel
def _explore(
    projection: Projection,
    scope: Scope,
    entries: Array,
    roots: Array,
    ranks: Array,
    allowed: int,
    fresh: Array,
) -> tuple[int, int, int, int]:
    """Returns the ranks done before `fresh` was full, the entries written, the frequent ones, the work."""
    nodes, thresholds, ancestry, longest = scope
    tallies, touched = np.zeros(len(nodes), np.int64), np.empty(len(nodes) + 1, np.int32)
    row_of, partners = np.zeros(len(nodes), np.uint32), np.empty(len(nodes) + 1, np.int32)
    scratch = tallies, touched, np.empty((MOST_MASK_WORDS, 64), np.uint64)
    stack = np.empty((longest + 2, 3), np.int64)
    filled = frequent = tests = 0
    for done in range(len(ranks)):
        rank = ranks[done]
        root = entries[roots[rank]]
        threshold = thresholds[root.tier]
        masked = np.empty((masked_partners(projection, rank), words_for(projection, rank, 1)), np.uint64)
        found = tally_partners(projection, rank, 1, scratch, 0, masked)
        if filled + found > len(fresh):
            return done, filled, frequent, tests
        end, members, root.floor = filled, 0, 0
        for partner in touched[:found]:
            count = tallies[partner]
            if count <= root.floor or related(ancestry, root.node, nodes[partner]):
                continue
            if count >= threshold:
                members += 1
                _insert_by_count(partners, members, partner, tallies, longest > 2)
            elif count > first_floor(threshold):
                write(fresh[end], roots[rank], nodes[partner], count, COUNTED)
                end += 1
            else:
                root.floor = count
        entry_at = np.empty(1 + members * min(members, longest - 1), np.int32)
        for row in range(1, members + 1):
            write(fresh[end], roots[rank], nodes[partners[row]], tallies[partners[row]], MEMBER)
            entry_at[row] = end
            end += 1
        deeper = 0
        if members and longest > 2:
            bitmaps = new_bitmaps(len(entry_at), padded(masked.shape[1]))
            if members > 1:
                fill_bitmaps(projection, rank, 1, (partners[: members + 1], row_of), masked, bitmaps)
            stack[2, 0], stack[2, 1], stack[2, 2] = 1, 1, members + 1
            limits = threshold, longest, allowed - frequent - members
            end, deeper, tested = _descend(bitmaps, entry_at, stack, ancestry, limits, fresh, end)
            tests += tested * (1 + bitmaps.shape[1] // 16)
        if end == _FULL:
            return done, filled, frequent, tests
        filled, frequent = end, frequent + members + deeper
        if end == _TOO_MANY or frequent > allowed:
            return _TOO_MANY, 0, frequent, tests
        for partner in touched[:found]:
            tallies[partner] = 0
    return len(ranks), filled, frequent, tests


@inner
def _insert_by_count(partners: Array, last: int, partner: int, tallies: Array, in_order: bool) -> None:
    """The commonest partner becomes the oldest member, with the fewest candidates."""
    while in_order and last > 1 and tallies[partners[last - 1]] < tallies[partner]:
        partners[last] = partners[last - 1]
        last -= 1
    partners[last] = partner


@inner
def _descend(
    bitmaps: Array,
    entry_at: Array,
    stack: Array,
    ancestry: Pair,
    limits: tuple[int, int, int],
    fresh: Array,
    filled: int,
) -> tuple[int, int, int]:
    """`stack[size]` holds the first, next and end rows of the group of that size which is being explored."""
    threshold, longest, allowed = limits
    lowest_kept, size, frequent, tested = first_floor(threshold) + 1, 2, 0, 0
    while size >= 2:
        first, row, end = stack[size, 0], stack[size, 1], stack[size, 2]
        if row == end:
            size -= 1
            continue
        stack[size, 1] += 1
        if filled + row - first > len(fresh):
            return _FULL, frequent, tested
        member, floor, top = fresh[entry_at[row]], 0, end
        for older in range(first, row):
            count = common_bits(bitmaps, row, older)
            if count <= floor:
                continue
            other = fresh[entry_at[older]]
            # Every basket with a node holds its ancestors, so other counts need no look at the taxonomy.
            if count == min(member.count, other.count) and related(ancestry, member.node, other.node):
                continue
            if count < lowest_kept:
                floor = count
                continue
            state = MEMBER if count >= threshold else COUNTED
            write(fresh[filled], within(entry_at[row]), other.node, count, state)
            frequent += state == MEMBER
            if state == MEMBER and size + 1 < longest:
                intersect(bitmaps, row, older, top)
                entry_at[top] = filled
                top += 1
            filled += 1
        member.floor = floor
        tested += row - first
        # The subsets of one long itemset are enough to pass the limit.
        if frequent > allowed or (top > end and size > 32):
            return _TOO_MANY, frequent, tested
        if top > end:
            size += 1
            stack[size, 0], stack[size, 1], stack[size, 2] = end, end, top
    return filled, frequent, tested

"""Counts the baskets that have come and gone into the itemset state, in one depth-first pass over both."""

import numpy as np

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.compiler.bits import common_bits, intersect, new_bitmaps, padded
from stream_miner.mining.compiler.kernels import THREADS, Array, in_threads, inner, kernel
from stream_miner.mining.counting.extension import Difference
from stream_miner.mining.counting.projection import (
    LOST,
    MOST_MASK_WORDS,
    Projection,
    fill_bitmaps,
    masked_partners,
    project,
    tally_partners,
    words_for,
)
from stream_miner.mining.exact.search import Search
from stream_miner.mining.exact.trie import BOUND, DROPPED, ENTRY, MEMBER, Trie, highest_floor, write
from stream_miner.mining.taxonomy.hierarchy import related

_THREADED_WORK = 60_000

Scope = tuple[Array, Array, Array, Pair, int]  # nodes by rank, ranks by node, thresholds, ancestry, longest
Scratch = tuple[Array, Array, Array, Array]  # tallies by rank, ranks touched, each bitmap's entry and rank


def count_difference(trie: Trie, difference: Difference, search: Search) -> None:
    """Afterwards every count, bound and floor below the roots holds for the baskets as they now are."""
    if not len(difference) or not len(trie.roots):
        return
    nodes, rank_of = trie.ranking(search.size)
    lost = [difference.lost] if len(difference.lost) else []
    projection = project([difference.gained], lost, rank_of, trie.root_supports(search.baskets))
    scope = nodes, rank_of, search.thresholds, search.ancestry.arrays, search.longest
    jobs = THREADS if len(projection[1]) + len(trie.entries) * 2 > _THREADED_WORK else 1
    trie.extend(
        in_threads(lambda job: _walk(projection, scope, trie.entries, trie.roots, job, jobs), range(jobs))
    )


@kernel
def _walk(projection: Projection, scope: Scope, entries: Array, roots: Array, job: int, jobs: int) -> Array:
    """Update the subtrees of every `jobs`-th root. Returns the candidates that have outgrown their floor."""
    nodes, _, _, _, longest = scope
    tallies, touched = np.zeros(len(nodes), np.int64), np.empty(len(nodes) + 1, np.int32)
    row_of, source_of = np.zeros(len(nodes), np.uint32), np.empty(len(nodes), np.int32)
    entry_at = np.empty(2 + len(nodes) * longest, np.int32)
    rank_at = np.empty(len(entry_at), np.int32)
    tallying = tallies, touched, np.empty((MOST_MASK_WORDS, 64), np.uint64)
    scratch, stack = (tallies, touched, entry_at, rank_at), np.empty((longest + 2, 2), np.int64)
    risen, filled = np.empty(len(nodes) + 1024, ENTRY), 0
    for rank in range(job, len(roots), jobs):
        words = words_for(projection, rank, 1), words_for(projection, rank, LOST)
        if words[0] + words[1] == 0 or entries[roots[rank]].floor < 0:
            continue
        masked_gained = np.empty((masked_partners(projection, rank), words[0]), np.uint64)
        masked_lost = np.empty((len(masked_gained), words[1]), np.uint64)
        found = 0
        for weight, masked in ((1, masked_gained), (LOST, masked_lost)):
            found = tally_partners(projection, rank, weight, tallying, found, masked)
        risen = _with_room(risen, filled, found)
        end, filled = _update_group(entries, roots[rank], scope, scratch, found, 1, risen, filled)
        if end < 3 or longest == 2:
            continue

        gained = new_bitmaps(end * min(end, longest - 1), padded(words[0]))
        lost = new_bitmaps(len(gained), padded(words[1]))
        for weight, masked, bitmaps in ((1, masked_gained, gained), (LOST, masked_lost, lost)):
            fill_bitmaps(projection, rank, weight, (rank_at[:end], row_of), masked, bitmaps)
        size = 2
        stack[size, 0], stack[size, 1] = 1, end  # the next and the end row of the group being walked
        while size >= 2:
            row, end = stack[size, 0], stack[size, 1]
            if row + 1 >= end:
                size -= 1
                continue
            stack[size, 0] += 1
            if entries[entry_at[row]].floor < 0:
                continue
            found = 0
            for older in range(row + 1, end):
                tally, partner = common_bits(gained, row, older), np.uint32(rank_at[np.uint64(older)])
                if words[1]:
                    tally += common_bits(lost, row, older) * LOST
                tallies[partner], touched[np.uint64(found)], source_of[partner] = tally, partner, older
                found += tally != 0
            if not found:
                continue
            if filled + found > len(risen):
                risen = _with_room(risen, filled, found)
            top, filled = _update_group(entries, entry_at[row], scope, scratch, found, end, risen, filled)
            if top > end + 1 and size + 1 < longest:
                for child in range(end, top):
                    intersect(gained, row, source_of[rank_at[child]], child)
                    intersect(lost, row, source_of[rank_at[child]], child)
                size += 1
                stack[size, 0], stack[size, 1] = end, top
    return risen[:filled]


@inner
def _update_group(
    entries: Array,
    parent: int,
    scope: Scope,
    scratch: Scratch,
    found: int,
    top: int,
    risen: Array,
    filled: int,
) -> tuple[int, int]:
    """Move the tallies into a parent's children and its floor. Members that were met take rows from `top`."""
    (nodes, rank_of, thresholds, ancestry, _), (tallies, touched, entry_at, rank_at) = scope, scratch
    owner = entries[parent]
    position = owner.child
    while position >= 0:
        # Written without branches, since whether the baskets hold a child is as good as random.
        child = entries[np.uint32(position)]
        rank = np.uint32(max(rank_of[np.uint32(child.node)], 0))  # a dropped child's node may have no rank
        tally = tallies[rank] * (child.state != DROPPED)
        tallies[rank] -= tally
        child.count += _net(tally)
        child.gain += _net(tally)
        entry_at[np.uint64(top)], rank_at[np.uint64(top)] = position, rank
        top += (child.state == MEMBER) & (tally != 0)
        position = child.sibling
    floor, highest = owner.floor, highest_floor(thresholds[owner.tier])
    for index in range(found):
        partner = np.uint32(touched[index])
        bound = floor + _net(tallies[partner])
        tallies[partner] = 0
        if bound > owner.floor and not related(ancestry, owner.node, nodes[partner]):
            if bound <= highest:
                owner.floor = bound
            else:
                write(risen[filled], parent, nodes[partner], bound, BOUND)
                filled += 1
    return top, filled


@inner
def _net(tally: int) -> int:
    return (tally & (LOST - 1)) - (tally >> 32)


@kernel
def _with_room(entries: Array, filled: int, more: int) -> Array:
    if filled + more <= len(entries):
        return entries
    larger = np.empty((filled + more) * 2, ENTRY)
    for position in range(filled):
        larger[position] = entries[position]
    return larger

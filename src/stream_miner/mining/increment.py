"""Counts the baskets that have come and gone into the itemset state, in one depth-first pass over both."""

import numpy as np

from stream_miner.mining.compiled import (
    THREADS,
    Array,
    common_bits,
    in_threads,
    inner,
    intersect,
    kernel,
    related,
)
from stream_miner.mining.extension import Difference
from stream_miner.mining.projection import (
    LOST,
    Projection,
    fill_bitmaps,
    occurrences,
    project,
    tally_partners,
)
from stream_miner.mining.search import Search
from stream_miner.mining.trie import BOUND, DROPPED, ENTRY, MEMBER, Trie, highest_floor, write

_THREADED_WORK = 60_000

Pair = tuple[Array, Array]
Scope = tuple[Array, Array, Array, Pair, int]  # nodes by rank, ranks by node, thresholds, ancestry, longest
Scratch = tuple[Array, Array, Array]  # tallies by rank, the ranks touched, the entry of each bitmap row


def count_difference(trie: Trie, difference: Difference, search: Search) -> None:
    """Afterwards every count, bound and floor below the roots holds for the baskets as they now are."""
    if not len(difference) or not len(trie.roots):
        return
    nodes, rank_of = trie.ranking(search.size)
    lost = [difference.lost] if len(difference.lost) else []
    projection = project([difference.gained], lost, rank_of, len(nodes))
    scope = nodes, rank_of, search.thresholds, search.ancestry.arrays, search.longest
    jobs = THREADS if len(projection[0]) + len(trie.entries) > _THREADED_WORK else 1
    trie.extend(
        in_threads(lambda job: _walk(projection, scope, trie.entries, trie.roots, job, jobs), range(jobs))
    )


@kernel
def _walk(projection: Projection, scope: Scope, entries: Array, roots: Array, job: int, jobs: int) -> Array:
    """Update the subtrees of every `jobs`-th root. Returns the candidates that have outgrown their floor."""
    nodes, rank_of, _, _, longest = scope
    tallies, touched = np.zeros(len(nodes), np.int64), np.empty(len(nodes) + 1, np.int32)
    row_of, source_of = np.zeros(len(nodes), np.uint32), np.empty(len(nodes), np.int32)
    entry_at = np.empty(1 + len(nodes) * longest, np.int32)
    scratch, stack = (tallies, touched, entry_at), np.empty((longest + 2, 3), np.int64)
    risen, filled = np.empty(len(nodes) + 1024, ENTRY), 0
    for rank in range(job, len(roots), jobs):
        if entries[roots[rank]].floor < 0:
            continue
        found = tally_partners(projection, rank, tallies, touched)
        if not found:
            continue
        risen = _with_room(risen, filled, found)
        end, filled = _update_group(entries, roots[rank], scope, scratch, found, 1, risen, filled)
        if end < 3 or longest == 2:
            continue

        words = occurrences(projection, rank, 1) // 64 + occurrences(projection, rank, LOST) // 64 + 2
        bitmaps = np.empty((end * min(end, longest - 1), words), np.uint64)
        for row in range(end):
            for word in range(words):
                bitmaps[row, word] = 0
        for row in range(1, end):
            row_of[rank_of[entries[entry_at[row]].node]] = row
        gained_words = fill_bitmaps(projection, rank, 1, row_of, bitmaps, 0)
        words = fill_bitmaps(projection, rank, LOST, row_of, bitmaps, gained_words)
        for row in range(1, end):
            row_of[rank_of[entries[entry_at[row]].node]] = 0

        size = 2
        stack[size, 0], stack[size, 1] = 1, end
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
                tally = common_bits(bitmaps, row, older, 0, gained_words)
                tally += common_bits(bitmaps, row, older, gained_words, words) * LOST
                partner = rank_of[entries[entry_at[older]].node]
                tallies[partner], touched[found], source_of[partner] = tally, partner, older
                found += tally != 0
            if not found:
                continue
            if filled + found > len(risen):
                risen = _with_room(risen, filled, found)
            top, filled = _update_group(entries, entry_at[row], scope, scratch, found, end, risen, filled)
            if top > end + 1 and size + 1 < longest:
                for child in range(end, top):
                    intersect(bitmaps, row, source_of[rank_of[entries[entry_at[child]].node]], child, words)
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
    (nodes, rank_of, thresholds, ancestry, _), (tallies, touched, entry_at) = scope, scratch
    owner = entries[parent]
    position = owner.child
    while position >= 0:
        child = entries[position]
        if child.state != DROPPED and tallies[rank_of[child.node]]:
            change = _net(tallies[rank_of[child.node]])
            tallies[rank_of[child.node]] = 0
            child.count += change
            child.gain += change
            entry_at[top] = position
            top += child.state == MEMBER
        position = child.sibling
    floor, highest = owner.floor, highest_floor(thresholds[owner.tier])
    for index in range(found):
        partner = touched[index]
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

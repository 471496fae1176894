"""Compares the trie's entries with the thresholds, and copies out the frequent ones for a model.

A large trie does not fit in the processor's cache, so one pass does both.
"""

from typing import NamedTuple

import numpy as np

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.compiler.bits import insert_sorted
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.exact.search import UpdateContext
from stream_miner.mining.exact.trie import DROPPED, MEMBER, UNEXPLORED, Trie, drop_orphans
from stream_miner.mining.itemsets import ItemsetTable

FREQUENT = np.dtype([(name, np.int32) for name in ("position", "parent", "node", "count")])
_MARGIN = 3  # rows around a table, for `insert_sorted` to reach into


class Listing(NamedTuple):
    """What a pass found in a run of entries."""

    states: Array  # by entry
    frequent: Array
    longest: int  # of those
    undecided: Array  # the positions of the entries that need counting in the history


def compare(trie: Trie, now: UpdateContext, near: Array, first: int = 0) -> Listing:
    """Mark and list the frequent entries from a position on. Those that reach `near` may be undecided."""
    entries, search = trie.entries, now.search
    size = len(entries) - first
    states, frequent, undecided = np.empty(size, np.uint8), np.empty(size, FREQUENT), np.empty(size, np.int32)
    limits, out = (search.thresholds, near), (states, frequent, undecided)
    while True:
        listed, longest, found, has_orphans = _compare(
            entries, first, now.node_counts, limits, search.longest, out
        )
        if not has_orphans:
            return Listing(states, frequent[:listed], longest, undecided[:found])
        drop_orphans(entries)


@kernel
def _compare(
    entries: Array,
    first: int,
    node_counts: Array,
    limits: Pair,
    most: int,
    out: tuple[Array, Array, Array],
) -> tuple[int, int, int, bool]:
    """Also says whether a member's children must go, as its border bound has reached the threshold."""
    (thresholds, near), (states, frequent, undecided) = limits, out
    listed, longest, found, has_orphans = 0, 1, 0, False
    for position in range(first, len(entries)):
        entry, copy = entries[np.uint64(position)], frequent[np.uint64(listed)]
        if entry.parent < 0:
            entry.count = node_counts[entry.node]
        threshold, is_member = thresholds[np.uint32(entry.tier)], entry.state == MEMBER
        entry.frequent, states[np.uint64(position - first)] = (
            is_member & (entry.count >= threshold),
            entry.state,
        )
        copy.position, copy.parent, copy.node, copy.count = position, entry.parent, entry.node, entry.count
        listed += entry.frequent
        longest = max(longest, entry.size * entry.frequent)
        is_near = (entry.count >= near[np.uint32(entry.tier)]) & (entry.state != DROPPED)
        unexplored = (entry.border_bound == UNEXPLORED) & (entry.size < most)
        if is_near & (~is_member | unexplored | (entry.border_bound >= threshold)):
            has_orphans |= entry.child >= 0 and entry.border_bound >= threshold
            entry.border_bound, undecided[found] = UNEXPLORED, position
            found += 1
    return listed, longest, found, has_orphans


def table_of(listings: list[Listing], baskets: int) -> ItemsetTable:
    """The frequent itemsets of successive runs of entries, the first of which begins the trie."""
    runs = [listing.frequent for listing in listings if len(listing.frequent)]
    size, longest = sum(map(len, runs)), max(listing.longest for listing in listings)
    # Row _MARGIN - 1 is the empty itemset, the parent of the roots.
    nodes, counts = np.empty((size + 2 * _MARGIN, longest), np.int32), np.empty(size, np.int64)
    row_of, first = np.empty(runs[-1]["position"][-1] + 2 if runs else 1, np.uint32), 0
    nodes[:_MARGIN], row_of[0] = -1, _MARGIN - 1
    for run in runs:
        _extend_parents(run, first, row_of, nodes, counts)
        first += len(run)
    return ItemsetTable.of(nodes[_MARGIN:-_MARGIN], counts, baskets)


@kernel
def _extend_parents(frequent: Array, first: int, row_of: Array, nodes: Array, counts: Array) -> None:
    """Sort each entry's node into its parent's row, `row_of[position + 1]`. Read unsigned, -1 stays last."""
    address, (stride, _) = np.intp(nodes.ctypes.data), nodes.strides
    for index in range(len(frequent)):
        entry, row = frequent[index], first + index + _MARGIN
        row_of[np.uint32(entry.position + 1)], counts[np.uint64(first + index)] = row, entry.count
        parent = address + row_of[np.uint32(entry.parent + 1)] * stride
        insert_sorted(parent, np.uint32(entry.node), address + row * stride, nodes.shape[1])

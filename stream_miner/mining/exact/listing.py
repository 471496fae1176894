"""Compares the trie's entries with the thresholds, and copies out the frequent ones for a model.

A large trie does not fit in the processor's cache, so one pass does both.
"""

from typing import NamedTuple

import numpy as np

from stream_miner.mining.compiler.bits import insert_sorted
from stream_miner.mining.compiler.kernels import THREADS, Array, in_threads, kernel, prefetch
from stream_miner.mining.exact.search import UpdateContext
from stream_miner.mining.exact.trie import DROPPED, MEMBER, UNEXPLORED, Trie, drop_orphans
from stream_miner.mining.itemsets import ItemsetTable

FREQUENT = np.dtype([(name, np.int32) for name in ("position", "parent", "node", "count")])
_MARGIN = 3  # rows around a table, for `insert_sorted` to reach into
_THREADED_ENTRIES = 100_000
_BYTES_AHEAD = 2048


class Listing(NamedTuple):
    """What a pass found in a run of entries."""

    states: Array  # by entry
    frequent: Array
    longest: int  # of those
    undecided: Array  # the positions of the entries that may need counting in the history
    due: int  # how many of those do, as they have reached the threshold


def compare(trie: Trie, now: UpdateContext, near: Array, first: int = 0) -> list[Listing]:
    """List the frequent entries from a position on. Those that reach `near` may be undecided."""
    entries, limits = trie.entries, (now.search.thresholds, near, now.search.longest)

    def one_run(start: int) -> tuple[Listing, bool]:
        size = min(len(entries) - start, step)
        states, undecided = np.empty(size, np.uint8), np.empty(size, np.int32)
        frequent = np.empty(size, FREQUENT)
        out = states, frequent, undecided
        listed, longest, found, due, has_orphans = _compare(entries, start, limits, out)
        return Listing(states, frequent[:listed], longest, undecided[:found], due), has_orphans

    step = (len(entries) - first) // (THREADS if len(entries) - first > _THREADED_ENTRIES else 1) + 1
    while True:
        runs = in_threads(one_run, range(first, len(entries) + 1, step))
        if not any(has_orphans for _, has_orphans in runs):
            return [listing for listing, _ in runs]
        drop_orphans(entries)


def undecided_in(listings: list[Listing]) -> Array:
    return np.concatenate([listing.undecided for listing in listings])


@kernel
def _compare(
    entries: Array, first: int, limits: tuple[Array, Array, int], out: tuple[Array, Array, Array]
) -> tuple[int, int, int, int, bool]:
    """Also says whether a member's children must go, as its border bound has reached the threshold."""
    (thresholds, near, most), (states, frequent, undecided) = limits, out
    run, listed, longest, found, due, has_orphans = entries[first:], np.uint64(0), 1, 0, 0, False
    for index in range(len(states)):
        prefetch(np.intp(run.ctypes.data) + index * run.itemsize + _BYTES_AHEAD)
        entry, copy = run[index], frequent[listed]
        count, state, size, bound = entry.count, entry.state, entry.size, entry.border_bound
        threshold, is_near = thresholds[np.uint32(entry.tier)], count >= near[np.uint32(entry.tier)]
        copy.position, copy.parent, copy.node, copy.count = first + index, entry.parent, entry.node, count
        states[index], is_frequent = state, (state == MEMBER) & (count >= threshold)
        listed += np.uint64(is_frequent)
        longest = max(longest, size * is_frequent)
        # As UNEXPLORED is negative, one unsigned comparison finds it and a bound past the threshold.
        is_open = (state != MEMBER) | (np.uint32(bound) >= threshold) & (size < most)
        if is_near & is_open & (state != DROPPED):
            has_orphans |= entry.child >= 0 and bound >= threshold
            entry.border_bound, entry.sketched, undecided[found] = UNEXPLORED, 0, first + index
            found += 1
            due += count >= threshold
    return np.int64(listed), longest, found, due, has_orphans  # type: ignore[return-value]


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

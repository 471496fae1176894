"""Counts in the old baskets the itemsets that the state cannot decide, through the history's index."""

from typing import NamedTuple

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.exact.search import UpdateContext
from stream_miner.mining.exact.trie import (
    BOUND,
    COUNTED,
    DROPPED,
    MEMBER,
    Trie,
    highest_first_bound,
    link,
    write,
)
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.taxonomy.hierarchy import related

_CANDIDATES_PER_SCAN = 1 << 22
_DECIDING = 500  # rough nanoseconds for an entry, with the scan of its candidates that is likely to follow


class OverBudgetError(Exception):
    """Mining again is cheaper than finishing the update."""


class Query(NamedTuple):
    """One scan: the task of each undecided entry that fits in it (-1 if it needs none), and the tasks."""

    task_of: Array
    prefixes: Ragged
    extensions: Ragged


def rescan(trie: Trie, undecided: Array, now: UpdateContext, near: Array) -> None:
    """Scan level by level, until nothing new is frequent. An entry that reaches `near` becomes a member."""
    found = 0
    while len(undecided):
        if (cost := float(len(undecided) * _DECIDING)) > now.scan_budget:
            raise OverBudgetError
        query = _query(trie, undecided, now)
        if (cost := cost + now.counter.cost_of(query.prefixes, query.extensions)) > now.scan_budget:
            raise OverBudgetError
        trie.scanning += cost
        undecided, frequent = _answer(trie, undecided, query, now, near)
        found += frequent
        if found > now.search.max_itemsets:
            raise TooManyItemsetsError.past(now.search.max_itemsets)


def scan_once(trie: Trie, undecided: Array, now: UpdateContext) -> Array:
    """Count the BOUND entries and the candidates of the members, and make members of those now frequent.

    Returns what is left for later scans: the entries that did not fit in this one, and the new members.
    """
    return _answer(trie, undecided, _query(trie, undecided, now), now, now.search.thresholds)[0]


def _query(trie: Trie, undecided: Array, now: UpdateContext) -> Query:
    roots, ancestry = trie.ranking(now.search.size), now.search.ancestry.arrays
    task_of, prefixes, extensions = _plan(trie.entries, undecided, roots, ancestry)
    return Query(task_of, Ragged(*prefixes), Ragged(*extensions))


def _answer(trie: Trie, undecided: Array, query: Query, now: UpdateContext, near: Array) -> tuple[Array, int]:
    """Returns what is left for later scans, and how many itemsets were found frequent."""
    (task_of, prefixes, extensions), search, size = query, now.search, len(trie.entries)
    counts = now.counter.count(prefixes, extensions)
    limits = search.thresholds, near, trie.border_room(search.max_itemsets), search.longest
    entries = trie.reserve(len(task_of) + len(extensions.values))
    size, found, unexplored = _absorb(entries, size, undecided, task_of, extensions.arrays, counts, limits)
    trie.resize(size)
    return np.concatenate([undecided[len(task_of) :], unexplored]), found


@inner
def _list_candidates(
    entries: Array, position: int, roots: Pair, ancestry: Pair, nodes: Array, filled: int
) -> int:
    """Append the nodes of the older members of an entry's class."""
    entry, (root_nodes, rank_of) = entries[position], roots
    if entry.parent < 0:
        for node in root_nodes[rank_of[entry.node] + 1 :]:
            nodes[filled] = node
            filled += not related(ancestry, entry.node, node)
        return filled
    older = entry.sibling
    while older >= 0:
        if entries[older].state == MEMBER:
            nodes[filled] = entries[older].node
            filled += not related(ancestry, entry.node, entries[older].node)
        older = entries[older].sibling
    return filled


@kernel
def _plan(entries: Array, undecided: Array, roots: Pair, ancestry: Pair) -> tuple[Array, Pair, Pair]:
    """One scan's query: the task of each entry taken (-1 if it needs none), prefixes and extensions."""
    path_nodes = 0
    for position in undecided:
        path_nodes += entries[position].size
    room = min(len(undecided) * len(roots[0]), _CANDIDATES_PER_SCAN) + len(roots[0])
    prefix_starts, prefixes = np.zeros(len(undecided) + 1, np.int64), np.empty(path_nodes, np.int32)
    starts, nodes = np.zeros(len(undecided) + 1, np.int64), np.empty(room, np.int32)
    task_of, tasks, taken = np.full(len(undecided), -1, np.int32), 0, 0
    while taken < len(undecided) and starts[tasks] <= _CANDIDATES_PER_SCAN:
        position, end = undecided[taken], starts[tasks]
        if entries[position].state == MEMBER:
            end = _list_candidates(entries, position, roots, ancestry, nodes, end)
        if entries[position].state == BOUND or end > starts[tasks]:
            filled = prefix_starts[tasks]
            while position >= 0:
                prefixes[filled], position = entries[position].node, entries[position].parent
                filled += 1
            task_of[taken] = tasks
            tasks += 1
            prefix_starts[tasks], starts[tasks] = filled, end
        taken += 1
    asked = prefix_starts[: tasks + 1], prefixes[: prefix_starts[tasks]]
    return task_of[:taken], asked, (starts[: tasks + 1], nodes[: starts[tasks]])


@kernel
def _absorb(
    entries: Array,
    size: int,
    undecided: Array,
    task_of: Array,
    extensions: Pair,
    counts: Pair,
    limits: tuple[Array, Array, int, int],
) -> tuple[int, int, Array]:
    """Write a scan's counts into the entries, and new ones after the first `size`.

    Returns the new size, how many are frequent, and the new members that have candidates to count.
    """
    (starts, nodes), (own_counts, union_counts), (thresholds, near, room, longest) = (
        extensions,
        counts,
        limits,
    )
    first = size
    for index in range(len(task_of)):
        entry, task = entries[undecided[index]], task_of[index]
        threshold = thresholds[entry.tier]
        if entry.state == MEMBER:
            entry.border_bound = 0
            for at in range(starts[task + 1] - 1, starts[task] - 1, -1) if task >= 0 else range(0):
                if union_counts[at] > highest_first_bound(threshold, size - first < room):
                    state = MEMBER if union_counts[at] >= threshold else COUNTED
                    write(entries[size], undecided[index], nodes[at], union_counts[at], state)
                    size += 1
                else:
                    entry.border_bound = max(entry.border_bound, union_counts[at])
            continue
        recounted = entry.state == BOUND
        if recounted:
            entry.state, entry.count = COUNTED, own_counts[task]
        if entry.count >= near[entry.tier]:  # a fresh entry makes it the newest member
            entry.state = DROPPED
            write(entries[size], entry.parent, entry.node, entry.count, MEMBER)
            entries[size].recounted = recounted
            size += 1
    unexplored, members, found = np.empty(size - first, np.int32), 0, 0
    for position in range(first, size):
        link(entries, position)
        unexplored[found], is_member = position, entries[position].state == MEMBER
        members += is_member & (entries[position].count >= thresholds[entries[position].tier])
        found += is_member & (entries[position].size < longest)
    return size, members, unexplored[:found]

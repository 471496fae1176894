"""Counts in the old baskets the itemsets that the state cannot decide, through the history's index."""

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.counting.counter import Counter
from stream_miner.mining.exact.search import Search
from stream_miner.mining.exact.trie import (
    BOUND,
    COUNTED,
    DROPPED,
    ENTRY,
    MEMBER,
    Trie,
    highest_first_bound,
    write,
)
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.taxonomy.hierarchy import related

_CANDIDATES_PER_SCAN = 1 << 22


def rescan(trie: Trie, undecided: Array, counter: Counter, search: Search) -> None:
    """Scan level by level, until nothing new is frequent."""
    found = 0
    while len(undecided):
        size = len(trie.entries)
        undecided = scan_once(trie, undecided, counter, search)
        found += int(np.count_nonzero(trie.entries["frequent"][size:]))
        if found > search.max_itemsets:
            raise TooManyItemsetsError.past(search.max_itemsets)


def scan_once(trie: Trie, undecided: Array, counter: Counter, search: Search) -> Array:
    """Count the BOUND entries and the candidates of the members, and make members of those now frequent.

    Returns what is left for later scans: the entries that did not fit in this one, and the new members.
    """
    roots = trie.ranking(search.size)
    task_of, prefixes, extensions = _plan(trie.entries, undecided, roots, search.ancestry.arrays)
    counts = counter.count(Ragged(*prefixes), Ragged(*extensions))
    limits = search.thresholds, trie.border_room(search.max_itemsets)
    fresh = trie.extend([_absorb(trie.entries, undecided, task_of, extensions, counts, limits)])
    entries = trie.entries[len(trie.entries) - len(fresh) :]
    unexplored = (entries["state"] == MEMBER) & (entries["size"] < search.longest)
    return np.concatenate([undecided[len(task_of) :], fresh[unexplored]])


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
    undecided: Array,
    task_of: Array,
    extensions: Pair,
    counts: Pair,
    limits: tuple[Array, int],
) -> Array:
    """Write a scan's counts into the entries, and return the new ones."""
    (starts, nodes), (own_counts, union_counts), (thresholds, room) = extensions, counts, limits
    fresh, filled = np.empty(len(task_of) + len(nodes), ENTRY), 0
    for index in range(len(task_of)):
        entry, task = entries[undecided[index]], task_of[index]
        threshold = thresholds[entry.tier]
        if entry.state == MEMBER:
            entry.border_bound = 0
            for at in range(starts[task + 1] - 1, starts[task] - 1, -1) if task >= 0 else range(0):
                if union_counts[at] > highest_first_bound(threshold, filled < room):
                    state = MEMBER if union_counts[at] >= threshold else COUNTED
                    write(fresh[filled], undecided[index], nodes[at], union_counts[at], state)
                    filled += 1
                else:
                    entry.border_bound = max(entry.border_bound, union_counts[at])
            continue
        if entry.state == BOUND:
            entry.state, entry.count, entry.recounted = COUNTED, own_counts[task], True
        if entry.count >= threshold:  # a fresh entry makes it the newest member
            entry.state = DROPPED
            write(fresh[filled], entry.parent, entry.node, entry.count, MEMBER)
            fresh[filled].recounted = entry.recounted
            filled += 1
    return fresh[:filled]

"""The itemset state: every counted itemset as an entry in a prefix tree.

An entry is its parent's itemset plus one node. The children of one parent are a group. A MEMBER of a
group is or lately was frequent, and its candidates are its unions with the members older than itself,
so a newcomer brings all new candidates under its own entry and leaves the rest of the tree alone.

Candidates that are far from frequent take no entry. Instead a member's `floor` is at least the count
of each of them, so that old baskets are read only when a floor or a BOUND reaches the threshold.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stream_miner.mining.compiler.kernels import Array, inner, kernel

DROPPED, BOUND, COUNTED, MEMBER = range(4)  # a BOUND's count is an upper bound; the others' are exact
UNEXPLORED = -1  # the floor of a member whose candidates have not been counted
RECOUNTED = 8  # added to an entry's IDTE2 case once old baskets were read for it

ENTRY = np.dtype(
    [
        ("node", np.int32),
        ("parent", np.int32),
        ("child", np.int32),  # the newest
        ("sibling", np.int32),  # the next older
        ("count", np.int32),
        ("floor", np.int32),
        ("gain", np.int32),  # the count in the increment at hand
        ("size", np.uint8),
        ("state", np.uint8),
        ("case", np.uint8),
        ("frequent", np.bool_),
        ("tier", np.int32),  # which threshold applies
    ],
    align=True,
)
_STORED = ("node", "parent", "count", "floor", "size", "state", "frequent", "tier")


class Trie:
    """Entries are only appended, parents first, so a model may keep reading an earlier `entries`."""

    def __init__(self) -> None:
        self._buffer = np.empty(0, ENTRY)
        self.entries = self._buffer
        self.roots = np.empty(0, np.int32)  # in search order: lowest threshold first, then newest first
        self.root_nodes = self.roots
        self._tidy_size = 0
        self.effort = 0  # rough nanoseconds that searching for these entries took

    def extend(self, parts: Sequence[Array]) -> Array:
        """Add entries and return their positions.

        A parent is a position in the trie, -1 for a root, or `within(i)` for the i-th of the same part.
        """
        size = len(self.entries)
        end = size + sum(map(len, parts))
        if end > len(self._buffer):
            self._buffer = np.empty(end * 2, ENTRY)
            self._buffer[:size].view(np.uint8)[:] = self.entries.view(np.uint8)
        self.entries, filled = self._buffer[:end], size
        for part in parts:
            _append(self._buffer[: filled + len(part)], filled, part)
            filled += len(part)
        return np.arange(size, end, dtype=np.int32)

    def add_roots(self, nodes: Array, counts: Array, tiers: Array) -> None:
        """The rarest is searched first, which keeps the projections small."""
        order = np.argsort(-counts, kind="stable")
        fresh = new_entries(-1, nodes[order], counts[order], MEMBER)
        fresh["tier"] = tiers[order]
        positions = self.extend([fresh])
        self._order_roots(np.concatenate([positions[::-1], self.roots]))

    def _order_roots(self, newest_first: Array) -> None:
        self.roots = newest_first[np.argsort(self.entries["tier"][newest_first], kind="stable")]
        self.root_nodes = self.entries["node"][self.roots]

    def ranking(self, size: int) -> tuple[Array, Array]:
        """The roots' nodes in search order, and the rank of each of `size` nodes (-1 if it is no root)."""
        nodes = self.root_nodes
        rank_of = np.full(size, -1, np.int32)
        rank_of[nodes] = np.arange(len(nodes), dtype=np.int32)
        return nodes, rank_of

    def root_supports(self, baskets: int) -> Array:
        return np.asarray(self.entries["count"][self.roots] / max(baskets, 1))

    def mark_tidy(self) -> None:
        self._tidy_size = len(self.entries)

    @property
    def untidy(self) -> bool:
        return len(self.entries) > self._tidy_size * 1.5 + 2048

    def evict(self, nodes: Array) -> None:
        """Drop every itemset that holds one of the marked nodes."""
        if (evicted := nodes[self.root_nodes]).any():
            _drop_holders(self.entries, nodes)
            self._order_roots(self.roots[~evicted])

    def tidy(self, size: int, thresholds: Array) -> None:
        """Forget whatever has fallen far enough to go under a floor. `size` is the number of nodes."""
        _drop_stale(self.entries, self.roots, size, thresholds)
        self._rebuild(self.entries)

    def _rebuild(self, entries: Array) -> None:
        self._buffer = np.empty(int(np.count_nonzero(entries["state"])) * 2 + 4096, ENTRY)
        self.entries = self._buffer[: _copy_kept(entries, self._buffer)]
        self._order_roots(np.flatnonzero(self.entries["parent"] < 0)[::-1].astype(np.int32))
        self.mark_tidy()

    def to_arrays(self) -> dict[str, Array]:
        return {field: self.entries[field].copy() for field in _STORED} | {"effort": np.array([self.effort])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Trie":
        entries, trie = np.zeros(len(arrays["node"]), ENTRY), cls()
        for field in _STORED:
            entries[field] = arrays[field]
        trie._rebuild(entries)
        trie.effort = int(arrays["effort"][0])
        return trie


def new_entries(parents: Array | int, nodes: Array, counts: Array, state: int) -> Array:
    fresh = np.zeros(len(nodes), ENTRY)
    fresh["parent"], fresh["node"], fresh["count"], fresh["state"] = parents, nodes, counts, state
    fresh["floor"] = UNEXPLORED
    return fresh


@inner
def within(position: int) -> int:
    return -2 - position


@inner
def write(entry: Any, parent: int, node: int, count: int, state: int) -> None:
    entry.parent, entry.node, entry.count, entry.state = parent, node, count, state
    entry.floor, entry.frequent, entry.case = UNEXPLORED, state == MEMBER, 0


@inner
def first_floor(threshold: int) -> int:
    """The highest floor that counting leaves; a candidate above it gets an entry."""
    return threshold * 5 // 8


@inner
def highest_floor(threshold: int) -> int:
    """How far increments may push a floor. The gap to the threshold keeps chance from forcing a scan."""
    return threshold * 3 // 4


@inner
def _link(entries: Array, position: int) -> None:
    entry = entries[position]
    entry.child = entry.sibling = -1
    entry.gain, entry.size = 0, 1
    if entry.parent >= 0:
        parent = entries[entry.parent]
        entry.sibling, parent.child = parent.child, position
        entry.size, entry.tier = parent.size + 1, parent.tier
        entry.case = entry.case or parent.case | RECOUNTED


@kernel
def _append(entries: Array, size: int, fresh: Array) -> None:
    for position in range(size, len(entries)):
        entries[position] = fresh[position - size]
        if entries[position].parent < -1:
            entries[position].parent = size + within(entries[position].parent)
        _link(entries, position)


@kernel
def _copy_kept(entries: Array, target: Array) -> int:
    moved_to, kept = np.empty(len(entries), np.int32), 0
    for position in range(len(entries)):
        if entries[position].state != DROPPED:
            target[kept] = entries[position]
            if target[kept].parent >= 0:
                target[kept].parent = moved_to[target[kept].parent]
            _link(target, kept)
            moved_to[position] = kept
            kept += 1
    return kept


@kernel
def _drop_holders(entries: Array, nodes: Array) -> None:
    for position in range(len(entries)):
        entry = entries[position]
        if nodes[entry.node] or (entry.parent >= 0 and entries[entry.parent].state == DROPPED):
            entry.state = DROPPED


@kernel
def _drop_stale(entries: Array, roots: Array, size: int, thresholds: Array) -> None:
    member_of = np.full(size, -2, np.int32)  # the last group in which each node was seen as a member
    for root in roots:
        entry = entries[root]
        if entry.count <= first_floor(thresholds[0]):
            entry.state = DROPPED
        else:
            member_of[entry.node] = -1
    for root in roots:
        _drop_strangers(entries, root, member_of, -1)
    for position in range(len(entries)):
        entry = entries[position]
        if entry.parent >= 0 and (entries[entry.parent].state != MEMBER or entries[entry.parent].floor < 0):
            entry.state = DROPPED
        if entry.state != MEMBER:
            continue
        child = entry.child
        while child >= 0:
            candidate = entries[child]
            if candidate.state == MEMBER and candidate.count <= first_floor(thresholds[entry.tier]):
                candidate.state = COUNTED
            if candidate.state == MEMBER:
                member_of[candidate.node] = position
            elif candidate.count <= entry.floor:
                candidate.state = DROPPED
            child = candidate.sibling
        child = entry.child
        while child >= 0:
            _drop_strangers(entries, child, member_of, position)
            child = entries[child].sibling


@inner
def _drop_strangers(entries: Array, parent: int, member_of: Array, group: int) -> None:
    """Drop the children whose node is no longer a member of their parent's group."""
    child = entries[parent].child
    while child >= 0:
        if member_of[entries[child].node] != group:
            entries[child].state = DROPPED
        child = entries[child].sibling


@kernel
def survey(entries: Array) -> tuple[Array, Array, Array]:
    """The positions and counts of the frequent itemsets, and the number of entries with each `case`."""
    cases = np.zeros(RECOUNTED * 2, np.int64)
    positions, counts, found = np.empty(len(entries) + 1, np.int32), np.empty(len(entries) + 1, np.int32), 0
    for position in range(len(entries)):
        positions[found], counts[found] = position, entries[position].count
        found += entries[position].frequent
        cases[entries[position].case] += entries[position].state != DROPPED
    return positions[:found], counts[:found], cases


@kernel
def spell_out(entries: Array, positions: Array) -> Array:
    """The itemsets at these positions as rows of nodes, ascending and padded with -1."""
    width = 1
    for position in positions:
        width = max(width, entries[position].size)
    rows = np.full((len(positions), width), -1, np.int32)
    for row in range(len(positions)):
        position, filled = positions[row], 0
        while position >= 0:
            column = filled
            while column and rows[row, column - 1] > entries[position].node:
                rows[row, column] = rows[row, column - 1]
                column -= 1
            rows[row, column] = entries[position].node
            position = entries[position].parent
            filled += 1
    return rows

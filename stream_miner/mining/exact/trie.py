"""The state that updates maintain: the frequent itemsets and their negative border, in a prefix tree.

An entry is its parent's itemset plus one node, and the children of one parent form an equivalence class, as
in Eclat. A MEMBER of a class is frequent, or lately was. Its candidates are its unions with the members older
than itself, so a new member brings all new candidates under its own entry and changes no other subtree.

A candidate near the threshold has an entry, COUNTED exactly or with an upper BOUND. A member's other
candidates share one upper bound, its `border_bound`. History is read only when a bound reaches the threshold.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from stream_miner.mining.compiler.kernels import Array, in_threads, inner, kernel
from stream_miner.mining.exact.sketch import HIGHEST_SKETCHED, STRIPES, new_sketch

DROPPED, BOUND, COUNTED, MEMBER = range(4)
UNEXPLORED = -1  # the border bound of a member whose candidates have not been counted
# Past this many entries, or `max_itemsets` if that is more, only frequent itemsets get one. Border bounds
# then cover every other candidate, however near the threshold, so updates read history more often.
BORDER_UP_TO = 6_000_000
_THREADED_ENTRIES = 40_000

ENTRY = np.dtype(
    [
        ("node", np.int32),
        ("parent", np.int32),
        ("child", np.int32),  # the newest
        ("sibling", np.int32),  # the next older
        ("count", np.int32),
        ("border_bound", np.int32),
        ("tier", np.int32),  # which threshold applies
        ("size", np.uint8),
        ("state", np.uint8),
        ("sketched", np.uint8),  # how much of the border bound the sketch accounts for
        ("recounted", np.bool_),  # in old baskets, by the update that made the entry
    ],
    align=True,
)
_STORED = ("node", "parent", "count", "border_bound", "size", "state", "tier")
_NO_SKETCH = np.empty((STRIPES, 0), np.uint8)


class Trie:
    """Entries are only appended, parents first, so a model may keep reading an earlier `entries`."""

    def __init__(self) -> None:
        self._buffer = np.empty(0, ENTRY)
        self.entries = self._buffer
        self.roots = np.empty(0, np.int32)  # in search order: lowest threshold first, then newest first
        self.root_nodes = self.roots
        self._rank_of = self.roots
        self.sketch = _NO_SKETCH  # see `sketch.py`
        self._compact_size = 0
        self.effort = 0  # rough nanoseconds that searching for these entries took
        self.mined_size = 0  # their number at that time
        self.growth = 1.0  # of the number of frequent itemsets since then
        self.scanning = 0.0  # rough nanoseconds of the last update's scans

    def extend(self, parts: Sequence[Array]) -> Array:
        """Add entries and return their positions.

        A parent is a position in the trie, -1 for a root, or `within(i)` for the i-th of the same part.
        No two parts share one.
        """
        size, parts = len(self.entries), list(filter(len, parts))
        if not parts:
            return self.roots[:0]
        *starts, end = accumulate(map(len, parts), initial=size)
        self.reserve(end - size)
        self.resize(end)
        threaded = end - size > _THREADED_ENTRIES
        in_threads(lambda at: _append(self.entries, starts[at], parts[at]), range(len(parts)), threaded)
        return np.arange(size, end, dtype=np.int32)

    def reserve(self, more: int) -> Array:
        """The entries, followed by room for at least so many more."""
        if (size := len(self.entries)) + more > len(self._buffer):
            # From NumPy, which asks for huge pages: filling small ones costs more than mining dense data.
            self._buffer = np.empty(max((size + more) * 2, size * 4), ENTRY)
            self._buffer[:size].view(np.uint8)[:] = self.entries.view(np.uint8)
            self.resize(size)
        return self._buffer

    def border_room(self, max_itemsets: int) -> int:
        return max(BORDER_UP_TO, max_itemsets) - len(self.entries)

    def resize(self, size: int) -> None:
        self.entries = self._buffer[:size]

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
        self._rank_of = self.roots[:0]

    def ranking(self, size: int) -> tuple[Array, Array]:
        """The roots' nodes in search order, and the rank of each of `size` nodes (-1 if it is no root)."""
        if len(self._rank_of) < size:
            self._rank_of = np.full(size + size // 4, -1, np.int32)  # with room for new items
            self._rank_of[self.root_nodes] = np.arange(len(self.roots), dtype=np.int32)
        return self.root_nodes, self._rank_of[:size]

    def root_supports(self, baskets: int) -> Array:
        return np.asarray(self.entries["count"][self.roots] / max(baskets, 1))

    def frequent(self, thresholds: Array) -> Array:
        """The positions of the members that reach their threshold."""
        entries = self.entries
        return np.flatnonzero(
            (entries["state"] == MEMBER) & (entries["count"] >= thresholds[entries["tier"]])
        )

    def start_sketch(self, threshold: int) -> None:
        if not self.sketch.size and threshold <= HIGHEST_SKETCHED:
            self.sketch = new_sketch(
                len(self.entries), int(self.entries["count"][self.roots].sum()), threshold
            )

    def mark_compact(self) -> None:
        self._compact_size = len(self.entries)

    @property
    def needs_compaction(self) -> bool:
        return len(self.entries) > self._compact_size * 1.5 + 2048

    def evict(self, nodes: Array) -> None:
        """Drop the entries of the marked nodes, and those below them."""
        if (evicted := nodes[self.root_nodes]).any():
            self.entries["state"][nodes[self.entries["node"]]] = DROPPED
            drop_orphans(self.entries)
            self._order_roots(self.roots[~evicted])

    def compact(self, size: int, thresholds: Array) -> None:
        """Forget whatever a border bound can now cover. `size` is the number of nodes."""
        _drop_stale(self.entries, self.roots, size, thresholds)
        self._rebuild(self.entries)

    def _rebuild(self, entries: Array) -> None:
        self._buffer = np.empty(int(np.count_nonzero(entries["state"])) * 2 + 4096, ENTRY)
        self.entries = self._buffer[: _copy_kept(entries, self._buffer)]
        self.sketch = _NO_SKETCH  # it goes by positions
        self._order_roots(np.flatnonzero(self.entries["parent"] < 0)[::-1].astype(np.int32))
        self.mark_compact()

    def to_arrays(self) -> dict[str, Array]:
        return {field: self.entries[field].copy() for field in _STORED} | {"effort": np.array([self.effort])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Trie":
        entries, trie = np.zeros(len(arrays["node"]), ENTRY), cls()
        for field in _STORED:
            entries[field] = arrays[field]
        trie._rebuild(entries)
        trie.effort, trie.mined_size = int(arrays["effort"][0]), len(trie.entries)
        return trie


def new_entries(parents: Array | int, nodes: Array, counts: Array, state: int) -> Array:
    fresh = np.zeros(len(nodes), ENTRY)
    fresh["parent"], fresh["node"], fresh["count"], fresh["state"] = parents, nodes, counts, state
    fresh["border_bound"] = UNEXPLORED
    return fresh


@inner
def within(position: int) -> int:
    return -2 - position


@inner
def write(entry: Any, parent: int, node: int, count: int, state: int) -> None:
    entry.parent, entry.node, entry.count, entry.state = parent, node, count, state
    entry.border_bound, entry.sketched, entry.recounted = UNEXPLORED, 0, state != BOUND


@inner
def highest_first_bound(threshold: int, has_room: bool = True) -> int:
    """The highest border bound that counting leaves. A candidate with a higher count gets an entry."""
    return threshold * 5 // 8 if has_room else threshold - 1


@inner
def highest_bound(threshold: int) -> int:
    """How far increments may raise a border bound. The gap left keeps chance from forcing a scan."""
    return threshold * 3 // 4


@inner
def link(entries: Array, position: int) -> None:
    """Make a written entry the newest child of its parent."""
    entry = entries[position]
    entry.child = entry.sibling = -1
    entry.size = 1
    if entry.parent >= 0:
        parent = entries[entry.parent]
        entry.sibling, parent.child = parent.child, position
        entry.size, entry.tier = parent.size + 1, parent.tier


@inner
def _is_orphan(entries: Array, entry: Any) -> bool:
    """Whether the entry's parent has ceased to have its candidates counted."""
    parent = entries[np.uint32(max(entry.parent, 0))]
    return bool((entry.parent >= 0) & ((parent.state != MEMBER) | (parent.border_bound == UNEXPLORED)))


@kernel
def drop_orphans(entries: Array) -> None:
    for position in range(len(entries)):
        if _is_orphan(entries, entries[position]):
            entries[position].state = DROPPED


@kernel
def with_room(array: Array, filled: int, more: int) -> Array:
    """The array, or a copy of its filled part if so many more do not fit. Unused room takes no memory."""
    if filled + more <= len(array):
        return array
    larger = np.empty(max((filled + more) * 2, filled * 4), array.dtype)
    for position in range(filled):
        larger[position] = array[position]
    return larger


@kernel
def _append(entries: Array, size: int, fresh: Array) -> None:
    for position in range(size, size + len(fresh)):
        entries[position] = fresh[position - size]
        if entries[position].parent < -1:
            entries[position].parent = size + within(entries[position].parent)
        link(entries, position)


@kernel
def _copy_kept(entries: Array, target: Array) -> int:
    moved_to, kept = np.empty(len(entries), np.int32), 0
    for position in range(len(entries)):
        if entries[position].state != DROPPED:
            target[kept] = entries[position]
            target[kept].sketched = 0
            if target[kept].parent >= 0:
                target[kept].parent = moved_to[target[kept].parent]
            link(target, kept)
            moved_to[position] = kept
            kept += 1
    return kept


@kernel
def _drop_stale(entries: Array, roots: Array, size: int, thresholds: Array) -> None:
    member_of = np.full(size, -2, np.int32)  # the last class in which each node was seen as a member
    for root in roots:
        entry = entries[root]
        if entry.count <= highest_first_bound(thresholds[0]):
            entry.state = DROPPED
        else:
            member_of[entry.node] = -1
    for root in roots:
        _drop_non_candidates(entries, root, member_of, -1)
    for position in range(len(entries)):
        entry = entries[position]
        if _is_orphan(entries, entry):
            entry.state = DROPPED
        if entry.state != MEMBER:
            continue
        child, low = entry.child, highest_first_bound(thresholds[entry.tier])
        while child >= 0:
            candidate = entries[child]
            if candidate.state == MEMBER and candidate.count <= low:
                candidate.state = COUNTED
            if candidate.state == MEMBER:
                member_of[candidate.node] = position
            elif candidate.count <= entry.border_bound:
                candidate.state = DROPPED
            child = candidate.sibling
        child = entry.child
        while child >= 0:
            _drop_non_candidates(entries, child, member_of, position)
            child = entries[child].sibling


@inner
def _drop_non_candidates(entries: Array, parent: int, member_of: Array, grandparent: int) -> None:
    """Drop the children whose node is no longer a member of their parent's class."""
    child = entries[parent].child
    while child >= 0:
        if member_of[entries[child].node] != grandparent:
            entries[child].state = DROPPED
        child = entries[child].sibling

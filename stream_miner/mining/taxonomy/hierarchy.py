"""The parents, ancestors and descendants of every node at one moment, as arrays for counting."""

from dataclasses import dataclass, field
from uuid import uuid4

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, inner, kernel


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A code past the end of these arrays is an item that the taxonomy does not know: a plain root."""

    parents: Ragged
    ancestry: Ragged  # the node and its ancestors, ascending; empty if it counts nowhere
    cover: Ragged  # the node and its descendants: a basket holds the node if it names one of them
    key: str = field(default_factory=lambda: uuid4().hex)  # tells caches apart, on workers too

    @classmethod
    def of(cls, parents: Ragged, dropped: Array) -> "Hierarchy":
        """`dropped` are the nodes that count nowhere; their descendants still reach their ancestors."""
        size = max(len(parents), dropped.max(initial=-1) + 1)
        parents = Ragged.join([parents, Ragged.blank(size - len(parents))])
        cover = Ragged(*_climb(parents.arrays, mask_of(dropped, size))).transposed(size)
        return cls(parents, cover.transposed(size), cover)

    def beneath(self, nodes: Array) -> Array:
        """The given nodes and all their descendants."""
        known = nodes < len(self.cover)
        return np.concatenate([nodes[~known], self.cover.take(nodes[known]).values])


def mask_of(codes: Array, size: int) -> Array:
    mask = np.zeros(size, np.bool_)
    mask[codes] = True
    return mask


def with_roots(rows: Ragged, size: int) -> Ragged:
    """An ancestry or a cover, extended to `size` rows. Each added node is a root, and lists only itself."""
    roots = np.arange(len(rows), size, dtype=np.int32)
    return Ragged.join([rows, Ragged(np.arange(len(roots) + 1), roots)])


def compare(old: Hierarchy, new: Hierarchy, node_counts: Array) -> tuple[Array, Array, Array]:
    """Masks of the moved nodes and the affected nodes, and the moved nodes that old baskets may name.

    A node has moved if its ancestors changed, or it was deleted or restored. A node is affected if it has
    gained or lost a descendant that old baskets may name, so that its count in them may differ.
    """
    moved, affected = np.zeros((2, len(node_counts)), np.bool_)
    if old is new:
        return moved, affected, np.empty(0, np.int32)
    has_history = node_counts > 0
    has_history[: len(old.ancestry)] |= old.ancestry.lengths == 0  # deleted, so nobody counted it
    known = max(len(old.ancestry), len(new.ancestry))
    before, after = with_roots(old.ancestry, known), with_roots(new.ancestry, known)
    _mark_differences(before.arrays, after.arrays, has_history, moved, affected)
    return moved, affected, np.flatnonzero(moved & has_history).astype(np.int32)


@inner
def _has_ancestor(ancestry: Pair, node: int, other: int) -> bool:
    starts, values = ancestry
    if node + 1 < len(starts):
        for position in range(starts[node], starts[node + 1]):
            if values[position] >= other:
                return bool(values[position] == other)
    return False


@inner
def related(ancestry: Pair, left: int, right: int) -> bool:
    """Whether one node is an ancestor of the other, so that no itemset may hold both."""
    return _has_ancestor(ancestry, left, right) or _has_ancestor(ancestry, right, left)


@kernel
def _climb(parents: Pair, dropped: Array) -> Pair:
    """Each node and its ancestors, found breadth first."""
    parent_starts, parent_values = parents
    seen_from = np.full(len(dropped), -1, np.int32)
    queue = np.empty(len(dropped), np.int32)
    starts, values = np.zeros(len(dropped) + 1, np.int64), []
    for node in range(len(dropped)):
        queue[0] = node
        head, end = 0, 0 if dropped[node] else 1
        while head < end:
            reached = queue[head]
            head += 1
            if not dropped[reached]:
                values.append(reached)
            for position in range(parent_starts[reached], parent_starts[reached + 1]):
                parent = parent_values[position]
                if seen_from[parent] != node:
                    seen_from[parent] = node
                    queue[end] = parent
                    end += 1
        starts[node + 1] = len(values)
    return starts, np.array(values, np.int32)


@kernel
def _mark_differences(before: Pair, after: Pair, has_history: Array, moved: Array, affected: Array) -> None:
    (old_starts, old), (new_starts, new) = before, after
    for node in range(len(old_starts) - 1):
        left, left_end = old_starts[node], old_starts[node + 1]
        right, right_end = new_starts[node], new_starts[node + 1]
        while left < left_end or right < right_end:
            lost = old[left] if left < left_end else len(moved)
            gained = new[right] if right < right_end else len(moved)
            left += lost <= gained
            right += gained <= lost
            if lost != gained:
                moved[node] = True
                affected[min(lost, gained)] |= has_history[node]

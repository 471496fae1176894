"""Baskets extended with their items' ancestors: the extended database of Cumulate and IDTE."""

from dataclasses import dataclass

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, copy_bytes, kernel

_COPIED_AT_ONCE = 8  # nodes, as one vector


@dataclass(frozen=True, eq=False)
class Difference:
    """Extended baskets that have come (`gained`) and gone (`lost`)."""

    gained: Ragged
    lost: Ragged

    def __len__(self) -> int:
        return len(self.gained) + len(self.lost)

    def __add__(self, other: "Difference") -> "Difference":
        return Difference(Ragged.join([self.gained, other.gained]), Ragged.join([self.lost, other.lost]))

    @property
    def net(self) -> int:
        """The change in the number of baskets."""
        return len(self.gained) - len(self.lost)

    def apply_to(self, node_counts: Array) -> None:
        add_counts(self.gained.values, node_counts, 1)
        add_counts(self.lost.values, node_counts, -1)


def extend(rows: Ragged, ancestry: Ragged) -> Ragged:
    """Each basket's nodes, once each. Baskets with no item left are dropped."""
    return Ragged(*_extend(rows.arrays, ancestry.arrays)) if len(rows) else rows


@kernel
def _extend(rows: Pair, ancestry: Pair) -> Pair:
    size = known = len(ancestry[0]) - 1
    for item in rows[1]:
        size = max(size, item + 1)
    starts, listed = _with_ancestors(rows, ancestry) if known else rows
    nodes = listed if known else np.empty(len(listed), np.int32)
    seen_in, extended_starts = np.full(size, -1, np.int32), np.zeros(len(starts), np.int64)
    filled, kept = np.uint64(0), 0
    for row in range(len(starts) - 1):
        for position in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            nodes[filled] = node = np.uint32(listed[position])
            filled += np.uint64(seen_in[node] != row)
            seen_in[node] = row
        extended_starts[kept + 1] = filled
        kept += extended_starts[kept + 1] > extended_starts[kept]
    return extended_starts[: kept + 1], nodes[:filled]


@kernel
def _with_ancestors(rows: Pair, ancestry: Pair) -> Pair:
    """Each item's ancestry in its place. Dropping repeats in a pass of its own takes half as long."""
    (starts, items), (firsts, ancestors), known = rows, ancestry, len(ancestry[0]) - 1
    places, total = np.zeros(len(items) + 1, np.int64), 0
    for position in range(len(items)):
        item = np.uint32(items[position])
        total += firsts[item + 1] - firsts[item] if item < known else 1
        places[position + 1] = total
    nodes = np.empty(total + _COPIED_AT_ONCE, np.int32)
    for position in range(len(items)):
        item, place = np.uint32(items[position]), places[position]
        if item >= known:
            nodes[place] = item
            continue
        first, length = firsts[item], places[position + 1] - place
        target, source = np.intp(nodes.ctypes.data) + 4 * place, np.intp(ancestors.ctypes.data) + 4 * first
        if length <= _COPIED_AT_ONCE <= len(ancestors) - first:
            copy_bytes(target, source, 4 * _COPIED_AT_ONCE)  # the next item overwrites what is too much
        else:
            copy_bytes(target, source, 4 * length)
    return places[starts], nodes[:total]


@kernel
def add_counts(nodes: Array, counts: Array, weight: int) -> None:
    for node in nodes:
        counts[np.uint32(node)] += weight

"""Baskets extended with their items' ancestors: the extended database of Cumulate and IDTE."""

from dataclasses import dataclass

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, kernel, prefetch

_AHEAD = np.uint64(8)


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
def _extend(rows: tuple[Array, Array], ancestry: tuple[Array, Array]) -> tuple[Array, Array]:
    (starts, items), (firsts, ancestors) = rows, ancestry
    known = size = len(firsts) - 1
    room = len(items) + 1
    for item in items:
        size = max(size, item + 1)
    if known:
        for item in items:
            room += firsts[min(item + 1, known)] - firsts[min(item, known)]
    seen_in = np.full(size, -1, np.int32)
    extended_starts, nodes = np.zeros(len(starts), np.int64), np.empty(room, np.int32)
    filled, kept, last = np.uint64(0), 0, np.uint64(len(items) - 1)
    for row in range(len(starts) - 1):
        for position in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            item = np.uint32(items[position])
            if item >= known:
                nodes[filled] = item
                filled += np.uint64(seen_in[item] != row)
                seen_in[item] = row
                continue
            coming = np.uint32(min(items[min(np.uint64(position + _AHEAD), last)], known))
            prefetch(np.intp(ancestors.ctypes.data) + 4 * firsts[coming])
            for above in range(np.uint64(firsts[item]), np.uint64(firsts[item + 1])):
                node = np.uint32(ancestors[above])
                nodes[filled] = node
                filled += np.uint64(seen_in[node] != row)
                seen_in[node] = row
        extended_starts[kept + 1] = filled
        kept += extended_starts[kept + 1] > extended_starts[kept]
    return extended_starts[: kept + 1], nodes[:filled]


@kernel
def add_counts(nodes: Array, counts: Array, weight: int) -> None:
    for node in nodes:
        counts[np.uint32(node)] += weight

"""The counts of nodes in the last few bins before an exact update, which start Wave's trends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, once
from stream_miner.mining.counting.counter import count_nodes
from stream_miner.mining.counting.extension import extend
from stream_miner.mining.history.history import History
from stream_miner.mining.taxonomy.catalogue import Catalogue

RECENT_BINS = 8


@dataclass(frozen=True, eq=False)
class BinCounts:
    sizes: Array  # baskets in each bin, oldest first
    nodes: Ragged  # those that each bin holds
    counts: Array  # beside `nodes.values`

    @classmethod
    def of_latest(cls, history: History, catalogue: Catalogue, bin_size: int) -> Callable[[], "BinCounts"]:
        """Counted on first use, as an exact update may never be followed by an estimate."""
        place = history.next_place - RECENT_BINS * bin_size
        latest = history.snapshot().from_place(place)
        return once(lambda: cls._of(latest.rows(place), catalogue, bin_size))

    @classmethod
    def _of(cls, rows: Ragged, catalogue: Catalogue, bin_size: int) -> "BinCounts":
        baskets = extend(rows, catalogue.hierarchy.ancestry)
        sizes, nodes, counts = [], [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for first in range(0, len(baskets), bin_size):
            in_bin, size = count_nodes([baskets.slice(first, first + bin_size)], catalogue.size)
            sizes.append(size)
            nodes.append(np.flatnonzero(in_bin).astype(np.int32))
            counts.append(in_bin[nodes[-1]].astype(np.int32))
        held = Ragged.of_lengths(np.array(list(map(len, nodes[1:])), np.int64), np.concatenate(nodes))
        return cls(np.array(sizes, np.int64), held, np.concatenate(counts))

    def by_column(self, column_of: Array, columns: int) -> Array:
        """A row for each bin, with each node's count in the column given for it."""
        matrix = np.zeros((len(self.sizes), columns), np.int32)
        bins = np.repeat(np.arange(len(self.sizes)), self.nodes.lengths)
        matrix[bins, column_of.take(self.nodes.values, mode="clip")] = self.counts
        return matrix

    def to_arrays(self) -> dict[str, Array]:
        return {
            "sizes": self.sizes,
            "starts": self.nodes.starts,
            "nodes": self.nodes.values,
            "counts": self.counts,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "BinCounts":
        return cls(arrays["sizes"], Ragged(arrays["starts"], arrays["nodes"]), arrays["counts"])

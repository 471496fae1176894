"""Counts a fixed list of itemsets in baskets that keep arriving, from one bitmap per node."""

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.bits import LANES, common_to_four, intersect, new_bitmaps, set_bit
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.counting.extension import Difference

_ROWS_AT_ONCE = 8192


class Columns:
    """Itemsets renumbered from 1 over just the nodes they hold; 0 stands for every other node."""

    def __init__(self, itemsets: Array) -> None:
        used = np.zeros(int(itemsets.max(initial=0)) + 2, np.bool_)
        used[itemsets] = True
        used[-1] = False
        self.nodes = np.flatnonzero(used)
        self.column_of = np.zeros(len(used), np.int32)
        self.column_of[self.nodes] = np.arange(1, len(self.nodes) + 1)
        # Repeating a node changes neither an intersection nor a minimum, so it serves as padding.
        padded = np.pad(itemsets, ((0, 0), (0, max(4 - itemsets.shape[1], 0))), constant_values=-1)
        self.itemsets = self.column_of[np.where(padded < 0, padded[:, :1], padded)]

    def __len__(self) -> int:
        return len(self.nodes) + 1

    def pick(self, by_node: Array) -> Array:
        """Values by column, from values by node."""
        return np.append(0, by_node[self.nodes])


class Bitmaps:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._bits = np.zeros((len(columns), 0), np.uint64)
        self.words = 0

    @property
    def nbytes(self) -> int:
        return self._bits.nbytes

    def add(self, extended: Ragged, bin_size: int) -> list[tuple[Array, int]]:
        """Append baskets. Returns, for each bin of them, the count of each column's node and the size."""
        first = self.words
        self.words += -(-len(extended) // (64 * LANES)) * LANES
        if self.words > self._bits.shape[1]:
            # An odd number of vectors a row keeps rows from competing for the same lines of the cache.
            bits = new_bitmaps(len(self._columns), self.words * 2 + LANES)
            bits[:, :first] = self._bits[:, :first]
            self._bits = bits
        self._bits[:, first : self.words] = 0
        bins = (
            (extended.slice(row, row + bin_size), first * 64 + row)
            for row in range(0, len(extended), bin_size)
        )
        return [
            (_fill(rows.arrays, self._columns.column_of, self._bits, bit), len(rows)) for rows, bit in bins
        ]

    def count(self, rows: Array, first_words: Array) -> Array:
        """The counts of the itemsets at `rows`, each from its own first word on."""
        return _count(self._bits, self.words, self._columns.itemsets, rows, first_words)


def net_counts(itemsets: Array, difference: Difference) -> Array:
    """What a difference adds to the count of each itemset."""
    columns, rows = Columns(itemsets), np.arange(len(itemsets))
    counts = np.zeros(len(itemsets), np.int64)
    for sign, baskets in ((1, difference.gained), (-1, difference.lost)):
        for first in range(0, len(baskets), _ROWS_AT_ONCE):
            bitmaps = Bitmaps(columns)
            bitmaps.add(baskets.slice(first, first + _ROWS_AT_ONCE), _ROWS_AT_ONCE)
            counts += sign * bitmaps.count(rows, np.zeros_like(rows))
    return counts


@kernel
def _fill(rows: tuple[Array, Array], column_of: Array, bits: Array, first_bit: int) -> Array:
    starts, nodes = rows
    counts = np.zeros(len(bits), np.int32)
    for row in range(len(starts) - 1):
        for position in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = column_of[np.uint32(min(nodes[position], len(column_of) - 1))]
            set_bit(bits, column, first_bit + row)
            counts[np.uint32(column)] += 1
    return counts


@kernel
def _count(bits: Array, words: int, itemsets: Array, rows: Array, first_words: Array) -> Array:
    counts = np.zeros(len(rows), np.int64)
    for index in range(len(rows)):
        columns = itemsets[rows[index]]
        first = columns[0]
        for extra in range(4, len(columns)):  # folded into row 0, which is spare
            intersect(bits, first, columns[extra], 0)
            first = np.int32(0)
        four = first, columns[1], columns[2], columns[3]
        counts[index] = common_to_four(bits, four, first_words[index], words)
    return counts

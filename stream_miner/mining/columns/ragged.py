"""Rows of different lengths in two flat arrays: baskets, ancestors, columns of an index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_miner.mining.compiler.kernels import Array, kernel

Pair = tuple[Array, Array]  # as a kernel takes a Ragged, or any two arrays


@dataclass(slots=True, eq=False)  # never changed, but a frozen class is slow to make
class Ragged:
    """Row `i` is `values[starts[i]:starts[i + 1]]`; the starts run from 0 to the number of values."""

    starts: Array
    values: Array

    @classmethod
    def blank(cls, rows: int = 0) -> Self:
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.int32))

    @classmethod
    def of_lengths(cls, lengths: Array, values: Array) -> Self:
        starts = np.zeros(len(lengths) + 1, np.int64)
        lengths.cumsum(out=starts[1:])
        return cls(starts, values)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) <= 1:
            return parts[0] if parts else cls.blank()
        starts, offset = [parts[0].starts], len(parts[0].values)
        for part in parts[1:]:
            starts.append(part.starts[1:] + offset)
            offset += len(part.values)
        return cls(np.concatenate(starts, dtype=np.int64), np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[Array, Array]:
        """The form that kernels take."""
        return self.starts, self.values

    @property
    def lengths(self) -> Array:
        lengths: Array = self.starts[1:] - self.starts[:-1]
        return lengths

    @property
    def mean_length(self) -> float:
        """At least 1, so that for an ancestry it is the number of nodes an item stands for."""
        return max(len(self.values) / max(len(self), 1), 1.0)

    def row(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def slice(self, first: int, end: int) -> Self:
        if first == 0 and end >= len(self):
            return self
        starts = self.starts[first : end + 1]
        return type(self)(starts - starts[0], self.values[starts[0] : starts[-1]])

    def take(self, rows: Array) -> Self:
        firsts = self.starts[rows].astype(np.int64, copy=False)
        return type(self)(*_copy_spans(self.values, firsts, self.starts[rows + 1] - firsts))

    def where(self, keep: Array) -> Self:
        """The same rows with only the values that `keep` marks."""
        return type(self)(self.of_lengths(keep, keep).starts[self.starts], self.values[keep])

    def mapped(self, table: Array) -> "Ragged":
        """The same rows with `table[value]` for each value."""
        return Ragged(self.starts, _look_up(table, self.values))

    def transposed(self, columns: int) -> "Ragged":
        """For each value below `columns`, the rows that hold it, in ascending order."""
        return Ragged(*_transpose(self.arrays, columns))


@kernel
def _look_up(table: Array, values: Array) -> Array:
    """NumPy's `take` would first widen every value to 64 bits."""
    found = np.empty(len(values), table.dtype)
    for position in range(len(values)):
        found[position] = table[np.uint32(values[position])]
    return found


@kernel
def _copy_spans(values: Array, firsts: Array, lengths: Array) -> tuple[Array, Array]:
    starts = np.zeros(len(firsts) + 1, np.int64)
    for row in range(len(firsts)):
        starts[row + 1] = starts[row] + lengths[row]
    copied = np.empty(starts[-1], values.dtype)
    for row in range(len(firsts)):
        for offset in range(np.uint64(lengths[row])):
            copied[np.uint64(starts[row]) + offset] = values[np.uint64(firsts[row]) + offset]
    return starts, copied


@kernel
def _transpose(rows: tuple[Array, Array], columns: int) -> tuple[Array, Array]:
    starts, values = rows
    ends = np.zeros(columns + 2, np.int64)
    for value in values:
        ends[value + 2] += 1
    for column in range(columns):
        ends[column + 2] += ends[column + 1]
    holders = np.empty(len(values), np.int32)
    for row in range(len(starts) - 1):
        for position in range(starts[row], starts[row + 1]):
            column = values[position] + 1
            holders[ends[column]] = row
            ends[column] += 1
    return ends[:-1], holders


def chunks(rows: Array, size: int = 20_000) -> Iterator[Array]:
    """Rows become Python objects so many at a time, which bounds those that exist at once."""
    return (rows[first : first + size] for first in range(0, len(rows), size))

"""Rows of different lengths in two flat arrays: baskets, ancestors, columns of an index."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_miner.mining.compiled import Array, kernel


@dataclass(frozen=True, slots=True, eq=False)
class Ragged:
    """Row `i` is `values[starts[i]:starts[i + 1]]`; the starts run from 0 to the number of values."""

    starts: Array
    values: Array

    @classmethod
    def blank(cls, rows: int = 0, dtype: type = np.int32) -> Self:
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, dtype))

    @classmethod
    def of_lengths(cls, lengths: Array, values: Array) -> Self:
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=starts[1:])
        return cls(starts, values)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) <= 1:
            return parts[0] if parts else cls.blank()
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of_lengths(lengths, np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[Array, Array]:
        """The form that kernels take."""
        return self.starts, self.values

    @property
    def lengths(self) -> Array:
        return np.asarray(self.starts[1:] - self.starts[:-1])

    def row(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def slice(self, first: int, end: int) -> Self:
        if first == 0 and end >= len(self):
            return self
        starts = self.starts[first : end + 1]
        return type(self)(starts - starts[0], self.values[starts[0] : starts[-1]])

    def take(self, rows: Array) -> Self:
        firsts = self.starts[rows]
        lengths = self.starts[rows + 1] - firsts
        starts = self.of_lengths(lengths, self.values).starts
        return type(self)(
            starts, self.values[np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])]
        )

    def where(self, keep: Array) -> Self:
        """The same rows with only the values that `keep` marks."""
        return type(self)(self.of_lengths(keep, keep).starts[self.starts], self.values[keep])

    def transposed(self, columns: int) -> "Ragged":
        """For each value below `columns`, the rows that hold it, in ascending order."""
        return Ragged(*_transpose(self.arrays, columns))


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

"""A column of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from stream_miner.mining.columns.python_strings import read_lists
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array


@dataclass(frozen=True, slots=True, eq=False)
class Texts:
    """UTF-8 strings, laid out like Arrow's `large_string`."""

    data: Array
    offsets: Array

    @classmethod
    def of(cls, strings: Sequence[str | int | None]) -> Self:
        """None becomes the empty text and an int its digits. Anything else but valid text is a TypeError."""
        ((_, texts),) = read_lists([strings if type(strings) is list else list(strings)], len(strings))
        return cls(texts.values.copy(), texts.starts)

    @classmethod
    def from_bytes(cls, rows: Ragged) -> Self:
        return cls(rows.values, rows.starts)

    @classmethod
    def blank(cls, length: int) -> Self:
        return cls.from_bytes(Ragged.blank(length, np.uint8))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls.from_bytes(Ragged.join([part.bytes for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def bytes(self) -> Ragged:
        return Ragged(self.offsets, self.data)

    def slice(self, first: int, end: int) -> Self:
        return self.from_bytes(self.bytes.slice(first, end))

    def take(self, rows: Array) -> Self:
        return self.from_bytes(self.bytes.take(rows))

    def tolist(self) -> list[str]:
        data = self.data.tobytes()
        return [data[first:end].decode() for first, end in pairwise(self.offsets.tolist())]

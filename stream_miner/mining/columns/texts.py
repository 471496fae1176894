"""A column of text."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from stream_miner.mining.columns.python_strings import read_lists
from stream_miner.mining.columns.ragged import Ragged


class Texts(Ragged):
    """UTF-8 strings as rows of bytes, laid out like Arrow's `large_string`."""

    @classmethod
    def of(cls, strings: Sequence[str | int | None]) -> Self:
        """None becomes the empty text and an int its digits. Anything else but valid text is a TypeError."""
        ((_, texts),) = read_lists([strings if type(strings) is list else list(strings)], len(strings))
        return cls(texts.starts, texts.values.copy())

    @classmethod
    def blank(cls, rows: int = 0) -> Self:
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.uint8))

    def tolist(self) -> list[str]:
        data = self.values.tobytes()
        return [data[first:end].decode() for first, end in pairwise(self.starts.tolist())]

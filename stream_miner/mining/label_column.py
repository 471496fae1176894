"""The values that the messages of a batch give one label, dictionary-encoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array


@dataclass(frozen=True, slots=True, eq=False)
class LabelColumn:
    """Message `i` has the value at `codes[i]`. The empty text stands for none."""

    values: Texts
    codes: Array

    @classmethod
    def of(cls, texts: Texts) -> Self:
        table = TextTable()
        codes = table.codes(texts)
        return cls(table.texts(), codes)

    @classmethod
    def coded(cls, values: Texts, codes: Array) -> Self:
        """From another library's dictionary, in which the code -1 stands for none."""
        return cls(Texts.join([Texts.blank(1), values]), np.add(codes, 1, dtype=np.int32))

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls(Texts.blank(1), np.zeros(rows, np.int32))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        table = TextTable()
        codes = np.concatenate([table.codes(part.values)[part.codes] for part in parts])
        return cls(table.texts(), codes)

    def take(self, rows: Any) -> Self:
        """The messages at these positions, or in this slice. Only the values that they use are kept."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        return type(self)(self.values.take(np.flatnonzero(used)), (used.cumsum(dtype=np.int32) - 1)[codes])

    def tolist(self) -> list[str | None]:
        values: list[str | None] = np.array([text or None for text in self.values.tolist()], object)[
            self.codes
        ].tolist()
        return values

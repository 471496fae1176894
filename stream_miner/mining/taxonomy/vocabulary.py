"""The dictionary that gives each item and taxonomy node an integer code, which all arrays use for it."""

from threading import Lock

import numpy as np

from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array


class Vocabulary:
    """Codes are only ever added, so models can share a vocabulary, from any thread.

    To free codes the engine moves on to a new vocabulary. Earlier models keep the old one.
    """

    def __init__(self, generation: int = 0) -> None:
        self.generation = generation  # the number of vocabularies before it
        self.table = TextTable()
        self._ids: list[str] = []
        self._codes: dict[str, int] = {}
        self._lock = Lock()

    def encode(self, ids: list[str]) -> list[int]:
        codes: list[int] = self.table.codes(Texts.of(ids)).tolist()
        return codes

    def keeping(self, used: Array) -> tuple["Vocabulary", Array]:
        """The next vocabulary, of only the codes that `used` marks, and each old code's new one or -1.

        The last codes move into the gaps and the others stay, so that old baskets seldom need recoding.
        """
        size = int(np.count_nonzero(used))
        old_codes = np.arange(size)
        old_codes[~used[:size]] = np.flatnonzero(used[size:]) + size
        kept, codes = Vocabulary(self.generation + 1), np.full(len(used), -1, np.int32)
        codes[old_codes] = kept.table.codes(self.table.texts().take(old_codes))
        return kept, codes

    def decoded(self, texts: Texts) -> tuple[list[str], dict[str, int]]:
        """The ids by code and the codes by id, for at least `texts`, an earlier view of the table."""
        with self._lock:
            known = len(self._ids)
            if known < len(texts):
                fresh = texts.slice(known, len(texts)).tolist()
                self._codes.update(zip(fresh, range(known, len(texts)), strict=True))
                self._ids += fresh
        return self._ids, self._codes

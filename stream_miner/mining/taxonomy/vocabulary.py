"""The code of every node that a basket or a change has named."""

from threading import Lock

from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts


class Vocabulary:
    """Codes are only ever added, so every model can share one vocabulary, from any thread."""

    def __init__(self) -> None:
        self.table = TextTable()
        self._ids: list[str] = []
        self._codes: dict[str, int] = {}
        self._lock = Lock()

    def encode(self, ids: list[str]) -> list[int]:
        codes: list[int] = self.table.codes(Texts.of(ids)).tolist()
        return codes

    def decoded(self, texts: Texts) -> tuple[list[str], dict[str, int]]:
        """The ids by code and the codes by id, for at least `texts`, an earlier view of the table."""
        with self._lock:
            known = len(self._ids)
            if known < len(texts):
                fresh = texts.slice(known, len(texts)).tolist()
                self._codes.update(zip(fresh, range(known, len(texts)), strict=True))
                self._ids += fresh
        return self._ids, self._codes

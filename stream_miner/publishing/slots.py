"""A dictionary whose values are the rows of one array, so that all of them can be compared at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Slots:
    """Gives each key a slot: its row in `rows`. A slot not in use is all zeros, `held` included."""

    def __init__(self, fields: list[Any]) -> None:
        self.rows: NDArray[np.void] = np.zeros(0, dtype=np.dtype([("held", np.bool_), *fields], align=True))
        self.slot_of: dict[bytes, int] = {}
        self.keys: list[bytes] = []
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self.slot_of)

    def take(self, keys: list[bytes]) -> list[int]:
        """The slots of `keys`, given out where they have none. `rows` may be a new array afterwards."""
        for key in keys:
            if key not in self.slot_of:
                if not self._free:
                    self._grow()
                slot = self.slot_of[key] = self._free.pop()
                self.keys[slot] = key
                self.rows["held"][slot] = True
        return [self.slot_of[key] for key in keys]

    def release(self, keys: Iterable[bytes]) -> None:
        slots = [self.slot_of.pop(key) for key in keys if key in self.slot_of]
        self.rows[slots] = np.zeros(1, self.rows.dtype)
        for slot in slots:
            self.keys[slot] = b""
        self._free += slots

    def find(self, keys: Iterable[bytes]) -> list[int]:
        """The slots of those of `keys` that have one."""
        return [slot for slot in map(self.slot_of.get, keys) if slot is not None]

    def _grow(self) -> None:
        size = len(self.rows)
        more = max(size // 2, 1024)
        self.rows = np.concatenate([self.rows, np.zeros(more, dtype=self.rows.dtype)])
        self.keys += [b""] * more
        self._free += reversed(range(size, size + more))

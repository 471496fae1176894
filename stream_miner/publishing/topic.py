"""What a compacted topic holds, as its one rightful writer keeps track of it.

The writer's own records come back some time after it sent them. A key stays in one partition, so whatever is
read for a key before the echo of the last record sent is overwritten already, and is passed over. Whatever is
read after it is someone else's (a stale miner's, or junk) and makes the ledger `stale`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.publishing.marker import checksum, digest, is_ours
from stream_miner.publishing.slots import Slots

_TOMBSTONE = -1
_NOT_READ_YET = np.iinfo(np.int64).max


class TopicLedger(ABC):
    """Single-threaded. A slot is `intact` while the topic holds a valid record for its key."""

    def __init__(self, fields: list[Any]) -> None:
        common = [("intact", np.bool_), ("partition", np.int32), ("offset", np.int64), ("digest", np.int64)]
        self._slots = Slots([*common, *fields])
        self._awaited: dict[bytes, tuple[int, ...]] = {}  # The digests of echoes to come, oldest first.
        self._edits = 0
        self.stale = False
        """Whether the topic has departed from what the last committed diff left there."""

    def __len__(self) -> int:
        return len(self._slots)

    def observe(self, key: bytes | None, value: bytes | None, partition: int = 0, offset: int = 0) -> None:
        """Take note of a record. Every record of the topic must come here in order, echoes included."""
        if not is_ours(key):
            return
        self._edits += 1
        read = _TOMBSTONE if value is None else digest(value)
        awaited = self._awaited.pop(key, None)
        if awaited is None:
            self._absorb(key, value, read)
        elif to_come := awaited[awaited.index(read) + 1 :] if read in awaited else awaited:
            self._awaited[key] = to_come
            return
        if value is not None:
            rows, slot = self._slots.rows, self._slots.slot_of[key]
            rows["partition"][slot] = partition
            rows["offset"][slot] = offset

    def forget(self, keys: Iterable[bytes]) -> None:
        """The topic has lost these keys. Each is sent again, or gets a tombstone for readers that saw it."""
        self._lose(self._slots.find(keys))

    def forget_before(self, partition: int, offset: int) -> None:
        """Retention has dropped the records of `partition` below `offset`."""
        rows = self._slots.rows
        dropped = rows["held"] & rows["intact"] & (rows["partition"] == partition) & (rows["offset"] < offset)
        self._lose(np.flatnonzero(dropped))

    def forget_unread(self) -> None:
        """Retention has overtaken the reading, so echoes that are still awaited may never come."""
        self.forget(self._awaited)
        self._awaited.clear()

    @abstractmethod
    def _describe(self, slot: int, key: bytes, value: bytes) -> bool:
        """Fill the subclass's fields of `slot` from a record that was read; false if it is junk."""

    def _absorb(self, key: bytes, value: bytes | None, read: int) -> None:
        slot = self._slots.slot_of.get(key)
        if value is None:
            self.stale |= slot is not None
            self._slots.release([key])
        elif slot is None or not self._slots.rows["intact"][slot] or self._slots.rows["digest"][slot] != read:
            self.stale = True
            [slot] = self._slots.take([key])
            self._slots.rows["digest"][slot] = read
            self._slots.rows["intact"][slot] = self._describe(slot, key, value)

    def _lose(self, slots: list[int] | NDArray[np.intp]) -> None:
        if len(slots):
            self._slots.rows["intact"][slots] = False
            self._edits += 1
            self.stale = True


class Diff:
    """The records that bring a topic up to date: each of `keys` with its value, and tombstones.

    Slots in `unchanged` stay as they are; every other key that the topic holds gets a tombstone. `fields`
    has what the ledger keeps about each of `keys`.
    """

    def __init__(
        self,
        ledger: TopicLedger,
        unchanged: NDArray[np.intp],
        keys: list[bytes],
        values: Callable[[], Iterable[bytes]],
        fields: dict[str, NDArray[Any]],
    ) -> None:
        self._ledger, self._keys, self._values, self._fields = ledger, keys, values, fields
        self._edits = ledger._edits
        self._digests: list[int] = []
        slots = ledger._slots
        leaving = slots.rows["held"].copy()
        leaving[unchanged] = False
        leaving[slots.find(keys)] = False
        self._leaving = [slots.keys[slot] for slot in np.flatnonzero(leaving).tolist()]
        self._unchanged_digests = int(slots.rows["digest"][unchanged].sum())
        self.sent = len(keys)
        self.removed = len(self._leaving)
        self.held = len(unchanged) + len(keys)
        """How many keys the topic holds afterwards."""

    def records(self) -> Iterator[tuple[bytes, bytes | None]]:
        digests = self._digests = []
        for key, value in zip(self._keys, self._values(), strict=True):
            digests.append(digest(value))
            yield key, value
        for key in self._leaving:
            yield key, None

    def checksum(self) -> int:
        """Of what the topic holds afterwards. Known once `records()` has been read to its end."""
        self._require_read()
        return checksum(self._unchanged_digests + sum(self._digests))

    def commit(self) -> None:
        """Note that the records were delivered. The ledger must not have been touched since the diff."""
        self._require_read()
        ledger = self._ledger
        if ledger._edits != self._edits:
            raise RuntimeError("The ledger changed between a diff and its commit.")
        ledger._slots.release(self._leaving)
        slots = self._written = np.array(ledger._slots.take(self._keys), dtype=np.intp)
        fields = {"intact": True, "offset": _NOT_READ_YET, "digest": self._digests, **self._fields}
        for field, values in fields.items():
            ledger._slots.rows[field][slots] = values
        awaited = ledger._awaited
        for key, sent in zip(
            self._keys + self._leaving, self._digests + [_TOMBSTONE] * self.removed, strict=True
        ):
            awaited[key] = (*awaited.get(key, ()), sent)
        ledger._edits += 1
        ledger.stale = False

    def _require_read(self) -> None:
        if len(self._digests) != self.sent:
            raise RuntimeError("The diff's records have not all been read.")

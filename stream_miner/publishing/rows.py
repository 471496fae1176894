"""A compacted topic as a table with a row for each key, so that all keys can be compared at once.

Readers only `read` into it. The publisher also notes what it will `write`, and its own records come back
some time later. Whatever is read for a key before that echo is already overwritten, and is passed over.
Whatever is read after it is someone else's: a stale miner's, or junk.

A key stays in the partition where it was found, even after the topic has gained partitions. Were it to move,
nothing could clear its old record: partitions are read in any order, so for some readers a tombstone there
would delete the live record. For the same reason, a key that is in several partitions is written to them all.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.messages.records import Record
from stream_miner.publishing.marker import VERSION_HEADER, Checksum, digests, is_ours

Positions = NDArray[np.intp]
Outgoing = tuple[bytes, bytes | None, int]  # A key, a value and a partition.
Partitioner = Callable[[bytes], int]

_FIELDS = [
    ("digest", np.int64),  # Of the key's last value; 0 after a tombstone.
    ("offset", np.int64),
    ("awaited", np.int64),  # The version in which the key was written, until that record is read back.
    ("partition", np.int32),
    ("placed", np.bool_),  # Whether `partition` is known.
    ("releasable", np.bool_),
    ("lost", np.bool_),  # The topic no longer holds what the row says, so the key must be written again.
]


def version_of(record: Record) -> int:
    """0 without a proper header."""
    try:
        text = dict(record.headers() or ()).get(VERSION_HEADER)
    except (UnicodeDecodeError, SystemError):  # confluent-kafka's errors for a name that is not UTF-8.
        return 0
    return int(text) if text and len(text) < 17 and text.isdigit() else 0


class KeyedRows:
    """For one thread. `fields` are further columns. A row that is not in use is all zeros.

    `partitioner` places a key that the topic has never held.
    """

    def __init__(self, partitioner: Partitioner | None = None, fields: Sequence[Any] = ()) -> None:
        self.rows: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in (*_FIELDS, *fields)}
        self.keys: list[bytes] = []
        self.row_of: dict[bytes, int] = {}
        self.disturbed = False  # Whether the topic has lost or gained records since the last update.
        self._free: list[int] = []
        self._partitioner, self._has_released = partitioner, False
        self._scattered: dict[bytes, set[int]] = {}  # The partitions of each key that is in several.

    def checksum(self) -> Checksum:
        return Checksum.of(self.rows["digest"])

    def positions(self, keys: Sequence[bytes]) -> Positions:
        """The row of each key. New keys are given one, so the columns may be new arrays afterwards."""
        row_of = self.row_of
        if new := list(dict.fromkeys(filterfalse(row_of.__contains__, keys))):
            self._add(new)
        positions = np.fromiter(map(row_of.__getitem__, keys), np.intp, len(keys))
        self.rows["releasable"][positions] = True
        return positions

    def read(self, partition: int, records: Sequence[Record]) -> list[Any]:
        """Take in a partition's next records, echoes included. Returns those that changed a row."""
        ours: list[Any] = [record for record in records if is_ours(record.key())]
        positions, values = self.positions([each.key() for each in ours]), [each.value() for each in ours]
        rows, read = self.rows, digests(values)
        self._place(positions, partition)
        awaited = rows["awaited"][positions]
        echoes = (awaited > 0) & (read == rows["digest"][positions])
        # Only its header tells a tombstone from another.
        for at in np.flatnonzero(echoes & (read == 0)).tolist():
            echoes[at] = not 0 < version_of(ours[at]) < awaited[at]
        rows["awaited"][positions[echoes]] = 0
        last = len(ours) - 1 - np.unique(positions[::-1], return_index=True)[1]
        last = last[rows["awaited"][positions[last]] == 0]
        rows["offset"][positions[last]] = [ours[at].offset() for at in last.tolist()]
        new = last[read[last] != rows["digest"][positions[last]]]
        if len(new):
            rows["digest"][positions[new]], self.disturbed = read[new], True
            self._decode(positions[new], [values[at] for at in new.tolist()])
        return [ours[at] for at in new.tolist()]

    def lose(self, partition: int, start: int, unread: bool) -> None:
        """Retention dropped a partition's records below `start`. If some were `unread`, so were echoes."""
        rows = self.rows
        dropped = (rows["partition"] == partition) & (rows["offset"] < start) & (rows["digest"] != 0)
        lost = np.where(rows["awaited"], unread, dropped)
        rows["lost"][lost], rows["awaited"][lost] = True, 0
        self.disturbed |= bool(lost.any())

    def write(self, positions: Positions, values: Sequence[bytes | None], version: int) -> Iterator[Outgoing]:
        """The records for these rows, which count as sent. If sending fails, the topic must be read anew."""
        rows = self.rows
        rows["digest"][positions] = digests(values)
        rows["awaited"][positions], rows["lost"][positions] = version, False
        self._place_new(positions)
        keys = list(map(self.keys.__getitem__, positions.tolist()))
        records = zip(keys, values, rows["partition"][positions].tolist(), strict=True)
        if not self._scattered:
            return records
        return ((key, value, each) for key, value, one in records for each in self._scattered.get(key, [one]))

    def leaving(self, kept: Positions) -> Positions:
        """The other rows that need a tombstone. A lost one does too, for the readers that saw it."""
        leaving = (self.rows["digest"] != 0) | self.rows["lost"]
        leaving[kept] = False
        return np.flatnonzero(leaving)

    def release(self) -> None:
        """Free the rows of the keys whose tombstones have been read."""
        rows = self.rows
        done = np.flatnonzero(rows["digest"] == 0)
        done = done[rows["releasable"][done] & (rows["awaited"][done] == 0) & ~rows["lost"][done]]
        rows["releasable"][done], self._has_released = False, True
        done = done[[not self._must_stay(row) for row in done.tolist()]]
        for column in rows.values():
            column[done] = 0
        for row in done.tolist():
            del self.row_of[self.keys[row]]
            self.keys[row] = b""
            self._free.append(row)

    def _decode(self, positions: Positions, values: Sequence[bytes | None]) -> None:
        """Fill the further columns from values that were read."""

    def _place_new(self, positions: Positions) -> None:
        new = positions[~self.rows["placed"][positions]]
        if self._partitioner:
            self.rows["partition"][new] = [self._partitioner(self.keys[row]) for row in new.tolist()]
            self.rows["placed"][new] = True

    def _place(self, positions: Positions, partition: int) -> None:
        if self._has_released:  # A key that looks new may have a tombstone where the partitioner puts it.
            self._place_new(positions)
        rows = self.rows
        is_elsewhere = rows["placed"][positions] & (rows["partition"][positions] != partition)
        for row in positions[is_elsewhere].tolist():
            partitions = self._scattered.setdefault(self.keys[row], {int(rows["partition"][row])})
            if partition not in partitions:
                partitions.add(partition)
                rows["lost"][row] = self.disturbed = True
        rows["partition"][positions], rows["placed"][positions] = partition, True

    def _must_stay(self, row: int) -> bool:
        """Whether the key, should it come back, would not follow its tombstone but for this row."""
        key, partitioner = self.keys[row], self._partitioner
        return bool(
            partitioner and (key in self._scattered or partitioner(key) != self.rows["partition"][row])
        )

    def _add(self, keys: list[bytes]) -> None:
        while keys and self._free:
            key, row = keys.pop(), self._free.pop()
            self.row_of[key], self.keys[row] = row, key
        self.row_of.update(zip(keys, count(len(self.keys))))
        self.keys += keys
        if (missing := len(self.keys) - len(self.rows["digest"])) > 0:
            for name, column in self.rows.items():
                self.rows[name] = np.pad(column, (0, missing + len(column) // 4))

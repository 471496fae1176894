"""A compacted topic as a table with a row for each key, so that all keys can be compared at once.

Readers only `read` into it. The publisher also notes what it will `write`, and its own records come back
some time later. Whatever is read for a key before that echo is already overwritten, and is passed over.
Whatever is read after it is someone else's: a stale miner's, or junk. Where the offsets show that nothing
came between its records, the publisher may `confirm` them in place of reading them.

A key stays in the partition where it was found, even after the topic has gained partitions. Were it to move,
nothing could clear its old record: partitions are read in any order, so for some readers a tombstone there
would delete the live record. For the same reason, a key that is in several partitions is written to them all.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.messages.records import Record
from stream_miner.mining.columns.text_rows import bytes_of_rows, texts_of_bytes
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.publishing.marker import VERSION_HEADER, Checksum, digests, is_ours

Positions = NDArray[np.intp]
Outgoing = tuple[bytes, bytes | None, int]  # A key, a value and a partition.
Partitioner = Callable[[bytes], int]

_FIELDS = [
    ("digest", np.int64),  # Of the key's last value; 0 after a tombstone.
    ("offset", np.int64),
    ("version", np.int64),  # The one that the value names, where values are decoded. Otherwise 0.
    ("awaited", np.int64),  # The version in which the key was written, until that record is read back.
    ("partition", np.int32),
    ("placed", np.bool_),  # Whether `partition` is known.
    ("lost", np.bool_),  # The topic no longer holds what the row says, so the key must be written again.
]

_MOST_SPENT_SHARE = 0.25  # Freeing rows rebuilds the table, so it waits for this share of them.


def version_of(record: Record) -> int:
    """0 without a proper header."""
    try:
        text = dict(record.headers() or ()).get(VERSION_HEADER)
    except (UnicodeDecodeError, SystemError):  # confluent-kafka's errors for a name that is not UTF-8.
        return 0
    return int(text) if text and len(text) < 17 and text.isdigit() else 0


class KeyedRows:
    """For one thread. `fields` are further columns. Rows past the last key are all zeros.

    `partitioner` places a key that the topic has never held.
    """

    def __init__(self, partitioner: Partitioner | None = None, fields: Sequence[Any] = ()) -> None:
        self.rows: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in (*_FIELDS, *fields)}
        self.disturbed = False  # Whether the topic has lost or gained records since the last update.
        self._keys, self._checksum = TextTable(), Checksum(0, 0)
        self._partitioner, self._has_released = partitioner, False
        self._staying = 0  # How many rows of tombstones could not be freed last time.
        self._scattered: dict[bytes, set[int]] = {}  # The partitions of each key that is in several.
        self._writes: list[tuple[Positions, NDArray[np.int32]]] = []  # Rows and their partitions, in order.

    @property
    def keys(self) -> list[bytes]:
        return bytes_of_rows(self._keys.texts())

    def keys_at(self, positions: Positions) -> list[bytes]:
        return bytes_of_rows(self._keys.texts().take(positions))

    def checksum(self) -> Checksum:
        return self._checksum

    def positions(self, keys: Texts) -> Positions:
        """The row of each key. New keys are given one, so the columns may be new arrays afterwards."""
        positions = self._keys.codes(keys).astype(np.intp)
        if len(self._keys) > len(self.rows["digest"]):
            for name, column in self.rows.items():
                # Pages of zeros take no memory until they are written to.
                self.rows[name] = np.zeros(len(self._keys) * 3 // 2, column.dtype)
                self.rows[name][: len(column)] = column
        return positions

    def read(self, partition: int, records: Sequence[Record]) -> tuple[list[Any], Positions]:
        """Take in a partition's next records, echoes included. Returns the news, and their rows."""
        ours: Sequence[Any] = records
        keys = [each.key() for each in ours]
        if not all(map(is_ours, keys)):
            return self.read(partition, [each for each in records if is_ours(each.key())])
        positions, values = self.positions(texts_of_bytes(keys)), [each.value() for each in ours]
        rows, read = self.rows, digests(values)
        self._place(positions, keys, partition)
        awaited = rows["awaited"][positions]
        echoes = (awaited > 0) & (read == rows["digest"][positions])
        # Only its header tells a tombstone from another.
        for at in np.flatnonzero(echoes & (read == 0)).tolist():
            echoes[at] = not 0 < version_of(ours[at]) < awaited[at]
        rows["awaited"][positions[echoes]] = 0
        last = len(ours) - 1 - np.unique(positions[::-1], return_index=True)[1]
        last = last[rows["awaited"][positions[last]] == 0]
        rows["offset"][positions[last]] = [ours[at].offset() for at in last.tolist()]
        new = np.sort(last[read[last] != rows["digest"][positions[last]]])
        if len(new):
            self._hold(positions[new], read[new])
            self._decode(positions[new], [values[at] for at in new.tolist()])
            self.disturbed = True
        return [ours[at] for at in new.tolist()], positions[new]

    def written_to(self, partition: int) -> Positions:
        """The rows written there since the last `release`, in order. A key in several counts for one."""
        parts = (positions[partitions == partition] for positions, partitions in self._writes)
        return np.concatenate([np.empty(0, np.intp), *parts])

    def confirm(self, positions: Positions, offsets: range) -> None:
        """In place of reading the echoes of these rows, which are at these offsets and come next."""
        self.rows["awaited"][positions] = 0
        self.rows["offset"][positions] = np.arange(offsets.start, offsets.stop)

    def lose(self, partition: int, start: int, unread: bool) -> None:
        """Retention dropped a partition's records below `start`. If some were `unread`, so were echoes."""
        rows = self.rows
        dropped = (rows["partition"] == partition) & (rows["offset"] < start) & (rows["digest"] != 0)
        lost = np.where(rows["awaited"], unread, dropped)
        rows["lost"][lost], rows["awaited"][lost] = True, 0
        self.disturbed |= bool(lost.any())

    def write(self, positions: Positions, values: Sequence[bytes | None], version: int) -> Iterator[Outgoing]:
        """The records for these rows, which count as sent. If sending fails, the topic must be read anew."""
        rows, keys = self.rows, self.keys_at(positions)
        self._hold(positions, digests(values))
        rows["awaited"][positions], rows["lost"][positions] = version, False
        self._place_new(positions, keys)
        partitions = rows["partition"][positions]
        self._writes.append((positions, partitions))
        records = zip(keys, values, partitions.tolist(), strict=True)
        if not self._scattered:
            return records
        return ((key, value, each) for key, value, one in records for each in self._scattered.get(key, [one]))

    def leaving(self, kept: Positions) -> Positions:
        """The other rows that need a tombstone. A lost one does too, for the readers that saw it."""
        leaving = (self.rows["digest"] != 0) | self.rows["lost"]
        leaving[kept] = False
        return np.flatnonzero(leaving)

    def release(self) -> bool:
        """Free the rows of the keys whose tombstones have been read, if they are many. Then all rows move."""
        rows, size, self._writes = self.rows, len(self._keys), []
        if size - self._checksum.size - self._staying <= _MOST_SPENT_SHARE * size:
            return False
        kept = ((rows["digest"] != 0) | (rows["awaited"] != 0) | rows["lost"])[:size]
        if partitioner := self._partitioner:
            # Should such a key come back, it would not follow its tombstone but for its row.
            spent = np.flatnonzero(~kept)
            places = zip(self.keys_at(spent), rows["partition"][spent].tolist(), strict=True)
            kept[spent] = must_stay = [key in self._scattered or partitioner(key) != at for key, at in places]
            self._staying = sum(must_stay)
        positions = np.flatnonzero(kept)
        keys, self._keys = self._keys.texts().take(positions), TextTable(len(positions))
        self._keys.codes(keys)
        self.rows, self._has_released = {name: column[positions] for name, column in rows.items()}, True
        return True

    def _decode(self, positions: Positions, values: Sequence[bytes | None]) -> None:
        """Fill the further columns from values that were read."""

    def _hold(self, positions: Positions, digests: NDArray[np.int64]) -> None:
        self._checksum = self._checksum.replacing(self.rows["digest"][positions], digests)
        self.rows["digest"][positions] = digests

    def _place_new(self, positions: Positions, keys: Sequence[bytes]) -> None:
        is_new = ~self.rows["placed"][positions]
        if self._partitioner and len(new := positions[is_new]):
            self.rows["partition"][new] = list(map(self._partitioner, compress(keys, is_new.tolist())))
            self.rows["placed"][new] = True

    def _place(self, positions: Positions, keys: Sequence[bytes], partition: int) -> None:
        if self._has_released:  # A key that looks new may have a tombstone where the partitioner puts it.
            self._place_new(positions, keys)
        rows = self.rows
        moved = positions[rows["placed"][positions] & (rows["partition"][positions] != partition)]
        for row, key in zip(moved.tolist(), self.keys_at(moved), strict=True):
            partitions = self._scattered.setdefault(key, {int(rows["partition"][row])})
            if partition not in partitions:
                partitions.add(partition)
                rows["lost"][row] = self.disturbed = True
        rows["partition"][positions], rows["placed"][positions] = partition, True

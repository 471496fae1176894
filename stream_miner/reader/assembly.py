"""Puts whole versions together from partitions that are read at different speeds. No I/O and no clock.

The assembly aims at one marker, and holds back each partition at its first record of a later version, until
the checksum shows that the version is whole. Compaction, retention or a stale miner can put a version out of
reach; then nothing is held back until a newer marker comes.
"""

import math
from collections import defaultdict, deque
from typing import NamedTuple

from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.marker import Marker
from stream_miner.reader.held import HeldRules
from stream_miner.reader.snapshot import Snapshot

# A marker can arrive before the last records of its version.
PATIENCE_SECONDS = 1.0


class Published(NamedTuple):
    marker: Marker
    catalogue: Catalogue


class Assembly:
    def __init__(self) -> None:
        self.held = HeldRules()
        self._waiting: dict[int, deque[tuple[bytes, bytes | None, int]]] = defaultdict(deque)
        self._aim: Published | None = None
        self._reached = False
        self._patient_until = -math.inf
        self._unreached_since = math.inf

    def add(self, partition: int, key: bytes, value: bytes | None, version: int) -> None:
        self._waiting[partition].append((key, value, version))

    def advance(self, newest: Published | None, unfinished: set[int], now: float) -> Snapshot | None:
        """The next whole version, if there is one. `unfinished` partitions have more records to read."""
        exhausted = all(self._waiting[partition] for partition in unfinished)
        given_up = exhausted and now >= self._patient_until
        if newest and (not self._aim or (newest.marker != self._aim.marker and (self._reached or given_up))):
            self._aim, self._reached, given_up = newest, False, False
            self._patient_until = now + PATIENCE_SECONDS
        if not self._aim:
            self._apply(math.inf)
            return None

        self._apply(self._aim.marker.version)
        if given_up and (self._reached or not self.held.is_whole(self._aim.marker)):
            self._apply(math.inf)
        if self._reached:
            return None
        if not self.held.is_whole(self._aim.marker):
            if not unfinished:
                self._unreached_since = min(self._unreached_since, now)
            return None
        self._reached, self._unreached_since = True, math.inf
        return self.held.snapshot(*self._aim)

    def seconds_stuck(self, now: float) -> float:
        """For how long everything has been read, and yet no marker has been met."""
        return max(now - self._unreached_since, 0)

    def _apply(self, last_version: float) -> None:
        for records in self._waiting.values():
            while records and records[0][2] <= last_version:
                self.held.put(*records.popleft())

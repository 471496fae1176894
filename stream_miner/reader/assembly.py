"""Puts whole versions together from partitions that are read at different speeds. No I/O and no clock.

The assembly aims at one marker, and holds back each partition at its first record of a later version, until
the checksum shows that the version is whole. Compaction, retention or a stale miner can put a version out of
reach. So when nothing more arrives for it, the assembly aims at a newer marker, or holds nothing back.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from stream_miner.messages.records import Record
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.marker import Marker, is_ours
from stream_miner.publishing.rows import version_of
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.publishing.state import PublishedState

# A marker can arrive before the last records of its version.
PATIENCE_SECONDS = 1.0
_MAX_HELD_BACK = 200_000


class Assembly:
    def __init__(self) -> None:
        self.state = PublishedState()
        self.reached = False  # Whether the version aimed at has been given out.
        self._waiting: dict[int, list[Record]] = defaultdict(list)
        self._aim: tuple[Marker, Catalogue] | None = None
        self._patient_until = -math.inf

    def add(self, partition: tuple[str, int], records: Sequence[Record]) -> None:
        self._waiting[partition[1]] += records

    def advance(
        self, marker: Marker | None, catalogue: Catalogue | None, at_end: bool, now: float
    ) -> Snapshot | None:
        """The next whole version, if there is one, given the newest marker and its taxonomy.

        `at_end` says whether the topic has been read to where it lately ended.
        """
        if self._aim and self._apply(self._aim[0].version):
            self._patient_until = now + PATIENCE_SECONDS
        if snapshot := self._whole_version():
            return snapshot
        held_back = sum(map(len, self._waiting.values()))
        give_up = (at_end and now >= self._patient_until) or held_back > _MAX_HELD_BACK
        if marker and catalogue and (marker, catalogue) != self._aim and (self.reached or give_up):
            self._aim, self.reached = (marker, catalogue), False
            self._patient_until = now + PATIENCE_SECONDS
            self._apply(marker.version)
        elif give_up:
            self._apply(math.inf)
        return self._whole_version()

    def _whole_version(self) -> Snapshot | None:
        if self.reached or not self._aim:
            return None
        (marker, catalogue), state = self._aim, self.state
        if state.checksum() != (marker.rules, marker.rules_checksum):
            return None
        self.reached = True
        state.release()
        catalogue.vocabulary.encode(list(marker.best_sellers))  # No rule or node need name them.
        return state.snapshot(marker, *state.rules(catalogue))

    def _apply(self, last_version: float) -> bool:
        """Take in the waiting records up to that version. False if there were none."""
        applied = False
        for number, waiting in self._waiting.items():
            if end := bisect_right(waiting, last_version, key=version_of):
                records, waiting[:end], applied = waiting[:end], [], True
                self.state.read(number, records)
                left = [record for record in records if record.value() is None]
                for version, gone in groupby(left, version_of):
                    self.state.departures.add(version, [key for each in gone if is_ours(key := each.key())])
        return applied

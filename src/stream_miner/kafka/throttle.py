"""Paces a producer on the local broker, which drops a partition's oldest records past 5 MiB, read or not."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from stream_miner.kafka.reading import Reader
from stream_miner.kafka.topics import Partition, Topics

# This leaves room for one more round of records, even uncompressed and all in one partition.
UNREAD_BYTES = 4 * 2**20
PATIENCE_SECONDS = 120.0

_QUIET_SECONDS = 5.0
_POLL_SECONDS = 0.05
# What an earlier sender left unread cannot be weighed, so until one of our own is, a record counts as this.
_LEAST_RECORD_BYTES = 24.0

_log = logging.getLogger(__name__)


class Traffic:
    """What a producer has put on the wire after compression, by its own statistics."""

    def __init__(self) -> None:
        self._reports = 0
        self._bytes = 0

    def note(self, statistics: str) -> None:
        self._reports += 1
        self._bytes = json.loads(statistics)["tx_bytes"]

    def total(self, producer: Producer) -> int:
        producer.poll(0)
        stale = self._reports
        while self._reports == stale:
            producer.poll(_POLL_SECONDS)
        return self._bytes


class Throttle:
    """Watches how far the deployment's consumer group lags on one topic."""

    def __init__(self, topics: Topics, reader: Reader, topic: str, bytes_sent: Callable[[], int]) -> None:
        self._topics, self._reader, self._topic, self._bytes_sent = topics, reader, topic, bytes_sent
        self._record_bytes = _LEAST_RECORD_BYTES
        self._starts = {at: extent.start for at, extent in topics.extents([topic]).items()}

    @contextmanager
    def room_for(self, records: int) -> Iterator[None]:
        """Waits, and raises TimeoutError if the deployment reads nothing for a long time."""
        self._wait()
        before = self._bytes_sent()
        yield
        self._record_bytes = max(self._record_bytes, (self._bytes_sent() - before) / records)

    def _wait(self) -> None:
        last, since, warned = None, time.monotonic(), False
        while max((unread := self.unread()).values(), default=0) * self._record_bytes > UNREAD_BYTES:
            if unread != last:
                last, since = unread, time.monotonic()
            cause = f"The local broker has no room on {self._topic} until the service reads it"
            if time.monotonic() - since > PATIENCE_SECONDS:
                raise TimeoutError(f"{cause}. Start the service first.")
            if time.monotonic() - since > _QUIET_SECONDS and not warned:
                warned = True
                _log.warning("%s. Waiting.", cause)
            time.sleep(_POLL_SECONDS)

    def unread(self) -> dict[Partition, int]:
        """The records that wait in each partition. Raises OSError if some were dropped unread."""
        extents = self._topics.extents([self._topic])
        commits = self._reader.committed(extents)
        unread = {}
        for at, extent in extents.items():
            position = max(self._starts.get(at, 0), commits[at].offset if at in commits else 0)
            if extent.start > position:
                lost = extent.start - position
                raise OSError(f"The local broker dropped {lost:,} records of {self._topic} unread.")
            unread[at] = extent.end - position
        return unread

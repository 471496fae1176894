"""Paces a producer on the local broker, which drops a partition's oldest records past 5 MiB, read or not."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from stream_miner.kafka.reading import Reader, read_ranges
from stream_miner.kafka.sending import Record, Rounds, Sender, broker_errors
from stream_miner.kafka.topics import Partition, Topics
from stream_miner.settings import Settings

# This leaves room for one more round of records, even all in one partition.
UNREAD_BYTES = 4 * 2**20
PATIENCE_SECONDS = 120.0

_FRAMING_BYTES = 80  # The most that Kafka adds to a record, which is when it is alone in its batch.
_QUIET_SECONDS = 5.0
_POLL_SECONDS = 0.05

_log = logging.getLogger(__name__)


def new_sender(settings: Settings) -> Sender:
    """A sender that is throttled if the settings name the local broker."""
    topics = Topics(settings)
    with broker_errors(settings):
        if topics.cluster_id().startswith("mockCluster"):
            return Sender(settings, topics, partial(_throttled, settings, topics))
    return Sender(settings, topics)


def _throttled(settings: Settings, topics: Topics, topic: str, rounds: Rounds) -> Rounds:
    with closing(Reader(settings)) as reader:
        backlog = _Backlog(topics, reader, topic)
        # The broker does not tell the size of what earlier senders have left unread, so that is fetched.
        earlier = read_ranges(Reader(settings), backlog.unread())
        record_bytes = _mean_bytes([(record.key(), record.value() or b"") for record in earlier])
        for records in rounds:
            backlog.wait_for_room(record_bytes)
            yield records
            record_bytes = max(record_bytes, _mean_bytes(records))
        backlog.unread()  # It raises if the last round pushed records out.


def _mean_bytes(records: Sequence[Record]) -> float:
    """Uncompressed, which errs on the safe side."""
    return _FRAMING_BYTES + sum(len(key or b"") + len(value) for key, value in records) / max(len(records), 1)


class _Backlog:
    """The records of one topic that the deployment's consumer group has yet to read."""

    def __init__(self, topics: Topics, reader: Reader, topic: str) -> None:
        self._topics, self._reader, self._topic = topics, reader, topic
        self._starts = {at: extent.start for at, extent in topics.extents([topic]).items()}

    def wait_for_room(self, record_bytes: float) -> None:
        """Raises TimeoutError if the deployment reads nothing for a long time."""
        last, since, warned = None, time.monotonic(), False
        while max(map(len, (unread := self.unread()).values()), default=0) * record_bytes > UNREAD_BYTES:
            if unread != last:
                last, since = unread, time.monotonic()
            cause = f"The local broker has no room on {self._topic} until the service reads it"
            if time.monotonic() - since > PATIENCE_SECONDS:
                raise TimeoutError(f"{cause}. Start the service first.")
            if time.monotonic() - since > _QUIET_SECONDS and not warned:
                warned = True
                _log.warning("%s. Waiting.", cause)
            time.sleep(_POLL_SECONDS)

    def unread(self) -> dict[Partition, range]:
        """The offsets that wait, in the partitions with any. Raises OSError if some were dropped unread."""
        extents = self._topics.extents([self._topic])
        commits = self._reader.committed(extents)
        unread = {}
        for at, extent in extents.items():
            position = max(self._starts.get(at, 0), commits[at].offset if at in commits else 0)
            if extent.start > position:
                lost = extent.start - position
                raise OSError(f"The local broker dropped {lost:,} records of {self._topic} unread.")
            if extent.end > position:
                unread[at] = range(position, extent.end)
        return unread

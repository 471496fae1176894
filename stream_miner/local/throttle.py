"""Paces a producer on the local broker, which drops a partition's oldest records past 5 MiB, read or not."""

import json
import logging
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from stream_miner.kafka.clients import new_consumer
from stream_miner.kafka.reading import Reader
from stream_miner.kafka.sending import Pacer, Rounds, Sender
from stream_miner.kafka.topics import Partition, Topics
from stream_miner.settings import Settings

# This leaves room for one more round of records, even uncompressed and all in one partition.
UNREAD_BYTES = 4 * 2**20
PATIENCE_SECONDS = 120.0

_QUIET_SECONDS = 5.0
_WEIGHING_SECONDS = 60.0
_POLL_SECONDS = 0.05

_log = logging.getLogger(__name__)


def new_sender(settings: Settings) -> Sender:
    """A sender that is throttled if the settings name the local broker."""
    return Sender(settings, _pacer_for)


def _pacer_for(settings: Settings, topics: Topics, cluster_id: str) -> Pacer:
    return _ThrottledPacer(settings, topics) if cluster_id.startswith("mockCluster") else Pacer()


class _ThrottledPacer(Pacer):
    def __init__(self, settings: Settings, topics: Topics) -> None:
        self._settings, self._topics, self._traffic = settings, topics, Traffic("tx_bytes")
        self.producer_properties = self._traffic.properties

    def paced(self, topic: str, producer: Producer, rounds: Rounds) -> Rounds:
        with closing(Reader(self._settings)) as reader:
            throttle = Throttle(self._settings, self._topics, reader, topic)
            for records in rounds:
                throttle.wait_for_room()
                before = self._traffic.total(producer)
                yield records
                throttle.note_round(len(records), self._traffic.total(producer) - before)
            throttle.unread()  # It raises if the last round pushed records out.


class Traffic:
    """What a client has sent ("tx_bytes") or received ("rx_bytes") compressed, by its own statistics."""

    def __init__(self, counter: str) -> None:
        self.properties: dict[str, Any] = {"statistics_interval_ms": 10, "stats_cb": self._note}
        self._counter = counter
        self._reports = 0
        self._bytes = 0

    def total(self, client: Producer | Consumer) -> int:
        client.poll(0)
        stale = self._reports
        while self._reports == stale:
            client.poll(_POLL_SECONDS)
        return self._bytes

    def _note(self, statistics: str) -> None:
        self._reports += 1
        self._bytes = json.loads(statistics)[self._counter]


class Throttle:
    """Watches how far the deployment's consumer group lags on one topic."""

    def __init__(self, settings: Settings, topics: Topics, reader: Reader, topic: str) -> None:
        self._topics, self._reader, self._topic = topics, reader, topic
        extents = topics.extents([topic])
        self._starts = {at: extent.start for at, extent in extents.items()}
        self._first_own = {at: extent.end for at, extent in extents.items()}
        self._earlier_record_bytes = _mean_record_bytes(settings, self.unread())
        self._own_record_bytes = 0.0

    def note_round(self, records: int, size_bytes: int) -> None:
        self._own_record_bytes = max(self._own_record_bytes, size_bytes / records)

    def wait_for_room(self) -> None:
        """Raises TimeoutError if the deployment reads nothing for a long time."""
        last, since, warned = None, time.monotonic(), False
        while self._fullest_bytes(unread := self.unread()) > UNREAD_BYTES:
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

    def _fullest_bytes(self, unread: Mapping[Partition, range]) -> float:
        sizes = [0.0]
        for at, offsets in unread.items():
            earlier = max(self._first_own.get(at, 0) - offsets.start, 0)
            sizes.append(
                earlier * self._earlier_record_bytes + (len(offsets) - earlier) * self._own_record_bytes
            )
        return max(sizes)


def _mean_record_bytes(settings: Settings, unread: Mapping[Partition, range]) -> float:
    """The broker does not tell what earlier senders have left on it, so that is fetched and weighed."""
    if not unread:
        return 0
    traffic, waiting = Traffic("rx_bytes"), len(unread)
    with closing(new_consumer(settings, **traffic.properties)) as consumer:
        consumer.assign([TopicPartition(*at, offsets.start) for at, offsets in unread.items()])
        deadline = time.monotonic() + _WEIGHING_SECONDS
        while waiting > 0:
            if time.monotonic() > deadline:
                raise TimeoutError("The local broker has stopped answering.")
            for error in filter(None, (each.error() for each in consumer.consume(10_000, _POLL_SECONDS))):
                if error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                waiting -= 1
        return traffic.total(consumer) / sum(map(len, unread.values()))

"""Following compacted topics from their start, as the publisher and every reader of the rules do."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import groupby

from confluent_kafka import KafkaError, Message

from stream_miner.kafka.reading import Reader
from stream_miner.kafka.topics import Extent, Partition, Topics

_POLL_SECONDS = 0.02
_POLL_RECORDS = 2000  # So few that they stay in the cache, and die young.
_PATIENCE_SECONDS = 20


class FollowError(ConnectionError):
    """This follower cannot go on. A new one, which starts afresh, may."""


class TopicFollower:
    """Hands each partition's records to `on_records`, in order. It joins no consumer group."""

    def __init__(
        self,
        topics: Topics,
        new_reader: Callable[[], Reader],
        names: Collection[str],
        on_records: Callable[[Partition, list[Message]], None],
    ) -> None:
        self._topics, self._names, self._on_records = topics, names, on_records
        self.extents = topics.extents(names)
        self.partitions = Counter(name for name, _ in self.extents)  # How many each topic has.
        for name in set(names) - set(self.partitions):
            raise FollowError(f"topic {name} cannot be read: it is missing, or closed to this client")
        self._offsets = {partition: extent.start for partition, extent in self.extents.items()}
        self._reader = new_reader()
        self._reader.read_from(self._offsets)

    @property
    def at_end(self) -> bool:
        """Whether it has read up to where the topics ended at the last survey."""
        return all(self._offsets[partition] >= extent.end for partition, extent in self.extents.items())

    def poll(self, seconds: float) -> bool:
        """Read what arrives within that time. False if nothing did."""
        polled = self._reader.poll(seconds, _POLL_RECORDS)
        for topic, records in polled.records.items():
            for number, run in groupby(records, type(records[0]).partition):
                self._on_records((topic, number or 0), list(run))
        self._offsets.update(polled.next_offsets)
        if polled.error:
            self._reader.read_from(self._offsets)
            if polled.out_of_range:
                self.survey()
            elif polled.error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # It needs no group.
                raise FollowError(f"{' or '.join(self._names)} cannot be read: {polled.error.str()}")
        return bool(polled.next_offsets)

    def read_on(self) -> None:
        """Read what has arrived, without waiting."""
        while self.poll(0):
            pass

    def read_to_end(self, now: Callable[[], float]) -> None:
        deadline = now() + _PATIENCE_SECONDS
        while not self.at_end:
            if self.poll(_POLL_SECONDS):
                deadline = now() + _PATIENCE_SECONDS
            elif now() >= deadline:
                raise FollowError(f"reading {' and '.join(self._names)} makes no progress")

    def survey(self) -> None:
        """Ask the brokers where the partitions start and end now."""
        extents = self._topics.extents(self._names)
        if _shape(extents) != _shape(self.extents) or any(
            self._offsets[partition] > extent.end for partition, extent in extents.items()
        ):
            raise FollowError(
                f"{' or '.join(self._names)} was re-created, truncated or given more partitions"
            )
        for partition, extent in extents.items():
            unread = self._offsets[partition] < extent.start
            if extent.start > self.extents[partition].start:
                self._note_loss(partition, extent.start, unread)
            if unread:
                self._offsets[partition] = extent.start
                self._reader.read_from(self._offsets)
        self.extents = extents

    def close(self) -> None:
        self._reader.close()

    def _note_loss(self, partition: Partition, start: int, unread: bool) -> None:
        """Retention has moved a partition's start, maybe past `unread` records. A subclass may read on."""
        if unread:
            raise FollowError(f"retention dropped records of topic {partition[0]} before they were read")


def _shape(extents: Mapping[Partition, Extent]) -> dict[Partition, str]:
    return {partition: extent.topic_id for partition, extent in extents.items()}

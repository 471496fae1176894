"""Following the output topics, so that the publisher knows what they really hold."""

from collections.abc import Mapping
from contextlib import closing

from confluent_kafka import KafkaException, Message

from stream_miner.kafka.clients import NAME_HEADER
from stream_miner.kafka.topics import Extent, Partition
from stream_miner.publishing.ledger import Ledger
from stream_miner.publishing.topic import TopicLedger
from stream_miner.service.context import BlockedError, Context, Timer

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 20


class Follower:
    """Feeds each topic's records to its ledger, from the start."""

    def __init__(self, context: Context, ledgers: Mapping[str, TopicLedger]) -> None:
        self._context, self._ledgers = context, ledgers
        self._name = context.settings.name.encode()
        self._extents = context.topics.extents(ledgers)
        self._offsets = {partition: extent.start for partition, extent in self._extents.items()}
        # The live records of other deployments, by topic and key.
        self.foreign: dict[tuple[str, bytes | None], bytes] = {}
        self._reader = context.new_reader()
        self._reader.read_from(self._offsets)

    def read_to_end(self) -> None:
        """Read up to where the topics ended when this follower was made."""
        patience = Timer(self._context.clock)
        patience.restart(_PATIENCE_SECONDS)
        ends = {partition: extent.end for partition, extent in self._extents.items()}
        while any(self._offsets[partition] < end for partition, end in ends.items()):
            if self._poll(_POLL_SECONDS):
                patience.restart(_PATIENCE_SECONDS)
            elif patience.due:
                raise BlockedError(f"Reading {' and '.join(self._ledgers)} makes no progress.")

    def read_on(self) -> None:
        """Read what has arrived, without waiting."""
        while self._poll(0):
            pass

    def note_retention(self) -> bool:
        """Tell the ledgers what retention has dropped. False if the topics are no longer the same ones."""
        extents = self._context.topics.extents(self._ledgers)
        if _shape(extents) != _shape(self._extents):
            return False
        if any(self._offsets[partition] > extent.end for partition, extent in extents.items()):
            return False
        overtaken = [partition for partition, at in extents.items() if self._offsets[partition] < at.start]
        for partition in overtaken:
            self._ledgers[partition[0]].forget_unread()
            self._offsets[partition] = extents[partition].start
        if overtaken:
            self._reader.read_from(self._offsets)
        for (topic, number), extent in extents.items():
            if extent.start > self._extents[topic, number].start:
                self._ledgers[topic].forget_before(number, extent.start)
        self._extents = extents
        return True

    def close(self) -> None:
        self._reader.close()

    def _poll(self, seconds: float) -> bool:
        polled = self._reader.poll(seconds)
        for topic, records in polled.records.items():
            for record in records:
                self._observe(topic, record)
        self._offsets.update(polled.next_offsets)
        if polled.error:
            if not (polled.out_of_range and self.note_retention()):
                raise KafkaException(polled.error)
            self._reader.read_from(self._offsets)
        return bool(polled.next_offsets)

    def _observe(self, topic: str, record: Message) -> None:
        key, value = record.key(), record.value()
        writer = dict(record.headers() or ()).get(NAME_HEADER)
        if writer not in (None, self._name) and value is not None:
            self.foreign[topic, key] = writer  # type: ignore[assignment]
            return
        self.foreign.pop((topic, key), None)
        self._ledgers[topic].observe(key, value, record.partition() or 0, record.offset() or 0)


def holds_own_rules(context: Context) -> bool:
    ledger = Ledger(tolerance=0)
    with closing(Follower(context, {context.settings.kafka.rules_topic: ledger})) as follower:
        follower.read_to_end()
    return len(ledger) > 0


def _shape(extents: Mapping[Partition, Extent]) -> dict[Partition, str]:
    return {partition: extent.topic_id for partition, extent in extents.items()}

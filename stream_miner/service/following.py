"""Following the output topics, so that the publisher knows what they really hold."""

from collections.abc import Mapping
from contextlib import closing

from confluent_kafka import Message

from stream_miner.kafka.clients import NAME_HEADER
from stream_miner.kafka.following import TopicFollower
from stream_miner.kafka.topics import Partition
from stream_miner.kafka.writing import headers_of
from stream_miner.publishing.rows import KeyedRows
from stream_miner.service.context import Context


class OutputFollower(TopicFollower):
    """Reads each topic into its state, and keeps other deployments' records apart."""

    def __init__(self, context: Context, states: Mapping[str, KeyedRows]) -> None:
        self.states, self._name = states, context.settings.name.encode()
        self.foreign: dict[tuple[str, bytes | None], bytes] = {}  # The writer, by topic and live key.
        super().__init__(context.topics, context.new_reader, states, self._read)

    def _read(self, partition: Partition, records: list[Message]) -> None:
        (topic, number), own = partition, []
        for record, headers in zip(records, headers_of(records), strict=True):
            writer = dict(headers or ()).get(NAME_HEADER)
            if writer not in (None, self._name) and record.value() is not None:
                self.foreign[topic, record.key()] = writer
                continue
            own.append(record)
            if self.foreign:
                self.foreign.pop((topic, record.key()), None)
        self.states[topic].read(number, own)

    def _note_loss(self, partition: Partition, start: int, unread: bool) -> None:
        self.states[partition[0]].lose(partition[1], start, unread)


def holds_own_rules(context: Context) -> bool:
    topic, rows = context.settings.kafka.rules_topic, KeyedRows()
    if context.topics.describe([topic]):
        with closing(OutputFollower(context, {topic: rows})) as follower:
            follower.read_to_end(context.clock.monotonic)
    return rows.checksum().size > 0

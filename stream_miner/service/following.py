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
    """Reads each topic into its state, and notes which records are another deployment's."""

    def __init__(self, context: Context, states: Mapping[str, KeyedRows]) -> None:
        self.states, self._name = states, context.settings.name.encode()
        self.foreign: dict[tuple[str, bytes | None], bytes] = {}  # The writer, by topic and live key.
        super().__init__(context.topics, context.new_reader, states, self._read)

    def _read(self, partition: Partition, records: list[Message]) -> None:
        # Headers are slow to read, so the publisher's own records, as they come back, are passed over.
        topic, news = partition[0], self.states[partition[0]].read(partition[1], records)
        for record, headers in zip(news, headers_of(news), strict=True):
            writer = dict(headers or ()).get(NAME_HEADER)
            if writer not in (None, self._name) and record.value() is not None:
                self.foreign[topic, record.key()] = writer
            elif self.foreign:
                self.foreign.pop((topic, record.key()), None)

    def _note_loss(self, partition: Partition, start: int, unread: bool) -> None:
        self.states[partition[0]].lose(partition[1], start, unread)


def holds_own_rules(context: Context) -> bool:
    topic, rows = context.settings.kafka.rules_topic, KeyedRows()
    if not context.topics.describe([topic]):
        return False
    with closing(OutputFollower(context, {topic: rows})) as follower:
        follower.read_to_end(context.clock.monotonic)
        return rows.checksum().size > len(follower.foreign)

"""Following the output topics, so that the publisher knows what they really hold."""

from bisect import bisect_left
from collections.abc import Mapping
from contextlib import closing
from operator import methodcaller

import numpy as np
from confluent_kafka import Message

from stream_miner.kafka.clients import NAME_HEADER
from stream_miner.kafka.following import TopicFollower
from stream_miner.kafka.topics import Partition
from stream_miner.kafka.writing import headers_of
from stream_miner.publishing.rows import KeyedRows, Positions
from stream_miner.service.context import Context

_offset = methodcaller("offset")


class OutputFollower(TopicFollower):
    """Reads each topic into its state, and notes which records are another deployment's."""

    def __init__(self, context: Context, states: Mapping[str, KeyedRows]) -> None:
        self.states, self._name = states, context.settings.name.encode()
        self.foreign: dict[tuple[str, bytes | None], bytes] = {}  # The writer, by topic and live key.
        self._own: dict[Partition, tuple[range, Positions]] = {}
        super().__init__(context.topics, context.new_reader, states, self._read)

    def note_sent(self, topic: str, spans: Mapping[int, range]) -> None:
        """The last version's records lie in these spans. One that they fill need not be read."""
        written = {number: self.states[topic].written_to(number) for number in spans}
        self._own = {
            (topic, number): (span, written[number])
            for number, span in spans.items()
            if len(span) == len(written[number])
        }

    def poll(self, seconds: float) -> bool:
        has_read, offsets = super().poll(seconds), self._offsets
        # Only once a span has begun: all before it has then been read, and its transaction has ended.
        if ends := {at: span.stop for at, (span, _) in self._own.items() if offsets[at] in span[1:]}:
            offsets.update(ends)
            self._reader.read_from(offsets)
        return has_read

    def _read(self, partition: Partition, records: list[Message]) -> None:
        if partition in self._own:
            span, positions = self._own[partition]
            first, end = (bisect_left(records, at, key=_offset) for at in (span.start, span.stop))
            if first < end:
                self._take_in(partition, records[:first])
                self.states[partition[0]].confirm(positions, span)
                records = records[end:]
        self._take_in(partition, records)

    def _take_in(self, partition: Partition, records: list[Message]) -> None:
        if not records:
            return
        topic, state = partition[0], self.states[partition[0]]
        news, positions = state.read(partition[1], records)
        # Headers are slow to read. A version has one writer, so the ends of a run of it speak for the run.
        versions = np.pad(state.rows["version"][positions], 1)
        inside = (versions[1:-1] > 0) & (versions[1:-1] == versions[:-2]) & (versions[1:-1] == versions[2:])
        ends = [news[at] for at in np.flatnonzero(~inside & (state.rows["digest"][positions] != 0)).tolist()]
        if self.foreign or any(writer is not None for writer in self._other_writers(ends)):
            for record, writer in zip(news, self._other_writers(news), strict=True):
                if writer is not None and record.value() is not None:
                    self.foreign[topic, record.key()] = writer
                else:
                    self.foreign.pop((topic, record.key()), None)

    def _other_writers(self, records: list[Message]) -> list[bytes | None]:
        """The name on each record, unless it is this deployment's."""
        names = (dict(headers or ()).get(NAME_HEADER) for headers in headers_of(records))
        return [None if name == self._name else name for name in names]

    def _note_loss(self, partition: Partition, start: int, unread: bool) -> None:
        self.states[partition[0]].lose(partition[1], start, unread)


def holds_own_rules(context: Context) -> bool:
    topic, rows = context.settings.kafka.rules_topic, KeyedRows()
    if not context.topics.describe([topic]):
        return False
    with closing(OutputFollower(context, {topic: rows})) as follower:
        follower.read_to_end(context.clock.monotonic)
        return rows.checksum().size > len(follower.foreign)

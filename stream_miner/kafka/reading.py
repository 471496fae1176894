"""Reading partitions from offsets that the caller chooses, alone or as a member of the deployment's group."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, filterfalse, groupby
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from stream_miner.kafka.clients import REQUEST_SECONDS, new_consumer
from stream_miner.kafka.topics import Partition
from stream_miner.settings import Settings

Answer = TypeVar("Answer")

MAX_POLL_RECORDS = 50_000  # Each batch of a backlog costs round trips, and names its items afresh.

# A commit with this note stands for no commit. Not every cluster lets a client delete a group.
FORGOTTEN = "reset"

_POLL_SECONDS = 0.1
_STALLED_SECONDS = 30
_NOT_ASSIGNED_YET = (KafkaError._STATE, KafkaError._PREV_IN_PROGRESS, KafkaError._UNKNOWN_PARTITION)
# A new cluster answers so, and librdkafka does not ask again.
_NO_COORDINATOR_YET = (KafkaError.NOT_COORDINATOR, KafkaError.COORDINATOR_NOT_AVAILABLE)
_TRUNCATION = re.compile(r"broker end offset is (-?\d+).*log truncation detected")


class Truncation(NamedTuple):
    """An unclean leader election has taken back records that were read."""

    partition: Partition
    offset: int | None  # Where the log now departs from what was read, if the broker can tell.


@dataclass
class Polled:
    records: dict[str, list[Message]] = field(default_factory=dict)  # By topic.
    # Where each partition that moved goes on. It also passes transaction markers at a partition's end.
    next_offsets: dict[Partition, int] = field(default_factory=dict)
    leader_epochs: dict[Partition, int] = field(default_factory=dict)  # At those offsets, where known.
    truncation: Truncation | None = None
    error: KafkaError | None = None  # The records are sound, but reading needs a new `read_from`.
    reassigned: bool = False  # The group took the reader's partitions, or gave it some.

    @property
    def out_of_range(self) -> bool:
        return self.error is not None and self.error.code() == KafkaError._AUTO_OFFSET_RESET


class Commit(NamedTuple):
    offset: int
    note: str


class Reader:
    """For one thread. It reads nothing until `read_from`."""

    def __init__(self, settings: Settings) -> None:
        self._consumer = new_consumer(settings)

    def read_from(
        self, offsets: Mapping[Partition, int], leader_epochs: Mapping[Partition, int] = {}
    ) -> None:
        """Read just these partitions, and drop whatever was fetched ahead. No offsets is a pause.

        With the leader epoch of the record before an offset, a truncation since it was read is reported.
        """
        starts = [
            TopicPartition(*at, offset, leader_epoch=leader_epochs.get(at, -1))
            for at, offset in offsets.items()
        ]
        self._consumer.assign(starts)
        for start in starts:
            if leader_epochs.get((start.topic, start.partition), -1) >= 0:
                self._validate(start)

    def poll(self, seconds: float, limit: int = MAX_POLL_RECORDS) -> Polled:
        """The records that arrive within that time, or sooner if they reach the limit."""
        messages = self._consumer.consume(limit, seconds)
        polled = Polled()
        # Only calls that loop in C touch each message: this runs a million times a second.
        events = list(filter(Message.error, messages))
        if faults := [event for event in events if not _is_end(event)]:
            # librdkafka goes on past a batch that it cannot read, so what follows may have a hole.
            polled.error, messages = faults[0].error(), messages[: messages.index(faults[0])]
            events = events[: events.index(faults[0])]
            polled.truncation = _truncation(faults[0])
        if events:
            messages = list(filterfalse(Message.error, messages))
        for topic, run in groupby(messages, Message.topic):
            polled.records.setdefault(str(topic), []).extend(run)
        for records in polled.records.values():
            for last in dict(zip(map(Message.partition, records), records, strict=True)).values():
                _advance(polled, last, past=1, leader_epoch=last.leader_epoch())
        for event in events:
            self._pass_markers(polled, event)
        return polled

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, Commit]:
        """What the deployment's group has committed, for those of the partitions that have a commit."""
        asked = [TopicPartition(*at) for at in partitions]
        found = _retrying(partial(self._consumer.committed, asked, REQUEST_SECONDS), _NO_COORDINATOR_YET, 0.1)
        for answer in found:
            if answer.error:
                raise KafkaException(answer.error)
        return {
            (answer.topic, answer.partition): Commit(answer.offset, answer.metadata or "")
            for answer in found
            if answer.offset >= 0 and answer.metadata != FORGOTTEN
        }

    def close(self) -> None:
        self._consumer.close()

    def _validate(self, start: TopicPartition) -> None:
        """librdkafka checks a leader epoch on a seek, but on `assign` only if the leader is new to it."""
        # The new assignment takes effect once the fetchers of the last one have stopped.
        _retrying(partial(self._consumer.seek, start), _NOT_ASSIGNED_YET, 0.001)

    def _pass_markers(self, polled: Polled, end: Any) -> None:
        """An end of a partition carries no leader epoch, but the consumer's position knows the marker's."""
        [position] = self._consumer.position([TopicPartition(end.topic(), end.partition())])
        _advance(
            polled,
            end,
            past=0,
            leader_epoch=position.leader_epoch if position.offset == end.offset() else None,
        )


class GroupReader(Reader):
    """The group only shares out the partitions: which are read, and from where, is up to the caller.

    A second consumer is the member, so no rebalance can cut into a poll or move an offset.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.owned: frozenset[Partition] = frozenset()
        self.assigned = False  # Not while it joins, or the group rebalances.
        self._member = new_consumer(settings)
        self._reassigned = False

    def join(self, topics: Collection[str]) -> None:
        self._member.subscribe(list(topics), on_assign=self._assign, on_revoke=self._revoke)

    def poll(self, seconds: float, limit: int = MAX_POLL_RECORDS) -> Polled:
        event = self._member.poll(0)
        reassigned, self._reassigned = self._reassigned, False
        if event is not None or reassigned:
            return Polled(error=None if event is None else event.error(), reassigned=reassigned)
        return super().poll(seconds, limit)

    def commit(self, commits: Mapping[Partition, Commit], wait: bool = False) -> None:
        """Without `wait`, a commit that fails goes unnoticed."""
        offsets = [TopicPartition(*partition, *commit) for partition, commit in commits.items()]
        if offsets:
            self._member.commit(offsets=offsets, asynchronous=not wait)  # type: ignore[call-overload]

    def close(self) -> None:
        self._member.close()
        super().close()

    def _assign(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        self.owned = frozenset((at.topic, at.partition) for at in partitions)
        self.assigned = self._reassigned = True
        member.assign([])

    def _revoke(self, *_: object) -> None:
        self.owned, self.assigned, self._reassigned = frozenset(), False, True


def read_ranges(reader: Reader, ranges: Mapping[Partition, range]) -> Iterator[Message]:
    """The records at these offsets, and maybe some later ones. It closes the reader."""
    unread, empty_polls = {at: offsets for at, offsets in ranges.items() if offsets}, 0
    with closing(reader):
        reader.read_from({at: offsets.start for at, offsets in unread.items()})
        while unread:
            polled = reader.poll(_POLL_SECONDS)
            empty_polls = 0 if polled.next_offsets else empty_polls + 1
            if polled.error or empty_polls * _POLL_SECONDS > _STALLED_SECONDS:
                raise KafkaException(polled.error or KafkaError(KafkaError._TIMED_OUT, "reading has stalled"))
            yield from chain(*polled.records.values())
            unread = {
                at: offsets for at, offsets in unread.items() if polled.next_offsets.get(at, 0) < offsets.stop
            }


def _retrying(request: Callable[[], Answer], codes: Collection[int], pause_seconds: float) -> Answer:
    deadline = time.monotonic() + REQUEST_SECONDS
    while True:
        try:
            return request()
        except KafkaException as error:
            if error.args[0].code() not in codes or time.monotonic() > deadline:
                raise
            time.sleep(pause_seconds)


def _is_end(event: Any) -> bool:
    return bool(event.error().code() == KafkaError._PARTITION_EOF)


def _truncation(fault: Any) -> Truncation | None:
    """librdkafka gives it the code of any offset out of range, and the details only as text."""
    if found := _TRUNCATION.search(fault.error().str()):
        offset = int(found[1])
        return Truncation((fault.topic(), fault.partition()), offset if offset >= 0 else None)
    return None


def _advance(polled: Polled, message: Any, past: int, leader_epoch: int | None) -> None:
    partition, offset = (message.topic(), message.partition()), message.offset() + past
    if offset > polled.next_offsets.get(partition, -1):
        polled.next_offsets[partition] = offset
        polled.leader_epochs[partition] = -1 if leader_epoch is None else leader_epoch

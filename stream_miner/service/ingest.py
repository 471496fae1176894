"""Ingest: from the input topics to the journal.

For each poll, in this order: make sure that the topics are still the ones that the cursors name, decode,
have the dead letters acknowledged, and append the bin while moving the cursors. Offsets are committed to
Kafka afterwards, for lag tools and as a record of where the history began. After any failure or surprise,
ingest forgets where it was and reads on from the cursors in Redis.
"""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter

from confluent_kafka import KafkaException
from msgspec.structs import replace

from stream_miner.errors import SettingsError
from stream_miner.kafka.loads import LoadDecoder
from stream_miner.kafka.reading import Polled
from stream_miner.kafka.topics import Extent, Partition
from stream_miner.kafka.wanted import dead_letter_topic, input_names, input_topics
from stream_miner.kafka.writing import Original
from stream_miner.messages.decoding import Decoder, Record
from stream_miner.service import gaps
from stream_miner.service.context import BlockedError, Context, Timer
from stream_miner.service.dead_letters import send_dead_letters
from stream_miner.service.following import holds_own_rules
from stream_miner.service.journal_batch import JournalBatch
from stream_miner.settings import Settings
from stream_miner.store.memory import Memory, read_memory
from stream_miner.store.records import Cursor, State

POLL_SECONDS = 0.1
CHECK_SECONDS = 1.0
PAUSE_SECONDS = 0.2
STAND_IN_SECONDS = 1.0  # By then the other instances have given up their partitions too.

log = logging.getLogger(__name__)


class Ingest:
    def __init__(self, context: Context, holds_lease: Callable[[], bool]) -> None:
        settings = context.settings
        self.decoder = Decoder(
            settings.events, settings.kafka.transactions_topic, settings.kafka.taxonomy_topic
        )
        self.checked = False  # Whether the inputs were found sound yet.
        self.paused: str | None = None  # Why, if so.
        self._context, self._store, self._metrics = context, context.store, context.metrics
        self._names = input_names(settings)
        self._reader = context.new_group_reader()
        self._loads = LoadDecoder(self.decoder, context.topics, context.new_reader)
        self._dead_letters = context.new_dead_letters()
        self._joined = False
        self._cursors: dict[Partition, Cursor] | None = None  # Of the partitions being read, if any are.
        self._epoch = ""
        self._holds_lease = holds_lease
        self._next_check, self._stand_in = Timer(context.clock), Timer(context.clock)

    def step(self) -> bool:
        """Poll once. It blocks for `POLL_SECONDS` if there is nothing to read."""
        try:
            if not self._joined:
                self._join()
            polled = self._reader.poll(POLL_SECONDS)
            if polled.reassigned:
                log.debug("The group gives this instance %d partitions.", len(self._reader.owned))
                self._stand_in.restart(STAND_IN_SECONDS)
            if polled.reassigned or (polled.next_offsets and not self._journal(polled)) or polled.error:
                self._stop_reading()
            if polled.error and not polled.out_of_range:
                raise KafkaException(polled.error)
            if polled.reassigned or polled.next_offsets or polled.error or self._next_check.due:
                self._check()
        except Exception:
            self._stop_reading()
            self._next_check.restart(0)
            raise
        return True

    def close(self) -> None:
        """Leave the group, so that the partitions pass on at once."""
        with closing(self._reader):
            self._commit(wait=True)

    def _join(self) -> None:
        settings = self._context.settings
        if missing := self._context.topics.ensure([*input_topics(settings), dead_letter_topic(settings)]):
            raise BlockedError(" ".join(topic.remedy for topic in missing))
        self._stand_in.restart(STAND_IN_SECONDS)
        self._check()
        self._reader.join(self._names)
        self._joined = True

    def _stop_reading(self) -> None:
        if self._cursors is not None:
            self._cursors = None
            self._reader.read_from({})

    def _journal(self, polled: Polled) -> bool:
        """False if the poll was not journalled whole, because the cursors or the topics have changed."""
        cursors = self._cursors
        if (
            cursors is None
            or not polled.next_offsets.keys() <= cursors.keys()
            or not self._same_topics(cursors)
        ):
            return False
        for topic, offsets in groupby(sorted(polled.next_offsets.items()), lambda moved: moved[0][0]):
            moved = {
                at: replace(cursors[at], offset=offset)
                for at, offset in offsets
                if offset > cursors[at].offset
            }
            if moved and not self._append(polled.records.get(topic, []), cursors, moved):
                return False
            cursors.update(moved)
        return True

    def _append(
        self, records: Sequence[Record], cursors: dict[Partition, Cursor], moved: dict[Partition, Cursor]
    ) -> bool:
        decoded = self._loads.decode(records, int(self._context.clock.time() * 1000))
        letters = [(Original.of(records[index]), reason) for index, reason in decoded.refused]
        send_dead_letters(self._dead_letters, letters, self._metrics)
        changes = [
            (Original.of(records[index]), [change for _, change in own])
            for index, own in groupby(decoded.changes, itemgetter(0))
        ]
        baskets = len(decoded.batch)
        sealed = JournalBatch(decoded.batch, changes).seal() if baskets or changes else None
        if not self._store.append(self._epoch, cursors, moved, sealed, baskets):
            return False
        self._metrics.baskets.inc(baskets)
        self._metrics.null_records.inc(decoded.nulls)
        self._metrics.filtered_events.inc(decoded.filtered)
        return True

    def _check(self) -> None:
        """Read on from the cursors in Redis, unless that is being done or there is no room."""
        memory = self._memory()
        state = self._store.state() or self._begin()
        pause = reason_to_pause(self._context.settings, state, memory)
        share = self._share(state)
        owned = {partition: state.cursors.get(partition) for partition in share}
        if pause or owned != self._cursors or (self._next_check.due and not self._same_topics(state.cursors)):
            self._stop_reading()
            cursors = self._sound_cursors(state)
            if not pause and cursors is not None:
                self._cursors = {at: cursors[at] for at in share if at in cursors}
                self._reader.read_from({at: cursor.offset for at, cursor in self._cursors.items()})
        if pause and not self.paused:
            log.warning(pause)
        self._epoch, self.paused, self.checked = state.epoch, pause, True
        self._metrics.ingest_paused.set(bool(pause))
        if not self._cursors or self._next_check.due:
            self._next_check.restart(CHECK_SECONDS if self._cursors else PAUSE_SECONDS)
        self._commit(wait=False)

    def _share(self, state: State) -> Collection[Partition]:
        """While a rebalance drags on, nobody reads. So the lease's holder then reads every partition."""
        if self._reader.assigned or not (self._stand_in.due and self._holds_lease()):
            return self._reader.owned
        return [partition for partition in state.cursors if partition[0] in self._names]

    def _commit(self, wait: bool) -> None:
        if self._cursors and self._reader.assigned:
            self._reader.commit({at: gaps.commit_of(cursor) for at, cursor in self._cursors.items()}, wait)

    def _same_topics(self, cursors: dict[Partition, Cursor]) -> bool:
        topics = self._context.topics.describe(self._names)
        return len(topics) == len(self._names) and not any(
            gaps.is_other_topic(cursor, topics[name].id)
            for (name, _), cursor in cursors.items()
            if name in topics
        )

    def _begin(self) -> State:
        extents = self._extents()
        commits = self._reader.committed(extents)
        cursors = gaps.first_cursors(extents, commits, lambda: holds_own_rules(self._context))
        if self._store.begin(cursors) and commits:
            log.warning(
                "Redis holds nothing of this deployment, which has run before: reading the inputs again."
            )
        if state := self._store.state():
            return state
        raise BlockedError("Redis lost the deployment's state as soon as it was written.")

    def _sound_cursors(self, state: State) -> dict[Partition, Cursor] | None:
        """A cursor for every partition, or None if another instance just added one. Raises on a gap."""
        extents = self._extents()
        new = gaps.new_cursors(state.cursors, extents)
        found = gaps.find_gaps(state.cursors | new, extents)
        changed = new | {gap.partition: gap.marked for gap in found if gap.marked != gap.cursor}
        if changed and not self._store.append(state.epoch, state.cursors, changed):
            return None
        self._metrics.gaps.set(len(found))
        if found:
            remedy = "Ingest has stopped. Run `stream-miner accept-gap` to go on without them."
            raise BlockedError(" ".join([*map(str, found), remedy]))
        return state.cursors | new

    def _extents(self) -> dict[Partition, Extent]:
        extents = self._context.topics.extents(self._names)
        for name in self.decoder.taxonomy_topics:
            if (name, 1) in extents:
                raise SettingsError(
                    f"The taxonomy topic {name} has several partitions, so its changes have no order. "
                    "Give it one partition."
                )
        if missing := [name for name in self._names if (name, 0) not in extents]:
            raise BlockedError(f"An input topic is missing: create {' and '.join(missing)}.")
        return extents

    def _memory(self) -> Memory | None:
        memory = read_memory(self._store.keys.client)
        if memory and memory.evicting_policy:
            raise SettingsError(
                f"Redis has maxmemory-policy {memory.evicting_policy}, which evicts history. Set noeviction."
            )
        return memory


def reason_to_pause(settings: Settings, state: State, memory: Memory | None) -> str | None:
    if state.backlog_bytes > settings.ingest.max_backlog_bytes:
        return "Ingest is paused until the miner catches up: the journal is past ingest.max_backlog_bytes."
    if memory and memory.is_tight(state):
        return "Ingest is paused: Redis is nearly full, and a checkpoint needs room. Raise maxmemory."
    return None

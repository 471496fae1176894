"""Ingest: from the input topics to the journal.

For each poll, in this order: make sure that the topics are still the ones that the cursors name, decode,
have the dead letters acknowledged, and append the batch while moving the cursors. Offsets are committed to
Kafka afterwards, for lag tools and as a record of where the history began. After any failure or surprise,
ingest forgets where it was and reads on from the cursors in Redis.
"""

import logging
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from itertools import groupby

from confluent_kafka import KafkaException
from msgspec.structs import replace

from stream_miner.errors import SettingsError
from stream_miner.kafka.reading import Polled, Truncation
from stream_miner.kafka.topics import Extent, Partition, Topic
from stream_miner.kafka.wanted import dead_letter_topic, input_names, input_topics
from stream_miner.service import gaps
from stream_miner.service.admission import Admission
from stream_miner.service.batching import Batcher
from stream_miner.service.context import BlockedError, Context, Timer
from stream_miner.service.dead_letters import send_dead_letters
from stream_miner.service.following import holds_own_rules
from stream_miner.service.tasks import Activity
from stream_miner.settings import Settings
from stream_miner.store.memory import Memory, read_memory
from stream_miner.store.records import NO_EPOCH, Cursor, State, StoredWindow

# A poll waits for its whole time unless it fills, so it is short while records are coming.
POLL_SECONDS = 0.05
IDLE_POLL_SECONDS = 0.2
CHECK_SECONDS = 1.0
PAUSE_SECONDS = 0.2
STAND_IN_SECONDS = 1.0  # By then the other instances have given up their partitions too.

log = logging.getLogger(__name__)


class Ingest:
    def __init__(
        self, context: Context, admission: Admission, activity: Activity, holds_lease: Callable[[], bool]
    ) -> None:
        self.batcher = Batcher(context)
        self.checked = False  # Whether the inputs were found sound yet.
        self.paused: str | None = None  # Why, if so.
        self._context, self._store, self._metrics = context, context.store, context.metrics
        self._admission, self._activity, self._holds_lease = admission, activity, holds_lease
        self._names = input_names(context.settings)
        self._reader = context.new_group_reader()
        self._dead_letters = context.new_dead_letters()
        self._joined = False
        self._cursors: dict[Partition, Cursor] | None = None  # Of the partitions being read, if any are.
        self._topics: dict[str, Topic] = {}  # As last described.
        self._epoch, self._has_window = "", False
        self._next_check, self._stand_in = Timer(context.clock), Timer(context.clock)

    def step(self) -> bool:
        """Poll once. It blocks for a moment if there is nothing to read."""
        try:
            if not self._joined:
                self._join()
            polled = self._reader.poll(IDLE_POLL_SECONDS if self._activity.is_idle else POLL_SECONDS)
            if polled.next_offsets or polled.reassigned or not self._reader.assigned:
                self._activity.note()
            if polled.reassigned:
                log.debug("The group gives this instance %d partitions.", len(self._reader.owned))
                self._stand_in.restart(STAND_IN_SECONDS)
            if polled.reassigned or (polled.next_offsets and not self._journal(polled)):
                self._stop_reading()
            if polled.truncation:
                self._mark_truncated(polled.truncation)
            if polled.error:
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
        self._admission.check_before_joining()
        if missing := self._context.topics.ensure([*input_topics(settings), dead_letter_topic(settings)]):
            raise BlockedError(" ".join(topic.remedy for topic in missing))
        self.batcher.check_topics()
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
        moved = {
            at: replace(cursors[at], offset=offset, leader_epoch=polled.leader_epochs.get(at, NO_EPOCH))
            for at, offset in polled.next_offsets.items()
            if offset > cursors[at].offset
        }
        return self._append(polled, cursors, moved)

    def _append(
        self, polled: Polled, cursors: dict[Partition, Cursor], moved: Mapping[Partition, Cursor]
    ) -> bool:
        """Journal a batch for each topic. False if a cursor no longer stood where it was read from."""
        extents = self._extents_to_merge() if moved else None
        for topic, pairs in groupby(sorted(moved.items()), lambda pair: pair[0][0]):
            after = dict(pairs)
            spans = {at[1]: (cursors[at].offset, cursor.offset) for at, cursor in after.items()}
            records = polled.records.get(topic, [])
            batch, letters, nulls, filtered = self.batcher.batch(
                topic, self._topics[topic].id, records, spans, extents
            )
            send_dead_letters(self._dead_letters, letters, self._metrics)
            baskets = len(batch.baskets)
            has_news = baskets or batch.changes or batch.partitions is not None
            if not self._store.append(
                self._epoch, cursors, after, batch.serialize() if has_news else None, baskets
            ):
                return False
            cursors.update(after)
            self._metrics.baskets.inc(baskets)
            self._metrics.null_records.inc(nulls)
            self._metrics.filtered_events.inc(filtered)
        return True

    def _extents_to_merge(self) -> dict[Partition, Extent] | None:
        """Under a window, the miner needs to know which of several basket partitions are behind."""
        topics = {name: self._topics[name] for name in self.batcher.decoder.basket_topics}
        if self._has_window and sum(topic.partitions for topic in topics.values()) > 1:
            return self._context.topics.available_extents(topics)
        return None

    def _mark_truncated(self, truncation: Truncation) -> None:
        """Store it in the cursor, since the log may grow back. The next check then finds the gap."""
        cursors, at = self._cursors, truncation.partition
        if cursors and at in cursors and self._same_topics(cursors):
            self._store.append(self._epoch, cursors, {at: gaps.truncated(cursors[at], truncation.offset)})

    def _check(self) -> None:
        """Read on from the cursors in Redis, unless that is being done or there is no room."""
        memory = self._memory()
        state = self._store.state() or self._begin()
        self._admission.check(state)
        has_window = (state.identity or self._admission.identity).window != StoredWindow()
        if has_window != self._has_window:
            self._stop_reading()
        self._epoch, self._has_window = state.epoch, has_window
        pause = reason_to_pause(self._context.settings, state, memory)
        owned = {partition: state.cursors.get(partition) for partition in self._share(state)}
        if pause or owned != self._cursors or (self._next_check.due and not self._same_topics(state.cursors)):
            self._stop_reading()
            cursors = self._sound_cursors(state)
            if not pause and cursors is not None:
                self._start_reading({at: cursors[at] for at in self._share(state) if at in cursors})
        if pause and not self.paused:
            log.warning(pause)
        self.paused, self.checked = pause, True
        self._metrics.ingest_paused.set(bool(pause))
        if not self._cursors or self._next_check.due:
            self._next_check.restart(CHECK_SECONDS if self._cursors else PAUSE_SECONDS)
            self.batcher.recheck_topics()
        self._commit(wait=False)

    def _start_reading(self, cursors: dict[Partition, Cursor]) -> None:
        # Under a window the miner must learn where each partition stands, even one that never moves again.
        if self._has_window and not self._append(Polled(), cursors, dict(cursors)):
            return
        self._cursors = cursors
        self._reader.read_from(
            {at: cursor.offset for at, cursor in cursors.items()},
            {at: cursor.leader_epoch for at, cursor in cursors.items()},
        )

    def _share(self, state: State) -> Collection[Partition]:
        """While a rebalance drags on, nobody reads. So the lease's holder then reads every partition."""
        partitions: Collection[Partition] = self._reader.owned
        if not self._reader.assigned and self._stand_in.due and self._holds_lease():
            partitions = list(filter(self._exists, state.cursors))
        return [partition for partition in partitions if partition not in state.report.ahead]

    def _exists(self, partition: Partition) -> bool:
        """A cursor can outlive its partition: the topic was re-created with fewer, or is no longer read."""
        topic = self._topics.get(partition[0])
        return topic is not None and partition[1] < topic.partitions

    def _commit(self, wait: bool) -> None:
        if self._cursors and self._reader.assigned:
            self._reader.commit({at: gaps.commit_of(cursor) for at, cursor in self._cursors.items()}, wait)

    def _same_topics(self, cursors: dict[Partition, Cursor]) -> bool:
        self._topics = self._context.topics.describe(self._names)
        return len(self._topics) == len(self._names) and not any(
            gaps.is_other_topic(cursors[at], self._topics[at[0]].id) for at in filter(self._exists, cursors)
        )

    def _begin(self) -> State:
        self._describe_inputs()
        extents = self._context.topics.extents(self._names)
        commits = self._reader.committed(extents)
        cursors = gaps.first_cursors(extents, commits, lambda: holds_own_rules(self._context))
        if self._store.begin(cursors, self._admission.identity) and commits:
            log.warning(
                "Redis holds nothing of this deployment, which has run before: reading the inputs again."
            )
        if state := self._store.state():
            return state
        raise BlockedError("Redis lost the deployment's state as soon as it was written.")

    def _sound_cursors(self, state: State) -> dict[Partition, Cursor] | None:
        """A cursor for every partition, or None if another instance just added one. Raises on a gap."""
        self._describe_inputs()
        extents = self._context.topics.available_extents(self._topics)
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

    def _describe_inputs(self) -> None:
        self._topics = self._context.topics.describe(self._names)
        if missing := [name for name in self._names if name not in self._topics]:
            raise BlockedError(f"An input topic is missing: create {' and '.join(missing)}.")
        for name in self.batcher.decoder.taxonomy_topics:
            if self._topics[name].partitions > 1:
                raise SettingsError(
                    f"The taxonomy topic {name} has several partitions, so its changes have no order. "
                    "Give it one partition."
                )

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
        return (
            "Ingest is paused: Redis is nearly full, and a checkpoint needs room. "
            "Raise maxmemory, or set a mining window and run `stream-miner adopt`."
        )
    return None

"""The miner: takes in the journal, makes models when the schedule says so, and writes checkpoints."""

import logging

from stream_miner.kafka.wanted import input_names
from stream_miner.kafka.writing import DeadLetter
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.model import Model
from stream_miner.service.applier import JournalApplier
from stream_miner.service.backfill import Backfill
from stream_miner.service.context import Context, Timer
from stream_miner.service.dead_letters import send_dead_letters
from stream_miner.service.gaps import find_gaps
from stream_miner.service.schedule import Action, Facts, awaited, decide
from stream_miner.store.checkpoints import CheckpointWriter
from stream_miner.store.memory import read_memory
from stream_miner.store.records import Entry, LostError, Position, StaleError, damaged

CHECKPOINT_SECONDS = 30.0

# The miner is behind for a moment after it finds this many baskets waiting: more are surely on their way.
BEHIND_BASKETS = 10_000
BEHIND_SECONDS = 0.5

_LOOK_SECONDS = 0.25
_LOG_AWAITED_SECONDS = 5.0

log = logging.getLogger(__name__)


class JournalMiner:
    """For one term of the lease. After a StaleError or LostError, its memory is of no more use."""

    def __init__(self, context: Context, token: str, backfill: Backfill) -> None:
        self.model: Model | None = None
        self.awaiting: str | None = None
        self.failure: str | None = None
        self.backfilled = False
        self._context, self._store, self._token, self._backfill = context, context.store, token, backfill
        self._applier, self.checkpoints = self._restore()
        self._unsaved_bins: list[str] = []
        self._must_save = False
        self._dead_letters = context.new_dead_letters()
        self._refused: list[DeadLetter] = []
        self._unmined_since: float | None = None
        self._estimated_baskets = 0
        self._caught_up, self._next_log = Timer(context.clock), Timer(context.clock)
        self._next_look, self._next_checkpoint = Timer(context.clock), Timer(context.clock)
        self._next_checkpoint.restart(CHECKPOINT_SECONDS)

    def step(self) -> None:
        """Take in all that is waiting, then make a model if one is due."""
        # The state is read first: the journal then reaches at least as far as its cursors.
        state = None if self.backfilled else self._store.state()
        self._take_in()
        if state:
            self._backfill.aim(state)
            self.backfilled = (
                self._backfill.is_done(state) and self._applier.position.sequence >= state.head.sequence
            )
        facts, wave = self._facts(), self._context.settings.wave
        was_awaiting = self.awaiting
        self._await(awaited(facts, wave))
        if was_awaiting and not self.awaiting:
            return  # Status must stop saying so before a first update that may take long.
        action = decide(facts, wave)
        if action is not Action.WAIT:
            self._mine(action)

    def save(self, leaving: bool = False) -> None:
        """Send the dead letters of refused changes, then write a checkpoint if one is due."""
        send_dead_letters(self._dead_letters, self._refused, self._context.metrics)
        self._refused = []
        # It stays set if the attempt fails, even one that switched and only left the old blobs behind.
        self._must_save = self._must_save or self._journal_wants_trimming(leaving)
        if self._must_save:
            parts, position = self._applier.engine.checkpoint(), self._applier.position
            with self._context.metrics.checkpoint_seconds.time():
                self.checkpoints.save(parts, position, self._unsaved_bins)
            self._unsaved_bins, self._must_save = [], False
            self._next_checkpoint.restart(CHECKPOINT_SECONDS)

    def _journal_wants_trimming(self, leaving: bool) -> bool:
        """Redis is asked, as it may have gone back to before the last checkpoint."""
        if not (leaving or self._next_look.due):
            return False
        self._next_look.restart(_LOOK_SECONDS)
        state = self._store.state()
        if state is None or not state.backlog_bytes:
            return False
        if leaving or self._next_checkpoint.due:
            return True
        memory = read_memory(self._store.keys.client)
        is_long = state.backlog_bytes > self._context.settings.ingest.max_backlog_bytes // 4
        return is_long or bool(memory and memory.is_tight(state))

    def _restore(self) -> tuple[JournalApplier, CheckpointWriter]:
        try:
            return self._read_checkpoint()
        except LostError:  # Redis may have gone back between two reads.
            try:
                return self._read_checkpoint()
            except LostError as error:
                self._start_over(error)
                return self._read_checkpoint()

    def _read_checkpoint(self) -> tuple[JournalApplier, CheckpointWriter]:
        self._store.check_lease(self._token)
        snapshot = self._store.snapshot()
        if snapshot is None:
            raise StaleError("Redis has been emptied")
        writer = CheckpointWriter(self._store, self._token, snapshot.manifest)
        applier = JournalApplier(
            self._store, self._context.settings, snapshot.manifest, writer, self._context.new_workers()
        )
        writer.adopt(applier.engine.checkpoint())
        return applier, writer

    def _start_over(self, loss: LostError) -> None:
        """History is missing from Redis. Read it again, if Kafka holds all of it."""
        state = self._store.state()
        self._store.check_lease(self._token)
        if state is None:
            raise StaleError("Redis has been emptied")
        origins = {partition: cursor.at_origin() for partition, cursor in state.cursors.items()}
        extents = self._context.topics.extents(input_names(self._context.settings))
        if find_gaps(origins, extents) or not origins.keys() <= extents.keys():
            raise damaged("its history", f"{loss}, and Kafka no longer holds every record that it came from")
        log.warning("%s: reading the inputs again from where they were first read.", loss)
        self._store.begin(origins, self._token)

    def _take_in(self) -> None:
        before = self._applier.position
        entries, head = self._store.read(self._token, before)
        while entries and all(self._apply(*entry) for entry in entries) and entries[-1][1].sequence < head:
            entries, _ = self._store.read(self._token, self._applier.position)
        if self._applier.position.baskets - before.baskets >= BEHIND_BASKETS:
            self._caught_up.restart(BEHIND_SECONDS)

    def _apply(self, entry: Entry, position: Position) -> bool:
        try:
            sealed = self._applier.fetch(entry)
        except LostError as loss:
            self._store.rewind(self._token, self._applier.position)
            log.warning("%s: its records will be read again.", loss)
            return False
        applied = self._applier.apply(sealed, position)
        self._unsaved_bins.append(entry.bin)
        self._refused += applied.refused
        self._context.metrics.changes.inc(applied.changes)
        if self._unmined_since is None and (entry.baskets or self._applier.engine.taxonomy_changed):
            self._unmined_since = self._context.clock.monotonic()
        return True

    def _facts(self) -> Facts:
        engine, since = self._applier.engine, self._unmined_since
        return Facts(
            backfilled=self.backfilled,
            baskets_ingested=self._applier.position.baskets,
            has_model=self.model is not None,
            failed=self.failure is not None,
            taxonomy_changed=engine.taxonomy_changed,
            pending_baskets=engine.pending_baskets,
            estimated_baskets=self._estimated_baskets,
            unmined_seconds=None if since is None else self._context.clock.monotonic() - since,
            behind=not self._caught_up.due,
        )

    def _await(self, awaiting: str | None) -> None:
        if (
            awaiting
            and awaiting != self.awaiting
            and (self._next_log.due or not self._applier.position.baskets)
        ):
            log.info(awaiting)
            self._next_log.restart(_LOG_AWAITED_SECONDS)
        self.awaiting = awaiting

    def _mine(self, action: Action) -> None:
        engine, clock = self._applier.engine, self._context.clock
        started = clock.monotonic()
        try:
            model = engine.update() if action is Action.EXACT else engine.estimate()
            len(model.rules)  # They are derived on first use, which can fail as mining does.
        except TooManyItemsetsError as error:
            self.failure, self._unmined_since = f"Mining failed, and the last good rules stay: {error}", None
            log.error(self.failure)
            return
        self._context.metrics.record_update(model, clock.monotonic() - started)
        if model.cut_short and not (self.model and self.model.cut_short):
            log.info("mining.max_length cut the search short: longer itemsets may be frequent too.")
        self.model, self.failure, self._estimated_baskets = model, None, engine.pending_baskets
        if model.report.kind != "estimate":
            self._unmined_since, self._must_save = None, True

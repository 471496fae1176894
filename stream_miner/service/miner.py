"""The miner: takes in the journal, makes models when the schedule says so, and writes checkpoints."""

import logging

from stream_miner.kafka.writing import DeadLetter
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.model import Model
from stream_miner.mining.rules.diagnosis import unmatched_settings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.service.backfill import Backfill
from stream_miner.service.context import Context, Timer
from stream_miner.service.dead_letters import send_dead_letters
from stream_miner.service.fitting import LengthFitter
from stream_miner.service.restore import restore
from stream_miner.service.schedule import Action, Facts, awaited, decide
from stream_miner.store.memory import read_memory
from stream_miner.store.records import Entry, LostError, Position, Purge, Report, StaleError, State

CHECKPOINT_SECONDS = 30.0
PURGE_SECONDS = 12 * 3600.0  # So that a deleted basket leaves Redis well within a day.

# The miner is behind for a moment after it finds this many baskets waiting: more are surely on their way.
BEHIND_BASKETS = 10_000
BEHIND_SECONDS = 0.5

_LOOK_SECONDS = 0.25
_MATCHING_SECONDS = 30.0  # Looking for a mistyped id reads the whole history.
_LOG_AWAITED_SECONDS = 5.0

log = logging.getLogger(__name__)


class JournalMiner:
    """For one leader term of the lease. After a StaleError or LostError, its memory is of no more use."""

    def __init__(self, context: Context, token: str, backfill: Backfill) -> None:
        self.model: Model | None = None
        self.awaiting: str | None = None
        self.failure: str | None = None
        self.backfilled = False
        self._context, self._store, self._token, self._backfill = context, context.store, token, backfill
        self._applier, self.checkpoints, is_as_stored = restore(context, token)
        # What a narrower window has dropped leaves Redis at once, as ingest may be waiting for the room.
        self._must_save = not is_as_stored
        self._unsaved_batches: list[str] = []
        self._purge: Purge | None = None  # One that is done in memory, and awaits its checkpoint.
        self._fitter = LengthFitter(self._applier.engine, context.settings.publish.max_rules, context.clock)
        self._unmatched: list[str] = []
        self._next_matching = Timer(context.clock)
        self._dead_letters = context.new_dead_letters()
        self._refused: list[DeadLetter] = []
        self._unmined_since: float | None = None
        self._estimated_baskets = 0
        self._caught_up, self._next_log = Timer(context.clock), Timer(context.clock)
        self._next_look, self._next_checkpoint = Timer(context.clock), Timer(context.clock)
        self._next_checkpoint.restart(CHECKPOINT_SECONDS)

    @property
    def catalogue(self) -> Catalogue:
        return self._applier.engine.catalogue

    def report(self, warnings: tuple[str, ...]) -> Report:
        applier = self._applier
        return Report(
            self.awaiting,
            self.failure,
            (*warnings, *self._unmatched),
            self._fitter.shortened,
            applier.engine.late_baskets,
            applier.time_order.ahead(),
        )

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
        if self.model and self._next_matching.due:
            engine = self._applier.engine
            self._unmatched = unmatched_settings(engine.mining, engine.catalogue, engine.in_baskets)
            self._next_matching.restart(_MATCHING_SECONDS)

    def save(self, leaving: bool = False) -> None:
        """Send the dead letters of refused changes, then write a checkpoint if one is due."""
        if leaving or self._next_look.due:
            self._look(leaving)
        send_dead_letters(self._dead_letters, self._refused, self._context.metrics)
        self._refused = []
        # It stays set if the attempt fails, even one that switched and only left the old blobs behind.
        if self._must_save:
            parts, position = self._applier.checkpoint(), self._applier.position
            with self._context.metrics.checkpoint_seconds.time():
                self.checkpoints.save(parts, position, self._unsaved_batches)
            self._unsaved_batches, self._must_save = [], False
            self._next_checkpoint.restart(CHECKPOINT_SECONDS)
        if self._purge:
            self._store.note_purge(self._token, self._purge)
            self._purge = None

    def _look(self, leaving: bool) -> None:
        """See what the stored state calls for. Redis may have gone back to before the last checkpoint."""
        self._next_look.restart(_LOOK_SECONDS)
        state, now = self._store.state(), self._context.clock.time()
        if state is None:
            return
        if state.identity != self._applier.identity:
            raise StaleError("the deployment has adopted other settings")
        if state.purge.request != state.purge_request or abs(now - state.purge.at) >= PURGE_SECONDS:
            self._take_in()
            self._must_save |= self._applier.engine.needs_purge or bool(state.backlog_bytes)
            self._applier.engine.purge()
            self._purge = Purge(now, state.purge_request)
        if state.backlog_bytes and not self._must_save:
            self._must_save = leaving or self._next_checkpoint.due or self._needs_room(state)

    def _needs_room(self, state: State) -> bool:
        memory = read_memory(self._store.keys.client)
        is_long = state.backlog_bytes > self._context.settings.ingest.max_backlog_bytes // 4
        return is_long or bool(memory and memory.is_tight(state))

    def _take_in(self) -> None:
        before = self._applier.position
        entries, head = self._store.read(self._token, before)
        while entries and all(self._apply(*entry) for entry in entries) and entries[-1][1].sequence < head:
            entries, _ = self._store.read(self._token, self._applier.position)
        if self._applier.position.baskets - before.baskets >= BEHIND_BASKETS:
            self._caught_up.restart(BEHIND_SECONDS)

    def _apply(self, entry: Entry, position: Position) -> bool:
        try:
            batch = self._applier.fetch(entry)
        except LostError as loss:
            self._store.rewind(self._token, self._applier.position)
            log.warning("%s: its records will be read again.", loss)
            return False
        engine = self._applier.engine
        pending = engine.pending_baskets
        applied = self._applier.apply(batch, position)
        self._unsaved_batches.append(entry.batch)
        self._refused += applied.refused
        self._context.metrics.changes.inc(applied.changes)
        if self._unmined_since is None and (engine.pending_baskets != pending or engine.taxonomy_changed):
            self._unmined_since = self._context.clock.monotonic()
        return True

    def _facts(self) -> Facts:
        engine, since = self._applier.engine, self._unmined_since
        return Facts(
            backfilled=self.backfilled,
            baskets_seen=engine.baskets_seen,
            failed=self.failure is not None,
            needs_exact_update=engine.needs_exact_update,
            may_lengthen=self._fitter.may_lengthen,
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
        if engine.taxonomy_changed:
            self._next_matching.restart(0)
        try:
            model = self._fitter.update() if action is Action.EXACT else self._fitter.estimate()
        except TooManyItemsetsError as error:
            self.failure, self._unmined_since = f"Mining failed, and the last good rules stay: {error}", None
            log.error(self.failure)
            return
        self._context.metrics.record_update(model, clock.monotonic() - started)
        if model.cut_short and not self._fitter.shortened and not (self.model and self.model.cut_short):
            log.info("mining.max_length cut the search short: longer itemsets may be frequent too.")
        self.model, self.failure, self._estimated_baskets = model, None, engine.pending_baskets
        if model.report.kind != "estimate":
            self._unmined_since, self._must_save = None, True

"""Keeps the miner's engine at the head of the journal, and writes its checkpoints.

A checkpoint lets the journal be trimmed. The journal already makes each version safe, so one follows an
exact update only while checkpoints stay cheap. One is also written when the journal is old or long, so that
history and expiry advance while mining fails.
"""

import logging

from stream_miner.kafka.writing import DeadLetter
from stream_miner.service.asked_history import AskedHistory
from stream_miner.service.context import Context, Timer
from stream_miner.service.dead_letters import send_dead_letters
from stream_miner.service.label_limit import as_received
from stream_miner.service.restore import restore
from stream_miner.store.memory import read_memory
from stream_miner.store.records import Entry, LostError, Position, Purge, StaleError, State

CHECKPOINT_SECONDS = 30.0
PURGE_SECONDS = 12 * 3600.0  # So that a deleted basket leaves Redis well within a day.

SHORTEST_PAUSE_SECONDS = 1.0  # Between the checkpoints that follow exact updates.

_PAUSE_PER_SECOND_OF_WRITING = 20
_LOOK_SECONDS = 0.25

log = logging.getLogger(__name__)


class JournalFollower:
    """For one leader term. After a StaleError or LostError, make a new one."""

    def __init__(self, context: Context, token: str) -> None:
        self.applier, self.checkpoints, is_as_stored = restore(context, token)
        self.asked = AskedHistory(self.applier, context)
        # What a narrower window has dropped leaves Redis at once, as ingest may be waiting for the room.
        self._must_save = not is_as_stored
        self.unmined_since: float | None = None  # When the engine first changed after an update.
        self._context, self._store, self._token = context, context.store, token
        self._unsaved_batches: list[str] = []
        self._purge: Purge | None = None  # One that is done in memory, and awaits its checkpoint.
        self._dead_letters = context.new_dead_letters()
        self._refused: list[DeadLetter] = []
        self._past_label_limit: list[DeadLetter] = []
        self._next_look, self._next_checkpoint = (
            Timer(context.clock),
            Timer(context.clock, CHECKPOINT_SECONDS),
        )
        self._has_unsaved_update, self._paused = False, Timer(context.clock)

    def note_exact_update(self) -> None:
        self.unmined_since, self._has_unsaved_update = None, True

    def save(self, leaving: bool = False) -> None:
        """Send the dead letters of what was refused, then write a checkpoint if one is due."""
        if leaving or self._next_look.due:
            self._look(leaving)
        letters = self._refused + as_received(self._context, self._past_label_limit)
        send_dead_letters(self._dead_letters, letters, self._context.metrics)
        self._refused, self._past_label_limit = [], []
        # It stays set if the attempt fails, even one that switched and only left the old blobs behind.
        self._must_save |= self._has_unsaved_update and (leaving or self._paused.due)
        if self._must_save:
            started = self._context.clock.monotonic()
            parts, position = self.applier.checkpoint(), self.applier.position
            self.checkpoints.save(parts, position, self._unsaved_batches)
            self._unsaved_batches, self._must_save, self._has_unsaved_update = [], False, False
            seconds = self._context.clock.monotonic() - started
            self._context.metrics.checkpoint_seconds.observe(seconds)
            self._paused.restart(max(_PAUSE_PER_SECOND_OF_WRITING * seconds, SHORTEST_PAUSE_SECONDS))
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
        if state.identity != self.applier.identity:
            raise StaleError("the deployment has adopted other settings")
        if state.purge.request != state.purge_request or abs(now - state.purge.at) >= PURGE_SECONDS:
            self.catch_up()
            self._must_save |= self.applier.engine.needs_purge or bool(state.backlog_bytes)
            self.applier.engine.purge()
            self.asked.note_purge()
            self._purge = Purge(now, state.purge_request)
        if state.backlog_bytes and not self._must_save:
            self._must_save = leaving or self._next_checkpoint.due or self._needs_room(state)

    def _needs_room(self, state: State) -> bool:
        memory = read_memory(self._store.keys.client)
        is_long = state.backlog_bytes > self._context.settings.ingest.max_backlog_bytes // 4
        return is_long or bool(memory and memory.is_tight(state))

    def catch_up(self) -> None:
        """Apply every entry that is waiting."""
        entries, head = self._store.read(self._token, self.applier.position)
        while entries and all(self._apply(*entry) for entry in entries) and entries[-1][1].sequence < head:
            entries, _ = self._store.read(self._token, self.applier.position)

    def _apply(self, entry: Entry, position: Position) -> bool:
        try:
            batch = self.applier.fetch(entry)
        except LostError as loss:
            self._store.rewind(self._token, self.applier.position)
            log.warning("%s: its records will be read again.", loss)
            return False
        engine = self.applier.engine
        pending = engine.pending_baskets
        applied = self.applier.apply(batch, position)
        self._unsaved_batches.append(entry.batch)
        self._refused += applied.refused
        self._past_label_limit += applied.past_label_limit
        self._context.metrics.changes.inc(applied.changes)
        if self.unmined_since is None and (engine.pending_baskets != pending or engine.taxonomy_changed):
            self.unmined_since = self._context.clock.monotonic()
        return True

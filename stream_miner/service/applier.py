"""Applies the journal to an engine. Its state is a pure function of the journal up to its position."""

import dataclasses
import time
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_miner.errors import RefusedError
from stream_miner.kafka.writing import DeadLetter
from stream_miner.messages.refusals import sentence
from stream_miner.mining.batch import Batch
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.engine import Engine
from stream_miner.mining.history.parts import Part, SpillStore
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.taxonomy.changes import parse_changes
from stream_miner.serialization.spill_folder import SpillFolder
from stream_miner.service.counted_offsets import CountedOffsets
from stream_miner.service.journal_batch import JournalBatch
from stream_miner.service.label_limit import within_label_limits
from stream_miner.service.time_order import TimeOrder
from stream_miner.settings import Settings
from stream_miner.store.checkpoints import StoredParts, unpack_blobs
from stream_miner.store.records import Entry, Identity, LostError, Position, StateSnapshot, StoredWindow
from stream_miner.store.store import Store

# Begins the error of a dead letter whose basket counted, and which therefore must not be sent again.
BASKET_COUNTED = "The basket itself counted, but a category change that its items carry was refused: "

_READ_ATTEMPTS = 10


class Applied(NamedTuple):
    changes: int
    refused: list[DeadLetter]
    past_label_limit: list[DeadLetter]  # Their records are still to be read from Kafka.


class JournalApplier:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        snapshot: StateSnapshot,
        spill_store: SpillStore,
        now_ms: int,
        workers: Workers | None = None,
    ) -> None:
        """Restore a snapshot's checkpoint. Raises LostError, DamagedError or NewerFormatError."""
        self._keys, self.identity = store.keys, snapshot.identity
        self._now_ms = now_ms
        self.position = snapshot.manifest.position
        parts = StoredParts(store.keys, snapshot.manifest)
        make = partial(Engine.restore, parts, now_ms=now_ms) if parts else Engine
        self.engine: Engine = make(_mining(settings, self.identity), settings.wave, spill_store, workers)
        self.time_order = TimeOrder(parts.get("time-order"))
        self._counted = CountedOffsets(parts.get("counted-offsets"))
        if self.identity and self.identity.window == StoredWindow():
            self._add(self.time_order.release())

    def fetch(self, entry: Entry) -> JournalBatch:
        return JournalBatch.from_arrays(unpack_blobs(self._keys, [entry.batch]))

    def apply(self, batch: JournalBatch, position: Position) -> Applied:
        """Take in the batch of the next entry, which leads to `position`."""
        batch, past_limit = within_label_limits(batch, self.engine.history.labels, self.time_order.waiting())
        baskets, changes, source, partitions = batch
        refused = []
        for original, own in changes:
            if causes := [cause for change in own if (cause := apply_change(self.engine, change))]:
                prefix = BASKET_COUNTED if len(baskets) else ""
                refused.append((original, sentence(prefix + "; ".join(causes))))
        if source is None:  # Format 1 let in times up to a day ahead of the clock.
            baskets = dataclasses.replace(baskets, times=baskets.times.clip(max=self._now_ms))
        if source and len(repeats := self._counted.note(source)):
            rows = np.delete(np.arange(len(baskets)), repeats)
            baskets, partitions = baskets.take(rows), None if partitions is None else partitions[rows]
        if source and partitions is not None:
            baskets = self.time_order.push(baskets, partitions, source)
        elif source and len(self.time_order):
            self._add(self.time_order.release())
        self._add(baskets)
        self.position = position
        return Applied(len(changes) - len(refused), refused, past_limit)

    def checkpoint(self) -> dict[str, Part]:
        """The whole state. Read the parts before the next batch is applied."""
        own = {"time-order": self.time_order.part(), "counted-offsets": self._counted.part()}
        return self.engine.checkpoint() | own

    def _add(self, baskets: Batch) -> None:
        if len(baskets):
            self.engine.add(baskets)


def apply_change(engine: Engine, change: bytes) -> str | None:
    """Apply the JSON of a change, or of an array of them. Returns the cause if it is refused."""
    try:
        engine.change(parse_changes(msgspec.json.decode(change)))
    except RefusedError as error:
        return str(error)
    return None


def replay(store: Store, settings: Settings, snapshot: StateSnapshot) -> JournalApplier:
    """Restore a snapshot's checkpoint and apply its whole journal, writing nothing to Redis."""
    applier = JournalApplier(store, settings, snapshot, SpillFolder(), time.time_ns() // 1_000_000)
    for entry, position in snapshot.entries:
        applier.apply(applier.fetch(entry), position)
    return applier


def read_journal(
    store: Store, settings: Settings, identity: Identity | None = None
) -> tuple[JournalApplier, StateSnapshot] | None:
    """All that is journalled, read without the lease and without writing. None if there is no state.

    `identity` stands in for the stored one, to see what another window would leave.
    """
    for attempts_left in reversed(range(_READ_ATTEMPTS)):
        try:
            snapshot = store.snapshot()
            if snapshot is None:
                break
            adopted = replace(snapshot, identity=identity or snapshot.identity)
            return replay(store, settings, adopted), snapshot
        except LostError:  # The miner has written a checkpoint meanwhile.
            if not attempts_left:
                raise
    return None


def _mining(settings: Settings, identity: Identity | None) -> MiningSettings:
    changes: dict[str, object] = {"min_baskets": max(settings.mining.min_baskets, settings.wave.base_length)}
    if identity:  # The stored window outranks the configured one, so no configuration deletes baskets.
        changes |= {"window_baskets": identity.window.baskets, "window_seconds": identity.window.seconds}
    return settings.mining.model_copy(update=changes)

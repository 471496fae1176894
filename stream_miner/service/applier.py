"""An engine that stands at a known place in the journal. It is a pure function of the journal up to there."""

from functools import partial
from typing import NamedTuple

import msgspec

from stream_miner.errors import RefusedError
from stream_miner.kafka.writing import DeadLetter
from stream_miner.messages.refusals import sentence
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.engine import Engine
from stream_miner.mining.history.parts import SpillStore
from stream_miner.mining.taxonomy.changes import parse_changes
from stream_miner.serialization.spill_folder import SpillFolder
from stream_miner.service.journal_batch import JournalBatch
from stream_miner.settings import Settings
from stream_miner.store.checkpoints import StoredParts, unpack_blobs
from stream_miner.store.records import Entry, LostError, Manifest, Position, Snapshot
from stream_miner.store.store import Store

# Begins the error of a dead letter whose basket counted, and which therefore must not be sent again.
BASKET_COUNTED = "The basket itself counted, but a category change that its items carry was refused: "

_READ_ATTEMPTS = 10


class Applied(NamedTuple):
    changes: int
    refused: list[DeadLetter]


class JournalApplier:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        manifest: Manifest,
        spill_store: SpillStore,
        workers: Workers | None = None,
    ) -> None:
        """Restore a checkpoint. Raises LostError, DamagedError or NewerFormatError."""
        self._keys = store.keys
        self.position = manifest.position
        make = partial(Engine.restore, StoredParts(store.keys, manifest)) if manifest.parts else Engine
        self.engine: Engine = make(settings.mining, settings.wave, spill_store, workers)

    def fetch(self, entry: Entry) -> JournalBatch:
        return JournalBatch.from_arrays(unpack_blobs(self._keys, [entry.bin]))

    def apply(self, sealed: JournalBatch, position: Position) -> Applied:
        """Take in the bin of the next entry, which leads to `position`."""
        refused = []
        for original, changes in sealed.changes:
            if causes := [cause for change in changes if (cause := apply_change(self.engine, change))]:
                prefix = BASKET_COUNTED if len(sealed.batch) else ""
                refused.append((original, sentence(prefix + "; ".join(causes))))
        if len(sealed.batch):
            self.engine.add(sealed.batch)
        self.position = position
        return Applied(len(sealed.changes) - len(refused), refused)


def apply_change(engine: Engine, change: bytes) -> str | None:
    """Apply the JSON of a change, or of an array of them. Returns the cause if it is refused."""
    try:
        engine.change(parse_changes(msgspec.json.decode(change)))
    except RefusedError as error:
        return str(error)
    return None


def read_journal(store: Store, settings: Settings) -> tuple[JournalApplier, Snapshot] | None:
    """All that is journalled, read without the lease and without writing. None if there is no state."""
    for attempts_left in reversed(range(_READ_ATTEMPTS)):
        try:
            snapshot = store.snapshot()
            if snapshot is None:
                break
            applier = JournalApplier(store, settings, snapshot.manifest, SpillFolder())
            for entry, position in snapshot.entries:
                applier.apply(applier.fetch(entry), position)
            return applier, snapshot
        except LostError:  # The miner has written a checkpoint meanwhile.
            if not attempts_left:
                raise
    return None

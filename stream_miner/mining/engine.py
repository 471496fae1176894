"""Holds the baskets, the taxonomy and the itemset state, and makes exact and estimated models of them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from stream_miner.errors import SettingsError
from stream_miner.mining.batch import Batch
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import owned
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.estimates.bins import BinCounts
from stream_miner.mining.estimates.wave import Wave
from stream_miner.mining.exact.updates import ExactMiner, difference_since
from stream_miner.mining.history.corrections import Window
from stream_miner.mining.history.history import History, Mark
from stream_miner.mining.history.parts import (
    Arrays,
    Part,
    SpillStore,
    history_parts,
    load_history,
    spill_oldest,
)
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.model import Model
from stream_miner.mining.settings import MiningSettings, WaveSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.changes import Change, edge_changes, parse_changes, plain_pairs
from stream_miner.mining.taxonomy.taxonomy import Taxonomy
from stream_miner.mining.taxonomy.vocabulary import Vocabulary
from stream_miner.mining.thresholds import as_written

# The itemset state is a cache of the history under these settings. Raise the version when its layout changes.
_STATE_VERSION = 1
_STATE_SETTINGS = {
    "min_support",
    "min_count",
    "node_support",
    "ignore",
    "max_length",
    "itemsets",
    "window_baskets",
    "window_seconds",
}


class Engine:
    """For one thread at a time."""

    def __init__(
        self,
        mining: MiningSettings,
        wave: WaveSettings,
        spill_store: SpillStore | None = None,
        workers: Workers | None = None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        """`spill_store` takes the history past `memory_limit`; `workers` count in place of this process."""
        if mining.memory_limit and spill_store is None:
            raise SettingsError("memory_limit needs a spill store for the rest of the history")
        if workers and mining.itemsets == "maximal":
            raise SettingsError('a scheduler cannot be combined with itemsets = "maximal"')
        self.mining, self.wave = mining, wave
        self._vocabulary = vocabulary or Vocabulary()
        self._taxonomy = Taxonomy(self._vocabulary, mining.ignore)
        self._vocabulary.encode(list(mining.node_support))
        seconds = mining.window_seconds
        window = Window(mining.window_baskets, None if seconds is None else int(as_written(seconds) * 1000))
        spill = (
            partial(spill_oldest, spill_store, mining.memory_limit)
            if spill_store and mining.memory_limit
            else None
        )
        self._history = History(self._vocabulary, window, spill)
        self._miner = ExactMiner(self._history, mining, workers)
        self.pending_baskets = 0  # messages since the last exact update
        self._exact: Model | None = None
        self._revision = 0  # of the taxonomy at the last exact update
        self._updates = 0
        self._bins: Callable[[], BinCounts] | None = None
        self._wave: tuple[Wave, Mark] | None = None

    @property
    def catalogue(self) -> Catalogue:
        return self._taxonomy.catalogue()

    @property
    def baskets_stored(self) -> int:
        return len(self._history.snapshot())

    @property
    def taxonomy_changed(self) -> bool:
        return self._taxonomy.revision != self._revision

    def add(self, batch: Batch) -> None:
        self._history.add(batch)
        self.pending_baskets += len(batch)

    def add_lists(self, item_lists: list[Any]) -> bool:
        """Add plain lists of valid ids, coding them just once. For anything else, False and no change."""
        batch = Batch.over(self._vocabulary.table, item_lists)
        if batch is not None:
            self._history.add(batch, coded=True)
            self.pending_baskets += len(batch)
        return batch is not None

    def change(self, changes: Sequence[Change]) -> None:
        """Apply all the changes, or raise ValueError and apply none."""
        self._taxonomy.apply(changes)

    def add_edges(self, edges: Sequence[Any]) -> None:
        """Give children their parents, from (child, parent) pairs."""
        pairs = plain_pairs(edges)
        if pairs is None or not self._taxonomy.plant(pairs.names, pairs.items.reshape(-1, 2)):
            self.change(parse_changes(edge_changes(edges)))

    def update(self) -> Model:
        """The exact model. TooManyItemsetsError leaves the baskets and the taxonomy as they were."""
        catalogue = self.catalogue
        estimate = self._wave[0].last if self._wave and not self.taxonomy_changed else None
        self._exact = self._wave = None
        model = self._exact = self._miner.update(catalogue, estimate)
        if self.pending_baskets or self.taxonomy_changed or self._bins is None:
            self._bins = BinCounts.of_latest(self._history, catalogue, self.wave.bin_size)
        self.pending_baskets, self._revision = 0, catalogue.revision
        self._updates += 1
        return model

    def estimate(self) -> Model:
        """Wave's model; exact if there is none yet, the taxonomy has changed or longevity is reached."""
        base, baseline = self._exact, self._miner.baseline
        due = self.taxonomy_changed or self.pending_baskets >= self.wave.longevity
        if due or base is None or baseline is None or self._bins is None or not base.baskets:
            return self.update()
        if not self.pending_baskets:
            return base
        if self._wave is None:
            try:
                wave = Wave(base, baseline.node_counts, self._bins(), self._miner.supports, self.wave)
            except TooManyItemsetsError:  # a few maximal itemsets can stand for too many to follow
                return self.update()
            self._wave = wave, baseline.mark
        wave, mark = self._wave
        self._wave = None  # if the estimate is interrupted, the next starts from the exact model
        hierarchy = baseline.hierarchy
        model = wave.estimate(difference_since(self._history, mark, hierarchy, hierarchy))
        self._wave = wave, self._history.mark()
        return model

    def checkpoint(self) -> dict[str, Part]:
        """The whole state. Read the parts before the engine is used again."""
        texts = self._vocabulary.table.texts()
        parts = dict(history_parts(self._history))
        parts["vocabulary"] = Part(len(texts), lambda: {"data": texts.data, "offsets": texts.offsets})
        parts["taxonomy"] = Part(self._taxonomy.revision, self._taxonomy.to_arrays)
        state = None if self.taxonomy_changed else self._miner.to_arrays(self.catalogue.hierarchy)
        if state is not None and (bins := self._bins):
            state["about"] = np.array([self._fingerprint(), self.pending_baskets])
            parts["itemsets"] = Part((self._updates, self.pending_baskets), lambda: state)
            parts["bins"] = Part(self._updates, lambda: bins().to_arrays())
        return parts

    @classmethod
    def restore(
        cls,
        parts: Mapping[str, Arrays],
        mining: MiningSettings,
        wave: WaveSettings,
        spill_store: SpillStore | None = None,
        workers: Workers | None = None,
    ) -> "Engine":
        """The parts "itemsets" and "bins" are a cache: without them the next update mines the history."""
        vocabulary, texts = Vocabulary(), owned(parts["vocabulary"])
        vocabulary.table.codes(Texts(texts["data"], texts["offsets"]))
        engine = cls(mining, wave, spill_store, workers, vocabulary)
        engine._taxonomy.load(parts["taxonomy"])
        load_history(engine._history, parts)
        engine.pending_baskets = engine.baskets_stored
        if "itemsets" in parts and "bins" in parts:
            state = owned(parts["itemsets"])
            fingerprint, pending = state["about"].tolist()
            if fingerprint == engine._fingerprint():
                engine._miner.load(state, engine.catalogue.hierarchy)
                engine._bins = partial(BinCounts.from_arrays, owned(parts["bins"]))
                engine.pending_baskets, engine._revision = pending, engine._taxonomy.revision
        return engine

    def _fingerprint(self) -> int:
        settings = self.mining.model_dump_json(include=_STATE_SETTINGS)
        digest = sha256(f"{_STATE_VERSION} {self.wave.bin_size} {settings}".encode()).digest()
        return int.from_bytes(digest[:7])

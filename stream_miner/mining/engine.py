"""Holds the baskets, the taxonomy and the itemset state, and makes exact and estimated models of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from stream_miner.errors import SettingsError
from stream_miner.mining.batch import Batch, rows_over
from stream_miner.mining.compiler.kernels import Array, owned
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.estimates.wave import Wave
from stream_miner.mining.exact.search import Supports
from stream_miner.mining.exact.updates import ExactMiner, difference_since
from stream_miner.mining.history.corrections import Window
from stream_miner.mining.history.history import History, HistorySnapshot, Mark
from stream_miner.mining.history.outliers import suggested_max_basket_size
from stream_miner.mining.history.parts import (
    Arrays,
    Part,
    SpillStore,
    history_parts,
    load_history,
    load_vocabulary,
    spill_oldest,
    vocabulary_parts,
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
_STATE_VERSION = 3
_STATE_SETTINGS = {
    "min_support",
    "min_count",
    "min_baskets",
    "max_basket_size",
    "node_support",
    "ignore",
    "max_length",
    "itemsets",
    "window_baskets",
    "window_seconds",
}

_LEAST_CODES_TO_FREE = 20_000  # freeing them costs mining from scratch
_TAXONOMY_CODES = "nodes", "parents", "named", "deleted", "retired"


@contextmanager
def suggesting_basket_size(history: HistorySnapshot, settings: MiningSettings) -> Iterator[None]:
    """If a few large baskets cause an error about too many itemsets or rules, make it say so."""
    try:
        yield
    except TooManyItemsetsError as error:
        threshold = int(Supports(settings).thresholds(len(history))[0])
        if size := suggested_max_basket_size(history, settings.max_length, threshold):
            error.args = (f"{error}. A few large baskets are the cause: try max_basket_size = {size}",)
        raise


class Engine:
    """Does no I/O and reads no clock. Use it from one thread at a time."""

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
        self._next_code_check = _LEAST_CODES_TO_FREE  # a size of the vocabulary
        seconds = mining.window_seconds
        window = Window(mining.window_baskets, None if seconds is None else int(as_written(seconds) * 1000))
        spill = (
            partial(spill_oldest, spill_store, mining.memory_limit)
            if spill_store and mining.memory_limit
            else None
        )
        self._history = History(self._vocabulary, window, spill, mining.max_basket_size)
        self._workers = workers
        self.pending_baskets = 0  # messages since the last exact update
        self._revision = 0  # of the taxonomy at the last exact update
        self._updates = 0
        self._forget_itemsets()

    def _forget_itemsets(self) -> None:
        self._miner = ExactMiner(self._history, self.mining, self._workers)
        self._exact: Model | None = None
        self._wave: tuple[Wave, Mark] | None = None

    @property
    def catalogue(self) -> Catalogue:
        return self._taxonomy.catalogue()

    @property
    def history(self) -> History:
        return self._history

    @property
    def workers(self) -> Workers | None:
        return self._workers

    @property
    def baskets_stored(self) -> int:
        """The live baskets, including empty and oversized ones."""
        return len(self._history)

    @property
    def baskets_seen(self) -> int:
        """The baskets ever begun. An append to a live basket, or its replacement, begins none."""
        return self._history.progress.baskets_seen

    @property
    def late_baskets(self) -> int:
        """The messages that ever brought a basket already outside the window."""
        return self._history.progress.late_baskets

    @property
    def needs_purge(self) -> bool:
        """Whether a checkpoint may still hold something of a deleted, replaced or expired basket."""
        return self._history.needs_purge

    @property
    def taxonomy_changed(self) -> bool:
        return self._taxonomy.revision != self._revision

    @property
    def needs_exact_update(self) -> bool:
        """Whether Wave may not estimate: there is no model, the taxonomy changed, or longevity is reached."""
        return self._exact is None or self.taxonomy_changed or self.pending_baskets >= self.wave.longevity

    def in_baskets(self, item: str) -> bool:
        """Whether a live basket names the item. This may read the whole history."""
        codes, segments = np.array([self.catalogue.code(item)], np.int32), self._history.snapshot().segments
        return codes[0] >= 0 and any((each.block.index.naming(codes) & each.live).any() for each in segments)

    def set_max_length(self, max_length: int) -> None:
        """If it is a new one, the next model is mined from scratch."""
        if max_length != self.mining.max_length:
            self.mining = self.mining.model_copy(update={"max_length": max_length})
            self._forget_itemsets()

    def add_lists(self, item_lists: list[Any]) -> bool:
        """The fast path of `add`, for plain lists of valid ids. Other input gives False, and is not added."""
        rows = rows_over(self._vocabulary.table, item_lists)
        if rows is not None:
            self._history.add_rows(rows)
            self._note_added(len(rows))
        return rows is not None

    def add(self, batch: Batch) -> None:
        self._history.add(batch)
        self._note_added(len(batch))

    def _note_added(self, messages: int) -> None:
        self.pending_baskets += messages
        if self.needs_purge and len(self._vocabulary.table) >= self._next_code_check:
            used = self._codes_in_use()
            in_use = int(np.count_nonzero(used))
            if len(used) - in_use >= max(in_use, _LEAST_CODES_TO_FREE):
                self._purge(used)
            # A check reads the whole history, so the next waits until many more codes could be dead.
            self._next_code_check = len(self._vocabulary.table) + max(in_use, _LEAST_CODES_TO_FREE)

    def purge(self) -> None:
        """Erase deleted, replaced and expired baskets, and the items that only they named.

        If there were such items, codes change and the next model is mined from scratch.
        """
        if self.needs_purge:
            self._purge(self._codes_in_use())

    def _codes_in_use(self) -> Array:
        in_settings = self._vocabulary.encode([*self.mining.ignore, *self.mining.node_support])
        used = self._history.items_in_use()
        used[in_settings] = used[self.catalogue.labels.known] = True
        return used

    def _purge(self, used: Array) -> None:
        if used.all():
            self._history.purge(self._vocabulary, None)
            return
        vocabulary, codes = self._vocabulary.keeping(used)
        taxonomy, arrays = Taxonomy(vocabulary, self.mining.ignore), self._taxonomy.to_arrays()
        taxonomy.load(arrays | {name: codes[arrays[name]] for name in _TAXONOMY_CODES})
        self._history.purge(vocabulary, codes)
        self._vocabulary, self._taxonomy = vocabulary, taxonomy
        self._forget_itemsets()

    def change(self, changes: Sequence[Change]) -> None:
        """Apply all the changes, or raise InputError and apply none."""
        self._taxonomy.apply(changes)

    def add_edges(self, edges: Sequence[Any]) -> None:
        """Give children their parents, from (child, parent) pairs."""
        pairs = plain_pairs(edges)
        if pairs is None or not self._taxonomy.load_forest(*pairs):
            self.change(parse_changes(edge_changes(edges)))

    def update(self) -> Model:
        """The exact model. TooManyItemsetsError leaves the baskets and the taxonomy as they were."""
        catalogue = self.catalogue
        estimate = self._wave[0].last if self._wave and not self.taxonomy_changed else None
        self._exact = self._wave = None
        try:
            model = self._exact = self._miner.update(catalogue, estimate)
        except TooManyItemsetsError:
            with self.suggesting_basket_size():
                raise
        self.pending_baskets, self._revision = 0, catalogue.revision
        self._updates += 1
        return model

    def estimate(self) -> Model:
        """Wave's model, or the exact one where there is nothing to estimate from."""
        base, baseline = self._exact, self._miner.baseline
        if self.needs_exact_update or not (base and base.baskets and baseline):
            return self.update()
        if not self.pending_baskets:
            return base
        if self._wave is None:
            try:
                wave = Wave.after(base, baseline, self._history, self._miner.supports, self.wave)
            except TooManyItemsetsError:  # a few maximal itemsets can stand for too many to follow
                return self.update()
            self._wave = wave, baseline.mark
        wave, mark = self._wave
        self._wave = None  # if the estimate is interrupted, the next starts from the exact model
        hierarchy = baseline.hierarchy
        model = wave.estimate(difference_since(self._history, mark, hierarchy, hierarchy))
        self._wave = wave, self._history.mark()
        return model

    def suggesting_basket_size(self) -> AbstractContextManager[None]:
        return suggesting_basket_size(self._history.snapshot(), self.mining)

    def checkpoint(self) -> dict[str, Part]:
        """The whole state. Read the parts before the engine is used again."""
        parts = dict(history_parts(self._history)) | dict(vocabulary_parts(self._vocabulary))
        token = self._vocabulary.generation, self._taxonomy.revision
        parts["taxonomy"] = Part(token, self._taxonomy.to_arrays)
        state = None if self.taxonomy_changed else self._miner.to_arrays(self.catalogue.hierarchy)
        if state is not None:
            state["about"] = np.array([self._fingerprint(), self.pending_baskets])
            parts["itemsets"] = Part((self._updates, self.pending_baskets), lambda: state)
        return parts

    @classmethod
    def restore(
        cls,
        parts: Mapping[str, Arrays],
        mining: MiningSettings,
        wave: WaveSettings,
        spill_store: SpillStore | None = None,
        workers: Workers | None = None,
        now_ms: int | None = None,
    ) -> "Engine":
        """The part "itemsets" is a cache: without it the next update mines the history.

        `now_ms` matters only for a checkpoint of format 1, whose newest time may be ahead of the clock.
        """
        engine = cls(mining, wave, spill_store, workers, load_vocabulary(parts))
        engine._taxonomy.load(parts["taxonomy"])
        load_history(engine._history, parts, now_ms)
        engine.pending_baskets = engine.baskets_stored
        if "itemsets" in parts:
            state = owned(parts["itemsets"])
            fingerprint, pending = state["about"].tolist()
            if fingerprint == engine._fingerprint():
                engine._miner.load(state, engine.catalogue.hierarchy)
                engine.pending_baskets, engine._revision = pending, engine._taxonomy.revision
        return engine

    def _fingerprint(self) -> int:
        settings = self.mining.model_dump_json(include=_STATE_SETTINGS)
        digest = sha256(f"{_STATE_VERSION} {self.wave.bin_size} {settings}".encode()).digest()
        return int.from_bytes(digest[:7])

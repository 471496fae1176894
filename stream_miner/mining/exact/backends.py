"""The two exact methods behind one interface: IDTE for frequent and closed itemsets, ZigZag for maximal."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, once
from stream_miner.mining.counting.extension import Difference
from stream_miner.mining.exact import idte
from stream_miner.mining.exact.idte import Evolution
from stream_miner.mining.exact.search import UpdateContext
from stream_miner.mining.exact.strategy import StateSize
from stream_miner.mining.exact.subsets import with_subsets
from stream_miner.mining.exact.trie import RECOUNTED, Trie, spell_out, survey
from stream_miner.mining.itemsets import ItemsetTable, TooManyItemsetsError
from stream_miner.mining.maximal.zigzag import ZigZag
from stream_miner.mining.model import Itemsets, Listing
from stream_miner.mining.report import CaseCost
from stream_miner.mining.settings import MiningSettings


class Method(Protocol):
    def mine(self, now: UpdateContext, extended: list[Ragged] | None) -> Listing: ...

    def update(self, now: UpdateContext, evolution: Evolution, refined: bool) -> Listing: ...

    @property
    def size(self) -> StateSize: ...

    def to_arrays(self) -> dict[str, Array]: ...

    def load(self, arrays: Mapping[str, Array]) -> None: ...


class FrequentItemsets:
    def __init__(self, settings: MiningSettings) -> None:
        self._settings = settings
        self._trie = Trie()
        self._with_subsets: ItemsetTable | None = None

    def mine(self, now: UpdateContext, extended: list[Ragged] | None) -> Listing:
        self._trie = idte.mine(now, extended)
        return self._listing(now, None)

    def update(self, now: UpdateContext, evolution: Evolution, refined: bool) -> Listing:
        idte.update(self._trie, now, evolution, refined)
        return self._listing(now, evolution)

    def _listing(self, now: UpdateContext, evolution: Evolution | None) -> Listing:
        frequent, length, tallies = _frequent_table(self._trie, now)
        table, listed = frequent, Itemsets(now.catalogue, frequent, length)
        if self._settings.itemsets == "closed":
            listed = Itemsets(now.catalogue, lambda: frequent().take(frequent().closed()))
        if self._settings.node_support:
            last, difference = self._with_subsets, evolution.difference if evolution else None
            since = None if last is None or difference is None else (last, difference)
            self._with_subsets = whole = with_subsets(frequent(), now.node_counts, now.counter, since)
            table = once(lambda: whole)
        cases = {
            case: CaseCost(tallies[case] + tallies[case | RECOUNTED], tallies[case | RECOUNTED])
            for case in range(1, 8)
        }
        return Listing(listed, table, cases if evolution else {})

    @property
    def size(self) -> StateSize:
        return StateSize(len(self._trie.entries), self._trie.effort)

    def to_arrays(self) -> dict[str, Array]:
        return self._trie.to_arrays()

    def load(self, arrays: Mapping[str, Array]) -> None:
        self._trie = Trie.from_arrays(arrays)


class MaximalItemsets:
    def __init__(self, settings: MiningSettings) -> None:
        self._limits = settings.max_length, settings.max_itemsets
        self._zigzag = ZigZag(*self._limits)

    def mine(self, now: UpdateContext, extended: list[Ragged] | None) -> Listing:
        return self._listing(now, None, extended)

    def update(self, now: UpdateContext, evolution: Evolution, refined: bool) -> Listing:
        return self._listing(now, evolution.difference, None)

    def _listing(
        self, now: UpdateContext, difference: Difference | None, extended: list[Ragged] | None
    ) -> Listing:
        threshold = int(now.search.thresholds[0])
        nodes, counts = self._zigzag.update(
            now.counter.history, difference, now.catalogue, threshold, extended
        )
        maximal = ItemsetTable.of(nodes, counts, now.baskets)
        listed = Itemsets(now.catalogue, lambda: maximal)
        return Listing(listed, lambda: _rebuilt(maximal, now), cut_short=self._zigzag.cut_short)

    @property
    def size(self) -> StateSize:
        return StateSize()  # ZigZag decides for itself when to start afresh

    def to_arrays(self) -> dict[str, Array]:
        return self._zigzag.to_arrays()

    def load(self, arrays: Mapping[str, Array]) -> None:
        self._zigzag = ZigZag.from_arrays(arrays, *self._limits)


def _frequent_table(trie: Trie, now: UpdateContext) -> tuple[Callable[[], ItemsetTable], int, list[int]]:
    """The counts are copied now, and the itemsets spelled out on first use."""
    entries, baskets = trie.entries, now.baskets
    positions, counts, tallies = survey(entries)
    if len(positions) > now.search.max_itemsets:
        raise TooManyItemsetsError.past(now.search.max_itemsets)
    table = once(lambda: ItemsetTable.of(spell_out(entries, positions), counts.astype(np.int64), baskets))
    return table, len(positions), tallies.tolist()


def _rebuilt(maximal: ItemsetTable, then: UpdateContext) -> ItemsetTable:
    """The subsets of the maximal itemsets, counted in the baskets as they stood."""
    if 2 ** int(maximal.sizes.max(initial=0)) - 1 > then.search.max_itemsets:
        raise TooManyItemsetsError.past(then.search.max_itemsets)
    return _frequent_table(idte.mine(then), then)[0]()

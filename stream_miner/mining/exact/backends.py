"""Keeps the trie from update to update, and makes a model's itemsets from it: by IDTE2, or by ZigZag."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, once
from stream_miner.mining.exact.cases import count_cases
from stream_miner.mining.exact.idte import Evolution, follow_taxonomy, read_history
from stream_miner.mining.exact.increment import count_difference
from stream_miner.mining.exact.listing import Listing, table_of
from stream_miner.mining.exact.search import UpdateContext
from stream_miner.mining.exact.subsets import with_subsets
from stream_miner.mining.exact.trie import Trie
from stream_miner.mining.itemsets import ItemsetTable, TooManyItemsetsError
from stream_miner.mining.maximal.zigzag import maximal_itemsets
from stream_miner.mining.model import Itemsets, MiningResult
from stream_miner.mining.report import CaseCost
from stream_miner.mining.settings import MiningSettings

# Up to this `max_length` ZigZag has little to skip, so maximal itemsets are picked from the frequent ones.
SHORT_ITEMSETS = 5

Cases = Callable[[], Mapping[int, CaseCost]]


class Backend:
    def __init__(self, settings: MiningSettings) -> None:
        self._settings = settings
        self.trie = Trie()
        self._zigzag = False  # whether the trie has only the frequent itemsets that ZigZag's search met
        self._listings: list[Listing] = []  # of the last update, while their positions hold
        self._with_subsets: ItemsetTable | None = None

    def mine(self, now: UpdateContext, extended: list[Ragged] | None) -> MiningResult:
        """From scratch. `extended` is every basket, if the caller has them already."""
        self.trie = Trie()
        result = self._finish(now, None, extended)
        self.trie.mark_compact()
        self.trie.mined_size = len(self.trie.entries)
        return result

    def update(self, now: UpdateContext, evolution: Evolution, use_delta: bool) -> tuple[MiningResult, Cases]:
        trie = self.trie
        if trie.needs_compaction:
            trie.compact(now.search.size, evolution.old_thresholds)
            self._listings = []
        listed = [each.frequent["position"] for each in self._listings]
        before = listed or [trie.frequent(evolution.old_thresholds)]
        trie.scanning = 0
        if now.counter.in_memory:  # a sketch that has worn out is renewed only by mining again
            trie.start_sketch(int(now.search.thresholds[0]))
        follow_taxonomy(trie, evolution, now.search, use_delta)
        count_difference(trie, evolution.increment, now.search)
        first_new = len(trie.entries)
        result = self._finish(now, evolution, None)
        if not (after := self._listings):
            return result, dict
        trie.growth *= (_total(after) + 1) / (sum(map(len, before)) + 1)
        settled = [trie.entries["state"][listing.undecided] for listing in after]
        return result, once(partial(count_cases, trie.entries, before, after, settled, first_new, evolution))

    def _finish(
        self, now: UpdateContext, evolution: Evolution | None, extended: list[Ragged] | None
    ) -> MiningResult:
        self._listings = []
        if not len(self.trie.entries):
            self._zigzag = self._settings.itemsets == "maximal" and now.search.longest > SHORT_ITEMSETS
        if not self._zigzag:
            try:
                self._listings = _list_frequent(self.trie, now, extended)
                return self._result(now, evolution)
            except TooManyItemsetsError:
                if self._settings.itemsets != "maximal":  # of which there may yet be few enough
                    raise
            self.trie, self._zigzag, self._listings = Trie(), True, []
        max_length = self._settings.max_length
        maximal = maximal_itemsets(self.trie, now, max_length, None) if len(self.trie.entries) else None
        if maximal is None:
            self.trie = Trie()
            maximal = maximal_itemsets(self.trie, now, max_length, extended or now.counter.extended())
            self.trie.mark_compact()
        assert maximal is not None
        return MiningResult(Itemsets(now.catalogue, lambda: maximal), lambda: _subsets_of(maximal, now))

    def _result(self, now: UpdateContext, evolution: Evolution | None) -> MiningResult:
        frequent = once(partial(table_of, self._listings, now.baskets))
        if self._settings.itemsets != "frequent":
            pick = ItemsetTable.closed if self._settings.itemsets == "closed" else ItemsetTable.maximal
            return MiningResult(Itemsets(now.catalogue, lambda: pick(frequent())), frequent)
        listed = Itemsets(now.catalogue, frequent, _total(self._listings))
        if not self._settings.node_support:
            return MiningResult(listed, frequent)
        last, since = self._with_subsets, None
        if last is not None and evolution and evolution.delta is not None:
            since = last, evolution.delta + evolution.increment
        self._with_subsets = table = with_subsets(frequent(), now.node_counts, now.counter, since)
        return MiningResult(listed, lambda: table)

    def to_arrays(self) -> dict[str, Array]:
        return self.trie.to_arrays() | {"zigzag": np.array([self._zigzag])}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.trie, self._zigzag = Trie.from_arrays(arrays), bool(arrays["zigzag"][0])


def _list_frequent(trie: Trie, now: UpdateContext, extended: list[Ragged] | None) -> list[Listing]:
    """Finish an update."""
    listings = read_history(trie, now, extended)
    if _total(listings) > now.search.max_itemsets:
        raise TooManyItemsetsError.past(now.search.max_itemsets)
    return listings


def _total(listings: list[Listing]) -> int:
    return sum(len(listing.frequent) for listing in listings)


def _subsets_of(maximal: ItemsetTable, then: UpdateContext) -> ItemsetTable:
    """All frequent itemsets, which rules need, mined from the baskets as they stood."""
    if 2 ** int(maximal.sizes.max(initial=0)) - 1 > then.search.max_itemsets:
        raise TooManyItemsetsError.past(then.search.max_itemsets)
    return table_of(_list_frequent(Trie(), replace(then, scan_budget=inf), None), then.baskets)

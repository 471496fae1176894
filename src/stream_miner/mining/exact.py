"""Exact updates: works out what has changed since the last one, picks a strategy and makes the model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from stream_miner.mining.catalogue import Catalogue
from stream_miner.mining.compiled import Array
from stream_miner.mining.counter import Counter, count_nodes
from stream_miner.mining.extension import Difference, extend
from stream_miner.mining.hierarchy import Hierarchy, compare
from stream_miner.mining.history import History, Mark
from stream_miner.mining.idte import Evolution
from stream_miner.mining.listings import FrequentItemsets, Listing, MaximalItemsets, Method, Situation
from stream_miner.mining.model import Model
from stream_miner.mining.ragged import Ragged
from stream_miner.mining.report import Kind, Report
from stream_miner.mining.search import Supports
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.strategy import Way, cheapest, share_holding

_NO_DIFFERENCE = Difference(Ragged.blank(), Ragged.blank())


@dataclass(frozen=True, eq=False)
class Baseline:
    """The moment that the itemset state describes."""

    mark: Mark
    hierarchy: Hierarchy
    node_counts: Array
    baskets: int


def difference_since(history: History, mark: Mark, old: Hierarchy, new: Hierarchy) -> Difference:
    gained, lost = history.snapshot().rows(mark.place), history.removed_since(mark)
    return Difference(extend(gained, new.ancestry), extend(lost, old.ancestry))


class ExactMiner:
    def __init__(self, history: History, settings: MiningSettings) -> None:
        self._history, self._settings = history, settings
        self.supports = Supports(settings)
        self.baseline: Baseline | None = None
        self._method = self._new_method()

    def _new_method(self) -> Method:
        if self._settings.itemsets == "maximal":
            return MaximalItemsets(self._settings)
        return FrequentItemsets(self._settings, self.supports)

    def update(
        self, catalogue: Catalogue, measure_error: Callable[[Listing], Callable[[], float | None]]
    ) -> Model:
        last, self.baseline = self.baseline, None  # a failure leaves no state to build on
        counter = Counter(self._history.snapshot(), catalogue.hierarchy, catalogue.size)
        try:
            kind, now, listing = (last and self._maintain(last, catalogue, counter)) or self._mine(
                "remine" if last else "first", catalogue, counter
            )
        except BaseException:
            self._method = self._new_method()
            raise
        finally:
            self._history.restart_marks()
        self.baseline = Baseline(self._history.mark(), catalogue.hierarchy, now.node_counts, now.baskets)
        report = Report(kind, listing.cases, counter.baskets_read, measure_error=measure_error(listing))
        return Model(
            now.baskets, listing.itemsets, listing.table, self._settings, report, cut_short=listing.cut_short
        )

    def _mine(self, kind: Kind, catalogue: Catalogue, counter: Counter) -> tuple[Kind, Situation, Listing]:
        extended = counter.extended()
        node_counts, baskets = count_nodes(extended, catalogue.size)
        now = Situation(catalogue, counter, self.supports.search(catalogue, baskets), node_counts, baskets)
        return kind, now, self._method.mine(now, extended)

    def _maintain(
        self, last: Baseline, catalogue: Catalogue, counter: Counter
    ) -> tuple[Kind, Situation, Listing] | None:
        """None if mining again is the better way."""
        old, new = last.hierarchy, catalogue.hierarchy
        node_counts = np.zeros(catalogue.size, np.int64)
        node_counts[: len(last.node_counts)] = last.node_counts
        moved = affected = named = np.zeros(catalogue.size, np.bool_)
        if old is not new:
            has_history = node_counts > 0
            has_history[: len(old.ancestry)] |= (
                old.ancestry.lengths == 0
            )  # it was deleted, so was not counted
            moved, affected = compare(old, new, has_history)
            named = moved & has_history
        way = self._choose(last, node_counts, named, affected)
        if way == "remine":
            return None

        increment, delta = difference_since(self._history, last.mark, old, new), _NO_DIFFERENCE
        if old is not new and named.any():
            rows = counter.naming(np.flatnonzero(named).astype(np.int32), last.mark.place)
            delta = Difference(extend(rows, new.ancestry), extend(rows, old.ancestry))
            delta.apply_to(node_counts)
        increment.apply_to(node_counts)
        baskets = last.baskets + increment.net + delta.net
        now = Situation(catalogue, counter, self.supports.search(catalogue, baskets), node_counts, baskets)
        evolution = Evolution(increment, delta, moved, affected, self.supports.thresholds(last.baskets))
        return way, now, self._method.update(now, evolution, refined=way == "idte2")

    def _choose(self, last: Baseline, node_counts: Array, named: Array, affected: Array) -> Way:
        if self._settings.strategy != "auto":
            return self._settings.strategy
        history = self._history
        changed = history.next_place - last.mark.place + history.removals_since(last.mark)
        shares = [0.0, 0.0]
        if named.any():
            shares = [
                share_holding(nodes, last.hierarchy, node_counts, last.baskets) for nodes in (named, affected)
            ]
        return cheapest(changed / max(len(history.snapshot()), 1), *shares)

    def to_arrays(self, hierarchy: Hierarchy) -> dict[str, Array] | None:
        """The state, unless it has been overtaken by more than new baskets."""
        last = self.baseline
        if last is None or last.hierarchy is not hierarchy or self._history.removals_since(last.mark):
            return None
        return self._method.to_arrays() | {
            "node_counts": last.node_counts,
            "at": np.array([last.mark.place, last.baskets]),
        }

    def load(self, arrays: Mapping[str, Array], hierarchy: Hierarchy) -> None:
        place, baskets = arrays["at"].tolist()
        self._method.load(arrays)
        self.baseline = Baseline(
            Mark(place, self._history.mark().removals), hierarchy, arrays["node_counts"], baskets
        )

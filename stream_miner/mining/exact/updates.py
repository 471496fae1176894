"""Exact updates: works out what has changed since the last one, picks a strategy and makes the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.counter import Counter, Workers, count_nodes
from stream_miner.mining.counting.extension import Difference, extend
from stream_miner.mining.exact.backends import Backend, Cases
from stream_miner.mining.exact.idte import Evolution
from stream_miner.mining.exact.rescan import OverBudgetError
from stream_miner.mining.exact.search import Supports, UpdateContext
from stream_miner.mining.exact.strategy import Shares, Strategy, cheapest, scan_budget, share_holding
from stream_miner.mining.history.history import History, Mark
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.limits import MAX_LIVE_BASKETS
from stream_miner.mining.model import MiningResult, Model
from stream_miner.mining.report import Kind, Report, mean_error
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.hierarchy import Hierarchy, compare

_NO_DIFFERENCE = Difference(Ragged.blank(), Ragged.blank())

Outcome = tuple[Kind, UpdateContext, MiningResult, Cases]


@dataclass(frozen=True, eq=False)
class Baseline:
    """The moment that the itemset state describes."""

    mark: Mark
    hierarchy: Hierarchy
    node_counts: Array
    baskets: int


def difference_since(history: History, mark: Mark, old: Hierarchy, new: Hierarchy) -> Difference:
    gained, lost = history.snapshot().rows(mark.sequence), history.removed_since(mark)
    return Difference(extend(gained, new.ancestry), extend(lost, old.ancestry))


def mine_once(counter: Counter, catalogue: Catalogue, settings: MiningSettings) -> Model:
    """The exact model of the counter's baskets, keeping no state for an update."""
    now, result = _from_scratch(Backend(settings), Supports(settings), catalogue, counter)
    return Model(now.baskets, result, settings, Report("first", counter.baskets_read))


def _from_scratch(
    backend: Backend, supports: Supports, catalogue: Catalogue, counter: Counter
) -> tuple[UpdateContext, MiningResult]:
    extended = counter.extended() if counter.in_memory else None
    counts, baskets = counter.node_counts() if extended is None else count_nodes(extended, catalogue.size)
    now = UpdateContext(catalogue, counter, supports.search(catalogue, baskets), counts)
    return now, backend.mine(now, extended)


class ExactMiner:
    def __init__(self, history: History, settings: MiningSettings, workers: Workers | None) -> None:
        self._history, self._settings, self._workers = history, settings, workers
        self.supports = Supports(settings)
        self.baseline: Baseline | None = None
        self._backend = Backend(settings)

    def update(self, catalogue: Catalogue, estimate: ItemsetTable | None) -> Model:
        """`estimate` is the last one made, whose error the report measures."""
        history, limit = self._history.snapshot(), self._settings.memory_limit
        if len(history) > MAX_LIVE_BASKETS:
            raise InputError(f"at most {MAX_LIVE_BASKETS:,} baskets may be live: set window_baskets")
        last, self.baseline = self.baseline, None  # a failure leaves no state to build on
        counter = Counter(history, catalogue.hierarchy, catalogue.size, self._workers, limit)
        try:
            outcome = self._maintain(last, catalogue, counter) if last else None
            outcome = outcome or self._mine("remine" if last else "first", catalogue, counter)
        except BaseException:
            self._backend = Backend(self._settings)
            raise
        finally:
            self._history.restart_marks()
        kind, now, result, cases = outcome
        self.baseline = Baseline(self._history.mark(), catalogue.hierarchy, now.node_counts, now.baskets)
        error = partial(mean_error, estimate, result.table)
        report = Report(kind, counter.baskets_read, count_cases=cases, measure_error=error)
        return Model(now.baskets, result, self._settings, report)

    def _mine(self, kind: Kind, catalogue: Catalogue, counter: Counter) -> Outcome:
        return kind, *_from_scratch(self._backend, self.supports, catalogue, counter), dict

    def _maintain(self, last: Baseline, catalogue: Catalogue, counter: Counter) -> Outcome | None:
        """None if mining again is cheaper."""
        old, new = last.hierarchy, catalogue.hierarchy
        node_counts = np.concatenate(
            [last.node_counts, np.zeros(catalogue.size - len(last.node_counts), np.int64)]
        )
        moved, affected, named = compare(old, new, node_counts)
        strategy = self._choose(last, counter, node_counts, (moved, affected) if len(named) else ())
        if strategy == "remine":
            return None

        increment = difference_since(self._history, last.mark, old, new)
        delta: Difference | None = _NO_DIFFERENCE
        if len(named) and strategy == "idte" and not counter.in_memory:
            delta, (node_counts, baskets) = None, counter.node_counts()
        else:
            increment.apply_to(node_counts)
            baskets = last.baskets + increment.net
            if len(named):
                rows = counter.naming(named, last.mark.sequence)
                delta = Difference(extend(rows, new.ancestry), extend(rows, old.ancestry))
                delta.apply_to(node_counts)
                baskets += delta.net
        old_thresholds = self.supports.thresholds(last.baskets)
        increment_threshold = self.supports.shares_of(baskets - last.baskets)[0]
        evolution = Evolution(
            increment, delta, old is new, moved, affected, old_thresholds, increment_threshold
        )
        is_free = self._settings.strategy == "auto" and counter.in_memory
        budget = scan_budget(self._backend.trie, counter) if is_free else inf
        now = UpdateContext(catalogue, counter, self.supports.search(catalogue, baskets), node_counts, budget)
        try:
            return strategy, now, *self._backend.update(now, evolution, use_delta=strategy == "idte2")
        except OverBudgetError:
            return None

    def _choose(
        self, last: Baseline, counter: Counter, node_counts: Array, masks: Sequence[Array]
    ) -> Strategy:
        """`masks` are the moved and the affected nodes, if the old baskets hold any."""
        if self._settings.strategy != "auto":
            return self._settings.strategy
        changed = self._history.next_sequence - last.mark.sequence + self._history.removals_since(last.mark)
        holding = (share_holding(mask, last.hierarchy, node_counts, last.baskets) for mask in masks)
        shares = Shares(changed / max(counter.baskets, 1), *holding)
        return cheapest(shares, self._backend.trie, counter)

    def to_arrays(self, hierarchy: Hierarchy) -> dict[str, Array] | None:
        """The state, unless it has been overtaken by more than new baskets."""
        last = self.baseline
        if last is None or last.hierarchy is not hierarchy or self._history.removals_since(last.mark):
            return None
        at = np.array([last.mark.sequence, last.baskets])
        return self._backend.to_arrays() | {"node_counts": last.node_counts, "at": at}

    def load(self, arrays: Mapping[str, Array], hierarchy: Hierarchy) -> None:
        sequence, baskets = arrays["at"].tolist()
        self._backend.load(arrays)
        mark = Mark(sequence, self._history.mark().removals)
        self.baseline = Baseline(mark, hierarchy, arrays["node_counts"], baskets)

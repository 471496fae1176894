"""Wave: Veloso et al.'s estimates of an exact model's itemsets as baskets come and go.

Each bin moves every itemset's bound and trend. Invariant and predictable itemsets are estimated, and
unpredictable ones counted. So is any itemset whose estimate would make a rule enter or leave.
"""

from fractions import Fraction

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.counting.bitmaps import Bitmaps, Columns
from stream_miner.mining.counting.extension import Difference, extend
from stream_miner.mining.estimates.trends import CLASSES, Trends, record_counts
from stream_miner.mining.exact.search import Supports
from stream_miner.mining.exact.updates import Baseline
from stream_miner.mining.history.history import History
from stream_miner.mining.itemsets import ItemsetTable, TooManyItemsetsError
from stream_miner.mining.model import Itemsets, MiningResult, Model
from stream_miner.mining.report import Report
from stream_miner.mining.rules.splits import derive_splits
from stream_miner.mining.settings import WaveSettings
from stream_miner.mining.thresholds import as_written, least_count, shortened

_WATCHED_SHARE = Fraction(4, 5)  # a split this near to min_confidence may become a rule between exact updates
_RECENT_BINS = 8  # before the exact update, from which the trends start
_MAX_BITMAP_BYTES = 256 << 20
# Wave takes about 250 bytes an itemset. It follows more than this many only if the history is larger still,
# since an exact update of a shorter one costs less than an estimate.
MAX_ITEMSETS = 1_000_000

Triple = tuple[Array, Array, Array]


class Wave:
    def __init__(
        self, base: Model, node_counts: Array, recent: Ragged, supports: Supports, settings: WaveSettings
    ) -> None:
        self._base, self._supports, self._settings = base, supports, settings
        table, mining = base.table, base.settings
        self._confidence = shortened(as_written(mining.min_confidence))
        if mining.prunes:  # which rules are pruned changes only at exact updates
            self._splits = base.splits
        else:
            self._splits = derive_splits(table, base.catalogue, mining, self._confidence * _WATCHED_SHARE)
        whole, antecedent = table.counts[self._splits.itemset], table.counts[self._splits.antecedent]
        self._holds = whole >= least_count(self._confidence, antecedent)
        self._frequent = table.frequent
        self._listed = None if mining.itemsets == "frequent" else table.find(base.itemsets.table.nodes)
        self._by_size = np.argsort(table.sizes.astype(np.uint8), kind="stable")
        self._singles = self._by_size[: np.count_nonzero(table.sizes == 1)]

        self._columns = columns = Columns(table.nodes)
        self._tiers: Array | int = 0  # which threshold each itemset needs
        if mining.node_support:
            self._tiers = columns.pick(supports.tiers(base.catalogue))[columns.itemsets].min(axis=1)
        bins = Bitmaps(columns).add(recent, settings.bin_size)
        self._trends = Trends(columns, table.counts, base.baskets, columns.pick(node_counts), bins)
        self._gained, self._lost = Bitmaps(columns), Bitmaps(columns)
        self._words = np.zeros((2, 1), np.int64)  # where both bitmaps ended at each estimate
        self.last: ItemsetTable | None = None

    @classmethod
    def after(
        cls, base: Model, baseline: Baseline, history: History, supports: Supports, settings: WaveSettings
    ) -> "Wave":
        """Start from an exact model, with trends from the last bins of baskets before it."""
        if len(base.table) > (most := max(MAX_ITEMSETS, int(baseline.node_counts.sum()))):
            raise TooManyItemsetsError(f"Wave follows at most {most:,} itemsets of this history")
        end, live = baseline.mark.sequence, history.snapshot()
        rows = live.rows(end - _RECENT_BINS * settings.bin_size)
        recent = extend(rows.slice(0, len(rows) - len(live.rows(end))), baseline.hierarchy.ancestry)
        return cls(base, baseline.node_counts, recent, supports, settings)

    def estimate(self, difference: Difference) -> Model:
        """The model after the baskets that have come and gone since the last estimate."""
        # Phase 1: each bin's counts of nodes bound the itemsets.
        for node_counts, size in self._gained.add(difference.gained, self._settings.bin_size):
            self._trends.add_bin(node_counts, size)
        for node_counts, size in self._lost.add(difference.lost, self._settings.bin_size):
            self._trends.add_bin(node_counts, -size)
        self._words = np.concatenate([self._words, [[self._gained.words], [self._lost.words]]], axis=1)

        # Phase 2: the trends of those bounds say what can be estimated, and the rest is counted.
        counts, classes, to_count = self._trends.estimate(self._settings)
        self._count(self._singles, counts)
        self._count(to_count, counts)
        if self._gained.nbytes + self._lost.nbytes > _MAX_BITMAP_BYTES:
            self._count(self._by_size, counts)  # after which no itemset needs these bins
            self._gained, self._lost, self._words[:] = Bitmaps(self._columns), Bitmaps(self._columns), 0
        exact = self._count_threshold_crossings(counts)
        return self._model(counts, exact, dict(zip(CLASSES, classes.tolist(), strict=True)))

    def _count(self, rows: Array, counts: Array) -> None:
        steps = self._trends.of["step"][rows]
        changes = self._gained.count(rows, self._words[0][steps])
        if self._lost.words:
            changes -= self._lost.count(rows, self._words[1][steps])
        record_counts(self._trends.of, rows, changes, self._trends.step, counts)

    def _count_threshold_crossings(self, counts: Array) -> Array:
        """Count until no estimate changes what is frequent or what is a rule. Returns which are exact."""
        table, trends, splits = self._base.table, self._trends.of, self._splits
        thresholds = self._supports.thresholds(self._trends.baskets)
        sides = splits.itemset, splits.antecedent, splits.consequent
        confidence = self._confidence.numerator, self._confidence.denominator
        while True:
            exact = _reconcile(counts, trends, table.subsets, self._by_size)
            frequent = table.frequent & (counts >= thresholds[self._tiers])
            doubtful = frequent != self._frequent
            holds = _judge(counts, frequent, sides, confidence, self._holds, doubtful)
            rows = np.flatnonzero(doubtful & ~exact)
            if not len(rows):
                self._frequent, self._holds = frequent, holds
                return exact
            self._count(rows, counts)

    def _model(self, counts: Array, exact: Array, classes: dict[str, int]) -> Model:
        base, splits, holds, frequent = self._base, self._splits, self._holds, self._frequent
        self.last = table = base.table.recounted(counts, self._trends.baskets, frequent, exact)
        listed = np.flatnonzero(frequent) if self._listed is None else self._listed[frequent[self._listed]]
        itemsets = Itemsets(base.catalogue, lambda: table.take(listed), len(listed))
        result = MiningResult(itemsets, lambda: table, splits=lambda: splits.take(holds))
        return Model(table.baskets, result, base.settings, Report("estimate", classes=classes))


@kernel
def _reconcile(counts: Array, trends: Array, subsets: Array, by_size: Array) -> Array:
    """Keep every estimate between those of its subsets and its supersets. Returns which counts are exact."""
    exact, lowest = np.empty(len(counts), np.bool_), np.zeros(len(counts) + 1, np.int32)
    for row in by_size[::-1]:
        trend = trends[row]
        exact[row] = (trend.gained | trend.lost) == 0
        lowest[row] = least = max(lowest[row], trend.counted - trend.lost)
        for subset in subsets[row]:  # the extra element takes the -1s
            lowest[subset] = max(lowest[subset], least)
    for row in by_size:
        count = max(counts[row], lowest[row])
        for subset in subsets[row]:
            count = min(count, counts[subset] if subset >= 0 else count)
        counts[row] = count
    return exact


@kernel
def _judge(
    counts: Array, frequent: Array, sides: Triple, confidence: tuple[int, int], held: Array, doubtful: Array
) -> Array:
    """Which splits are rules. The itemsets behind each that enters or leaves are marked as doubtful."""
    (itemsets, antecedents, consequents), (numerator, denominator) = sides, confidence
    holds = np.empty(len(held), np.bool_)
    for split in range(len(held)):
        whole, antecedent = itemsets[split], antecedents[split]
        holds[split] = frequent[whole] & (counts[whole] * denominator >= counts[antecedent] * numerator)
        if holds[split] != held[split]:
            doubtful[whole] = doubtful[antecedent] = doubtful[consequents[split]] = True
    return holds

"""Wave's two phases: an upper bound on each itemset from the bins' counts of nodes, and its linear trend."""

from typing import Any

import numpy as np

from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.counting.bitmaps import Columns
from stream_miner.mining.settings import WaveSettings

INVARIANT, PREDICTABLE, UNPREDICTABLE = range(3)
CLASSES = ("invariant", "predictable", "unpredictable")

# An itemset stays uncounted for at most this share of the bins since the exact update, or this many bins.
_STALE_SHARE, _STALE_BINS = 0.25, 2

TREND = np.dtype(
    [
        ("counted", np.int32),  # the exact count when it was last counted
        ("step", np.int32),  # the estimate at which that was
        ("gained", np.int32),  # the bound on the baskets with it that have come since
        ("lost", np.int32),  # and gone since
        ("ratio", np.float64),  # of the exact count to the bound, at the exact update
        ("bound", np.float64),  # over all live baskets
        ("origin", np.float64),  # the bound's support at the exact update
        ("sum_y", np.float64),  # where y is the bound's support less `origin`, and x the baskets seen
        ("sum_xy", np.float64),
        ("sum_yy", np.float64),
    ]
)


class Trends:
    def __init__(
        self, columns: Columns, counts: Array, baskets: int, totals: Array, bins: list[tuple[Array, int]]
    ) -> None:
        """`totals` counts each column's node in all the baskets. `bins` are the last few before now."""
        recent = np.array([node_counts for node_counts, _ in bins], np.int32).reshape(-1, len(columns))
        sizes = np.array([size for _, size in bins], np.int64)
        self._itemsets = columns.itemsets
        self.of = np.zeros(len(counts), TREND)
        self.of["counted"] = counts
        self.baskets = baskets
        self._seen = 0
        ends = np.cumsum(sizes) - sizes.sum()
        _start(self.of, self._itemsets, totals, recent, ends.astype(np.float64), baskets)
        self._sums = np.array([len(ends), ends.sum(), np.square(ends, dtype=np.float64).sum()], np.float64)
        self._steps = np.array([[0, baskets]])  # baskets seen and live at each estimate

    @property
    def step(self) -> int:
        return len(self._steps) - 1

    def add_bin(self, node_counts: Array, size: int) -> None:
        """A negative `size` is a bin of baskets that have left."""
        self.baskets += size
        self._seen += abs(size)
        self._sums += (1, self._seen, self._seen**2)
        _add_bin(self.of, self._itemsets, node_counts, size > 0, self._seen, max(self.baskets, 1))

    def estimate(self, settings: WaveSettings) -> tuple[Array, Array, Array]:
        """Each itemset's estimated count and class, and the rows of those that must be counted instead."""
        self._steps = np.concatenate([self._steps, [[self._seen, self.baskets]]])
        stale = max(_STALE_SHARE * self._seen, _STALE_BINS * settings.bin_size)
        limits = settings.min_r2, settings.invariant_within, settings.max_error, float(stale)
        return _estimate(self.of, self._steps, self._sums, limits, settings.estimator == "trend")


@inner
def _smallest(counts: Array, columns: Array) -> Any:
    least = min(counts[columns[0]], counts[columns[1]], counts[columns[2]], counts[columns[3]])
    for extra in range(4, len(columns)):
        least = min(least, counts[columns[extra]])
    return least


@inner
def _add_point(trend: Any, x: float, y: float) -> None:
    trend.sum_y += y
    trend.sum_xy += x * y
    trend.sum_yy += y * y


@kernel
def _start(trends: Array, itemsets: Array, totals: Array, recent: Array, ends: Array, baskets: int) -> None:
    merged, bounds = np.zeros(len(totals), np.int64), np.empty(len(ends), np.int64)
    for counts in recent:
        for column in range(len(merged)):
            merged[column] += counts[column]
    for row in range(len(trends)):
        trend, columns, total = trends[row], itemsets[row], 0
        for index in range(len(ends)):
            bounds[index] = _smallest(recent[index], columns)
            total += bounds[index]
        # Older bins are not kept. Their bound is taken to be as far under the rarest node's count as these.
        trend.bound = _smallest(totals, columns) * (total + 1) / (_smallest(merged, columns) + 1)
        trend.ratio, trend.origin = trend.counted / trend.bound, trend.bound / baskets
        for index in range(len(ends)):
            total -= bounds[index]
            _add_point(trend, ends[index], (trend.bound - total) / (baskets + ends[index]) - trend.origin)


@kernel
def _add_bin(
    trends: Array, itemsets: Array, node_counts: Array, gained: bool, seen: int, baskets: int
) -> None:
    share = 1 / baskets
    for row in range(len(trends)):
        trend, bound = trends[row], _smallest(node_counts, itemsets[row])
        if gained:
            trend.gained += bound
            trend.bound += bound
        else:
            trend.lost += bound
            trend.bound -= bound
        _add_point(trend, seen, trend.bound * share - trend.origin)


@kernel
def _estimate(
    trends: Array, steps: Array, sums: Array, limits: tuple[float, float, float, float], follow_line: bool
) -> tuple[Array, Array, Array]:
    min_r2, invariant_within, max_error, stale = limits
    points, sum_x, seen, baskets = sums[0], sums[1], steps[-1, 0], steps[-1, 1]
    spread_x = points * sums[2] - sum_x * sum_x
    counts, classes = np.empty(len(trends), np.int64), np.zeros(3, np.int64)
    to_count, found = np.empty(len(trends) + 1, np.int64), 0
    for row in range(len(trends)):
        trend = trends[row]
        covariance, spread_y = (
            points * trend.sum_xy - sum_x * trend.sum_y,
            points * trend.sum_yy - trend.sum_y**2,
        )
        invariant = abs(trend.bound - trend.origin * baskets) < invariant_within * trend.origin * baskets
        fits = (points > 2) & (covariance**2 >= min_r2 * spread_x * spread_y)  # R² is at least min_r2
        unseen = seen - steps[trend.step, 0]
        if follow_line:
            slope = 0.0 if invariant else trend.ratio * covariance / max(spread_x, 1.0)
            count = (trend.counted / max(steps[trend.step, 1], 1) + slope * unseen) * baskets
        else:
            count = trend.counted + trend.ratio * (trend.gained - trend.lost)
        counts[row] = max(min(int(count + 0.5), trend.counted + trend.gained), trend.counted - trend.lost, 0)
        # Chance alone moves a count by about the root of the occurrences that were guessed.
        noisy = trend.ratio * (trend.gained + trend.lost) > (max_error * count) ** 2
        kind = UNPREDICTABLE if noisy | ~(invariant | fits) else INVARIANT if invariant else PREDICTABLE
        classes[kind] += 1
        to_count[found] = row
        found += (kind == UNPREDICTABLE) | (unseen > stale)
    return counts, classes, to_count[:found]


@kernel
def record_counts(trends: Array, rows: Array, changes: Array, step: int, counts: Array) -> None:
    """Record that the itemsets at `rows` have been counted, and by how much their counts had changed."""
    for index in range(len(rows)):
        trend = trends[rows[index]]
        counts[rows[index]] = trend.counted = trend.counted + changes[index]
        trend.gained, trend.lost, trend.step = 0, 0, step

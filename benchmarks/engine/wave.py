"""Wave's accuracy and cost, beside exact updates on the same baskets and beside not updating."""

from dataclasses import dataclass
from statistics import geometric_mean

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness import ours
from benchmarks.harness.report import Table, duration, target, times
from benchmarks.harness.timing import timed
from benchmarks.harness.workloads import Workload, flat, generalized, select

SUPPORTS = 0.02, 0.01, 0.005
WORKLOADS = [
    *generalized("foodmart", *SUPPORTS),
    *generalized("fruithut", *SUPPORTS),
    *flat("retail", *SUPPORTS),
    *flat("online_retail", *SUPPORTS),
]


@dataclass(frozen=True)
class Interval:
    """From one exact update to just before the next. Errors are mean relative errors of support."""

    itemsets: int
    error: float
    stale_error: float
    correlation: float
    bins: int
    estimating_seconds: float
    updating_seconds: float  # an exact update after each bin
    closing_seconds: float  # the one exact update that ends Wave's interval


def accuracy(base, estimate, exact):
    counts = [dict(model.itemsets.items()) for model in (base, estimate, exact)]
    shared = [nodes for nodes in counts[0].keys() & counts[1].keys() & counts[2].keys() if len(nodes) > 1]
    stale, estimated, true = (
        np.array([found[nodes] for nodes in shared]) / model.baskets
        for found, model in zip(counts, (base, estimate, exact), strict=True)
    )
    errors = (float(np.mean(np.abs(supports - true) / true)) for supports in (estimated, stale))
    return len(shared), *errors, spearmanr(estimated, true).statistic


def follow(workload: Workload, length: int | None = None, bin_size=1_000) -> Interval:
    """Mines two thirds of the data, then refreshes after each bin of the next `length` baskets, or of all."""
    baskets = workload.baskets()
    cut = len(baskets) * 2 // 3
    increment = baskets[cut:][:length]
    settings = {"bin_size": bin_size, "longevity": len(baskets)}
    waving, updating = (ours.mined(workload, baskets[:cut], **settings) for _ in range(2))
    base = waving.update()
    starts = range(0, len(increment), bin_size)
    seconds = np.zeros(2)
    for start in starts:
        for miner in (waving, updating):
            miner.add(increment[start : start + bin_size].lists())
        (estimating, estimate), (exactly, exact) = timed(waving.estimate), timed(updating.update)
        seconds += estimating.seconds, exactly.seconds
    if estimate.exact:
        raise RuntimeError(f"The last estimate of {workload.name} was an exact update")
    return Interval(*accuracy(base, estimate, exact), len(starts), *seconds, timed(waving.update)[0].seconds)


def run(quick: bool):
    print("An estimate after each 1,000 baskets of the last third; the last one is compared with the truth.")
    columns = "Itemsets", "Error", "Not updating", "Rank correlation", "Estimate", "Exact update", "Cost"
    table = Table("Workload", *columns)
    costs, accurate, errors = [], [], []
    for workload in select(WORKLOADS[:1] if quick else WORKLOADS):
        seen = follow(workload)
        errors.append(seen.error)
        accurate.append(seen.error <= min(0.03, seen.stale_error / 2) and seen.correlation >= 0.98)
        costs.append(seen.estimating_seconds / seen.updating_seconds)
        quality = f"{seen.error:.2%}", f"{seen.stale_error:.2%}", f"{seen.correlation:.4f}"
        means = (duration(total / seen.bins) for total in (seen.estimating_seconds, seen.updating_seconds))
        table.row(workload.name, seen.itemsets, *quality, *means, times(costs[-1]))
    if costs:
        target(
            "Wave's error (at most 3% and half that of not updating, rank correlation 0.98)",
            f"at worst {max(errors):.2%}, {sum(accurate)} of {len(accurate)} within all three",
            all(accurate),
        )
        figure = f"geometric mean {times(geometric_mean(costs))}, at worst {times(max(costs))}"
        target("A Wave estimate (at most 0.5x an exact update's time)", figure, max(costs) <= 0.5)

"""The experiments of the IDTE and Wave papers, drawn into docs/images. A quick run draws into the results."""

from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.engine.wave import follow
from benchmarks.harness import ours
from benchmarks.harness.agreement import check_agreement, digest_of_model
from benchmarks.harness.report import RESULTS, Table, duration
from benchmarks.harness.workloads import Workload, flat, generalized, select

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
STRATEGIES = {"remine": "re-mining", "idte": "IDTE", "idte2": "IDTE2"}
REPEATS = 2

# Each experiment varies one of these, in percent, and leaves the others at their usual values.
USUAL = {"Minimum support": 1, "New baskets": 2, "Items moved": 0.25}
IDTE_EXPERIMENTS = {
    "Minimum support": (0.5, 1, 2, 4),
    "New baskets": (0.5, 2, 8, 25),
    "Items moved": (0.1, 0.5, 2, 8, 32),
}
WAVE_EXPERIMENTS = {"Longevity": (2_000, 4_000, 8_000, 16_000), "Bin size": (250, 500, 1_000, 2_000, 4_000)}


def draw(axes, title: str, x_label: str, y_label: str, xs, curves: dict):
    for label, ys in curves.items():
        axes.plot(xs, ys, marker="o", markersize=4, label=label)
    axes.set(title=title, xlabel=x_label, ylabel=y_label, xscale="log")
    axes.set_xticks(xs, [f"{x:,g}" for x in xs])
    axes.set_xticks([], minor=True)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    axes.legend()


def strategy_seconds(workload: Workload, percents: dict) -> list[float]:
    """The best time of one update, with new baskets and moves together, under each strategy."""
    support, new, moved = (percents[name] / 100 for name in USUAL)
    workload = replace(workload, support=support)
    baskets = workload.baskets()
    cut = len(baskets) * 4 // 5
    increment = baskets[cut : cut + round(new * cut)]
    _, changes = baskets.moved(moved)
    history = baskets[:cut].lists()
    best, digests = [], {}
    for strategy in STRATEGIES:
        seconds = []
        for _ in range(REPEATS):
            miner = ours.mine(workload, baskets.edges, history, strategy=strategy)
            elapsed, model = ours.timed_change(miner, changes, increment.lists())
            seconds.append(elapsed)
        best.append(min(seconds))
        digests[strategy] = digest_of_model(baskets, model)
    check_agreement(digests)
    return best


def plot_idte(workloads: list[Workload], points: int | None) -> Figure:
    figure = Figure((11, 3.2 * len(workloads)), layout="constrained")
    table = Table("Data", "Varied", *STRATEGIES.values())
    for workload, row in zip(workloads, figure.subplots(len(workloads), 3, squeeze=False), strict=True):
        for axes, (varied, values) in zip(row, IDTE_EXPERIMENTS.items(), strict=True):
            curves = {label: [] for label in STRATEGIES.values()}
            for value in values[:points]:
                seconds = strategy_seconds(workload, USUAL | {varied: value})
                table.row(workload.dataset, f"{varied} {value}%", *map(duration, seconds))
                for curve, elapsed in zip(curves.values(), seconds, strict=True):
                    curve.append(1000 * elapsed)
            draw(axes, workload.dataset, f"{varied} (%)", "Update (ms)", values[:points], curves)
    return figure


def plot_wave(workloads: list[Workload], points: int | None) -> Figure:
    figure = Figure((13, 3.2 * len(workloads)), layout="constrained")
    table = Table("Data", "Varied", "Error", "Not updating", "Wave, a 1,000 baskets", "Exact after each bin")
    for workload, row in zip(workloads, figure.subplots(len(workloads), 4, squeeze=False), strict=True):
        for panels, (varied, values) in zip(row.reshape(2, 2), WAVE_EXPERIMENTS.items(), strict=True):
            measured, xs = [], values[:points]
            for value in xs:
                length, bin_size = (value, 1_000) if varied == "Longevity" else (16_000, value)
                seen = follow(workload, length, bin_size)
                totals = seen.estimating_seconds + seen.closing_seconds, seen.updating_seconds
                costs = [total * 1_000 / length for total in totals]
                errors = seen.error, seen.stale_error
                table.row(
                    workload.name, f"{varied} {value:,}", *(f"{e:.2%}" for e in errors), *map(duration, costs)
                )
                measured.append([100 * error for error in errors] + [1000 * cost for cost in costs])
            error, stale, waving, updating = zip(*measured, strict=True)
            curves = {"Wave": error, "not updating": stale}
            draw(panels[0], workload.name, varied, "Error before the boundary (%)", xs, curves)
            curves = {"Wave, with its boundary": waving, "exact after each bin": updating}
            draw(panels[1], workload.name, varied, "ms per 1,000 baskets", xs, curves)
    return figure


def run(quick: bool):
    print(
        f"Unless varied, in percent: {', '.join(f'{name.lower()} {value}' for name, value in USUAL.items())}."
    )
    foodmart = generalized("foodmart", 0.01)
    for name, plot, workloads in (
        ("idte", plot_idte, foodmart + generalized("synthetic_100k", 0.01)),
        ("wave", plot_wave, foodmart + flat("retail", 0.005)),
    ):
        if chosen := select(workloads)[: 1 if quick else None]:
            folder = RESULTS if quick else IMAGES
            folder.mkdir(exist_ok=True)
            plot(chosen, 1 if quick else None).savefig(folder / f"{name}.png", dpi=80)

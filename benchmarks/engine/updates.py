"""Exact updates after new baskets, beside the best peer's mining from scratch. Adding them is timed."""

from itertools import pairwise
from statistics import geometric_mean, mean
from typing import NamedTuple

import numpy as np

from benchmarks.harness import ours
from benchmarks.harness.baskets import Baskets
from benchmarks.harness.peers import race, remine
from benchmarks.harness.report import Table, duration, mean_target, target, times
from benchmarks.harness.timing import MOST_REPEATS, REPEAT_SECONDS
from benchmarks.harness.workloads import Workload, tuned_then_held_out

STEPS = 20
STEP_SHARE = 0.02
# Every step is compared with our own re-mining, unless even the slowest take less than this share of it.
SLOWEST_STEPS, FAR_AHEAD = 3, 0.7
TURNS = 3
COLUMNS = "Ours, mean", "Worst", "Peer's re-mining", "Ratio", "Over our re-mining, at worst", "Re-mined"


class Ratios(NamedTuple):
    to_peer: float
    over_remining: float


def timed_steps(workload: Workload, ends: list[int], **settings):
    """Mine up to `ends[0]`, then update at each later end. Short runs repeat, as a peer's do."""
    baskets, runs = workload.baskets(), []
    while len(runs) < MOST_REPEATS and np.sum(runs) < REPEAT_SECONDS:
        miner = ours.mined(workload, baskets[: ends[0]], **settings)
        seconds, kinds, model = ours.timed_updates(miner, (baskets[a:b] for a, b in pairwise(ends)))
        runs.append(seconds)
    return np.min(runs, axis=0), kinds, model


def over_remining(workload: Workload, ends: list[int], seconds, steps, **settings) -> float:
    """The highest ratio of one of these steps to the same step with mining from scratch."""
    stops = sorted({ends[step + side] for step in steps for side in (0, 1)})
    remining = timed_steps(workload, stops, strategy="remine", **settings)[0]
    return max(seconds[step] / remining[stops.index(ends[step])] for step in steps)


def over_remining_in_turns(workload: Workload, ends: list[int], **settings) -> float:
    """Of all steps. The sides take turns, as the first to need more memory pays for new pages."""
    turns = [
        [timed_steps(workload, ends, strategy=each, **settings)[0] for each in ("auto", "remine")]
        for _ in range(TURNS)
    ]
    updating, remining = np.min(turns, axis=0)
    return max(updating / remining)


def compare(workload: Workload, table: Table, ends: list[int], peer_seconds: float, **settings):
    """The ratios, and the last model."""
    seconds, kinds, model = timed_steps(workload, ends, **settings)
    over = over_remining(workload, ends, seconds, np.argsort(seconds)[-SLOWEST_STEPS:], **settings)
    if over > FAR_AHEAD:
        over = over_remining_in_turns(workload, ends, **settings)
    ratios = Ratios(peer_seconds / seconds.mean(), over)
    durations = map(duration, (seconds.mean(), seconds.max(), peer_seconds))
    table.row(workload.name, *durations, *map(times, ratios), kinds.count("remine"))
    return ratios, model


def judge(text: str, ratios: dict[Workload, Ratios], least_mean: float):
    mean_target(text, [each.to_peer for each in ratios.values()], least_mean)
    worst = max(each.over_remining for each in ratios.values())
    target(f"{text}: at most 1.2x our own re-mining", f"at worst {times(worst)}", worst <= 1.2)
    for name, taxonomy in ("With a taxonomy", True), ("Without", False):
        if some := [each.to_peer for workload, each in ratios.items() if workload.taxonomy == taxonomy]:
            print(f"{name}: geometric mean {times(geometric_mean(some))}.")


def grow(workload: Workload, table: Table) -> Ratios:
    baskets = workload.baskets()
    ends = [round(len(baskets) / (1 + STEP_SHARE) ** left) for left in range(STEPS, -1, -1)]
    ratios, model = compare(workload, table, ends, remine(workload, baskets[: ends[STEPS // 2]]))
    ours.check(baskets, model, race(workload).digest)
    return ratios


def run(workloads: list[Workload], title=""):
    print(f"{STEPS} successive increments of 2% end at the whole set. The peer mines the history halfway.")
    for suffix, group in tuned_then_held_out(workloads, title):
        table = Table(f"Workload{suffix}", *COLUMNS)
        ratios = {workload: grow(workload, table) for workload in group}
        judge(f"Update after 2% new baskets{suffix}", ratios, 30)
        flat = [each.to_peer for workload, each in ratios.items() if not workload.taxonomy]
        large = [each.to_peer for workload, each in ratios.items() if len(workload.baskets()) >= 1_000_000]
        mean_target(f"The same without a taxonomy{suffix}", flat, 15)
        mean_target(f"The same from 1 million baskets up{suffix}", large, 100)


def last_ends(baskets: Baskets, size: int) -> list[int]:
    """Where the last STEPS increments of this size begin and end."""
    return list(range(len(baskets) - STEPS * size, len(baskets) + 1, size))


def slide(workload: Workload, table: Table) -> Ratios:
    baskets = workload.baskets()
    ends = last_ends(baskets, int(len(baskets) / (1 / STEP_SHARE + STEPS)))
    window = baskets[-ends[0] :]
    ratios, model = compare(workload, table, ends, remine(workload, window), window_baskets=ends[0])
    ours.check_afresh(workload, window, model)
    return ratios


def run_windows(workloads: list[Workload]):
    print(f"A count window slides {STEPS} times by 2% of its length. The peer mines the last window.")
    for suffix, group in tuned_then_held_out(workloads):
        table = Table(f"Workload{suffix}", *COLUMNS)
        judge(f"A window's step of 2%{suffix}", {workload: slide(workload, table) for workload in group}, 20)


def run_history(workloads: list[Workload]):
    print(f"The same {STEPS} increments, each 2% of the short history, follow a short and a long history.")
    table = Table("Workload", "Increment", "Short history", "Mean", "Long history", "Mean", "Growth")
    growths = []
    for workload in workloads:
        baskets = workload.baskets()
        size = int(len(baskets) / (10 / STEP_SHARE + STEPS))
        ends = last_ends(baskets, size)
        long, increments = ends[0], [baskets[start:stop] for start, stop in pairwise(ends)]
        short = long // 10
        if workload.least_count(short) < 20:
            continue  # itemsets that are frequent by chance would slow the short history, and flatter us
        after_short, after_long = (
            mean(ours.timed_updates(ours.mined(workload, baskets[long - length : long]), increments)[0])
            for length in (short, long)
        )
        growths.append(after_long / after_short)
        name = workload.name + " (held out)" * workload.held_out
        table.row(name, size, short, duration(after_short), long, duration(after_long), times(growths[-1]))
    if growths:
        figure = f"at worst {times(max(growths))}"
        target("The same increment on 10 times the history (at most 2x as long)", figure, max(growths) <= 2)

"""Exact updates after new baskets, beside the best peer's mining from scratch. Adding them is timed."""

from itertools import pairwise
from statistics import mean

from benchmarks.harness import ours
from benchmarks.harness.peers import race, remine
from benchmarks.harness.report import Table, duration, ratio_target, target, times
from benchmarks.harness.workloads import Workload, tuned_then_held_out

STEPS = 20
STEP_SHARE = 0.02
COLUMNS = "Ours, mean", "Worst", "Peer's re-mining", "Ratio", "Ratio of the worst", "Steps that re-mined"


def compare(workload: Workload, table: Table, seconds: list[float], models, peer_seconds: float) -> float:
    ratio = peer_seconds / mean(seconds)
    durations = map(duration, (mean(seconds), max(seconds), peer_seconds))
    remined = sum(model.report.kind == "remine" for model in models)
    table.row(workload.name, *durations, times(ratio), times(peer_seconds / max(seconds)), remined)
    return ratio


def grow(workload: Workload, table: Table) -> float:
    baskets = workload.baskets()
    ends = [round(len(baskets) / (1 + STEP_SHARE) ** left) for left in range(STEPS, -1, -1)]
    miner = ours.mined(workload, baskets[: ends[0]])
    seconds, models = ours.timed_updates(miner, (baskets[start:stop] for start, stop in pairwise(ends)))
    halfway = remine(workload, baskets[: ends[STEPS // 2]])
    ours.check(baskets, models[STEPS // 2 - 1], halfway.digest)
    ours.check(baskets, models[-1], race(workload).finishers[0].digest)
    return compare(workload, table, seconds, models, halfway.timing.seconds)


def run(workloads: list[Workload], title=""):
    print(f"{STEPS} successive increments of 2% end at the whole set. The peer mines the history halfway.")
    for suffix, group in tuned_then_held_out(workloads, title):
        table = Table(f"Workload{suffix}", *COLUMNS)
        ratios = {workload: grow(workload, table) for workload in group}
        large = [ratio for workload, ratio in ratios.items() if len(workload.baskets()) >= 1_000_000]
        ratio_target(f"Update after 2% new baskets{suffix}", list(ratios.values()), each=10, mean=30)
        ratio_target(f"The same from 1 million baskets up{suffix}", large, each=100)


def last_increments(baskets, size: int):
    """Where the last STEPS increments of this size begin, and the increments."""
    first = len(baskets) - STEPS * size
    return first, [baskets[start : start + size] for start in range(first, len(baskets), size)]


def slide(workload: Workload, table: Table) -> float:
    baskets = workload.baskets()
    step = int(len(baskets) / (1 / STEP_SHARE + STEPS))
    window, increments = last_increments(baskets, step)
    miner = ours.mined(workload, baskets[:window], window_baskets=window)
    seconds, models = ours.timed_updates(miner, increments)
    peer = remine(workload, baskets[-window:])
    ours.check(baskets, models[-1], peer.digest)
    return compare(workload, table, seconds, models, peer.timing.seconds)


def run_windows(workloads: list[Workload]):
    print(f"A count window slides {STEPS} times by 2% of its length. The peer mines the last window.")
    for suffix, group in tuned_then_held_out(workloads):
        table = Table(f"Workload{suffix}", *COLUMNS)
        ratio_target(f"A window's step of 2%{suffix}", [slide(w, table) for w in group], each=10)


def run_history(workloads: list[Workload]):
    print(f"The same {STEPS} increments, each 2% of the short history, follow a short and a long history.")
    table = Table("Workload", "Increment", "Short history", "Mean", "Long history", "Mean", "Growth")
    growths = []
    for workload in workloads:
        baskets = workload.baskets()
        size = int(len(baskets) / (10 / STEP_SHARE + STEPS))
        long, increments = last_increments(baskets, size)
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

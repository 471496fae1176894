"""First mining: from the same table of order lines to all itemsets, beside the best peer."""

from benchmarks.harness import ours
from benchmarks.harness.baskets import matrix_of_lines
from benchmarks.harness.peers import race
from benchmarks.harness.report import Table, duration, ratio_target, times
from benchmarks.harness.timing import best_timed
from benchmarks.harness.workloads import Workload, tuned_then_held_out


def compare(workload: Workload, table: Table) -> float:
    baskets, peers = workload.baskets(), race(workload)
    lines = baskets.lines()
    timing, miner = best_timed(lambda: ours.mine(workload, baskets.edges, lines))
    ours.check(baskets, miner.update(), peers.digest)
    encoding = best_timed(lambda: matrix_of_lines(lines, baskets.edges))[0].seconds
    best = min(peers.finishers, key=lambda result: result.preparing_seconds + result.seconds)
    encoding += best.preparing_seconds
    ratio = (encoding + best.seconds) / timing.seconds
    table.row(
        workload.name,
        len(baskets),
        peers.digest.itemsets,
        duration(timing.seconds),
        best.peer.name,
        f"{duration(encoding)} + {duration(best.seconds)}",
        times(ratio),
        ", ".join(
            f"{other.peer.name} {duration(other.seconds)}" for other in peers.finishers if other != best
        ),
    )
    return ratio


def run(workloads: list[Workload], title=""):
    print("A peer's time is that of encoding and extending the lines plus that of mining them.")
    for suffix, group in tuned_then_held_out(workloads, title):
        columns = "Baskets", "Itemsets", "Ours", "Best peer", "Its time", "Ratio", "Others' mining"
        table = Table(f"Workload{suffix}", *columns)
        ratios = {False: [], True: []}
        for workload in group:
            ratios[workload.taxonomy].append(compare(workload, table))
        ratio_target(f"First mining, no taxonomy{suffix}", ratios[False], each=1, mean=3)
        ratio_target(f"First mining, with a taxonomy{suffix}", ratios[True], each=1, mean=10)

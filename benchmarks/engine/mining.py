"""First mining: from lists of strings to a complete model, beside the best peer."""

from benchmarks.harness import ours
from benchmarks.harness.peers import race
from benchmarks.harness.report import Table, duration, ratio_target, times
from benchmarks.harness.timing import best_timed
from benchmarks.harness.workloads import Workload, tuned_then_held_out


def compare(workload: Workload, table: Table) -> float:
    baskets, peers = workload.baskets(), race(workload)
    best, *others = peers.finishers
    timing, miner = best_timed(ours.mine, lambda: (workload, baskets.edges, baskets.lists()))
    ours.check(baskets, miner.update(), best.digest)
    ratio = (peers.extending_seconds + best.timing.seconds) / timing.seconds
    table.row(
        workload.name,
        len(baskets),
        best.digest.itemsets,
        duration(timing.seconds),
        best.peer.name,
        f"{duration(peers.extending_seconds)} + " * workload.taxonomy + duration(best.timing.seconds),
        times(ratio),
        ", ".join(f"{other.peer.name} {duration(other.timing.seconds)}" for other in others),
    )
    return ratio


def run(workloads: list[Workload], title=""):
    print("With a taxonomy, a peer's time is that of extending the baskets plus that of mining them.")
    for suffix, group in tuned_then_held_out(workloads, title):
        columns = "Baskets", "Itemsets", "Ours", "Best peer", "Its time", "Ratio", "Others that finished"
        table = Table(f"Workload{suffix}", *columns)
        ratios = {False: [], True: []}
        for workload in group:
            ratios[workload.taxonomy].append(compare(workload, table))
        ratio_target(f"First mining, no taxonomy{suffix}", ratios[False], each=1, mean=2)
        ratio_target(f"First mining, with a taxonomy{suffix}", ratios[True], each=2, mean=5)

"""Exact updates after items have moved to other categories. Applying the changes is timed."""

from statistics import mean, median

from benchmarks.harness import ours
from benchmarks.harness.agreement import check_agreement, digest_of_model
from benchmarks.harness.peers import remine
from benchmarks.harness.report import Table, duration, ratio_target, target, times
from benchmarks.harness.workloads import Workload, tuned_then_held_out

ROUNDS = 3
SHARES = 0.001, 0.01, 0.05, 0.2, 1.0
SWEPT_DATASETS = "groceries", "foodmart", "fruithut"


def move_repeatedly(miner, baskets, share: float):
    """The seconds of each round of random moves, then the baskets and the model after the last."""
    seconds = []
    for seed in range(ROUNDS):
        baskets, changes = baskets.moved(share, seed + round(share * 10_000))
        elapsed, model = ours.timed_change(miner, changes)
        seconds.append(elapsed)
    return seconds, baskets, model


def beside_peer(workload: Workload, table: Table) -> float:
    baskets = workload.baskets()
    seconds, baskets, model = move_repeatedly(ours.mined(workload, baskets), baskets, 0.01)
    peer = remine(workload, baskets)
    ours.check_afresh(workload, baskets, model)
    ratio = peer / mean(seconds)
    table.row(workload.name, *map(duration, (mean(seconds), max(seconds), peer)), times(ratio))
    return ratio


def beside_remining(workload: Workload) -> list[float]:
    """For each share of the items moved, the default strategy's time over that of a forced re-mining."""
    baskets, ratios = workload.baskets(), []
    chooser, reminer = (ours.mined(workload, baskets, strategy=name) for name in ("auto", "remine"))
    for share in SHARES:
        chosen, _, model = move_repeatedly(chooser, baskets, share)
        forced, baskets, remined = move_repeatedly(reminer, baskets, share)
        check_agreement(
            {"auto": digest_of_model(baskets, model), "remine": digest_of_model(baskets, remined)}
        )
        ratios.append(median(one / other for one, other in zip(chosen, forced, strict=True)))
    return ratios


def run(workloads: list[Workload]):
    workloads = [workload for workload in workloads if workload.taxonomy]
    print(f"{ROUNDS} times over, a random 1% of the items moves. The peer mines the final state.")
    for suffix, group in tuned_then_held_out(workloads):
        table = Table(f"Workload{suffix}", "Ours, mean", "Worst", "Peer's re-mining", "Ratio")
        ratio_target(f"Moving 1% of the items{suffix}", [beside_peer(w, table) for w in group], each=10)
    if swept := [workload for workload in workloads if workload.dataset in SWEPT_DATASETS]:
        table = Table("Time over our own re-mining", *(f"{share:.1%} moved" for share in SHARES))
        worst = 0.0
        for workload in swept:
            ratios = beside_remining(workload)
            table.row(workload.name + " (held out)" * workload.held_out, *map(times, ratios))
            worst = max(worst, *ratios)
        target("Any share moved (at most 1.2x our own re-mining)", f"at worst {times(worst)}", worst <= 1.2)

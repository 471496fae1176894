"""The steps from itemsets to rules, each timed alone, at a million rules."""

from functools import partial

from benchmarks.harness import ours
from benchmarks.harness.report import Table, duration
from benchmarks.harness.timing import best_timed
from benchmarks.harness.workloads import Workload
from stream_miner.mining.rules.pruning import select_splits


def run(quick: bool):
    workload = Workload("supermarket", True, 0.02 if quick else 0.004)
    model = ours.mined(workload, workload.baskets(), min_confidence=0.1).update()
    rules = len(model.rules)
    print(f"{workload.name} at confidence 0.1: {len(model.itemsets):,} itemsets and {rules:,} rules.")
    table = Table("Step", "Rules out", "Time", "Per rule")

    def show(step: str, produced: int, timing):
        table.row(step, produced, duration(timing.seconds), f"{timing.seconds / rules * 1e9:,.0f} ns")

    for update in ({}, *({name: value} for name, value in ours.PRUNING.items())):
        settings = model.settings.model_copy(update=update)
        timing, splits = best_timed(partial(select_splits, model.table, model.catalogue, settings))
        show(" and prune by ".join(["Derive", *(f"`{name}`" for name in update)]), len(splits), timing)

"""The steps from itemsets to records, each timed alone, at a million rules."""

from functools import partial

from benchmarks.harness import ours
from benchmarks.harness.report import Table, duration
from benchmarks.harness.timing import best_timed, timed
from benchmarks.harness.workloads import Workload
from stream_miner.mining.rules.pruning import select_splits
from stream_miner.publishing.difference import RuleWriter


def publish(writer: RuleWriter, model, version: int) -> int:
    return sum(1 for _ in writer.update(model.rules, version, model.exact))


def run(quick: bool):
    workload = Workload("supermarket", True, 0.02 if quick else 0.004)
    baskets = workload.baskets()
    miner = ours.mined(workload, baskets[:-100], min_confidence=0.1)
    model = miner.update()
    rules = len(model.rules)
    print(f"{workload.name} at confidence 0.1: {len(model.itemsets):,} itemsets and {rules:,} rules.")
    table = Table("Step", "Rules or records out", "Time", "Per rule")

    def show(step: str, produced: int, timing):
        table.row(step, produced, duration(timing.seconds), f"{timing.seconds / rules * 1e9:,.0f} ns")

    for update in ({}, *({name: value} for name, value in ours.PRUNING.items())):
        settings = model.settings.model_copy(update=update)
        timing, splits = best_timed(partial(select_splits, model.table, model.catalogue, settings))
        show(" and prune by ".join(["Derive", *(f"`{name}`" for name in update)]), len(splits), timing)

    writer = RuleWriter(tolerance=0.01)
    later = ours.update(miner, baskets[-100:].lists())
    timing, produced = timed(lambda: len(later.rules))
    show("Derive after 100 more baskets", produced, timing)
    steps = {"an empty topic": model, "the same model": model, "the model 100 baskets earlier": later}
    for version, (held, published) in enumerate(steps.items(), 1):
        timing, produced = timed(publish, writer, published, version)
        show(f"Diff and encode against {held}", produced, timing)

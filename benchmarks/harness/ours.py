"""Stream Miner's side, through the public `Miner`."""

import pyarrow as pa

from benchmarks.harness.agreement import Digest, check_agreement, digest_of_model
from benchmarks.harness.baskets import Baskets
from benchmarks.harness.timing import timed
from benchmarks.harness.workloads import Workload
from stream_miner import Miner
from stream_miner.service.warm_up import EVERY_FEATURE
from stream_miner.service.warm_up import warm_up as warm_up_service

PRUNING = {
    "min_lift": 2,
    "drop_redundant": True,
    "min_interest": 1.1,
    "significance": 0.05,
    "best_per_antecedent": 3,
}


def update(miner: Miner, messages):
    """`messages` is a list, or a table of lists or of order lines."""
    is_lines = isinstance(messages, pa.Table) and "order" in messages.column_names
    columns = {"basket_column": "order", "item_column": "product"} if is_lines else {}
    miner.add(messages, **columns)
    model = miner.update()
    len(model.itemsets.table)  # It is built on first use.
    return model


def mine(workload: Workload, edges, messages, **settings) -> Miner:
    """A first mining."""
    settings = {"min_support": workload.support, "max_length": workload.max_length} | settings
    miner = Miner(taxonomy=edges, **settings)
    update(miner, messages)
    return miner


def mined(workload: Workload, baskets: Baskets, **settings) -> Miner:
    return mine(workload, baskets.edges, baskets.column(), **settings)


def timed_updates(miner: Miner, increments):
    """The seconds that each increment took to add and mine, how each was mined, and the last model."""
    seconds, kinds = [], []
    for increment in increments:
        timing, model = timed(update, miner, increment.lists())
        seconds.append(timing.seconds)
        kinds.append(model.report.kind)
    return seconds, kinds, model


def timed_change(miner: Miner, changes: list[dict], messages=()):
    def change():
        miner.change(changes)
        return update(miner, messages)

    timing, model = timed(change)
    return timing.seconds, model


def check(baskets: Baskets, model, expected: Digest):
    check_agreement({"Stream Miner": digest_of_model(baskets, model), "the peers": expected})


def check_afresh(workload: Workload, baskets: Baskets, model):
    """Against our mining from scratch, which the workload's race checks against a peer."""
    expected = digest_of_model(baskets, mined(workload, baskets).update())
    check_agreement({"the update": digest_of_model(baskets, model), "mining afresh": expected})


def warm_up():
    """Loads or compiles the kernels, which is a cost of start-up and not of mining."""
    for settings in EVERY_FEATURE:
        warm_up_service(settings)
    workload = Workload("synthetic_100k", True, 0.02)
    baskets = workload.baskets()[:1_000]
    mine(workload, baskets.edges, baskets.lines())

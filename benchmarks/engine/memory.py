"""What a `Miner` holds after a first mining and ten updates at the default support."""

import gc
import tracemalloc

import numpy as np

from benchmarks.harness import ours
from benchmarks.harness.report import Table, target
from benchmarks.harness.workloads import Workload, select

DATASETS = "retail", "fruithut", "online_retail", "supermarket"


def bytes_held(workload: Workload, make_messages) -> int:
    """The messages are made while tracing, so that any of their strings which the miner keeps count."""
    tracemalloc.start()
    messages = make_messages()
    step = len(messages) // 50
    miner = ours.mine(workload, [], messages[: -10 * step])
    for start in range(len(messages) - 10 * step, len(messages), step):
        ours.update(miner, messages[start : start + step])
    del messages
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del miner
    return held


def measure(workload: Workload, table: Table) -> float:
    baskets = workload.baskets()
    items, codes = baskets.matrix.nnz, np.unique(baskets.matrix.indices)
    names = bytes_held(workload, lambda: [[baskets.names[code].encode().decode()] for code in codes])
    plain, with_ids = bytes_held(workload, baskets.lists), bytes_held(workload, baskets.messages)
    figures = (plain - names) / items, plain / items, names / len(codes), (with_ids - plain) / len(baskets)
    table.row(workload.dataset, items, *(f"{figure:.1f}" for figure in figures))
    return figures[0]


def run(quick: bool):
    print("Traced allocations. Names cost what a miner holds that saw each once; ids, the difference made.")
    table = Table("Data", "Items", "Bytes per item", "With the names", "Bytes per name", "Bytes per id")
    workloads = select([Workload(name, False, 0.01) for name in DATASETS])[: 1 if quick else None]
    per_item = [measure(workload, table) for workload in workloads]
    figure = f"{min(per_item):.1f} to {max(per_item):.1f}"
    target("Bytes per item in the miner (at most 8)", figure, max(per_item) <= 8)

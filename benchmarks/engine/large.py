"""First mining and updates on the longest history. It needs about 12 GiB."""

from benchmarks.engine import mining, updates
from benchmarks.harness.workloads import flat


def run(quick: bool):
    if quick:
        print("Left out of a quick run.")
        return
    workloads = flat("synthetic_10m", 0.0005)
    mining.run(workloads, ", 10 million baskets")
    print()
    updates.run(workloads, ", 10 million baskets")

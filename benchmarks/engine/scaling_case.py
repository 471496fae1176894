"""One long history, mined and updated in a process of its own, so that its peak memory is its alone."""

import hashlib
import re
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.harness.generator import Shape, Shop
from benchmarks.harness.timing import timed
from stream_miner import Miner
from stream_miner.mining.batch import NO_TIME, Batch
from stream_miner.mining.columns.ragged import Ragged, chunks
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.history.segment import MAX_ROWS, Block
from stream_miner.publishing.encoding import rule_keys, rule_values
from stream_miner.serialization.arrays import pack
from tests.cluster.servers import DaskCluster, Relay

GROUPS, FANOUT = 100, 20
MOVED_PRODUCTS = 100
WATCHED_GROUPS = 0, 1


@dataclass(frozen=True)
class Case:
    baskets: int
    products: int
    support: float
    increment: int
    updates: int = 3
    memory_limit: int | None = None
    workers: int = 0  # of one thread each


class Step(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the miner and its workers
    sent: int
    received: int
    digest: str


@dataclass
class Figures:
    case: Case
    items: int = 0
    add_seconds: float = 0
    steps: list[Step] = field(default_factory=list)  # the first mining, each increment, and the move
    catalogue_bytes: int = 0
    peak_bytes: int = 0  # beyond what the process held before it had a miner
    worker_bytes: int = 0  # all workers together, beyond what they held when idle
    history_bytes: int = 0  # as memory_limit counts it
    packed_bytes: int = 0  # as Redis holds it
    itemsets: int = 0
    state_bytes: int = 0
    rules: int = 0
    derive_seconds: float = 0
    encode_seconds: float = 0
    record_bytes: int = 0


class Till:
    """Generated baskets as batches, with no Python object for each. It counts one itemset by itself."""

    def __init__(self, case: Case):
        self.shop = Shop(Shape(case.baskets, case.products, groups=GROUPS, fanout=FANOUT))
        self.edges = self.shop.edges()
        self.names = Texts.of([child for child, _ in self.edges[: case.products]])
        self.baskets = self.watched = 0

    def sell(self, count: int) -> Batch:
        matrix = self.shop.sell(self.baskets, count, len(self.names))
        groups, starts = self.shop.category[matrix.indices] // FANOUT, matrix.indptr.astype(np.int64)
        holding = [np.logical_or.reduceat(groups == group, starts[:-1]) for group in WATCHED_GROUPS]
        self.watched += np.count_nonzero(np.all(holding, axis=0))
        self.baskets += count
        sold = np.zeros(len(self.names), np.bool_)
        sold[matrix.indices] = True
        items = (np.cumsum(sold, dtype=np.int32) - 1)[matrix.indices]
        plain = (
            Texts.blank(count),
            np.full(count, NO_TIME),
            np.zeros(count, np.uint8),
            np.full(count, NO_TIME),
        )
        return Batch(self.names.take(np.flatnonzero(sold)), Ragged(starts, items), *plain)

    def check(self, model):
        counted = model.itemsets[frozenset(f"level0-{group}" for group in WATCHED_GROUPS)]
        if (model.baskets, counted) != (self.baskets, self.watched):
            raise AssertionError(f"{counted} of {model.baskets} is not {self.watched} of {self.baskets}")

    def moves(self) -> list[dict]:
        random = np.random.default_rng(0)
        products = random.choice(len(self.names), MOVED_PRODUCTS, replace=False)
        parents = random.integers(GROUPS * FANOUT, size=MOVED_PRODUCTS)
        return [
            {"op": "move", "id": f"sku-{product}", "parent": f"level1-{parent}"}
            for product, parent in zip(products, parents, strict=True)
        ]


def measured(case: Case) -> Figures:
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        return child.submit(_with_workers, case).result()


def _with_workers(case: Case) -> Figures:
    with ExitStack() as stack:
        relay, workers = None, []
        if case.workers:
            cluster = stack.enter_context(DaskCluster(stack.enter_context(TemporaryDirectory())))
            cluster.start_scheduler()
            started = cluster.start_workers(case.workers, options=["--memory-limit", "0"])
            relay, workers = (
                stack.enter_context(Relay(cluster.port)),
                [psutil.Process(w.pid) for w in started],
            )
        warm_up = replace(
            case, baskets=2 * MAX_ROWS, products=70_000, support=0.004, increment=5_000, updates=1
        )
        _measure(replace(warm_up, memory_limit=case.memory_limit and 1), relay, workers)
        return _measure(case, relay, workers)


def _measure(case: Case, relay: Relay | None, workers: list[psutil.Process]) -> Figures:
    till, figures = Till(case), Figures(case)

    def meters():
        cpu = time.process_time() + sum(sum(worker.cpu_times()[:2]) for worker in workers)
        return time.perf_counter(), cpu, *((relay.sent, relay.received) if relay else (0, 0))

    def step(*preparations):
        before = meters()
        for prepare, argument in preparations:
            prepare(argument)
        model = miner.update()
        spent = [now - then for now, then in zip(meters(), before, strict=True)]
        figures.steps.append(Step(*spent, _digest(model)))
        return model

    idle_workers, idle = sum(worker.memory_info().rss for worker in workers), _resident("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # Linux forgets the peak so far
    settings = {"min_support": case.support, "memory_limit": case.memory_limit}
    miner = Miner(till.edges, scheduler=relay and relay.address, **settings)
    figures.catalogue_bytes = _resident("VmHWM") - idle
    while till.baskets < case.baskets:
        batch = till.sell(min(MAX_ROWS, case.baskets - till.baskets))
        figures.add_seconds += timed(miner.add, batch)[0].seconds
        figures.items += len(batch.rows.values)
    till.check(step())
    for _ in range(case.updates):
        till.check(step((miner.add, till.sell(case.increment))))
    model = step((miner.change, till.moves()))
    timing, figures.rules = timed(lambda: len(model.rules))
    figures.derive_seconds, figures.itemsets = timing.seconds, len(model.itemsets)
    figures.peak_bytes = _resident("VmHWM") - idle
    figures.worker_bytes = sum(worker.memory_info().rss for worker in workers) - idle_workers
    _measure_stored(miner, model, figures)
    return figures


def _measure_stored(miner: Miner, model, figures: Figures):
    parts = miner.engine.checkpoint()
    first = parts["segment/0"].arrays()  # the others are like it
    segments = figures.items / len(first["items"])
    figures.history_bytes, figures.packed_bytes = (
        int(n * segments) for n in (Block(first).nbytes, len(pack(first)))
    )
    figures.state_bytes = sum(array.nbytes for array in parts["itemsets"].arrays().values())
    parts = map(model.rules.take, chunks(np.arange(figures.rules)))
    records = (record for part in parts for record in zip(rule_keys(part), rule_values(part), strict=True))
    timing, figures.record_bytes = timed(sum, (len(key) + len(value) for key, value in records))
    figures.encode_seconds = timing.seconds


def _digest(model) -> str:
    """Nodes have the same codes in every case, as they arrive in the same order."""
    table = model.itemsets.table
    rows = np.column_stack([table.nodes, table.counts])
    return hashlib.sha256(rows[np.lexsort(rows.T)].tobytes()).hexdigest()


def _resident(name: str) -> int:
    return int(re.search(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024

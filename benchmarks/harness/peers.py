"""The miners to beat. Each runs in a child process, under a cap on time and memory.

A peer's input is prepared untimed: encoded, without infrequent items, in the container it mines fastest.
rusket's FIN and negFIN are left out: they were never the quickest of its methods when tried.
"""

import multiprocessing
import resource
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import fim
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import rusket
from mlxtend.frequent_patterns import fpgrowth

from benchmarks.harness.agreement import Digest, check_agreement, digest_of_peer
from benchmarks.harness.baskets import Baskets, rows_as_lists
from benchmarks.harness.timing import Timing, best_timed
from benchmarks.harness.workloads import Workload

MOST_SECONDS = 120
MOST_BYTES = 12 * 2**30
MLXTEND_SECONDS = 0.5
MLXTEND_CELLS = 20_000_000


@dataclass(frozen=True)
class Peer:
    name: str
    prepare: Callable  # a sparse matrix -> the peer's input
    mine: Callable  # input, least count, baskets, length limit -> the peer's output
    read: Callable  # output, baskets -> the itemsets' columns end to end, their sizes and their counts


@dataclass(frozen=True)
class Result:
    peer: Peer
    timing: Timing
    digest: Digest


def flatten(itemsets):
    return np.fromiter(chain.from_iterable(itemsets), int), np.fromiter(map(len, itemsets), int)


def support_for(least: int, baskets: int) -> float:
    return (least - 0.5) / baskets  # between two counts, out of the reach of rounding


def counts_in(frame, baskets: int):
    return np.rint(frame["support"].to_numpy() * baskets)


def pyfim_peer(method: str) -> Peer:
    def prepare(matrix):
        # pyfim leaves out the itemsets that are in every basket, so it gets an empty one too.
        return [*rows_as_lists(matrix, range(matrix.shape[1])), []]

    def mine(lists, least, _, length):
        return getattr(fim, method)(lists, supp=-least, zmax=length or -1)

    def read(found, _):
        return *flatten([items for items, _ in found]), np.array([count for _, count in found])

    return Peer(f"pyfim {method}", prepare, mine, read)


def rusket_peer(method: str) -> Peer:
    def prepare(matrix):
        return matrix.toarray() if matrix.nnz * 8 > np.prod(matrix.shape) else matrix

    def mine(matrix, least, baskets, length):
        support = support_for(least, baskets)
        return rusket.mine(matrix, support, use_colnames=False, max_len=length or None, method=method)

    def read(frame, baskets):
        itemsets = pa.array(frame["itemsets"])
        return itemsets.flatten().to_numpy(), itemsets.value_lengths().to_numpy(), counts_in(frame, baskets)

    return Peer(f"rusket {method}", prepare, mine, read)


PEERS = [pyfim_peer("eclat"), pyfim_peer("fpgrowth"), rusket_peer("fpgrowth"), rusket_peer("eclat")]
MLXTEND = Peer(
    "mlxtend",
    lambda matrix: pd.DataFrame(matrix.toarray()),
    lambda frame, least, total, length: fpgrowth(frame, support_for(least, total), max_len=length or None),
    lambda frame, baskets: (*flatten(frame["itemsets"]), counts_in(frame, baskets)),
)


def extend(baskets: Baskets):
    """Each basket with its items' ancestors. One sparse product is far quicker than sets in Python."""
    return baskets.matrix @ baskets.ancestry() if baskets.edges else baskets.matrix


class Contest:
    """One mining job, ready to be given to any peer."""

    def __init__(self, workload: Workload, baskets: Baskets):
        self.baskets, self.length = baskets, workload.max_length
        self.least = workload.least_count(len(baskets))
        self.extending, matrix = best_timed(partial(extend, baskets))
        self.columns = np.flatnonzero(np.bincount(matrix.indices) >= self.least)
        self.matrix = matrix[:, self.columns].sorted_indices()

    def run(self, peer: Peer, seconds: float = MOST_SECONDS) -> Result | None:
        """None if the peer ran out of time or memory."""
        context = multiprocessing.get_context("fork")
        results = context.SimpleQueue()
        child = context.Process(target=self.run_here, args=(peer, seconds, results))
        child.start()
        child.join()
        if child.exitcode in (-signal.SIGALRM, -signal.SIGABRT):  # Rust aborts when it cannot allocate
            return None
        if child.exitcode:
            raise RuntimeError(f"{peer.name} failed with exit code {child.exitcode}")
        return None if results.empty() else Result(peer, *results.get())

    def run_here(self, peer: Peer, seconds: float, results):
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MOST_BYTES,) * 2)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)

        def start_clock():
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return prepared, self.least, len(self.baskets), self.length

        try:
            prepared = peer.prepare(self.matrix)
            timing, found = best_timed(peer.mine, start_clock)
        except MemoryError:
            return
        signal.setitimer(signal.ITIMER_REAL, 0)
        columns, sizes, counts = peer.read(found, len(self.baskets))
        results.put((timing, digest_of_peer(self.baskets, self.columns[columns], sizes, counts)))


@dataclass(frozen=True)
class Race:
    finishers: list[Result]  # the quickest first
    extending_seconds: float


@cache
def race(workload: Workload) -> Race:
    """Every peer on the whole workload. One that falls behind the best so far is stopped."""
    contest = Contest(workload, workload.baskets())
    results, seconds = [], MOST_SECONDS
    for peer in PEERS:
        if result := contest.run(peer, seconds):
            results.append(result)
            seconds = min(seconds, 1.1 * result.timing.seconds + 0.2)
    if np.prod(contest.matrix.shape) <= MLXTEND_CELLS and (result := contest.run(MLXTEND, MLXTEND_SECONDS)):
        results.append(result)
    if not results:
        raise RuntimeError(f"No peer finished {workload.name}")
    check_agreement({result.peer.name: result.digest for result in results})
    return Race(sorted(results, key=lambda result: result.timing), contest.extending.seconds)


def remine(workload: Workload, baskets: Baskets) -> Result:
    """The workload's best peer on another state of its data. Extending the baskets is not timed."""
    peer = race(workload).finishers[0].peer
    if result := Contest(workload, baskets).run(peer):
        return result
    raise RuntimeError(f"{peer.name} did not finish {workload.name} again")

"""The miners to beat. Each runs in a child process, under a cap on time and memory.

A peer mines input that is encoded, without infrequent items, and in the container it mines fastest. It
reports in its cheapest way: rusket in flat arrays, and pyfim only how many itemsets have each size and count.
rusket's FIN and negFIN are left out: they were never the quickest of its methods when tried.
"""

import multiprocessing
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain

import fim
import numpy as np
import pandas as pd
import psutil
from mlxtend.frequent_patterns import fpgrowth
from rusket import _rusket

from benchmarks.harness.agreement import Digest, digest_of_peer
from benchmarks.harness.baskets import Baskets, rows_as_lists
from benchmarks.harness.timing import best_timed, timed
from benchmarks.harness.workloads import Workload

MOST_SECONDS = 120
MOST_BYTES = 12 * 2**30
MLXTEND_CELLS = 20_000_000


@dataclass(frozen=True)
class Peer:
    name: str
    prepare: Callable  # a sparse matrix -> the peer's input
    mine: Callable  # input, least count, length limit -> the peer's cheapest output
    listed: Callable  # the same -> the itemsets' columns end to end, their sizes and their counts


@dataclass(frozen=True)
class Result:
    peer: Peer
    seconds: float
    preparing_seconds: float


def flatten(itemsets):
    return np.fromiter(chain.from_iterable(itemsets), int), np.fromiter(map(len, itemsets), int)


def pyfim_peer(method: str) -> Peer:
    def prepare(matrix):
        # pyfim leaves out the itemsets that are in every basket, so it gets an empty one too.
        return [*rows_as_lists(matrix, range(matrix.shape[1])), []]

    def mine(lists, least, length, report="|"):
        return getattr(fim, method)(lists, supp=-least, zmax=length or -1, report=report)

    def listed(*job):
        found = mine(*job, report="a")
        return *flatten([items for items, _ in found]), np.array([count for _, count in found])

    return Peer(f"pyfim {method}", prepare, mine, listed)


def rusket_peer(method: str) -> Peer:
    """Its compiled functions, without the checks and the data frame that `rusket.mine` puts around them."""

    def prepare(matrix):
        if matrix.nnz * 8 > np.prod(matrix.shape):
            return "dense", matrix.toarray().view(np.uint8)
        return (
            "csr",
            np.asarray(matrix.indptr, np.int32),
            np.asarray(matrix.indices, np.int32),
            matrix.shape[1],
        )

    def mine(prepared, least, length):
        layout, *arrays = prepared
        return getattr(_rusket, f"{method}_from_{layout}")(*arrays, least, length or None)

    def listed(*job):
        counts, starts, columns = mine(*job)
        return columns, np.diff(starts).astype(int), counts

    return Peer(f"rusket {method}", prepare, mine, listed)


def mlxtend_peer() -> Peer:
    def mine(frame, least, length):
        support = (least - 0.5) / len(frame)  # between two counts, out of the reach of rounding
        return fpgrowth(frame, support, max_len=length or None)

    def listed(frame, *job):
        found = mine(frame, *job)
        return *flatten(found["itemsets"]), np.rint(found["support"].to_numpy() * len(frame))

    return Peer("mlxtend", lambda matrix: pd.DataFrame(matrix.toarray()), mine, listed)


PEERS = [rusket_peer("fpgrowth"), pyfim_peer("eclat"), pyfim_peer("fpgrowth"), rusket_peer("eclat")]


class Contest:
    """One mining job, ready to be given to any peer."""

    def __init__(self, workload: Workload, baskets: Baskets):
        self.baskets, self.length = baskets, workload.max_length
        self.least = workload.least_count(len(baskets))
        matrix = baskets.extended()
        self.columns = np.flatnonzero(np.bincount(matrix.indices) >= self.least)
        self.matrix = matrix[:, self.columns].sorted_indices()

    def run(self, peer: Peer, seconds: float = MOST_SECONDS) -> Result | None:
        """None if the peer ran out of time or memory."""

        def measure():
            preparing, prepared = timed(peer.prepare, self.matrix)

            def start_clock():
                signal.setitimer(signal.ITIMER_REAL, seconds)
                return prepared, self.least, self.length

            return best_timed(peer.mine, start_clock)[0].seconds, preparing.seconds

        measured = in_child(peer, measure)
        return measured and Result(peer, *measured)

    def digest(self, peer: Peer) -> Digest:
        """Of an untimed run in which the peer lists its itemsets."""

        def work():
            columns, sizes, counts = peer.listed(peer.prepare(self.matrix), self.least, self.length)
            return digest_of_peer(self.baskets, self.columns[columns], sizes, counts)

        return in_child(peer, work)


def in_child(peer: Peer, work: Callable):
    """What `work` returns, or None if it ran out of memory or its alarm went off."""

    def run():
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MOST_BYTES,) * 2)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        with suppress(MemoryError):
            result = work()
            signal.setitimer(signal.ITIMER_REAL, 0)
            results.put(result)

    context = multiprocessing.get_context("fork")
    results, child = context.SimpleQueue(), context.Process(target=run)
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGALRM, -signal.SIGABRT):  # Rust aborts when it cannot allocate
        raise RuntimeError(f"{peer.name} failed with exit code {child.exitcode}")
    return None if results.empty() else results.get()


@dataclass(frozen=True)
class Race:
    finishers: list[Result]  # the quickest first
    digest: Digest  # of what the quickest finds


@cache
def race(workload: Workload) -> Race:
    """Every peer on the whole workload. One that falls behind the best so far is stopped."""
    contest = Contest(workload, workload.baskets())
    results, seconds = [], MOST_SECONDS
    for peer in PEERS:
        if result := contest.run(peer, seconds):
            results.append(result)
            seconds = min(seconds, 1.1 * (result.preparing_seconds + result.seconds) + 0.05)
    if np.prod(contest.matrix.shape) <= MLXTEND_CELLS and (result := contest.run(mlxtend_peer(), seconds)):
        results.append(result)
    if not results:
        raise RuntimeError(f"No peer finished {workload.name}")
    results.sort(key=lambda result: result.seconds)
    return Race(results, contest.digest(results[0].peer))


def remine(workload: Workload, baskets: Baskets) -> float:
    """The seconds of the workload's best peer on another state of its data. Encoding is not timed."""
    peer = race(workload).finishers[0].peer
    if result := Contest(workload, baskets).run(peer):
        return result.seconds
    raise RuntimeError(f"{peer.name} did not finish {workload.name} again")

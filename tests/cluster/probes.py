"""Functions for the workers to run, which import them from here, and a miner that can be interfered with."""

import os
import signal
from functools import partial

import numpy as np

from stream_miner import Miner
from stream_miner.cluster import connect
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.engine import Engine
from stream_miner.mining.history.segment import Baskets, Block, Segment
from stream_miner.mining.settings import split_settings
from stream_miner.serialization.spill_folder import SpillFolder
from tests.mining.checks import Twins


def segments_of(count, baskets=100, items=5):
    """Segments of equal size, in which every basket has an id."""
    rows = Ragged(np.arange(baskets + 1) * items, np.arange(baskets * items, dtype=np.int32) % 50)
    stored = Baskets(rows, Texts.of([f"order-{n:020}" for n in range(baskets)]), np.arange(baskets))
    return [Segment.of(n * baskets, stored, np.ones(baskets, np.bool_)) for n in range(count)]


def live_baskets(segment, *_):
    return np.array([segment.live_count])


def segments_by_process(segment, pids):
    return (np.array(pids) == os.getpid()).astype(np.int64)


def index_uses(segment):
    index = segment.block.index
    index.uses = getattr(index, "uses", 0) + 1
    return np.array([index.uses])


def wide(segment, length):
    return np.ones(length, np.int32)


def failing(segment, error):
    raise error("from a kernel")


def blocks_held(dask_worker):
    return sorted(value.key for value in dask_worker.data.values() if isinstance(value, Block))


def signalling(pid, number, function, segment, *arguments):
    """Count a segment, then signal a process."""
    counts = function(segment, *arguments)
    os.kill(pid, number)
    return counts


_counted = []


def _dying(pid, function, segment, *arguments):
    """The worker with this process id dies after counting its second segment."""
    _counted.append(function(segment, *arguments))
    if os.getpid() == pid and len(_counted) == 2:
        os.kill(pid, signal.SIGKILL)
    return _counted[-1].copy()


class Watched:
    """Real workers. A `victim` among them dies in the middle of the next count of candidates."""

    def __init__(self, address):
        self.workers, self.victim, self.scans = connect(address), None, 0

    def total(self, function, segments, *arguments):
        self.scans += 1
        if self.victim and isinstance(arguments[-1], Ragged):
            function, self.victim = partial(_dying, self.victim.pid, function), None
        return self.workers.total(function, segments, *arguments)


def twins_on(workers, taxonomy, **settings):
    twins = Twins(taxonomy, **settings)
    twins.miner = Miner()
    twins.miner.engine = Engine(*split_settings(**settings), SpillFolder(), workers)
    twins.miner.change([{"op": "insert", "id": child, "parent": parent} for child, parent in taxonomy])
    return twins

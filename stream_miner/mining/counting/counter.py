"""Counts nodes and itemsets in the history. A query is a function of one segment, summed over all of them."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import islice
from math import inf
from typing import Any, Protocol

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import THREADS, Array, in_threads, run_job
from stream_miner.mining.counting.extension import add_counts, extend
from stream_miner.mining.counting.projected_count import beats_index, count_projected
from stream_miner.mining.history.history import HistorySnapshot
from stream_miner.mining.history.segment import MAX_ROWS, Segment, SpilledBlock
from stream_miner.mining.taxonomy.hierarchy import Hierarchy

WORKING_BYTES_PER_NODE = 16  # of a basket that is being searched
_LEAST_ROOM_BYTES = 64 << 20
_SPARE_BYTES = 16 << 20  # for cached bitmaps of the whole history, beyond those that pay for their room
_THREADED_NODES = 60_000
_CHUNK_ROWS = 1 << 15
_THREADED_NANOSECONDS = 200_000
_TASK_IN_SEGMENT, _TASK_IN_BASKET, _EXTENSION = 35, 0.005, 10  # rough nanoseconds


class Workers(Protocol):
    """Other processes that count in place of this one."""

    def total(self, function: Callable[..., Array], segments: Sequence[Segment], *arguments: Any) -> Array:
        """The sum of `function(segment, *arguments)` over the segments, of which there is at least one."""


class Counter:
    def __init__(
        self,
        history: HistorySnapshot,
        hierarchy: Hierarchy,
        size: int,
        workers: Workers | None,
        memory_limit: int | None,
    ) -> None:
        self.history = history
        self._hierarchy = hierarchy
        self._size = size
        self.workers = workers
        self.baskets, self.baskets_read = len(history), 0
        self._rows = sum(map(len, history.segments))
        items = sum(each.stored.items * each.live_count // each.live_when_built for each in history.segments)
        self.nodes = items * hierarchy.ancestry.mean_length
        spilled = any(isinstance(segment.stored, SpilledBlock) for segment in history.segments)
        self.room_bytes = max(memory_limit, _LEAST_ROOM_BYTES) if memory_limit else inf  # to work in
        fits = self.nodes * WORKING_BYTES_PER_NODE <= self.room_bytes
        self.in_memory = fits and not spilled and workers is None  # all baskets may be held extended at once

    def extended(self) -> list[Ragged]:
        """Every live basket, extended, in chunks."""
        segments, ancestry = self.history.segments, self._hierarchy.ancestry
        self.baskets_read += self.baskets
        threaded = self.nodes > _THREADED_NODES
        # Small chunks keep every thread busy, and their scratch memory is used again while still cached.
        step = min(self._rows // (THREADS * 2) + 1, _CHUNK_ROWS) if threaded else MAX_ROWS
        spans = [(segment, at) for segment in segments for at in range(segment.first, segment.end, step)]
        return in_threads(lambda span: extend(span[0].rows(span[1], step), ancestry), spans, threaded)

    def node_counts(self) -> tuple[Array, int]:
        """The count of each node, and the number of baskets, one segment at a time."""
        self.baskets_read += self.baskets
        counts = self._total(_count_nodes, self._size + 1, True)
        return counts[:-1].astype(np.int64), int(counts[-1])

    def naming(self, items: Array, before: int = 1 << 62) -> Ragged:
        """The live baskets that name any of the items, as they were stored, `before` a sequence number."""

        def select(segment: Segment) -> Ragged:
            named = segment.block.index.naming(items) & segment.live
            return segment.block.take_rows(np.flatnonzero(named[: before - segment.first]))

        segments = [segment for segment in self.history.segments if segment.first < before]
        rows = Ragged.join(in_threads(select, segments, len(segments) > 8))
        self.baskets_read += len(rows)
        return rows

    def holding(self, nodes: Array) -> Ragged:
        """The live baskets that hold any of the nodes, extended."""
        return extend(self.naming(self._hierarchy.beneath(nodes)), self._hierarchy.ancestry)

    def cost_of(self, prefixes: Ragged, extensions: Ragged) -> float:
        """Rough nanoseconds that `count` and the use of its results take."""
        segments = len(self.history.segments)
        each_task = segments * _TASK_IN_SEGMENT + self.baskets * _TASK_IN_BASKET
        return len(prefixes) * each_task + len(extensions.values) * (_EXTENSION + segments * 2)

    def count(self, prefixes: Ragged, extensions: Ragged) -> tuple[Array, Array]:
        """The count of each prefix, and of its union with each node in its row of `extensions`."""
        tasks = len(prefixes)
        unindexed = (len(each) for each in self.history.segments if not each.block.is_indexed)
        builds_indexes = not self.in_memory or sum(unindexed) > MAX_ROWS
        threaded = builds_indexes or self.cost_of(prefixes, extensions) > _THREADED_NANOSECONDS
        function = (
            partial(_count, spare=_SPARE_BYTES * 8 // (self._rows + 1)) if self.in_memory else _count_in_bulk
        )
        counts = self._total(function, tasks + len(extensions.values), threaded, prefixes, extensions)
        self.baskets_read += int(counts[:tasks].sum())
        return counts[:tasks], counts[tasks:]

    def _total(self, function: Callable[..., Array], length: int, threaded: bool, *query: Ragged) -> Array:
        segments, arguments = self.history.segments, (self._hierarchy, self._size, *query)
        if not (segments and length):
            return np.zeros(length, np.int32)
        if self.workers:
            return self.workers.total(function, segments, *arguments)
        return total_in_threads(function, segments, arguments, THREADS if threaded else 1)


def total_in_threads(
    function: Callable[..., Array], segments: Sequence[Segment], arguments: Sequence[Any], threads: int
) -> Array:
    """Each thread keeps one running sum, so memory does not grow with the number of segments."""
    waiting = iter(sorted(segments, key=len, reverse=True))

    def running_sum(first: Segment) -> Array:
        total = function(first, *arguments)
        for segment in waiting:
            total += run_job(function, segment, *arguments)
        return total

    total, *others = in_threads(running_sum, list(islice(waiting, threads)))
    return sum(others, total)


def count_nodes(extended: Sequence[Ragged], size: int) -> tuple[Array, int]:
    """The count of each node, and the number of baskets."""

    def of_share(first: int) -> Array:
        counts = np.zeros(size, np.int64)
        for chunk in extended[first::shares]:
            add_counts(chunk.values, counts, 1)
        return counts

    shares = THREADS if sum(len(chunk.values) for chunk in extended[1:]) > _THREADED_NODES * 8 else 1
    return reduce(np.add, in_threads(of_share, range(shares))), sum(map(len, extended))


def _count_nodes(segment: Segment, hierarchy: Hierarchy, size: int) -> Array:
    return np.append(*count_nodes([extend(segment.rows(), hierarchy.ancestry)], size))


def _count_in_bulk(
    segment: Segment, hierarchy: Hierarchy, size: int, prefixes: Ragged, extensions: Ragged
) -> Array:
    """Where baskets cannot be searched all at once, a whole level of the search comes as one query."""
    if beats_index(segment, hierarchy.ancestry, prefixes, extensions):
        return count_projected(segment, hierarchy.ancestry, size, prefixes, extensions)
    return _count(segment, hierarchy, size, prefixes, extensions)


def _count(
    segment: Segment, hierarchy: Hierarchy, size: int, prefixes: Ragged, extensions: Ragged, spare: int = 0
) -> Array:
    return segment.block.index.count(segment.live_bits, hierarchy, size, prefixes, extensions, spare)

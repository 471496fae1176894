"""Reads old baskets. Counts add up over segments, so each question is one function summed over them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from stream_miner.mining.compiled import Array, in_threads
from stream_miner.mining.extension import extend, tally
from stream_miner.mining.hierarchy import Hierarchy
from stream_miner.mining.history import Snapshot
from stream_miner.mining.ragged import Ragged
from stream_miner.mining.segment import Segment

_THREADED_ITEMS = 20_000
_THREADED_WORDS = 1_000_000


class Workers(Protocol):
    """Somewhere other than this process to count."""

    def total(self, function: Callable[..., Array], segments: Sequence[Segment], *arguments: Any) -> Array:
        """The sum of `function(segment, *arguments)` over the segments, of which there is at least one."""


class Counter:
    def __init__(self, history: Snapshot, hierarchy: Hierarchy, size: int) -> None:
        self.history = history
        self._hierarchy = hierarchy
        self._size = size
        self.baskets_read = 0

    def extended(self) -> list[Ragged]:
        """Every live basket, extended, in chunks."""
        segments = self.history.segments
        self.baskets_read += len(self.history)
        items = sum(segment.block.items for segment in segments)
        chunks = in_threads(Segment.rows, segments, items > _THREADED_ITEMS)
        if items > _THREADED_ITEMS and len(chunks) < 8:  # evens out the threads' work
            step = -(-len(self.history) // 4)
            chunks = [
                rows.slice(first, first + step) for rows in chunks for first in range(0, len(rows), step)
            ]
        return in_threads(
            lambda rows: extend(rows, self._hierarchy.ancestry), chunks, items > _THREADED_ITEMS
        )

    def naming(self, items: Array, before_place: int = 1 << 62) -> Ragged:
        """The live baskets that name any of the items, as they were stored."""

        def select(segment: Segment) -> Ragged:
            named = segment.block.index.naming(items) & segment.live
            return segment.block.take_rows(np.flatnonzero(named[: before_place - segment.first]))

        segments = [segment for segment in self.history.segments if segment.first < before_place]
        rows = Ragged.join(in_threads(select, segments, len(segments) > 8))
        self.baskets_read += len(rows)
        return rows

    def holding(self, nodes: Array) -> Ragged:
        """The live baskets that hold any of the nodes, extended."""
        return extend(self.naming(self._hierarchy.beneath(nodes)), self._hierarchy.ancestry)

    def count(self, prefixes: Ragged, extensions: Ragged) -> tuple[Array, Array]:
        """The count of each prefix, and of its union with each node in its row of `extensions`."""
        counts = np.zeros(len(prefixes) + len(extensions.values), np.int32)
        if len(prefixes):
            threaded = len(prefixes) * len(self.history) // 64 > _THREADED_WORDS
            arguments = self._hierarchy, self._size, prefixes, extensions
            for part in in_threads(
                lambda segment: _count(segment, *arguments), self.history.segments, threaded
            ):
                counts += part
        self.baskets_read += int(counts[: len(prefixes)].sum())
        return counts[: len(prefixes)], counts[len(prefixes) :]


def count_nodes(extended: Sequence[Ragged], size: int) -> tuple[Array, int]:
    """The count of each node, and the number of baskets."""
    counts = np.zeros(size, np.int64)
    for chunk in extended:
        tally(chunk, counts)
    return counts, sum(map(len, extended))


def _count(segment: Segment, hierarchy: Hierarchy, size: int, prefixes: Ragged, extensions: Ragged) -> Array:
    return segment.block.index.count(segment.live_bits, hierarchy, size, prefixes, extensions)

"""The baskets that a question is about, with what it takes to count in them and mine them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stream_miner.mining.columns.ragged import Ragged, chunks
from stream_miner.mining.compiler.kernels import Array, in_threads
from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.counting.counter import Counter, Workers
from stream_miner.mining.engine import suggesting_basket_size
from stream_miner.mining.exact.updates import mine_once
from stream_miner.mining.history.history import HistorySnapshot
from stream_miner.mining.history.segment import Block, Segment
from stream_miner.mining.model import Model
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue

_ITEMSETS_AT_ONCE = 4096  # a segment's index is locked while it counts, and the miner may be waiting


@dataclass(frozen=True, eq=False)
class Selection:
    history: HistorySnapshot  # all baskets
    segments: Sequence[Segment]  # masked
    catalogue: Catalogue
    settings: MiningSettings
    workers: Workers | None
    memory_limit: int | None

    def count(self, itemsets: Ragged) -> Array:
        """The count of each row of codes. No row is empty."""
        counter = self._counter()

        def count(some: Ragged) -> Array:
            return counter.count(some, Ragged.blank(len(some)))[0]

        if len(itemsets) <= _ITEMSETS_AT_ONCE or not counter.in_memory:
            return count(itemsets)
        parts = map(itemsets.take, chunks(np.arange(len(itemsets)), _ITEMSETS_AT_ONCE))
        return np.concatenate([count(part) for part in parts])

    def count_of(self, codes: Sequence[int]) -> int:
        """The baskets that hold all these nodes. -1 stands for an id that has no code."""
        if not codes:
            return self.baskets()
        if min(codes) < 0:
            return 0
        return int(self.count(Ragged(np.array([0, len(codes)]), np.array(codes, np.int32)))[0])

    def baskets(self) -> int:
        """N: the baskets that have an item left."""

        def count(segment: Segment) -> int:
            return int(np.count_nonzero(self.with_an_item(segment.block, segment.live)))

        return sum(in_threads(count, self.segments, worthwhile=False))

    def with_an_item(self, block: Block, live: Array) -> Array:
        """Which of the live rows count towards N."""
        starts, dropped = block.arrays["starts"], self._dropped
        counted: Array = live & (starts[1:] > starts[:-1])
        if dropped.any():
            doubtful = np.flatnonzero(counted & block.index.naming(np.flatnonzero(dropped).astype(np.int32)))
            rows = block.take_rows(doubtful)
            counted[doubtful] = rows.where(~dropped[rows.values]).lengths > 0
        return counted

    def mine(self, with_rules: bool = False) -> Model:
        with suggesting_basket_size(replace(self.history, segments=self.segments), self.settings):
            model = mine_once(self._counter(), self.catalogue, self.settings)
            if with_rules:
                len(model.splits)
        return model

    def shared_with(self, other: Self) -> Self:
        """The baskets that both hold."""
        theirs = {segment.first: segment.live for segment in other.segments}
        both = (
            replace(own, live=own.live & theirs[own.first]) for own in self.segments if own.first in theirs
        )
        return replace(self, segments=[segment for segment in both if segment.live_count])

    @cached_property
    def _dropped(self) -> Array:
        """Which nodes are deleted or ignored."""
        dropped: Array = self.catalogue.ancestry.lengths == 0
        return dropped

    def _counter(self) -> Counter:
        segments = self.segments
        if self.workers and segments:  # Workers let go of a block that a count leaves out.
            masked = {segment.first: segment for segment in segments}
            segments = [
                masked.get(segment.first) or replace(segment, live=np.zeros_like(segment.live))
                for segment in self.history.segments
            ]
        history, catalogue = replace(self.history, segments=segments), self.catalogue
        return Counter(history, catalogue.hierarchy, catalogue.size, self.workers, self.memory_limit)

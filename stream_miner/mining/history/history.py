"""The live baskets, in segments: a function of the messages in their order, however they are batched.

Segments hold only the items that baskets named, without ancestors, so a taxonomy change rewrites nothing.
A removed basket is first only masked. Its bytes go when its segment is rebuilt, or at `purge`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from stream_miner.mining.batch import NO_TIME, Batch
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_bytes import hashes
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.corrections import (
    Progress,
    Stored,
    Window,
    apply_messages,
    apply_new_baskets,
)
from stream_miner.mining.history.id_index import IdIndex
from stream_miner.mining.history.labels import Labels, LabelValues
from stream_miner.mining.history.revisions import Revisions
from stream_miner.mining.history.segment import MAX_ROWS, Baskets, Segment
from stream_miner.mining.history.segment_lists import live_at, locate, oldest, tidied
from stream_miner.mining.taxonomy.vocabulary import Vocabulary

_SEGMENTS_PER_WINDOW = 4  # a window frees memory a segment at a time
_MIN_WINDOW_ROWS = 8_192  # each scan pays for each segment
_EXPIRED_AT_ONCE = 1 << 20  # bounds the memory that narrowing a count window takes
_LIVE_COUNT = attrgetter("live_count")
_NONE_NAMED = Baskets.blank(0), np.empty(0, np.int64)

Spill = Callable[[list[Segment]], None]  # may swap segments for ones whose blocks have left memory


class Mark(NamedTuple):
    """A moment in the history: the next sequence number, and the length of the log of removals."""

    sequence: int
    removals: int


@dataclass(frozen=True)
class HistorySnapshot:
    """The baskets that count, as they stood at one moment."""

    segments: Sequence[Segment]
    labels: Mapping[str, LabelValues] = field(default_factory=dict)  # those that some live basket has

    def label(self, name: str) -> LabelValues:
        return self.labels.get(name, LabelValues())

    def __len__(self) -> int:
        return sum(map(_LIVE_COUNT, self.segments))

    def rows(self, from_sequence: int = 0) -> Ragged:
        segments = (segment for segment in self.segments if segment.end > from_sequence)
        return Ragged.join([segment.rows(from_sequence) for segment in segments])


class History:
    """A basket past `max_basket_size` is stored like any other, and only left out of what mining reads."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        window: Window,
        spill: Spill | None = None,
        max_basket_size: int | None = None,
    ) -> None:
        self._vocabulary, self.window = vocabulary, window
        self._spill = spill or (lambda _: None)
        self._max_basket_size = max_basket_size
        self.segments: list[Segment] = []
        self.next_sequence = 0
        self.progress = Progress()
        self.revisions = Revisions(window)
        self.labels = Labels()
        self.needs_purge = False
        self._ids: IdIndex | None = None
        # The baskets removed since `restart_marks`, as sequence numbers and items, if a mark counts them.
        self._removals: list[tuple[Array, Ragged]] = []
        self._marked_end = 0

    def __len__(self) -> int:
        return sum(map(_LIVE_COUNT, self.segments))

    def load(self, segments: Iterable[Segment], progress: Progress) -> None:
        """Take stored segments, and expire what the window, which may have been narrowed, leaves out."""
        for segment in segments:
            self.labels.count(segment.block.labels, segment.live, 1)
            self.segments.append(segment.limited_to(self._max_basket_size))
            self._spill(self.segments)
        edge = progress.edge if self.window else NO_TIME
        if self.window.milliseconds is not None:
            edge = max(edge, progress.newest - self.window.milliseconds)
        while self.window.baskets and (excess := len(self) - self.window.baskets) > 0:
            times, sequences = oldest(self.segments, min(excess, _EXPIRED_AT_ONCE))
            edge = max(edge, int(times[-1]))
            self._remove(np.sort(sequences))
            self._tidy(self._segment_rows())
        self.progress = progress._replace(edge=edge)
        self._expire_by_time()
        self._tidy(self._segment_rows())
        self.labels.forget_unused()

    def snapshot(self) -> HistorySnapshot:
        counted = self.segments if self._max_basket_size is None else map(Segment.counted, self.segments)
        return HistorySnapshot(list(filter(_LIVE_COUNT, counted)), self.labels.values())

    def mark(self) -> Mark:
        self._marked_end = self.next_sequence
        return Mark(self.next_sequence, len(self._removals))

    def restart_marks(self) -> None:
        """Drop the log of removals. No earlier mark may be used again."""
        self._removals, self._marked_end = [], 0

    def removals_since(self, mark: Mark) -> int:
        return sum(int(numbers.searchsorted(mark.sequence)) for numbers, _ in self._removals[mark.removals :])

    def removed_since(self, mark: Mark) -> Ragged:
        removals = self._removals[mark.removals :]
        return Ragged.join(
            [rows.slice(0, int(numbers.searchsorted(mark.sequence))) for numbers, rows in removals]
        )

    def add(self, batch: Batch) -> None:
        """Raises InputError, and changes nothing, if a label would have too many values."""
        self.labels.check_room(batch.labels)
        batch = self.revisions.without_stale(batch, self.progress.newest)
        codes, only_begins = self._vocabulary.table.codes(batch.names), self._only_begins_baskets(batch)
        for first in range(0, len(batch), MAX_ROWS):
            part = batch.slice(first, first + MAX_ROWS)
            arriving = Baskets(part.rows.mapped(codes), part.ids, part.times, self.labels.encode(part.labels))
            if only_begins:
                self._begin(arriving)
            else:
                self._apply(arriving, part.actions)
        self.labels.forget_unused()

    def add_rows(self, rows: Ragged) -> None:
        """Baskets that have nothing but their items, as codes of the vocabulary."""
        for first in range(0, len(rows), MAX_ROWS):
            arriving = Baskets.bare(rows.slice(first, first + MAX_ROWS))
            if self.window:
                self._apply(arriving, np.zeros(len(arriving), np.uint8))
            else:
                self._begin(arriving)
        self.labels.forget_unused()

    def items_in_use(self) -> Array:
        """For each code of the vocabulary, whether a live basket names it."""
        used = np.zeros(len(self._vocabulary.table), np.bool_)
        for segment in self.segments:
            used[segment.rows().values] = True
        return used

    def purge(self, vocabulary: Vocabulary, codes: Array | None) -> None:
        """Rebuild the segments that hold removed baskets. `codes` lead to a new vocabulary, and end marks."""
        purged = []
        for segment in self.segments:
            clean = self._merge([segment]) if segment.live_count < segment.live_when_built else segment
            purged.append(clean if codes is None else clean.recoded(codes))
            self._spill(purged)
        self.segments, self._vocabulary, self.needs_purge = purged, vocabulary, False
        if codes is not None:
            self.restart_marks()

    def _only_begins_baskets(self, batch: Batch) -> bool:
        """Whether no message can touch another basket. With ids, that is known only of the first batch."""
        if self.window or batch.actions.any():
            return False
        if not len(batch.ids.values):
            return True
        if self.segments or self._ids is not None:  # otherwise the index is built when it is first needed
            return False
        if batch.has_distinct_ids:
            return True
        hashed = np.sort(hashes(batch.ids))
        return bool((hashed[1:] != hashed[:-1]).all())

    def _begin(self, arriving: Baskets) -> None:
        added, self.progress = apply_new_baskets(arriving, self.progress)
        self._store(added)

    def _apply(self, arriving: Baskets, actions: Array) -> None:
        index, named, live = None, _NONE_NAMED, len(self)
        if len(arriving.ids.values):
            index = self._id_index(len(arriving))
            named = live_at(self.segments, index.pop(hashes(arriving.ids)[arriving.ids.lengths > 0]))
        overflow = live + len(arriving) - self.window.baskets if self.window.baskets else 0
        stored = Stored(live, *named, *oldest(self.segments, overflow))
        removed, added, self.progress = apply_messages(stored, arriving, actions, self.window, self.progress)
        self.needs_purge |= len(added) < len(arriving)  # their items are in the vocabulary
        self._remove(removed)
        if index:
            if len(stored.named):  # those that only share a hash with a message go back in
                _enter(index, stored.named.ids, named[1], ~np.isin(named[1], removed))
            _enter(index, added.ids, np.arange(len(added)) + self.next_sequence)
        self._expire_by_time()
        self._store(added)

    def _id_index(self, arriving: int) -> IdIndex:
        """Built afresh when full, which also clears it of baskets that have left."""
        if self._ids is None or not self._ids.has_room(arriving, self.next_sequence + arriving):
            first = self.segments[0].first if self.segments else self.next_sequence
            self._ids = None  # frees the old one first
            self._ids = IdIndex(first, len(self) + arriving)
            for segment in self.segments:
                _enter(self._ids, segment.block.ids(), np.arange(segment.first, segment.end), segment.live)
        return self._ids

    def _store(self, baskets: Baskets) -> None:
        step = self._segment_rows(len(baskets))
        for first in range(0, len(baskets), step):
            segment = Segment.of(self.next_sequence + first, baskets.slice(first, first + step))
            self.segments.append(segment.limited_to(self._max_basket_size))
        self.next_sequence += len(baskets)
        self.labels.count(baskets.labels, slice(None), 1)
        self._tidy(step)

    def _segment_rows(self, arriving: int = 0) -> int:
        if not self.window:
            return MAX_ROWS
        rows = sum(segment.end - segment.first for segment in self.segments) + arriving
        return min(max(rows // _SEGMENTS_PER_WINDOW, _MIN_WINDOW_ROWS), MAX_ROWS)

    def _remove(self, sequences: Array) -> None:
        for position, rows in locate(self.segments, sequences):
            self._remove_rows(position, rows)

    def _remove_rows(self, position: int, rows: Array) -> None:
        segment = self.segments[position]
        marked = rows[: rows.searchsorted(self._marked_end - segment.first)]
        if segment.oversized is not None:
            marked = marked[~segment.oversized[marked]]
        if len(marked):
            self._removals.append((marked + segment.first, segment.block.take_rows(marked)))
        if self.labels:  # otherwise a spilled block need not be read
            self.labels.count(segment.block.labels, rows, -1)
        self.segments[position], self.needs_purge = segment.without(rows), True

    def _expire_by_time(self) -> None:
        edge = self.progress.edge
        for position, segment in enumerate(self.segments if self.window.milliseconds is not None else ()):
            if segment.live_count and segment.oldest < edge:
                self._remove_rows(position, np.flatnonzero(segment.live & (segment.block.times() < edge)))

    def _merge(self, neighbours: Sequence[Segment]) -> Segment:
        return Segment.merged(neighbours).limited_to(self._max_basket_size)

    def _tidy(self, most_rows: int) -> None:
        self.segments = tidied(self.segments, most_rows, self._merge)
        self._spill(self.segments)


def _enter(index: IdIndex, ids: Texts, sequences: Array, live: Array | bool = True) -> None:
    if len(ids.values):
        named = live & (ids.lengths > 0)
        index.put(hashes(ids)[named], sequences[named])

"""The live baskets, in segments. They hold only what baskets named, so a taxonomy change rewrites nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_miner.mining.batch import NO_TIME, Batch
from stream_miner.mining.columns.ragged import Ragged, looked_up
from stream_miner.mining.columns.text_table import hashes
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.corrections import Window, apply_corrections
from stream_miner.mining.history.id_index import IdIndex
from stream_miner.mining.history.segment import MAX_ROWS, Baskets, Segment
from stream_miner.mining.taxonomy.vocabulary import Vocabulary

_MERGED_AT_ONCE = 4
_SEGMENTS_PER_WINDOW = 16  # a window frees memory a segment at a time
_MIN_WINDOW_ROWS = 256


Spill = Callable[[list[Segment]], None]  # may swap segments for ones whose blocks have left memory


class Mark(NamedTuple):
    """A moment in the history."""

    place: int
    removals: int


@dataclass(frozen=True)
class Snapshot:
    """The history as it stood at one moment."""

    segments: Sequence[Segment]

    def __len__(self) -> int:
        return sum(segment.live_count for segment in self.segments)

    def from_place(self, place: int) -> "Snapshot":
        return Snapshot([segment for segment in self.segments if segment.end > place])

    def rows(self, from_place: int = 0) -> Ragged:
        return Ragged.join([segment.rows(from_place) for segment in self.from_place(from_place).segments])


class History:
    def __init__(self, vocabulary: Vocabulary, window: Window, spill: Spill | None = None) -> None:
        self._spill = spill
        self._vocabulary = vocabulary
        self._window = window
        self._segments: list[Segment] = []
        self._ids: IdIndex | None = None
        self.next_place = 0
        self.newest = NO_TIME
        # The baskets removed since `restart_marks`, as places and items, if some mark still counts them.
        self._removals: list[tuple[Array, Ragged]] = []
        self._marked_places = 0

    def load(self, segments: Iterable[Segment], next_place: int, newest: int) -> None:
        self.next_place, self.newest = next_place, newest
        for segment in segments:
            self._segments.append(segment)
            if self._spill:
                self._spill(self._segments)
        self._expire()
        self._tidy()

    def snapshot(self) -> Snapshot:
        return Snapshot(tuple(self._segments))

    def mark(self) -> Mark:
        self._marked_places = self.next_place
        return Mark(self.next_place, len(self._removals))

    def restart_marks(self) -> None:
        """Promise not to use any earlier mark again."""
        self._removals, self._marked_places = [], 0

    def removals_since(self, mark: Mark) -> int:
        return sum(int(places.searchsorted(mark.place)) for places, _ in self._removals[mark.removals :])

    def removed_since(self, mark: Mark) -> Ragged:
        removals = self._removals[mark.removals :]
        return Ragged.join([rows.slice(0, int(places.searchsorted(mark.place))) for places, rows in removals])

    def add(self, batch: Batch, coded: bool = False) -> None:
        """`coded` says that the batch's names are the vocabulary itself."""
        codes = None if coded else self._vocabulary.table.codes(batch.names)
        for first in range(0, len(batch), MAX_ROWS):
            part = batch.slice(first, first + MAX_ROWS)
            items = part.items if codes is None else looked_up(codes, part.items)
            baskets = Baskets(Ragged(part.starts, items), part.ids, part.times)
            live = np.ones(len(baskets), np.bool_)
            if len(baskets.ids.data) or part.actions.any():
                baskets, live = self._correct(baskets, part.actions)
            self._store(baskets, live)
            self._expire()
            self._tidy()

    def _correct(self, arriving: Baskets, actions: Array) -> tuple[Baskets, Array]:
        index = self._id_index(len(arriving))
        stored, places = self._live_at(index.pop(hashes(arriving.ids)[arriving.ids.bytes.lengths > 0]))
        remain, baskets, live = apply_corrections(
            stored, places, arriving, actions, self.next_place, self.newest, self._window
        )
        for position, rows in self._locate(places[~remain]):
            self._remove(position, rows)
        _enter(index, stored.ids, places, remain)
        _enter(index, baskets.ids, np.arange(len(baskets)) + self.next_place, live)
        return baskets, live

    def _id_index(self, arriving: int) -> IdIndex:
        """Built afresh when full, which also clears it of baskets that have left."""
        if self._ids is None or not self._ids.has_room(arriving, self.next_place + arriving):
            first = self._segments[0].first if self._segments else self.next_place
            self._ids = None  # frees the old one first
            self._ids = IdIndex(first, len(self.snapshot()) + arriving)
            for segment in self._segments:
                _enter(self._ids, segment.block.ids(), np.arange(segment.first, segment.end), segment.live)
        return self._ids

    def _locate(self, places: Array) -> Iterator[tuple[int, Array]]:
        """The positions of the segments that hold live baskets at these ascending places, with their rows."""
        if len(places):
            spans = places.searchsorted([(segment.first, segment.end) for segment in self._segments])
            for position, (first, end) in enumerate(spans.tolist()):
                if first < end:
                    rows = places[first:end] - self._segments[position].first
                    yield position, rows[self._segments[position].live[rows]]

    def _live_at(self, places: Array) -> tuple[Baskets, Array]:
        parts, found = [Baskets.blank(0)], [places[:0]]
        for position, rows in self._locate(places):
            block = self._segments[position].block
            parts.append(Baskets(block.take_rows(rows), block.ids().take(rows), block.times()[rows]))
            found.append(rows + self._segments[position].first)
        return Baskets.join(parts), np.concatenate(found)

    def _store(self, baskets: Baskets, live: Array) -> None:
        self.newest = int(baskets.times.max(initial=self.newest))
        step = self._segment_rows(len(baskets))
        for first in range(0, len(baskets), step):
            end = first + step
            self._segments.append(
                Segment.of(self.next_place + first, baskets.slice(first, end), live[first:end])
            )
        self.next_place += len(baskets)

    def _segment_rows(self, arriving: int = 0) -> int:
        if self._window == Window(None, None):
            return MAX_ROWS
        live = min(len(self.snapshot()) + arriving, self._window.places or 1 << 62)
        return min(max(live // _SEGMENTS_PER_WINDOW, _MIN_WINDOW_ROWS), MAX_ROWS)

    def _remove(self, position: int, rows: Array) -> None:
        segment = self._segments[position]
        if len(marked := rows[rows < self._marked_places - segment.first]):
            self._removals.append((marked + segment.first, segment.block.take_rows(marked)))
        self._segments[position] = segment.without(rows)

    def _expire(self) -> None:
        places, milliseconds = self._window.places, self._window.milliseconds
        edge = None if milliseconds is None else self.newest - milliseconds
        for position, segment in enumerate(self._segments):
            if places and (past := self.next_place - places - segment.first) > 0:
                self._remove(position, np.flatnonzero(segment.live[:past]))
                segment = self._segments[position]
            if edge is not None and segment.live_count and segment.oldest < edge:
                self._remove(position, np.flatnonzero(segment.live & (segment.block.times() < edge)))

    def _tidy(self) -> None:
        """Drop dead segments, shrink mostly dead ones, and merge runs of small ones."""
        tidy: list[Segment] = []
        most_rows = self._segment_rows()
        for segment in self._segments:
            if not segment.live_count:
                continue
            tidy.append(
                Segment.merged([segment]) if segment.live_count * 2 < segment.live_when_built else segment
            )
            while len(run := tidy[-_MERGED_AT_ONCE:]) == _MERGED_AT_ONCE:
                span = run[-1].end - run[0].first
                if span > most_rows or len(run[0]) * 2 > span:
                    break
                tidy[-_MERGED_AT_ONCE:] = [Segment.merged(run)]
        self._segments = tidy
        if self._spill:
            self._spill(tidy)


def _enter(index: IdIndex, ids: Texts, places: Array, live: Array) -> None:
    if len(ids.data):
        named = live & (ids.bytes.lengths > 0)
        index.put(hashes(ids)[named], places[named])

"""Searches and upkeep of the history's list of segments, which ascends by sequence number."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

import numpy as np

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.segment import END_OF_TIME, Baskets, Segment

_MERGED_AT_ONCE = 4
_AGE = attrgetter("oldest", "first")


def locate(segments: Sequence[Segment], sequences: Array) -> Iterator[tuple[int, Array]]:
    """For ascending sequence numbers, each position of a segment that holds some, with their live rows."""
    if not len(sequences):
        return
    lowest = bisect_right(segments, sequences[0], key=attrgetter("end"))
    spanned = segments[lowest : bisect_right(segments, sequences[-1], key=attrgetter("first"))]
    spans = sequences.searchsorted([(segment.first, segment.end) for segment in spanned])
    for position, (first, end) in enumerate(spans.tolist(), lowest):
        if first < end:
            rows = sequences[first:end] - segments[position].first
            yield position, rows[segments[position].live[rows]]


def live_at(segments: Sequence[Segment], sequences: Array) -> tuple[Baskets, Array]:
    """The baskets that are live among these ascending sequence numbers, and their numbers."""
    parts, found = [Baskets.blank(0)], [sequences[:0]]
    for position, rows in locate(segments, sequences):
        parts.append(segments[position].block.take(rows))
        found.append(rows + segments[position].first)
    return Baskets.join(parts), np.concatenate(found)


def oldest(segments: Sequence[Segment], count: int) -> Pair:
    """The times and sequence numbers of up to `count` live baskets, the first in that order."""
    if count <= 0 or not segments:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    by_age, enough, found = sorted(segments, key=_AGE), 0, 0
    while enough < len(by_age) and found < count:
        enough, found = enough + 1, found + by_age[enough].live_count
    times, sequences = _oldest_in(by_age[:enough], count, END_OF_TIME)
    # Times may overlap, so a segment that begins later can hold some of the oldest too.
    last = int(times[-1]), int(sequences[-1])
    overlapping = [segment for segment in by_age[enough:] if _AGE(segment) < last]
    return _oldest_in(by_age[:enough] + overlapping, count, last[0]) if overlapping else (times, sequences)


def _oldest_in(segments: Sequence[Segment], count: int, latest: int) -> Pair:
    time_parts, sequence_parts = [], []
    for segment in sorted(segments, key=attrgetter("first")):
        times = segment.block.times()
        (rows,) = (segment.live if latest == END_OF_TIME else segment.live & (times <= latest)).nonzero()
        time_parts.append(times[rows])
        sequence_parts.append(rows + segment.first)
    times = np.concatenate(time_parts)
    order = times.argsort(kind="stable")[:count]
    return times[order], np.concatenate(sequence_parts)[order]


def tidied(
    segments: Sequence[Segment], most_rows: int, merge: Callable[[Sequence[Segment]], Segment]
) -> list[Segment]:
    """Drop dead segments, shrink mostly dead ones, and merge runs of small ones."""
    tidy: list[Segment] = []
    for segment in segments:
        if not segment.live_count:
            continue
        # The first is left alone, as a window is about to drop it whole.
        mostly_dead = tidy and segment.live_count * 2 < segment.live_when_built
        tidy.append(merge([segment]) if mostly_dead else segment)
        while len(tidy) >= _MERGED_AT_ONCE:
            span = segment.end - tidy[-_MERGED_AT_ONCE].first
            if span > most_rows or len(tidy[-_MERGED_AT_ONCE]) * 2 > span:
                break
            tidy[-_MERGED_AT_ONCE:] = [merge(tidy[-_MERGED_AT_ONCE:])]
    return tidy

"""A count as a series: by day, week or month, or by the values of a label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from stream_miner.mining.batch import NO_TIME
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.counter import total_in_threads
from stream_miner.mining.history.segment import Block, Segment
from stream_miner.questions.periods import calendar
from stream_miner.questions.selection import Selection


@dataclass(frozen=True, slots=True)
class Point:
    """`key` is a period's first day, or a label's value, or None for the baskets that have none."""

    key: str | None
    count: int
    baskets: int
    support: float


def by_label(selection: Selection, codes: Sequence[int], name: str) -> list[Point]:
    """The values that have baskets, those with the most first."""
    keys = [text or None for text in selection.history.label(name).texts] or [None]
    points = _points(selection, codes, keys, lambda block, rows: block.label(name)[rows])
    found = (point for point in points if point.baskets)
    return sorted(found, key=lambda point: (point.key is None, -point.baskets, point.key))


def by_period(selection: Selection, codes: Sequence[int], unit: str, zone: tzinfo) -> list[Point]:
    """Every period from the first basket's to the last one's, and then the baskets without a time."""
    span = time_span(selection.segments)
    days, starts = calendar(*span, unit, zone) if span else ([], [])
    edges, keys = np.array(starts, np.int64), [None, *(day.isoformat() for day in days)]
    untimed, *points = _points(
        selection, codes, keys, lambda block, rows: edges.searchsorted(block.times()[rows], "right")
    )
    filled = [position for position, point in enumerate(points) if point.baskets]
    return (points[filled[0] : filled[-1] + 1] if filled else []) + [untimed] * bool(untimed.baskets)


def time_span(segments: Sequence[Segment]) -> tuple[int, int] | None:
    """The times of the oldest and the newest basket that has one."""

    def oldest(segment: Segment) -> int:
        if segment.oldest != NO_TIME:
            return segment.oldest
        times = segment.block.times()[segment.live]
        return int(times[times != NO_TIME].min())

    timed = [segment for segment in segments if segment.newest != NO_TIME]
    return (min(map(oldest, timed)), max(segment.newest for segment in timed)) if timed else None


def _points(
    selection: Selection,
    codes: Sequence[int],
    keys: Sequence[str | None],
    group_of: Callable[[Block, Array], Array],
) -> list[Point]:
    """It is summed in this process, as workers hold no labels or times."""
    hierarchy = selection.catalogue.hierarchy
    covers = [hierarchy.beneath(np.array([code] if code >= 0 else [], np.int32)) for code in codes]

    def count(segment: Segment) -> Array:
        block = segment.block
        holding = counted = selection.with_an_item(block, segment.live)
        for cover in covers:
            holding = holding & block.index.naming(cover)
        return np.array(
            [np.bincount(group_of(block, rows), minlength=len(keys)) for rows in (holding, counted)]
        )

    totals = (
        total_in_threads(count, selection.segments, (), 1)
        if selection.segments
        else np.zeros((2, len(keys)), int)
    )
    return [
        Point(key, count, baskets, count / max(baskets, 1))
        for key, count, baskets in zip(keys, *totals.tolist(), strict=True)
    ]

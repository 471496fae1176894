"""Applies basket messages one after another: ids that replace, extend or delete a basket, and the window.

The outcome is that of taking each message alone, so it never depends on how the messages are batched.
"""

from dataclasses import dataclass, replace
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from stream_miner.mining.batch import APPEND, DELETE, NO_TIME
from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.history.segment import END_OF_TIME, Baskets

_UNLIMITED = -1


@dataclass(frozen=True)
class Window:
    """The most baskets that stay live, and how far behind the newest time one may be."""

    baskets: int | None
    milliseconds: int | None

    def __bool__(self) -> bool:
        return self.baskets is not None or self.milliseconds is not None


class Progress(NamedTuple):
    """The window's position and the counts of baskets, after all the messages so far."""

    newest: int = NO_TIME  # the latest time of any basket
    edge: int = NO_TIME  # the window's: no basket with an earlier time is live, or ever becomes so
    baskets_seen: int = 0
    late_baskets: int = 0


class Stored(NamedTuple):
    """The live baskets that a batch can touch, by their sequence numbers."""

    total: int  # the number of all live baskets
    named: Baskets  # those that may share an id with a message
    named_sequences: Array  # ascending
    oldest_times: Array  # of as many as a count window could push out, oldest first
    oldest_sequences: Array


class Outcome(NamedTuple):
    removed: Array  # ascending sequence numbers; time expiry is left to the caller, by `progress.edge`
    added: Baskets  # those of the batch that are live at its end
    progress: Progress


def apply_messages(
    stored: Stored, arriving: Baskets, actions: Array, window: Window, progress: Progress
) -> Outcome:
    named = len(stored.named)
    both = Baskets.join([stored.named, arriving]) if named else arriving
    ids, times = _id_codes(both), both.times.copy()
    # The rows are the named baskets, the arriving ones, then the oldest. One that is named keeps that row.
    oldest_rows = np.arange(len(both), len(both) + len(stored.oldest_sequences))
    if named:
        at = stored.named_sequences.searchsorted(stored.oldest_sequences).clip(max=named - 1)
        oldest_rows = np.where(stored.named_sequences[at] == stored.oldest_sequences, at, oldest_rows)
    room = len(arriving) if window.baskets is None else window.baskets - stored.total
    span = _UNLIMITED if window.milliseconds is None else window.milliseconds
    live, extends, after = _replay(
        ids, times, actions, (stored.oldest_times, oldest_rows), room, span, tuple(progress)
    )
    removed = np.concatenate(
        [stored.named_sequences[~live[:named]], stored.oldest_sequences[~live[len(both) :]]]
    )
    removed.sort(kind="stable")
    progress, live = Progress(*after), live[: len(both)] & (times >= after[1])
    live[:named] = False
    rows, labels = both.rows, both.labels
    if APPEND in actions:
        rows = Ragged(*_unite(rows.arrays, live, extends))
        if labels:
            beginnings = _beginnings(extends)
            labels = {name: codes[beginnings] for name, codes in labels.items()}
    added = Baskets(rows, both.ids, times, labels)
    return Outcome(removed, added if live.all() else added.take(np.flatnonzero(live)), progress)


def apply_new_baskets(arriving: Baskets, progress: Progress) -> tuple[Baskets, Progress]:
    """What `apply_messages` gives where there is no window, and each message begins a basket."""
    times, newest = arriving.times, max(progress.newest, int(arriving.times.max()))
    if newest != NO_TIME and (missing := times == NO_TIME).any():
        so_far = np.maximum.accumulate(times).clip(min=progress.newest)
        arriving = replace(arriving, times=np.where(missing, so_far, times))
    return arriving, progress._replace(newest=newest, baskets_seen=progress.baskets_seen + len(times))


def _beginnings(extends: Array) -> Array:
    """For each row, the one that began its basket. Each round doubles the appends that it looks past."""
    rows = np.where(extends < 0, np.arange(len(extends)), extends)
    while not np.array_equal(earlier := rows[rows], rows):
        rows = earlier
    return rows


def _id_codes(baskets: Baskets) -> Array:
    """Equal ids get equal codes, below the number of baskets. No id is -1."""
    if not len(baskets.ids.values):
        return np.full(len(baskets), -1, np.int32)
    return np.where(baskets.ids.lengths > 0, TextTable(len(baskets)).codes(baskets.ids), np.int32(-1))


@kernel
def _replay(
    ids: Array, times: Array, actions: Array, oldest: Pair, room: int, span: int, progress: tuple[int, ...]
) -> tuple[Array, Array, tuple[int, int, int, int]]:
    """Which rows stay live, which earlier row each one extends, and the new progress. It updates `times`.

    A row that the time window has passed may still be marked live. That is harmless: it is among the oldest,
    so a count window pushes it out before any other.
    """
    (oldest_times, oldest_rows), (newest, edge, seen, late) = oldest, progress
    first = len(ids) - len(actions)
    live, extends = np.ones(len(ids) + len(oldest_rows), np.bool_), np.full(len(ids), -1, np.int32)
    latest = np.full(len(ids), -1, np.int32)  # the row of each id
    for row in range(first):
        latest[ids[row]] = row
    # A heap of the arriving rows that a count window could push out: those before `safe_from`.
    at_risk, safe_from, next_oldest = [(times[row], row) for row in range(0)], NO_TIME, 0
    if room < len(actions):
        safe_from = oldest_times[-1] if room + len(oldest_times) >= len(actions) else END_OF_TIME
    for row in range(first, len(ids)):
        action, earlier = actions[row - first], latest[ids[row]] if ids[row] >= 0 else -1
        known = earlier >= 0 and live[earlier]
        if known:
            live[earlier] = False
            room += 1
        if action == DELETE:
            live[row] = False
            continue
        if ids[row] >= 0:
            latest[ids[row]] = row
        if times[row] == NO_TIME:
            times[row] = newest
        elif times[row] > newest:
            newest = times[row]
            edge = edge if span == _UNLIMITED else max(edge, newest - span)
        if not known or times[earlier] < edge:
            seen += 1
        elif action == APPEND:
            extends[row], times[row] = earlier, max(times[row], times[earlier])
        live[row] = times[row] >= edge
        room -= live[row]
        if live[row] and times[row] < safe_from:
            heappush(at_risk, (times[row], row))
        while room < 0:
            if next_oldest < len(oldest_rows) and (not at_risk or oldest_times[next_oldest] <= at_risk[0][0]):
                time, expiring = oldest_times[next_oldest], oldest_rows[next_oldest]
                next_oldest += 1
            else:
                time, expiring = heappop(at_risk)
            if live[expiring]:
                live[expiring], edge = False, max(edge, time)
                room += 1
        late += not live[row]
    return live, extends, (newest, edge, seen, late)


@kernel
def _unite(rows: tuple[Array, Array], live: Array, extends: Array) -> tuple[Array, Array]:
    """Give each live row the items of the rows it extends, once each, and empty the others."""
    starts, items = rows
    size = 0
    for item in items:
        size = max(size, item + 1)
    seen_in = np.full(size, -1, np.int32)
    united_starts, united, filled = np.zeros(len(starts), np.int64), np.empty(len(items), np.int32), 0
    for row in range(len(live)):
        source = row if live[row] else -1
        while source >= 0:
            for position in range(starts[source], starts[source + 1]):
                if seen_in[items[position]] != row:
                    seen_in[items[position]] = row
                    united[filled] = items[position]
                    filled += 1
            source = extends[source]
        united_starts[row + 1] = filled
    return united_starts, united[:filled]

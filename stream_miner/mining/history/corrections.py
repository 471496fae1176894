"""What messages that reuse an id do to earlier baskets: replace them, add to them or remove them."""

from dataclasses import dataclass

import numpy as np

from stream_miner.mining.batch import APPEND, DELETE, NO_TIME
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.history.segment import Baskets


@dataclass(frozen=True)
class Window:
    """How many places, and how many milliseconds behind the newest time, stay live."""

    places: int | None
    milliseconds: int | None


def apply_corrections(
    stored: Baskets,
    places: Array,
    arriving: Baskets,
    actions: Array,
    next_place: int,
    newest: int,
    window: Window,
) -> tuple[Array, Baskets, Array]:
    """Apply arriving messages, in order, to the live `stored` baskets at `places` that may share their ids.

    Returns which stored baskets remain, the baskets to store, and which of those are live.
    """
    both = Baskets.join([stored, arriving]) if len(stored) else arriving
    distinct, named = TextTable(len(both)), both.ids.bytes.lengths > 0
    ids = np.where(named, distinct.codes(both.ids), -1)
    if not len(stored) and not actions.any() and len(distinct) - (not named.all()) == np.count_nonzero(named):
        return np.ones(0, np.bool_), arriving, np.ones(len(arriving), np.bool_)  # no id is reused
    both = Baskets(both.rows, both.ids, both.times.copy())
    limits = window.places or 1 << 62, -1 if window.milliseconds is None else window.milliseconds
    live, extends = _follow_ids(ids, both.times, places, actions, next_place, newest, limits)
    if extends.max() >= 0:
        both = Baskets(Ragged(*_unite(both.rows.arrays, live, extends)), both.ids, both.times)
    placed = np.flatnonzero(actions != DELETE) + len(stored)
    return live[: len(stored)], both.take(placed), live[placed]


@kernel
def _follow_ids(
    ids: Array,
    times: Array,
    places: Array,
    actions: Array,
    next_place: int,
    newest: int,
    limits: tuple[int, int],
) -> tuple[Array, Array]:
    """Which rows stay live and which earlier row each one extends. An appended row gets the later time."""
    window_places, window_milliseconds = limits
    live, extends = np.ones(len(ids), np.bool_), np.full(len(ids), -1)
    latest, place = np.full(len(ids), -1), np.zeros(len(ids), np.int64)
    for row in range(len(places)):
        latest[ids[row]], place[row] = row, places[row]
    for row in range(len(places), len(ids)):
        action = actions[row - len(places)]
        earlier = latest[ids[row]] if ids[row] >= 0 else -1
        if earlier >= 0:
            too_old = window_milliseconds >= 0 and times[earlier] + window_milliseconds < newest
            expired = too_old or place[earlier] < next_place - window_places
            if action == APPEND and live[earlier] and not expired:
                extends[row], times[row] = earlier, max(times[row], times[earlier])
            live[earlier] = False
        if action == DELETE:
            live[row] = False
            continue
        if ids[row] >= 0:
            latest[ids[row]] = row
        place[row] = next_place
        next_place += 1
        if times[row] != NO_TIME:
            newest = max(newest, times[row])
    return live, extends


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

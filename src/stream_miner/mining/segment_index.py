"""The rows of a segment by item, so that a few itemsets are counted without reading every basket."""

from threading import Lock

import numpy as np

from stream_miner.mining.compiled import Array, common_bits, inner, intersect, kernel, lowest_bit, set_bit
from stream_miner.mining.hierarchy import Hierarchy
from stream_miner.mining.ragged import Ragged

Pair = tuple[Array, Array]
Columns = tuple[Array, Array, Array]

_CACHED_NODES = 254
_MATCHED, _SCRATCH, _FIRST_CACHED = 0, 1, 2  # rows of the matrix of bitmaps


class SegmentIndex:
    """It lists only the items that baskets named, so it outlives taxonomy changes.

    A node's bitmap is made from the lists of its descendants, and cached if that was costly.
    """

    def __init__(self, starts: Array, items: Array) -> None:
        self._rows = starts, items
        by_item = Ragged(starts.astype(np.int64), items.astype(np.int32)).transposed(
            int(items.max(initial=0)) + 1
        )
        present = np.flatnonzero(by_item.lengths)
        firsts = np.append(by_item.starts[present], len(items))
        self._columns = present.astype(np.int32), firsts.astype(np.int32), by_item.values.astype(np.uint16)
        self._bitmaps = np.empty((_FIRST_CACHED + _CACHED_NODES, -(-(len(starts) - 1) // 64)), np.uint64)
        self._cached = np.full(len(self._bitmaps), -1, np.int32)
        self._cached_for = ""
        self._lock = Lock()

    @property
    def nbytes(self) -> int:
        cached = np.count_nonzero(self._cached >= 0) * self._bitmaps[0].nbytes
        return int(sum(array.nbytes for array in self._columns) + cached)

    def naming(self, items: Array) -> Array:
        """Which rows name any of the items."""
        named = np.zeros(len(self._rows[0]) - 1, np.bool_)
        _mark_rows(self._columns, items, named)
        return named

    def count(
        self, live: Array, hierarchy: Hierarchy, size: int, prefixes: Ragged, extensions: Ragged
    ) -> Array:
        """The count of each prefix, followed by its count with each of its extensions."""
        counts = np.zeros(len(prefixes) + len(extensions.values), np.int32)
        with self._lock:
            if self._cached_for != hierarchy.key:
                self._cached_for, self._cached[:] = hierarchy.key, -1
            segment = self._rows, self._columns, self._bitmaps, self._cached, live
            taxonomy = hierarchy.ancestry.arrays, hierarchy.cover.arrays
            _count(segment, taxonomy, size, prefixes.arrays, extensions.arrays, counts)
        return counts


@inner
def _span(columns: Columns, item: int) -> tuple[int, int]:
    present, firsts, _ = columns
    low, length = 0, len(present)
    while length > 1:
        low += (present[low + (length >> 1)] <= item) * (length >> 1)
        length -= length >> 1
    if length and present[low] == item:
        return np.int64(firsts[low]), np.int64(firsts[low + 1])  # type: ignore[return-value]
    return 0, 0


@kernel
def _mark_rows(columns: Columns, items: Array, named: Array) -> None:
    for item in items:
        first, end = _span(columns, item)
        for position in range(first, end):
            named[columns[2][position]] = True


@inner
def _bitmap_of(node: int, columns: Columns, cover: Pair, bitmaps: Array, cached: Array, row_of: Array) -> int:
    """The row of `bitmaps` that holds the node's bitmap."""
    if row_of[node]:
        return np.int64(row_of[node])  # type: ignore[return-value]
    for word in range(bitmaps.shape[1]):
        bitmaps[_SCRATCH, word] = 0
    known = node + 1 < len(cover[0])
    effort = 0
    for beneath in range(cover[0][node], cover[0][node + 1]) if known else range(1):
        first, end = _span(columns, cover[1][beneath] if known else node)
        effort += 16 + end - first
        for position in range(first, end):
            set_bit(bitmaps, _SCRATCH, columns[2][position])
    if effort > 16 + bitmaps.shape[1] and cached[-1] < 0:
        row = _FIRST_CACHED
        while cached[row] >= 0:
            row += 1
        cached[row], row_of[node] = node, row
        intersect(bitmaps, _SCRATCH, _SCRATCH, row, bitmaps.shape[1])
    return _SCRATCH


@inner
def _tally_matched(
    rows: Pair, ancestry: Pair, bitmaps: Array, tally: Array, seen_in: Array, visit: int
) -> int:
    """Add each matched row to the tally of every node that it holds. `visit` numbers the rows read."""
    for word in range(bitmaps.shape[1]):
        bits = bitmaps[_MATCHED, word]
        while bits:
            row = word * 64 + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            visit += 1
            for position in range(rows[0][row], rows[0][row + 1]):
                item = np.int64(rows[1][position])
                known = item + 1 < len(ancestry[0])
                for above in range(ancestry[0][item], ancestry[0][item + 1]) if known else range(1):
                    node = ancestry[1][above] if known else item
                    tally[node] += seen_in[node] != visit
                    seen_in[node] = visit
    return visit


@kernel
def _count(
    segment: tuple[Pair, Columns, Array, Array, Array],
    taxonomy: tuple[Pair, Pair],
    size: int,
    prefixes: Pair,
    extensions: Pair,
    counts: Array,
) -> None:
    (rows, columns, bitmaps, cached, live), (ancestry, cover) = segment, taxonomy
    words, tasks = len(live), len(prefixes[0]) - 1
    size = max(size, columns[0][-1] + 1 if len(columns[0]) else 0)
    row_of, tally, seen_in, visit = (
        np.zeros(size, np.uint8),
        np.zeros(size, np.int32),
        np.zeros(size, np.int64),
        0,
    )
    for row in range(len(cached)):
        if 0 <= cached[row] < size:
            row_of[cached[row]] = row
    nodes_per_row = len(rows[1]) / (len(rows[0]) - 1) * (len(ancestry[1]) + 1) / len(ancestry[0])
    for task in range(tasks):
        for word in range(words):
            bitmaps[_MATCHED, word] = live[word]
        for position in range(prefixes[0][task], prefixes[0][task + 1]):
            row = _bitmap_of(prefixes[1][position], columns, cover, bitmaps, cached, row_of)
            for word in range(words):
                bitmaps[_MATCHED, word] &= bitmaps[row, word]
        matched = counts[task] = common_bits(bitmaps, _MATCHED, _MATCHED, 0, words)
        first, end = extensions[0][task], extensions[0][task + 1]
        if matched == 0 or first == end:
            continue
        if matched * (nodes_per_row * 2 + 20) < (end - first) * (
            words / 3 + 30
        ):  # rough nanoseconds of each way
            for position in range(first, end):
                tally[extensions[1][position]] = 0
            visit = _tally_matched(rows, ancestry, bitmaps, tally, seen_in, visit)
            for position in range(first, end):
                counts[tasks + position] = tally[extensions[1][position]]
        else:
            for position in range(first, end):
                row = _bitmap_of(extensions[1][position], columns, cover, bitmaps, cached, row_of)
                counts[tasks + position] = common_bits(bitmaps, _MATCHED, row, 0, words)

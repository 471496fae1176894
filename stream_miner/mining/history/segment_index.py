"""A segment's inverted index (tidlists), which counts a few itemsets without reading every basket."""

from threading import Lock

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.bits import (
    LANES,
    common_bits,
    intersect,
    lowest_bit,
    new_bitmaps,
    popcount,
    set_bit,
)
from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.taxonomy.hierarchy import Hierarchy

Columns = tuple[Array, Array, Array]  # which items are present, where each one's rows begin, the rows

_MOST_CACHED = 2048
_LIVE, _MATCHED, _SCRATCH, _FIRST_CACHED = range(4)  # rows of the matrix of bitmaps


class SegmentIndex:
    """It lists only the items that baskets named, so it outlives taxonomy changes.

    A node's bitmap is made from the lists of its descendants, and cached if that was costly.
    """

    def __init__(self, starts: Array, items: Array) -> None:
        self._rows = starts, items
        self._columns = _columns_of(starts, items)
        words = -(-(len(starts) - 1) // (64 * LANES)) * LANES
        self._bitmaps = new_bitmaps(_FIRST_CACHED + 1, words)
        self._cached = np.empty(len(self._bitmaps), np.int32)  # the node in each row
        self._cached_end = _FIRST_CACHED
        self._cached_for = ""
        self._lock = Lock()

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
                self._cached_for, self._cached_end = hierarchy.key, _FIRST_CACHED
            taxonomy, query = (
                (hierarchy.ancestry.arrays, hierarchy.cover.arrays),
                (prefixes.arrays, extensions.arrays),
            )
            done = 0
            while done < len(prefixes):
                if self._cached_end == len(self._bitmaps) < _MOST_CACHED:
                    self._grow_cache()
                segment = self._rows, self._columns, self._bitmaps, self._cached, self._cached_end, live
                done, self._cached_end = _count(segment, taxonomy, size, query, done, counts)
        return counts

    def _grow_cache(self) -> None:
        rows, words = self._bitmaps.shape
        bitmaps = new_bitmaps(rows + rows // 2 + max(4, 4096 // words), words)
        bitmaps[:rows] = self._bitmaps
        self._bitmaps, self._cached = bitmaps, np.resize(self._cached, len(bitmaps))


@kernel
def _columns_of(starts: Array, items: Array) -> Columns:
    """`present` has a bit for each item, and for each word of those the number of items before it."""
    size = 0
    for item in items:
        size = max(size, item + 1)
    ends, present = np.zeros(size, np.uint32), np.zeros((2, size // 64 + 1), np.uint64)
    for item in items:
        ends[np.uint32(item)] += 1
    firsts, columns, total = np.zeros(min(size, len(items)) + 2, np.int32), 0, 0
    for word in range(present.shape[1]):
        bits, present[1, word] = np.uint64(0), columns
        for item in range(word * 64, min(word * 64 + 64, size)):
            count = ends[item]
            ends[item] = firsts[columns] = total
            total += count
            bits |= np.uint64(count > 0) << np.uint64(item & 63)
            columns += count > 0
        present[0, word] = bits
    firsts[columns] = total
    rows = np.empty(len(items), np.uint16)
    for row in range(len(starts) - 1):
        for position in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            item = np.uint32(items[position])
            rows[ends[item]] = row
            ends[item] += 1
    return present, firsts[: columns + 1].copy(), rows


@inner
def _span(columns: Columns, item: int) -> tuple[int, int]:
    present, firsts, _ = columns
    word, bit = np.uint64(item >> 6), np.uint64(1) << np.uint64(item & 63)
    if word >= present.shape[1]:
        return 0, 0
    column = np.int64(present[1, word]) + popcount(present[0, word] & bit - np.uint64(1))
    return np.int64(firsts[column]), np.int64(firsts[column + (present[0, word] & bit != 0)])  # type: ignore[return-value]


@kernel
def _mark_rows(columns: Columns, items: Array, named: Array) -> None:
    for item in items:
        first, end = _span(columns, item)
        for position in range(first, end):
            named[columns[2][position]] = True


@inner
def _bitmap_of(node: int, columns: Columns, cover: Pair, cache: tuple[Array, Array, Array, Array]) -> int:
    """The row that holds the node's bitmap."""
    bitmaps, cached, cached_end, row_of = cache
    if row_of[node]:
        return np.int64(row_of[node])  # type: ignore[return-value]
    row: int = cached_end[0] if cached_end[0] < len(bitmaps) else _SCRATCH
    for word in range(bitmaps.shape[1]):
        bitmaps[row, word] = 0
    known, effort = node + 1 < len(cover[0]), 0
    for beneath in range(cover[0][node], cover[0][node + 1]) if known else range(1):
        first, end = _span(columns, cover[1][beneath] if known else node)
        effort += 4 + end - first
        for position in range(np.uint64(first), np.uint64(end)):
            set_bit(bitmaps, row, columns[2][position])
    if effort > 4 + 2 * bitmaps.shape[1] and row != _SCRATCH:
        cached[row], row_of[node] = node, row
        cached_end[0] += 1
    return row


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
    segment: tuple[Pair, Columns, Array, Array, int, Array],
    taxonomy: tuple[Pair, Pair],
    size: int,
    query: tuple[Pair, Pair],
    done: int,
    counts: Array,
) -> tuple[int, int]:
    """Stops when the cache is full and may grow. Returns the tasks done and the end of the cached rows."""
    prefixes, extensions = query
    (rows, columns, bitmaps, cached, cached_end, live), (ancestry, cover) = segment, taxonomy
    words, tasks = bitmaps.shape[1], len(prefixes[0]) - 1
    row_of, tally, seen_in = np.zeros(size, np.uint16), np.empty(size, np.int32), np.empty(size, np.int64)
    cache, visit = (bitmaps, cached, np.full(1, cached_end), row_of), 0
    for row in range(_FIRST_CACHED, cached_end):
        row_of[cached[row]] = row
    for word in range(words):
        bitmaps[_LIVE, word] = live[word] if word < len(live) else np.uint64(0)
    nodes_per_row = len(rows[1]) / (len(rows[0]) - 1) * (len(ancestry[1]) + 1) / len(ancestry[0])
    for task in range(done, tasks):
        if cache[2][0] == len(bitmaps) < _MOST_CACHED:
            return task, cache[2][0]
        source = _LIVE
        for position in range(prefixes[0][task], prefixes[0][task + 1]):
            intersect(bitmaps, source, _bitmap_of(prefixes[1][position], columns, cover, cache), _MATCHED)
            source = _MATCHED
        matched = counts[task] = common_bits(bitmaps, _MATCHED, _MATCHED)
        first, end = extensions[0][task], extensions[0][task + 1]
        if matched == 0 or first == end:
            continue
        # Rough nanoseconds of reading the matched rows, and of intersecting bitmaps.
        if matched * (nodes_per_row * 2 + 20) + words / 2 < (end - first) * (words / 4 + 8):
            for position in range(first, end):
                tally[extensions[1][position]] = seen_in[extensions[1][position]] = 0
            visit = _tally_matched(rows, ancestry, bitmaps, tally, seen_in, visit)
            for position in range(first, end):
                counts[tasks + position] = tally[extensions[1][position]]
        else:
            for position in range(first, end):
                row = _bitmap_of(extensions[1][position], columns, cover, cache)
                counts[tasks + position] = common_bits(bitmaps, _MATCHED, row)
    return tasks, cache[2][0]

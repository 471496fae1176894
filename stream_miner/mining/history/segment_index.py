"""A segment's inverted index (tidlists), which counts a few itemsets without reading every basket."""

from threading import Lock
from typing import Any

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.bits import (
    LANES,
    common_bits,
    intersect_four,
    lowest_bit,
    new_bitmaps,
    popcount,
    set_bit,
)
from stream_miner.mining.compiler.kernels import Array, inner, kernel, prefetch
from stream_miner.mining.taxonomy.hierarchy import Hierarchy

Columns = tuple[Array, Array, Array]  # which items are present, where each one's rows begin, the rows
# Bitmaps, the node in each row, the number of rows in use, rows by node, and how many rows are spare.
Cache = tuple[Array, Array, Array, Array, int]

_MOST_CACHED = 2048
_SEARCH_STEPS = 12  # a search of a list for one row costs as much as setting so many bits
_ROWS_FETCHED = 16
_LEAST_GROWTH_WORDS = 4096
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
        self, live: Array, hierarchy: Hierarchy, size: int, prefixes: Ragged, extensions: Ragged, spare: int
    ) -> Array:
        """The count of each prefix, followed by its count with each of its extensions.

        Until `spare` bitmaps are cached, those that were quick to make are kept too.
        """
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
                done, self._cached_end = _count(segment, taxonomy, size, query, spare, done, counts)
        return counts

    def _grow_cache(self) -> None:
        rows, words = self._bitmaps.shape
        bitmaps = new_bitmaps(rows + rows // 2 + max(4, _LEAST_GROWTH_WORDS // words), words)
        bitmaps[:rows] = self._bitmaps
        self._bitmaps, self._cached = (
            bitmaps,
            np.concatenate([self._cached, np.empty(len(bitmaps) - rows, np.int32)]),
        )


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
def _bitmap_of(node: int, columns: Columns, cover: Pair, cache: Cache) -> int:
    """The row that holds the node's bitmap: unless it is cached, only until the next call."""
    bitmaps, cached, cached_end, row_of, spare = cache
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
    if effort > 4 + bitmaps.shape[1] * (1 / 8 if row < spare else 2) and row != _SCRATCH:
        cached[row], row_of[node] = node, row
        cached_end[0] += 1
    return row


@inner
def _own_span(node: int, columns: Columns, cover: Pair) -> tuple[int, int]:
    """Where a node's rows are listed. For a category, which has no one list, -1 and a very high number."""
    if node + 1 < len(cover[0]) and not (
        cover[0][node + 1] - cover[0][node] == 1 and cover[1][cover[0][node]] == node
    ):
        return -1, 1 << 40
    return _span(columns, node)


@inner
def _is_set(bitmaps: Array, row: int, position: Any) -> Any:
    return bitmaps[np.uint64(row), np.uint64(position >> 6)] >> np.uint64(position & 63) & np.uint64(1)


@inner
def _list_live(listed: Array, first: int, end: int, bitmaps: Array, matched: Array) -> int:
    """Copy the live rows of a list, once each. Returns how many there are."""
    found, previous = np.uint64(0), -1
    for position in range(np.uint64(first), np.uint64(end)):
        matched[found] = row = listed[position]
        found += _is_set(bitmaps, _LIVE, row) & np.uint64(row != previous)
        previous = row
    return np.int64(found)  # type: ignore[return-value]


@inner
def _narrow(matched: Array, length: int, node: int, columns: Columns, cover: Pair, cache: Cache) -> int:
    """Keep the matched rows that hold the node. Returns how many there are."""
    (first, end), bitmaps, listed, kept = _own_span(node, columns, cover), cache[0], columns[2], np.uint64(0)
    if first == end:
        return 0
    if first < 0 or cache[3][node] or length * _SEARCH_STEPS > end - first + bitmaps.shape[1] // 8:
        holders = _bitmap_of(node, columns, cover, cache)
        for index in range(length):
            matched[kept] = row = matched[index]
            kept += _is_set(bitmaps, holders, row)
    else:
        for index in range(length):
            matched[kept] = row = matched[index]
            at, span = first, end - first
            while span > 1:  # a binary search without branches
                half = span >> 1
                at += half * (listed[np.uint64(at + half)] <= row)
                span -= half
            kept += np.uint64(listed[np.uint64(at)] == row)
    return np.int64(kept)  # type: ignore[return-value]


@inner
def _intersect_all(nodes: Array, first: int, last: int, columns: Columns, cover: Pair, cache: Cache) -> int:
    """Set the bitmap _MATCHED to the live rows that hold all the nodes. Returns how many there are."""
    bitmaps, waiting = cache[0], (_LIVE, _LIVE, _LIVE)
    for position in range(first, last + 1):
        row = _bitmap_of(nodes[position], columns, cover, cache)
        if position < last and cache[3][nodes[position]] and waiting[1] == _LIVE:
            waiting = waiting[0], waiting[2], row  # cached ones are intersected in one pass
        else:
            found = intersect_four(bitmaps, (*waiting, row), _MATCHED)
            waiting = _MATCHED, _LIVE, _LIVE
    return found


@inner
def _list_matched(bitmaps: Array, matched: Array) -> None:
    found = 0
    for word in range(bitmaps.shape[1]):
        bits = bitmaps[_MATCHED, word]
        while bits:
            matched[np.uint64(found)] = word * 64 + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            found += 1


@inner
def _fetch_rows(rows: Pair, wanted: Array) -> None:
    """They lie far apart, so their cache misses are made to overlap."""
    starts, items = rows
    for row in wanted:
        prefetch(np.intp(items.ctypes.data) + starts[row] * items.itemsize)
        prefetch(np.intp(items.ctypes.data) + starts[row + 1] * items.itemsize)


@inner
def _tally(rows: Pair, ancestry: Pair, matched: Array, length: int, tallies: Array) -> None:
    """Add each matched row to `tallies[node, 0]` of every node it holds. Column 1 is the last row added."""
    (starts, items), (firsts, ancestors) = rows, ancestry
    for index in range(length):
        if index % _ROWS_FETCHED == 0:
            _fetch_rows(rows, matched[index : min(index + _ROWS_FETCHED, length)])
        row = matched[index]
        for position in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            item = np.uint32(items[position])
            if item + 1 >= len(firsts):
                tallies[item, 0] += tallies[item, 1] != row
                tallies[item, 1] = row
                continue
            for above in range(np.uint64(firsts[item]), np.uint64(firsts[item + 1])):
                node = np.uint32(ancestors[above])
                tallies[node, 0] += tallies[node, 1] != row
                tallies[node, 1] = row


@kernel
def _count(
    segment: tuple[Pair, Columns, Array, Array, int, Array],
    taxonomy: tuple[Pair, Pair],
    size: int,
    query: tuple[Pair, Pair],
    spare: int,
    done: int,
    counts: Array,
) -> tuple[int, int]:
    """Stops when the cache is full and may grow. Returns the tasks done and the end of the cached rows."""
    prefixes, extensions = query
    (rows, columns, bitmaps, cached, cached_end, live), (ancestry, cover) = segment, taxonomy
    words, tasks = bitmaps.shape[1], len(prefixes[0]) - 1
    row_of, tallies = np.zeros(size, np.uint16), np.empty((size, 2), np.int32)
    cache, matched = (
        (bitmaps, cached, np.full(1, cached_end), row_of, spare),
        np.empty(words * 64 + 1, np.uint16),
    )
    for row in range(_FIRST_CACHED, cached_end):
        row_of[cached[row]] = row
    for word in range(words):
        bitmaps[_LIVE, word] = live[word] if word < len(live) else np.uint64(0)
    nodes_per_row = len(rows[1]) / (len(rows[0]) - 1) * (len(ancestry[1]) + 1) / len(ancestry[0])
    for task in range(done, tasks):
        if cache[2][0] == len(bitmaps) < _MOST_CACHED:
            return task, cache[2][0]
        first, last = prefixes[0][task], prefixes[0][task + 1] - 1
        start, stop = _own_span(prefixes[1][last], columns, cover)  # that of the rarest node, as a rule
        is_listed = stop - start <= words // 2
        if is_listed:
            found = _list_live(columns[2], start, stop, bitmaps, matched)
            while found and last > first:
                last -= 1
                found = _narrow(matched, found, prefixes[1][last], columns, cover, cache)
        else:
            found = _intersect_all(prefixes[1], first, last, columns, cover, cache)
        counts[task], first, end = found, extensions[0][task], extensions[0][task + 1]
        if found == 0 or first == end:
            continue
        # Rough nanoseconds of reading the matched rows, and of intersecting and making bitmaps.
        reading, intersecting = found * (nodes_per_row * 2 + 20), (end - first) * (words / 4 + 4)
        for position in range(first, end if reading >= intersecting else first):
            intersecting += (row_of[np.uint32(extensions[1][position])] == 0) * (words / 2 + 20)
        if reading < intersecting:
            if not is_listed:
                _list_matched(bitmaps, matched)
            for position in range(np.uint64(first), np.uint64(end)):
                tallies[np.uint32(extensions[1][position]), 0] = 0
                tallies[np.uint32(extensions[1][position]), 1] = -1
            _tally(rows, ancestry, matched, found, tallies)
            for position in range(first, end):
                counts[np.uint64(tasks + position)] = tallies[
                    np.uint32(extensions[1][np.uint64(position)]), 0
                ]
            continue
        if is_listed:
            for word in range(words):
                bitmaps[_MATCHED, word] = 0
            for index in range(found):
                set_bit(bitmaps, _MATCHED, matched[index])
        for position in range(first, end):
            row = _bitmap_of(extensions[1][position], columns, cover, cache)
            counts[tasks + position] = common_bits(bitmaps, _MATCHED, row)
    return tasks, cache[2][0]

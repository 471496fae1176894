"""Dictionary encoding: gives each distinct text an integer code, by a hash table over its bytes."""

from functools import partial
from typing import Any

import numpy as np

from stream_miner.mining.columns.python_strings import read_lists
from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.columns.text_bytes import (
    PADDING,
    TEXTS_AT_ONCE,
    byte_difference,
    hashes,
    origin,
    padded_block,
    text_hash,
)
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import (
    THREADS,
    Array,
    copy_bytes,
    in_background,
    in_threads,
    inner,
    kernel,
    prefetch,
)

_FULL = -1
_SLOTS_PER_TEXT = 4  # at least, so that nearly every text is in the first slot tried
_CACHED_SLOTS = 1 << 16  # the texts of a larger table are worth prefetching
_SMALL_TABLE = 1 << 15  # texts
_THREADED_TEXTS = 1 << 15
_STRINGS_PER_READ = 1 << 15

# Slots for linear probing, each a code + 1 or 0; where each text begins; their padded bytes; their number.
Table = tuple[Array, Array, Array, Array]


class TextTable:
    """Gives distinct texts the codes 0, 1, 2, … in order of arrival."""

    def __init__(self, room: int = 256) -> None:
        room = 1 << max(room - 1, 1).bit_length()
        self._slots = np.zeros(room * _SLOTS_PER_TEXT, np.uint32)
        self._offsets = np.zeros(room + 1, np.int64)
        self._data = np.empty(room * 16 + PADDING, np.uint8)
        self._size = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return int(self._size[0])

    def texts(self) -> Texts:
        """A view that later additions leave as it is."""
        return Texts(self._offsets[: len(self) + 1], self._data[: self._offsets[len(self)]])

    def codes(self, texts: Texts) -> Array:
        codes, data, offsets = np.empty(len(texts), np.int32), texts.values.ctypes.data, texts.starts
        if offsets.dtype != np.int64 or not offsets.flags.carray:
            offsets = np.array(offsets, np.int64)
        done = len(codes) if len(codes) < _THREADED_TEXTS * 2 else _THREADED_TEXTS // 2
        self._enter(data, offsets, codes[:done], False)
        while done < len(codes):  # Most texts have been seen before, and threads can look those up.
            end = min(done + max(done, _THREADED_TEXTS * 2), len(codes))
            firsts = range(done, end, (end - done) // THREADS + 1)
            look_up = partial(_look_up_share, self._arrays(), data, offsets, codes[:end], firsts.step)
            in_threads(look_up, firsts)
            self._enter(data, offsets[done:], codes[done:end], True)
            done = end
        return codes

    def _enter(self, data: int, offsets: Array, codes: Array, looked_up: bool) -> None:
        done = 0
        while (done := _code_column(self._arrays(), data, offsets, done, codes, looked_up)) < len(codes):
            self._grow()

    def codes_of_lists(self, lists: list[Any]) -> Ragged:
        """Raises TypeError unless they are lists of what `Texts.of` takes."""
        runs = read_lists(lists, _STRINGS_PER_READ)
        parts, remaining, run = [], len(lists), next(runs, None)
        while run:
            remaining -= len(run[0]) - 1
            # Reading needs the GIL and coding does not, so the next run is read meanwhile.
            following = in_background(lambda: next(runs)) if remaining > 0 else lambda: None
            parts.append(Ragged(run[0], self.codes(Texts(*run[1].arrays))))
            run = following()
        return Ragged.join(parts)

    def truncate(self, length: int) -> None:
        """Take back the texts that were added last. No view may include them."""
        if length < len(self):
            self._size[0] = length
            self._rehash(len(self._slots))

    def _arrays(self) -> Table:
        return self._slots, self._offsets, self._data, self._size

    def _grow(self) -> None:
        if len(self) + 1 < len(self._offsets):
            self._data = np.concatenate([self._data, np.empty_like(self._data)])
        else:
            factor = 4 if len(self) < _SMALL_TABLE else 2
            self._offsets = np.concatenate([self._offsets, np.zeros(len(self) * (factor - 1), np.int64)])
            self._rehash(len(self._slots) * factor)

    def _rehash(self, size: int) -> None:
        self._slots = np.zeros(size, np.uint32)
        _enter_all(self._slots, hashes(self.texts()))


@inner
def _short(hashed: Any) -> int:
    """31 bits of a hash, whose complement no code can equal."""
    return np.int64(hashed >> np.uint64(33))  # type: ignore[return-value]


@kernel
def _enter_all(slots: Array, hashed: Array) -> None:
    for code in range(len(hashed)):
        at = _short(hashed[code]) & len(slots) - 1
        while slots[at]:
            at = at + 1 & len(slots) - 1
        slots[at] = code + 1


@inner
def _differs(table: Table, code: int, address: int, length: int) -> int:
    """Zero if the code is that of the text."""
    _, offsets, data, _ = table
    start, end = offsets[np.uint64(code)], offsets[np.uint64(code + 1)]
    held = np.intp(data.ctypes.data) + start
    return int(end - start ^ length | byte_difference(address, held, min(length, end - start)))


@inner
def _look_up(table: Table, block: Pair, codes: Array) -> None:
    """The code of each text that is in the first slot tried, and of any other the complement of its hash.

    Short passes without branches let the cache misses of a large table overlap.
    """
    slots, offsets, data, mask = table[0], block[0], origin(block), len(table[0]) - 1
    for row in range(len(offsets) - 1):
        codes[row] = hashed = _short(text_hash(data + offsets[row], offsets[row + 1] - offsets[row]))
        prefetch(np.intp(slots.ctypes.data) + 4 * (hashed & mask))
    for row in range(len(offsets) - 1 if len(slots) > _CACHED_SLOTS else 0):
        code = max(slots[np.uint64(codes[row] & mask)] - 1, 0)
        prefetch(np.intp(table[2].ctypes.data) + table[1][np.uint64(code)])
    for row in range(len(offsets) - 1):
        code = slots[np.uint64(codes[row] & mask)] - 1
        difference = _differs(table, max(code, 0), data + offsets[row], offsets[row + 1] - offsets[row])
        missed = (-difference | code) >> 63  # all ones or none
        codes[row] = code & ~missed | ~codes[row] & missed


@kernel
def _look_up_share(table: Table, data: int, offsets: Array, codes: Array, length: int, first: int) -> None:
    end = min(first + length, len(codes))
    for row in range(first, end, TEXTS_AT_ONCE):
        _look_up(table, padded_block(data, offsets, row, end), codes[row:])


@inner
def _code(table: Table, address: int, length: int, hashed: int) -> int:
    slots, offsets, data, size = table
    at = np.uint64(hashed & len(slots) - 1)
    while slots[at]:
        if not _differs(table, slots[at] - 1, address, length):
            return np.int64(slots[at] - 1)  # type: ignore[return-value]
        at = at + np.uint64(1) & np.uint64(len(slots) - 1)
    code: int = size[0]
    first = offsets[code]
    if code + 1 == len(offsets) or first + length + PADDING > len(data):
        return _FULL
    copy_bytes(np.intp(data.ctypes.data) + first, address, length)
    offsets[code + 1] = first + length
    slots[at] = size[0] = code + 1
    return code


@inner
def _enter_block(table: Table, block: Pair, codes: Array, missing: Array) -> int:
    """Code the texts that `_look_up` has not found. Returns how many are done."""
    slots, offsets, data, count = table[0], block[0], origin(block), 0
    for row in range(len(offsets) - 1):
        missing[np.uint64(count)] = row
        count += codes[row] < 0
    for row in missing[:count]:
        prefetch(np.intp(slots.ctypes.data) + 4 * (~codes[row] & len(slots) - 1))
    for row in missing[:count]:
        code = _code(table, data + offsets[row], offsets[row + 1] - offsets[row], ~codes[row])
        if code == _FULL:
            return int(row)
        codes[row] = code
    return len(offsets) - 1


@kernel
def _code_column(table: Table, data: int, offsets: Array, done: int, codes: Array, looked_up: bool) -> int:
    """Returns how many are done when the table is full."""
    missing = np.empty(TEXTS_AT_ONCE, np.int64)
    for first in range(done, len(codes), TEXTS_AT_ONCE):
        block = padded_block(data, offsets, first, len(codes))
        if not looked_up:
            _look_up(table, block, codes[first:])
        entered = _enter_block(table, block, codes[first:], missing)
        if entered < len(block[0]) - 1:
            return first + entered
    return len(codes)

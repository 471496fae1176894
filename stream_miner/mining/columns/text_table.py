"""Dictionary encoding: gives each distinct text an integer code, by a hash table over its bytes."""

from typing import Any

import numpy as np

from stream_miner.mining.columns.python_strings import read_lists
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import (
    Array,
    copy_bytes,
    in_background,
    inner,
    kernel,
    load,
    prefetch,
)

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_FULL = -1
_SAMPLED_BYTES = 24
_SLOT_BYTES = np.uint64(32)
_SMALL_TABLE = 1 << 15  # texts
_TEXTS_AT_ONCE = 64
_STRINGS_PER_READ = 1 << 15

Table = tuple[Array, Array, Array, Array]
Sample = tuple[Any, Any, Any, Any]


def hashes(texts: Texts) -> Array:
    return _hashes(texts.values.ctypes.data, texts.starts)


class TextTable:
    """Gives distinct texts the codes 0, 1, 2, … in order of arrival."""

    def __init__(self, room: int = 256) -> None:
        self._slots = _empty_slots(2 << max(room - 1, 1).bit_length())
        self._offsets = np.zeros(len(self._slots) // 2 + 1, np.int64)
        self._data = np.empty(len(self._slots) * 8, np.uint8)
        self._size = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return int(self._size[0])

    def texts(self) -> Texts:
        """A view that later additions leave as it is."""
        return Texts(self._offsets[: len(self) + 1], self._data[: self._offsets[len(self)]])

    def codes(self, texts: Texts) -> Array:
        codes = np.empty(len(texts), np.int32)
        offsets = np.require(texts.starts, np.int64, ("C", "W"))
        done = 0
        while done < len(codes):
            done = _code_column(self._arrays(), texts.values.ctypes.data, offsets, done, codes)
            if done < len(codes):
                self._grow()
        return codes

    def codes_of_lists(self, lists: list[Any]) -> Ragged:
        """Raises TypeError unless they are lists of what `Texts.of` takes."""
        runs = read_lists(lists, _STRINGS_PER_READ)
        lengths, codes, run = [np.empty(0, np.int64)], [np.empty(0, np.int32)], next(runs, None)
        remaining = len(lists)
        while run:
            remaining -= len(run[0])
            # Reading needs the GIL and coding does not, so the next run is read meanwhile.
            following = in_background(lambda: next(runs)) if remaining > 0 else lambda: None
            lengths.append(run[0])
            codes.append(self.codes(Texts(*run[1].arrays)))
            run = following()
        return Ragged.of_lengths(np.concatenate(lengths), np.concatenate(codes))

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
        self._slots = _empty_slots(size)
        _enter_all(self._arrays(), hashes(self.texts()))


def _empty_slots(size: int) -> Array:
    """A linear-probing table, at most half full. A slot is a sample with the code + 1 beside its length.

    So looking up a usual id reads one line of the cache.
    """
    words = np.zeros(size * 4 + 4, np.uint64)
    skipped = -(words.ctypes.data >> 3) % 4
    return words[skipped : skipped + size * 4].reshape(size, 4)


@inner
def _sample(address: int, length: int) -> Sample:
    """The length and the first, middle and last eight bytes: all of a usual id, read without a loop."""
    if length >= 8:
        middle, last = address + (length - 8 >> 1), address + length - 8
        return np.uint64(length), load(address, np.uint64), load(middle, np.uint64), load(last, np.uint64)
    word = np.uint64(0)
    if length:  # an aligned word that holds a byte of the text cannot reach into another page
        skipped = np.uint64((address & 7) * 8)
        word = load(address & -8, np.uint64) >> skipped
        word |= load(address + length - 1 & -8, np.uint64) << np.uint64(1) << np.uint64(63) - skipped
        word &= (np.uint64(1) << np.uint64(length * 8)) - np.uint64(1)
    return np.uint64(length), word, np.uint64(0), np.uint64(0)


@inner
def _mixed(state: Any, word: Any) -> Any:
    state = (state ^ word) * _MULTIPLIER
    return state ^ state >> _HALF


@inner
def _hash(address: int, sample: Sample) -> Any:
    length, first, middle, last = sample
    state = _mixed(_mixed(_mixed(length * _MULTIPLIER, first), middle), last)
    if length > _SAMPLED_BYTES:
        for at in range(8, np.int64(length) - 8, 8):
            state = _mixed(state, load(address + at, np.uint64))
    return state


@inner
def _home(slots: Array, hashed: Any) -> Any:
    return hashed >> _HALF & np.uint64(len(slots) - 1)


@inner
def _fill(slots: Array, at: Any, sample: Sample, code: int) -> None:
    slots[at, 0] = sample[0] << _HALF | np.uint64(code + 1)
    slots[at, 1], slots[at, 2], slots[at, 3] = sample[1:]


@inner
def _code(table: Table, address: int, sample: Sample, at: Any) -> int:
    (slots, offsets, data, size), length = table, np.int64(sample[0])
    while slots[at, 0]:
        difference = slots[at, 0] >> _HALF ^ sample[0] | slots[at, 1] ^ sample[1]
        difference |= slots[at, 2] ^ sample[2] | slots[at, 3] ^ sample[3]
        known = (slots[at, 0] & _LOW_HALF) - np.uint64(1)
        if length > _SAMPLED_BYTES and not difference:
            held = np.intp(data.ctypes.data) + offsets[known]
            for byte in range(8, length - 8, 8):
                difference |= load(held + byte, np.uint64) ^ load(address + byte, np.uint64)
        if not difference:
            return np.int64(known)  # type: ignore[return-value]
        at = (at + np.uint64(1)) & np.uint64(len(slots) - 1)
    code: int = size[0]
    first = offsets[code]
    if code + 1 == len(offsets) or first + length > len(data):
        return _FULL
    copy_bytes(np.intp(data.ctypes.data) + first, address, length)
    offsets[code + 1] = first + length
    _fill(slots, at, sample, code)
    size[0] += 1
    return code


@kernel
def _enter_all(table: Table, hashed: Array) -> None:
    slots, offsets, data, _ = table
    for code in range(len(hashed)):
        prefetch(
            np.intp(slots.ctypes.data + _home(slots, hashed[min(code + 16, len(hashed) - 1)]) * _SLOT_BYTES)
        )
        at = _home(slots, hashed[code])
        while slots[at, 0]:
            at = (at + np.uint64(1)) & np.uint64(len(slots) - 1)
        _fill(
            slots,
            at,
            _sample(np.intp(data.ctypes.data) + offsets[code], offsets[code + 1] - offsets[code]),
            code,
        )


@kernel
def _hashes(data: int, offsets: Array) -> Array:
    hashed = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashed)):
        address = data + offsets[row]
        hashed[row] = _hash(address, _sample(address, offsets[row + 1] - offsets[row]))
    return hashed


@kernel
def _code_column(table: Table, data: int, offsets: Array, done: int, codes: Array) -> int:
    """Returns how many are done when the table is full.

    It goes over a few texts twice, so that the cache misses of a large table overlap.
    """
    slots, waiting = table[0], np.empty((_TEXTS_AT_ONCE, 5), np.uint64)  # the sample and the slot of each
    for first in range(done, len(codes), _TEXTS_AT_ONCE):
        count = min(_TEXTS_AT_ONCE, len(codes) - first)
        for index in range(count):
            start, end = offsets[np.uint64(first + index)], offsets[np.uint64(first + index + 1)]
            sample = _sample(data + start, end - start)
            waiting[index, 0], waiting[index, 1], waiting[index, 2], waiting[index, 3] = sample
            waiting[index, 4] = at = _home(slots, _hash(data + start, sample))
            prefetch(np.intp(slots.ctypes.data + at * _SLOT_BYTES))
        for index in range(count):
            sample = waiting[index, 0], waiting[index, 1], waiting[index, 2], waiting[index, 3]
            code = _code(table, data + offsets[np.uint64(first + index)], sample, waiting[index, 4])
            if code == _FULL:
                return first + index
            codes[np.uint64(first + index)] = code
    return len(codes)

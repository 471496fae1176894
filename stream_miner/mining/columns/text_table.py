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
_TEXTS_AT_ONCE = 128
_STRINGS_PER_READ = 1 << 15

Table = tuple[Array, Array, Array, Array, Array]
Sample = tuple[Any, Any, Any, Any]


def hashes(texts: Texts) -> Array:
    return _hashes(texts.values.ctypes.data, texts.starts)


class TextTable:
    """Gives distinct texts the codes 0, 1, 2, … in order of arrival."""

    def __init__(self, room: int = 256) -> None:
        self._slots = np.zeros(4 << max(room - 1, 1).bit_length(), np.uint64)  # hash and code + 1
        self._offsets = np.zeros(len(self._slots) // 4 + 1, np.int64)
        self._samples = np.empty((len(self._offsets), 4), np.uint64)
        self._data = np.empty(len(self._slots) * 4, np.uint8)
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
            self._slots[(self._slots & _LOW_HALF) > length] = 0
            self._slots = _rehashed(self._slots, len(self._slots))

    def _arrays(self) -> Table:
        return self._slots, self._samples, self._offsets, self._data, self._size

    def _grow(self) -> None:
        if len(self) + 1 < len(self._offsets):
            self._data = np.concatenate([self._data, np.empty_like(self._data)])
        else:
            self._offsets = np.concatenate([self._offsets, np.zeros(len(self), np.int64)])
            self._samples = np.concatenate([self._samples, np.empty((len(self), 4), np.uint64)])
            self._slots = _rehashed(self._slots, len(self._slots) * 2)


@kernel
def _rehashed(slots: Array, size: int) -> Array:
    """A linear-probing table of another size. A slot's upper half is its hash; zero is a free slot."""
    moved = np.zeros(size, np.uint64)
    for slot in slots:
        if slot:
            at = np.int64(slot >> _HALF) & (size - 1)
            while moved[at]:
                at = (at + 1) & (size - 1)
            moved[at] = slot
    return moved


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
def _code(table: Table, address: int, length: int, hashed: Any) -> int:
    slots, samples, offsets, data, size = table
    sample = _sample(address, length)
    mask = np.uint64(len(slots) - 1)
    at = hashed & mask
    while slots[at]:
        if slots[at] >> _HALF == hashed:
            known = (slots[at] & _LOW_HALF) - np.uint64(1)
            difference = samples[known, 0] ^ sample[0] | samples[known, 1] ^ sample[1]
            difference |= samples[known, 2] ^ sample[2] | samples[known, 3] ^ sample[3]
            if length > _SAMPLED_BYTES and not difference:
                held = np.intp(data.ctypes.data) + offsets[known]
                for byte in range(8, length - 8, 8):
                    difference |= load(held + byte, np.uint64) ^ load(address + byte, np.uint64)
            if not difference:
                return np.int64(known)  # type: ignore[return-value]
        at = (at + np.uint64(1)) & mask
    code: int = size[0]
    first = offsets[code]
    if code + 1 == len(offsets) or first + length > len(data):
        return _FULL
    copy_bytes(np.intp(data.ctypes.data) + first, address, length)
    offsets[code + 1] = first + length
    samples[code, 0], samples[code, 1], samples[code, 2], samples[code, 3] = sample
    slots[at] = hashed << _HALF | np.uint64(code + 1)
    size[0] += 1
    return code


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

    It goes over a few texts three times, so that the cache misses of a large table overlap.
    """
    slots, samples, hashed = table[0], table[1], np.empty(_TEXTS_AT_ONCE, np.uint64)
    slots_at, samples_at, mask = (
        np.intp(slots.ctypes.data),
        np.intp(samples.ctypes.data),
        np.uint64(len(slots) - 1),
    )
    for first in range(done, len(codes), _TEXTS_AT_ONCE):
        bounds, count = offsets[first:], min(_TEXTS_AT_ONCE, len(codes) - first)
        for index in range(count):
            address = data + bounds[index]
            hashed[index] = _hash(address, _sample(address, bounds[index + 1] - bounds[index])) >> _HALF
            prefetch(slots_at + 8 * np.intp(hashed[index] & mask))
        for index in range(count):
            prefetch(samples_at + 32 * (np.intp(slots[hashed[index] & mask] & _LOW_HALF) - 1))
        for index in range(count):
            code = _code(table, data + bounds[index], bounds[index + 1] - bounds[index], hashed[index])
            if code == _FULL:
                return first + index
            codes[np.uint64(first + index)] = code
    return len(codes)

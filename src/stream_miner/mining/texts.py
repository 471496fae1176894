"""Columns of text, and the table that gives each distinct text a code.

Turning strings into codes costs more than mining them, so kernels read Python's lists and strings
in place, through functions of CPython's stable C API.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numba import types

from stream_miner.mining.compiled import Array, inner, kernel, load, object_kernel, prefetch
from stream_miner.mining.ragged import Ragged

_list_size = types.ExternalFunction("PyList_Size", types.intp(types.intp))
_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", types.intp(types.intp, types.intp))
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_FULL, _NOT_TEXT = -1, -2
_SAMPLED_BYTES = 24
_AHEAD = 16  # Python's objects lie scattered, so each is fetched this many steps before it is read
_STRINGS_AT_ONCE = 128

Table = tuple[Array, Array, Array, Array, Array]
Sample = tuple[Any, Any, Any, Any]


@dataclass(frozen=True, slots=True, eq=False)
class Texts:
    """UTF-8 strings, laid out like Arrow's `large_string`."""

    data: Array
    offsets: Array

    @classmethod
    def of(cls, strings: Sequence[str | None]) -> Self:
        """`None` becomes the empty text. Raises TypeError for anything else that is not valid text."""
        held = list(strings)  # keeps the strings alive while their addresses are in use
        offsets = np.zeros(len(held) + 1, np.int64)
        addresses = np.zeros(len(held), np.int64)
        if not _locate(id(held), id(None), addresses, offsets):
            raise TypeError("expected valid Unicode text")
        return cls(_gather(addresses, offsets), offsets)

    @classmethod
    def from_bytes(cls, rows: Ragged) -> Self:
        return cls(rows.values, rows.starts)

    @classmethod
    def blank(cls, length: int) -> Self:
        return cls.from_bytes(Ragged.blank(length, np.uint8))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls.from_bytes(Ragged.join([part.bytes for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def bytes(self) -> Ragged:
        return Ragged(self.offsets, self.data)

    def slice(self, first: int, end: int) -> Self:
        return self.from_bytes(self.bytes.slice(first, end))

    def take(self, rows: Array) -> Self:
        return self.from_bytes(self.bytes.take(rows))

    def tolist(self) -> list[str]:
        data = self.data.tobytes()
        return [data[first:end].decode() for first, end in pairwise(self.offsets.tolist())]

    def hashes(self) -> Array:
        return _hashes(self.data.ctypes.data, self.offsets)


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
        return Texts(self._data[: self._offsets[len(self)]], self._offsets[: len(self) + 1])

    def codes(self, texts: Texts) -> Array:
        codes = np.empty(len(texts), np.int32)
        offsets = np.require(texts.offsets, np.int64, ("C", "W"))
        done = 0
        while (done := _code_column(self._arrays(), texts.data.ctypes.data, offsets, done, codes)) < len(
            codes
        ):
            self._grow()
        return codes

    def codes_of_lists(self, lists: list[Any]) -> Ragged | None:
        """The codes of lists of strings, skipping `None`; or None where they hold anything else."""
        total, longest = _measure(id(lists), len(lists))
        if total == _NOT_TEXT:
            return None
        rows = Ragged(np.zeros(len(lists) + 1, np.int64), np.empty(total, np.int32))
        done, spans = 0, np.empty((3, _STRINGS_AT_ONCE + longest), np.intp)
        while (
            0
            <= (done := _code_lists(self._arrays(), id(lists), id(None), done, rows.arrays, spans))
            < len(lists)
        ):
            self._grow()
        return Ragged(rows.starts, rows.values[: rows.starts[-1]]) if done >= 0 else None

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
    for byte in range(length):
        data[np.uint64(first + byte)] = load(address + byte, np.uint8)
    offsets[code + 1] = first + length
    samples[code, 0], samples[code, 1], samples[code, 2], samples[code, 3] = sample
    slots[at] = hashed << _HALF | np.uint64(code + 1)
    size[0] += 1
    return code


@inner
def _code_block(table: Table, spans: Array, count: int, codes: Array, first: int) -> bool:
    """Code the texts whose addresses and lengths are the first rows of `spans`. False if the table fills.

    It goes over them three times, so that the cache misses of a large table overlap.
    """
    slots, samples = table[0], table[1]
    for index in range(count):
        address = spans[0, index]
        spans[2, index] = _hash(address, _sample(address, spans[1, index])) >> _HALF
        prefetch(np.intp(slots.ctypes.data) + 8 * (spans[2, index] & (len(slots) - 1)))
    for index in range(count):
        known = slots[np.uint64(spans[2, index] & (len(slots) - 1))] & _LOW_HALF
        prefetch(np.intp(samples.ctypes.data) + 32 * (np.intp(known) - 1))
    for index in range(count):
        code = _code(table, spans[0, index], spans[1, index], np.uint64(spans[2, index]))
        if code == _FULL:
            return False
        codes[np.uint64(first + index)] = code
    return True


@kernel
def _hashes(data: int, offsets: Array) -> Array:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        address = data + offsets[row]
        hashes[row] = _hash(address, _sample(address, offsets[row + 1] - offsets[row]))
    return hashes


@kernel
def _code_column(table: Table, data: int, offsets: Array, done: int, codes: Array) -> int:
    spans = np.empty((3, _STRINGS_AT_ONCE), np.intp)
    for first in range(done, len(codes), _STRINGS_AT_ONCE):
        count = min(_STRINGS_AT_ONCE, len(codes) - first)
        for index in range(count):
            spans[0, index] = data + offsets[first + index]
            spans[1, index] = offsets[first + index + 1] - offsets[first + index]
        if not _code_block(table, spans, count, codes, first):
            return first
    return len(codes)


@object_kernel
def _measure(lists: int, count: int) -> tuple[int, int]:
    """The total and the greatest length of the lists."""
    total = longest = 0
    for row in range(count):
        prefetch(_list_item(lists, min(row + _AHEAD * 2, count - 1)))
        length = _list_size(_list_item(lists, row))
        if length < 0:
            _clear_error()
            return _NOT_TEXT, 0
        total, longest = total + length, max(longest, length)
    return total, longest


@object_kernel
def _code_lists(
    table: Table, lists: int, none: int, done: int, rows: tuple[Array, Array], spans: Array
) -> int:
    """Collects the strings of a few lists, then codes them. Returns how many lists are done."""
    starts, codes = rows
    count, lengths = len(starts) - 1, np.intp(spans.ctypes.data) + spans.strides[0]
    if _list_size(lists) != count:
        return _NOT_TEXT
    while done < count:
        row, held, first = done, 0, starts[done]
        while row < count and held < _STRINGS_AT_ONCE:
            prefetch(_list_item(lists, min(row + _AHEAD, count - 1)))
            items = _list_item(lists, row)
            size = _list_size(items)
            if size < 0 or held + size > min(
                spans.shape[1], len(codes) - first
            ):  # another thread changed them
                _clear_error()
                return _NOT_TEXT
            for position in range(size):
                spans[0, np.uint64(held)] = string = _list_item(items, position)
                prefetch(string)
                prefetch(string + 64)
                held += string != none
            row += 1
            starts[row] = first + held
        for index in range(held):
            spans[0, index] = _utf8(spans[0, index], lengths + 8 * index)
            if spans[0, index] == 0:
                _clear_error()
                return _NOT_TEXT
        if not _code_block(table, spans, held, codes, first):
            return done
        done = row
    return count


@object_kernel
def _locate(strings: int, none: int, addresses: Array, offsets: Array) -> bool:
    length = np.zeros(1, np.intp)
    for row in range(len(addresses)):
        prefetch(_list_item(strings, min(row + _AHEAD, len(addresses) - 1)))
        string = _list_item(strings, row)
        length[0] = 0
        if string != none:
            addresses[row] = _utf8(string, np.intp(length.ctypes.data))
            if addresses[row] == 0:
                _clear_error()
                return False
        offsets[row + 1] = offsets[row] + length[0]
    return True


@object_kernel
def _gather(addresses: Array, offsets: Array) -> Array:
    data = np.empty(offsets[-1], np.uint8)
    for row in range(len(addresses)):
        for byte in range(offsets[row + 1] - offsets[row]):
            data[offsets[row] + byte] = load(addresses[row] + byte, np.uint8)
    return data

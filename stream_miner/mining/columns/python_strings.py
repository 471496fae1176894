"""Copies Python's strings into arrays.

That costs more than mining them, so a kernel reads the lists in place, as CPython's C API and its macros do.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, copy_bytes, inner, load, object_kernel, prefetch

_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", types.intp(types.intp, types.intp))
_str = types.ExternalFunction("PyObject_Str", types.intp(types.intp))
_release = types.ExternalFunction("Py_DecRef", types.void(types.intp))
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())

# An object's header ends with its type. A list goes on with its length and the address of its items.
_TYPE, _LENGTH, _ITEMS = (object.__basicsize__ + 8 * field for field in (-1, 0, 1))
_AHEAD = 24  # objects lie scattered, so each is fetched this many steps before it is read
_NOT_TEXT, _NO_ROOM = -1, -2


def read_lists(lists: list[Any], strings_at_once: int) -> Iterator[tuple[Array, Ragged]]:
    """For a run of the lists at a time: their lengths, and the UTF-8 bytes of each of their strings.

    None is read as the empty text and an int as its digits. Anything else raises TypeError.
    """
    lists = lists if type(lists) is list else list(lists)
    first, strings, size = 0, strings_at_once, strings_at_once * 24 + 8
    while first < len(lists):
        lengths = np.empty(min(len(lists) - first, strings + 1), np.int64)
        offsets, data = np.empty(strings + 1, np.int64), np.empty(size, np.uint8)
        rows, count = _read(id(lists), first, (id(None), id(int), id(list)), lengths, offsets, data)
        if rows == _NOT_TEXT:
            raise TypeError("expected lists of text")
        if rows == _NO_ROOM:
            size *= 4
        elif rows == 0:
            strings = len(lists[first])
        else:
            yield lengths[:rows], Ragged(offsets[: count + 1], data[: offsets[count]])
            first += rows


@inner
def _field(address: int, offset: int) -> int:
    return int(np.intp(load(address + offset, np.uint64)))


@object_kernel
def _read(
    lists: int, first: int, singletons: tuple[int, int, int], lengths: Array, offsets: Array, data: Array
) -> tuple[int, int]:
    """Returns how many lists and strings were read. `offsets` holds the objects until they are copied."""
    (none, integer, plain_list), last, outer = singletons, _field(lists, _LENGTH) - 1, _field(lists, _ITEMS)
    rows = count = 0
    while rows < len(lengths) and first + rows <= last:
        prefetch(_field(outer, 8 * min(first + rows + _AHEAD * 2, last)))
        coming = _field(outer, 8 * min(first + rows + _AHEAD, last))
        if _field(coming, _TYPE) == plain_list:
            prefetch(_field(coming, _ITEMS))
        items = _field(outer, 8 * (first + rows))
        if _field(items, _TYPE) != plain_list:
            return _NOT_TEXT, 0
        lengths[rows] = size = _field(items, _LENGTH)
        if count + size >= len(offsets):
            break
        copy_bytes(np.intp(offsets.ctypes.data) + 8 * (count + 1), _field(items, _ITEMS), 8 * size)
        rows, count = rows + 1, count + size

    length = np.zeros(1, np.intp)
    length_at, target, filled = np.intp(length.ctypes.data), np.intp(data.ctypes.data), 0
    offsets[0] = 0
    for index in range(1, count + 1):
        prefetch(offsets[np.uint64(min(index + _AHEAD, count))] + 48)  # where the text begins
        prefetch(offsets[np.uint64(min(index + _AHEAD, count))])
        item = string = offsets[index]
        if item != none:
            if _field(item, _TYPE) == integer:
                string = _str(item)
            address = _utf8(string, length_at) if string else 0
            fits = filled + length[0] <= len(data)
            if address and fits:
                copy_bytes(target + filled, address, length[0])
            if string != item:
                _release(string)
            if not (address and fits):
                _clear_error()
                return _NO_ROOM if address else _NOT_TEXT, 0
            filled += length[0]
        offsets[index] = filled
    return rows, count

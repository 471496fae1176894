"""Copies lists of Python strings into arrays, by a kernel that calls only CPython's stable C API.

The copy can cost more than the mining that follows. Arrow takes three times as long over it, and msgspec's
encoders would silently turn dates and enums into text.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, copy_bytes, inner, object_kernel, prefetch

_POINTER = types.intp
_list_size = types.ExternalFunction("PyList_Size", types.intp(_POINTER))
_list_item = types.ExternalFunction("PyList_GetItem", _POINTER(_POINTER, types.intp))
_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", _POINTER(_POINTER, _POINTER))
_type = types.ExternalFunction("PyObject_Type", _POINTER(_POINTER))
_str = types.ExternalFunction("PyObject_Str", _POINTER(_POINTER))
_release = types.ExternalFunction("Py_DecRef", types.void(_POINTER))
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())

_AHEAD = 24  # objects lie scattered in memory, so each is prefetched this many steps before it is read
_NOT_TEXT, _NO_ROOM = -1, -2


def read_lists(lists: list[Any], strings_at_once: int) -> Iterator[tuple[Array, Ragged]]:
    """For a run of the lists at a time: where each begins among their strings, and those as UTF-8.

    None is read as the empty text and an int as its digits. Anything else raises TypeError.
    """
    lists = lists if type(lists) is list else list(lists)
    first, strings, size = 0, strings_at_once, strings_at_once * 24 + 8
    while first < len(lists):
        starts = np.empty(min(len(lists) - first, strings + 1) + 1, np.int64)
        offsets, data = np.empty(strings + 1, np.int64), np.empty(size, np.uint8)
        rows, count = _read(id(lists), first, (id(None), id(int), id(list)), starts, offsets, data)
        if rows == _NOT_TEXT:
            raise TypeError("expected lists of text")
        if rows == _NO_ROOM:
            size *= 4
        elif rows == 0:
            strings = len(lists[first])
        else:
            yield starts[: rows + 1], Ragged(offsets[: count + 1], data[: offsets[count]])
            first += rows


@inner
def _has_type(address: int, wanted: int) -> bool:
    kind = _type(address)
    _release(kind)
    return bool(kind == wanted)


@object_kernel
def _read(
    lists: int, first: int, singletons: tuple[int, int, int], starts: Array, offsets: Array, data: Array
) -> tuple[int, int]:
    """Returns how many lists and strings were read. `offsets` holds the objects until they are copied."""
    (none, integer, plain_list), last = singletons, _list_size(lists) - 1
    rows = count = starts[0] = 0
    while rows + 1 < len(starts) and first + rows <= last:
        prefetch(_list_item(lists, min(first + rows + _AHEAD, last)))
        items = _list_item(lists, first + rows)
        if not _has_type(items, plain_list):
            return _NOT_TEXT, 0
        size = _list_size(items)
        if count + size >= len(offsets):
            break
        for index in range(size):
            offsets[np.uint64(count + 1 + index)] = _list_item(items, index)
        rows, count = rows + 1, count + size
        starts[rows] = count

    length = np.zeros(1, np.intp)
    length_at, target, filled = np.intp(length.ctypes.data), np.intp(data.ctypes.data), 0
    offsets[0], has_numbers = 0, False
    for index in range(1, count + 1):
        coming = offsets[np.uint64(min(index + _AHEAD, count))]
        prefetch(coming)
        prefetch(coming + 63)  # a short string may reach into the next cache line
        item = string = offsets[index]
        if item != none:
            # Most input has no int, so types are tested only once an item has failed as text.
            address = 0 if has_numbers else _utf8(item, length_at)
            if not address:
                _clear_error()
                string, has_numbers = _str(item) if _has_type(item, integer) else item, True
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

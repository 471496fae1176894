"""Copies Python's strings into arrays.

That costs more than mining them, so a kernel reads the lists in place, through CPython's stable C API.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types

from stream_miner.mining.compiled import Array, copy_bytes, load, object_kernel, prefetch
from stream_miner.mining.ragged import Ragged

_list_size = types.ExternalFunction("PyList_Size", types.intp(types.intp))
_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", types.intp(types.intp, types.intp))
_str = types.ExternalFunction("PyObject_Str", types.intp(types.intp))
_release = types.ExternalFunction("Py_DecRef", types.void(types.intp))
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())

_TYPE_OFFSET = object.__basicsize__ - np.dtype(np.intp).itemsize  # an object's header ends with its type
_AHEAD = 24  # objects lie scattered, so each is fetched this many steps before it is read
_NOT_TEXT, _NO_ROOM = -1, -2


def read_lists(lists: list[Any], strings_at_once: int) -> Iterator[tuple[Array, Ragged]]:
    """For a run of the lists at a time: their lengths, and the UTF-8 bytes of each of their strings.

    None is read as the empty text and an int as its digits. Anything else raises TypeError.
    """
    first, strings, size = 0, strings_at_once, strings_at_once * 24 + 8
    while first < len(lists):
        lengths = np.empty(min(len(lists) - first, strings + 1), np.int64)
        offsets, data = np.empty(strings + 1, np.int64), np.empty(size, np.uint8)
        rows, count = _read(id(lists), first, (id(None), id(int)), lengths, offsets, data)
        if rows == _NOT_TEXT:
            raise TypeError("expected lists of text")
        if rows == _NO_ROOM:
            size *= 4
        elif rows == 0:
            strings = len(lists[first])
        else:
            yield lengths[:rows], Ragged(offsets[: count + 1], data[: offsets[count]])
            first += rows


@object_kernel
def _read(
    lists: int, first: int, singletons: tuple[int, int], lengths: Array, offsets: Array, data: Array
) -> tuple[int, int]:
    """Returns how many lists and strings were read. `offsets` holds the objects until they are copied."""
    (none, integer), last = singletons, _list_size(lists) - 1
    rows = count = 0
    while rows < len(lengths) and first + rows <= last:
        prefetch(_list_item(lists, min(first + rows + _AHEAD, last)))
        items = _list_item(lists, first + rows)
        lengths[rows] = size = _list_size(items)
        if size < 0:
            _clear_error()
            return _NOT_TEXT, 0
        if count + size >= len(offsets):
            break
        for position in range(size):
            offsets[np.uint64(count + position + 1)] = _list_item(items, position)
        rows, count = rows + 1, count + size

    length = np.zeros(1, np.intp)
    length_at, target, filled = np.intp(length.ctypes.data), np.intp(data.ctypes.data), 0
    offsets[0] = 0
    for index in range(1, count + 1):
        prefetch(offsets[np.uint64(min(index + _AHEAD, count))] + 48)  # where the text begins
        prefetch(offsets[np.uint64(min(index + _AHEAD, count))])
        item = string = offsets[index]
        if item != none:
            if load(item + _TYPE_OFFSET, np.uintp) == np.uint64(integer):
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

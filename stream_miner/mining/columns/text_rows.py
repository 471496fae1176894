"""Puts rows of JSON or CSV together from columns, with no Python object for a row.

Each distinct text is escaped once by the caller, and orjson writes whole columns of numbers. A few rows are
written without releasing the GIL, as waiting to get it back would be most of a request's time.
"""

from collections.abc import Sequence
from io import BytesIO
from itertools import accumulate

import numpy as np
import orjson

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, copy_bytes, inner, object_kernel

_COMMA, _END_OF_ARRAY, _START_OF_NULL = b",]n"


def texts_of_bytes(texts: Sequence[bytes]) -> Texts:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return Texts.of_lengths(lengths, np.frombuffer(bytearray().join(texts), np.uint8))


def bytes_of_rows(rows: Ragged) -> list[bytes]:
    return list(map(BytesIO(rows.values.data).read, rows.lengths.tolist()))


def join_rows(
    frame: Sequence[str], fields: Sequence[Array], texts: Texts, separator: str = ",", nulls: bool = True
) -> Ragged:
    """For each row its fields, with a text of `frame` before each and one after the last.

    A field with one dimension is a number. One that is not finite is null, or without `nulls` is left out.
    A field with two lists positions in `texts`, and gives those that are not empty, joined by `separator`.
    """
    lists = [field for field in fields if field.ndim == 2]
    columns = (np.ascontiguousarray(field) for field in fields if field.ndim == 1)
    numbers = texts_of_bytes([orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY) for each in columns])
    fixed = texts_of_bytes([text.encode() for text in (*frame, separator)])
    bounds = np.array([0, *accumulate(field.shape[1] if field.ndim == 2 else 0 for field in fields)])
    is_number = np.array([field.ndim == 1 for field in fields])
    picks = np.ascontiguousarray(np.concatenate(lists, axis=1, dtype=np.int32))
    return Ragged(*_join(fixed.arrays, is_number, bounds, picks, texts.arrays, numbers.arrays, nulls))


@object_kernel
def _join(
    fixed: Pair, is_number: Array, bounds: Array, picks: Array, texts: Pair, numbers: Pair, nulls: bool
) -> Pair:
    """`bounds` says which columns of `picks` are each field's. `numbers` has a JSON array for each other."""
    rows, fields = len(picks), len(is_number)
    separator = fields + 1
    room = rows * (fixed[0][separator] + picks.shape[1] * _length(fixed, separator)) + len(numbers[1])
    for row in range(rows):
        for column in range(picks.shape[1]):
            room += _length(texts, picks[row, column])
    out, starts = np.empty(room, np.uint8), np.zeros(rows + 1, np.int64)
    cursors, at = numbers[0] + 1, 0
    for row in range(rows):
        array = 0
        for field in range(fields):
            first = at = _append(out, at, fixed, field)
            if is_number[field]:
                at, cursors[array] = _append_number(out, at, numbers[1], cursors[array])
                if not nulls and out[first] == _START_OF_NULL:
                    at = first
                array += 1
            for column in range(bounds[field], bounds[field + 1]):
                if _length(texts, picks[row, column]):
                    at = _append(out, at, fixed, separator) if at > first else at
                    at = _append(out, at, texts, picks[row, column])
        starts[row + 1] = at = _append(out, at, fixed, fields)
    return starts, out[:at]


@inner
def _length(texts: Pair, index: int) -> int:
    length: int = texts[0][np.uint64(index + 1)] - texts[0][np.uint64(index)]
    return length


@inner
def _append(out: Array, at: int, texts: Pair, index: int) -> int:
    source, length = np.intp(texts[1].ctypes.data) + texts[0][np.uint64(index)], _length(texts, index)
    copy_bytes(np.intp(out.ctypes.data) + at, source, length)
    return at + length


@inner
def _append_number(out: Array, at: int, arrays: Array, cursor: int) -> tuple[int, int]:
    """Copy the element of a JSON array at `cursor`. Returns where the row and the array go on."""
    while arrays[np.uint64(cursor)] != _COMMA and arrays[np.uint64(cursor)] != _END_OF_ARRAY:
        out[np.uint64(at)] = arrays[np.uint64(cursor)]
        at, cursor = at + 1, cursor + 1
    return at, cursor + 1

"""Cuts JSON objects into a column for each field. Decoding them one by one takes twice as long.

A kernel finds each object's members, and copies the items out, so that none becomes a Python string. The
other values are gathered into a JSON array for each field, which msgspec checks and decodes in one call.
"""

from collections.abc import Mapping, Sequence
from types import GenericAlias
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_miner.messages.json_values import PADDING, is_utf_8, joined_within_limits
from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.bits import lowest_bit
from stream_miner.mining.compiler.kernels import Array, copy_bytes, inner, kernel, load
from stream_miner.mining.limits import MAX_ITEMS_PER_BASKET

_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY, _COMMA, _COLON = b"{}[],:"
_QUOTE, _BACKSLASH, _SPACE, _TAB, _LINE_FEED, _RETURN, _ZERO, _NINE, _END = b'"\\ \t\n\r09\0'
_ONES, _HIGH_BITS, _QUOTES, _BACKSLASHES, _SPACES = (
    np.uint64(byte * 0x0101010101010101) for byte in (1, 0x80, _QUOTE, _BACKSLASH, _SPACE)
)
_NULL = tuple(b"null")
_MOST_DIGITS = 100
_ITEMS = 0  # the first of the keys
_NOT_PLAIN = -1


class PlainObjects(NamedTuple):
    items: Texts
    starts: Array  # of each object's items
    columns: dict[str, list[Any]]  # of the other fields, but for those that no object has


class ColumnReader:
    """Reads `items` and the other fields of `types`. A missing one is null, and unknown ones are skipped."""

    def __init__(self, types: Mapping[str, Any]) -> None:
        self._decoders = {
            name: msgspec.json.Decoder(GenericAlias(list, kind))
            for name, kind in types.items()
            if name != "items"
        }
        self._keys = Texts.of(["items", *self._decoders])

    def read(self, texts: Sequence[bytes]) -> PlainObjects | None:
        """None unless all are plain. It may raise InputError or NOT_JSON, without saying which is at fault.

        A plain object has no escapes in its keys and repeats no field. Its `items` are an array, within the
        limit, of unsigned integers and of text without escapes.
        """
        text = joined_within_limits(texts)
        if not is_utf_8(text):
            return None
        starts, spans = (
            np.zeros(len(texts) + 1, np.int64),
            np.zeros((len(self._keys), len(texts), 2), np.int64),
        )
        offsets, (data, unknown) = np.empty(len(text) // 2, np.int64), np.empty((2, len(text)), np.uint8)
        unknown_end = _cut(text, self._keys.arrays, starts, (offsets, data), spans, unknown)
        if unknown_end == _NOT_PLAIN:
            return None
        msgspec.json.decode(unknown[:unknown_end].data, type=msgspec.Raw)
        columns = {
            name: decoder.decode(_gathered(text, own).data)
            for (name, decoder), own in zip(self._decoders.items(), spans[1:], strict=True)
            if own.any()
        }
        offsets = offsets[: starts[-1] + 1]
        return PlainObjects(Texts(offsets, data[: offsets[-1]]), starts, columns)


@inner
def _byte(text: Array, at: int) -> Any:
    return text[np.uint64(at)]


@inner
def _copy(text: Array, first: int, end: int, target: Array, at: int) -> int:
    """Returns where the copy ends."""
    copy_bytes(np.intp(target.ctypes.data) + at, np.intp(text.ctypes.data) + first, end - first)
    return at + end - first


@inner
def _past_space(text: Array, at: int) -> int:
    while _byte(text, at) <= _SPACE and _byte(text, at) in (_SPACE, _TAB, _LINE_FEED, _RETURN):
        at += 1
    return at


@inner
def _past_plain_text(text: Array, at: int) -> int:
    """The next quote, backslash or control character. It tests eight bytes at once, hence the padding."""
    while True:
        word = load(np.intp(text.ctypes.data) + at, np.uint64)
        found = (
            ((word ^ _QUOTES) - _ONES | (word ^ _BACKSLASHES) - _ONES | word - _SPACES) & ~word & _HIGH_BITS
        )
        if found:
            return at + int(lowest_bit(found) >> 3)
        at += 8


@inner
def _past_value(text: Array, at: int) -> int:
    """The next comma or closing bracket outside of all text and brackets, or _NOT_PLAIN."""
    depth = 0
    while _byte(text, at) != _END:
        byte = _byte(text, at)
        if byte == _QUOTE:
            at = _past_plain_text(text, at + 1)
            while _byte(text, at) == _BACKSLASH and _byte(text, at + 1) != _END:
                at = _past_plain_text(text, at + 2)
            if _byte(text, at) != _QUOTE:
                return _NOT_PLAIN
        depth += (byte in (_OPEN_OBJECT, _OPEN_ARRAY)) - (byte in (_CLOSE_OBJECT, _CLOSE_ARRAY))
        if depth < 0 or (depth == 0 and byte == _COMMA):
            return at
        at += 1
    return _NOT_PLAIN


@inner
def _field(text: Array, first: int, end: int, keys: Pair) -> int:
    """Which of the keys this is, or their number."""
    starts, data = keys
    for field in range(len(starts) - 1):
        if starts[field + 1] - starts[field] == end - first:
            at = first
            while at < end and _byte(text, at) == _byte(data, starts[field] + at - first):
                at += 1
            if at == end:
                return field
    return len(starts) - 1


@inner
def _copy_items(text: Array, at: int, items: Pair, count: int) -> tuple[int, int]:
    """Adds an array's items to the `count` before. Returns where it ends, and the new count or _NOT_PLAIN."""
    (offsets, data), most = items, count + MAX_ITEMS_PER_BASKET
    if _byte(text, at) != _OPEN_ARRAY:
        return at, _NOT_PLAIN
    at, filled = _past_space(text, at + 1), offsets[count]
    if _byte(text, at) == _CLOSE_ARRAY:
        return at + 1, count
    while count < most:
        if _byte(text, at) == _QUOTE:
            first, end = at + 1, _past_plain_text(text, at + 1)
            is_plain, at = _byte(text, end) == _QUOTE, end + 1
        else:
            first = at
            while _ZERO <= _byte(text, at) <= _NINE:
                at += 1
            end = at
            is_plain = 0 < end - first <= (1 if _byte(text, first) == _ZERO else _MOST_DIGITS)
        if not is_plain:
            break
        count, filled = count + 1, _copy(text, first, end, data, filled)
        offsets[np.uint64(count)], at = filled, _past_space(text, at)
        if _byte(text, at) == _CLOSE_ARRAY:
            return at + 1, count
        if _byte(text, at) != _COMMA:
            break
        at = _past_space(text, at + 1)
    return at, _NOT_PLAIN


@kernel
def _cut(text: Array, keys: Pair, starts: Array, items: Pair, spans: Array, unknown: Array) -> int:
    """Fills in the items, where each field's values lie, and a JSON array of those of the unknown fields.

    Returns the length of that array, or _NOT_PLAIN.
    """
    at = count = items[0][0] = 0
    unknown[0], filled = _OPEN_ARRAY, 1
    for row in range(len(starts) - 1):
        at, separator = _past_space(text, at), _OPEN_OBJECT
        while _byte(text, at) == separator:
            key, separator = _past_space(text, at + 1), _COMMA
            key_end = _past_plain_text(text, key + 1)
            if _byte(text, key) != _QUOTE or _byte(text, key_end) != _QUOTE:
                return _NOT_PLAIN
            colon, field = _past_space(text, key_end + 1), _field(text, key + 1, key_end, keys)
            if _byte(text, colon) != _COLON or (field < len(spans) and spans[field, row, 0]):
                return _NOT_PLAIN
            first = _past_space(text, colon + 1)
            if field == _ITEMS:
                at, count = _copy_items(text, first, items, count)
            else:
                at = _past_value(text, first)
            if at <= first or count == _NOT_PLAIN:
                return _NOT_PLAIN
            if field < len(spans):
                spans[field, row, 0], spans[field, row, 1] = first, at
            else:
                filled = _copy(text, first, at, unknown, filled) + 1
                unknown[filled - 1] = _COMMA
            at = _past_space(text, at)
        end = _past_space(text, at + 1)
        if not spans[_ITEMS, row, 0] or _byte(text, at) != _CLOSE_OBJECT or _byte(text, end) != _END:
            return _NOT_PLAIN
        at, starts[row + 1] = end + 1, count
    unknown[filled], unknown[filled + 1] = _ZERO, _CLOSE_ARRAY
    # A message that posed as two has left the last one unread.
    return filled + 2 if at == len(text) - PADDING else _NOT_PLAIN


@kernel
def _gathered(text: Array, spans: Array) -> Array:
    """The JSON array of the values in these spans, with null for an empty one."""
    array, filled = np.empty(len(text) + len(spans) * len(_NULL), np.uint8), 0
    for row in range(len(spans)):
        array[filled] = _COMMA
        filled = _copy(text, spans[row, 0], spans[row, 1], array, filled + 1)
        if not spans[row, 0]:
            for byte in _NULL:
                array[filled] = byte
                filled += 1
    array[0], array[filled] = _OPEN_ARRAY, _CLOSE_ARRAY
    return array[: filled + 1]

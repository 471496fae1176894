"""Reads JSON arrays of plain items into a column. Making a string of each would cost a third of decoding."""

from collections.abc import Sequence

import msgspec
import numpy as np

from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.limits import MAX_ITEMS_PER_BASKET

_OPEN, _CLOSE, _COMMA, _QUOTE, _BACKSLASH, _SPACE, _ZERO, _NINE = b'[],"\\ 09'
_MOST_DIGITS = 100


def plain_items(arrays: Sequence[msgspec.Raw]) -> tuple[Texts, Array] | None:
    """All the items, and where those of each array start.

    None unless each value is an array, within the limit, of unsigned integers and of text without escapes.
    The values must be valid JSON, each by itself, so that joined none can pose as two.
    """
    joined = b"".join(arrays)
    if not joined.isascii():
        joined.decode()  # msgspec does not check the UTF-8 of what it leaves raw
    is_plain, starts, offsets, data = _split(np.frombuffer(joined, np.uint8), len(arrays))
    return (Texts(offsets, data), starts) if is_plain else None


@kernel
def _split(text: Array, arrays: int) -> tuple[bool, Array, Array, Array]:
    starts, offsets = np.zeros(arrays + 1, np.int64), np.empty(len(text) // 2 + 1, np.int64)
    data, at, items, filled = np.empty(len(text), np.uint8), 0, 0, 0
    offsets[0] = 0
    for array in range(arrays):
        if text[at] != _OPEN:
            return False, starts, offsets, data
        at += 1
        while text[at] != _CLOSE:
            first = filled
            if text[at] == _COMMA or text[at] <= _SPACE:
                at += 1
                continue
            if text[at] == _QUOTE:
                at += 1
                while text[np.uint64(at)] != _QUOTE and text[np.uint64(at)] != _BACKSLASH:
                    data[np.uint64(filled)] = text[np.uint64(at)]
                    at, filled = at + 1, filled + 1
                is_plain, at = text[at] == _QUOTE, at + 1
            else:
                while _ZERO <= text[np.uint64(at)] <= _NINE:
                    data[np.uint64(filled)] = text[np.uint64(at)]
                    at, filled = at + 1, filled + 1
                is_plain = 0 < filled - first <= _MOST_DIGITS  # a fraction or an exponent fails next
            items += 1
            if not is_plain or items - starts[array] > MAX_ITEMS_PER_BASKET:
                return False, starts, offsets, data
            offsets[items] = filled
        at, starts[array + 1] = at + 1, items
    return True, starts, offsets[: items + 1], data[:filled]

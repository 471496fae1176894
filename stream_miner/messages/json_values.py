"""Decodes untrusted JSON within limits on size and nesting, and raises InputError with the cause."""

import re
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
from numba import types

from stream_miner.errors import InputError
from stream_miner.mining.compiler.kernels import Array, copy_bytes, inner, kernel, object_kernel

Shape = TypeVar("Shape")

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_NESTING = 200

NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError)
_TOO_SHORT_TO_BREAK_A_LIMIT = 2 * MAX_NESTING
_TOO_DEEP = f"the message is nested too deeply: the limit is {MAX_NESTING} levels"
_LONE_SURROGATE = re.compile(rb"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)
_QUOTE, _BACKSLASH, _OPENING, _CLOSING, _SPACE, _PLUS, _MINUS, _ZERO, _NINE, _E = b'"\\{} +-09e'
_AFTER_A_VALUE = tuple(b",]}")
_BRACKET_TO_BRACE = _TO_LOWER_CASE = 0x20  # the one bit in which they differ
_NOT_ASCII = 0x80
_BLOCK = 64  # bytes

_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_bytes_and_size = types.ExternalFunction("PyBytes_AsStringAndSize", types.intc(*[types.intp] * 3))

PADDING = _BLOCK  # zero bytes, which let kernels read ahead


class JsonReader(Generic[Shape]):
    """Reads one JSON text as `shape`, which error messages call `noun`."""

    def __init__(self, shape: type[Shape], noun: str) -> None:
        self._decode = msgspec.json.Decoder(shape).decode
        self._noun = noun

    def read(self, text: bytes) -> Shape:
        if len(text) > _TOO_SHORT_TO_BREAK_A_LIMIT:
            check_size(len(text))
            if _is_text_too_deep(text):
                raise InputError(_TOO_DEEP)
        try:
            return self._decode(text)
        except msgspec.ValidationError as error:
            raise InputError(f"the message is not {self._noun}: {error}") from None
        except NOT_JSON as error:
            raise InputError(_why_not_json(text, error)) from None


read_any = JsonReader[Any](object, "JSON within the supported range").read


def joined_within_limits(texts: Sequence[bytes]) -> Array:
    """The texts, each ended by a zero byte, then padding. Its InputError does not say which is at fault."""
    texts = texts if type(texts) is list else list(texts)
    lengths = np.empty(len(texts), np.int64)
    addresses = _locate(id(texts), lengths)
    check_size(lengths.max(initial=0))
    joined, is_too_deep = _join(addresses, lengths)
    if is_too_deep:
        raise InputError(_TOO_DEEP)
    return joined


def is_utf_8(joined: Array) -> bool:
    try:
        return bool(joined.max() < _NOT_ASCII or str(joined.data, "utf-8"))
    except UnicodeDecodeError:
        return False


def is_safe_to_skip(joined: Array) -> bool:
    """Whether msgspec can skip any part of these texts, and still refuse all that `read_any` would.

    In what it skips it checks neither the UTF-8 nor the range of a number.
    """
    return is_utf_8(joined) and not _may_hold_huge_number(joined)


def check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise InputError(f"the message is too large: {size:,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")


@object_kernel
def _locate(texts: int, lengths: Array) -> Array:
    """The address of each text in a list, and its length. `len` and `bytes.join` take five times as long."""
    addresses = np.empty(len(lengths), np.intp)
    for row in range(len(lengths)):
        address, length = np.intp(addresses.ctypes.data) + 8 * row, np.intp(lengths.ctypes.data) + 8 * row
        if _bytes_and_size(_list_item(texts, row), address, length) < 0:
            raise TypeError("expected bytes")
    return addresses


@kernel
def _join(addresses: Array, lengths: Array) -> tuple[Array, bool]:
    joined, first = np.zeros(lengths.sum() + len(lengths) + PADDING, np.uint8), 0
    for row, length in enumerate(lengths):
        copy_bytes(np.intp(joined.ctypes.data) + first, addresses[row], length)
        if length > _TOO_SHORT_TO_BREAK_A_LIMIT and _is_too_deep(joined, first, first + length):
            return joined, True
        first += length + 1
    return joined, False


@object_kernel  # giving up the GIL would take longer than the work
def _is_text_too_deep(text: bytes) -> bool:
    return _is_too_deep(np.frombuffer(text, np.uint8), 0, len(text))


@inner
def _is_too_deep(characters: Array, first: int, end: int) -> bool:
    openings = 0
    for at in range(first, end):  # vectorised, and nearly always enough
        openings += characters[np.uint64(at)] | _BRACKET_TO_BRACE == _OPENING
    if openings <= MAX_NESTING:
        return False
    depth, in_string, escaped = 0, False, False
    for at in range(first, end):
        character = characters[at]
        if character == _QUOTE and not escaped:
            in_string = not in_string
        elif not in_string:
            depth += (character | _BRACKET_TO_BRACE == _OPENING) - (character | _BRACKET_TO_BRACE == _CLOSING)
            if depth > MAX_NESTING:
                return True
        escaped = character == _BACKSLASH and not escaped
    return False


@inner
def _past_digits(text: Array, at: int) -> int:
    while _ZERO <= text[at] <= _NINE:
        at += 1
    return at


@inner
def _is_before_exponent(text: Array, at: int) -> Any:
    digit, letter = text[np.uint64(at)], text[np.uint64(at + 1)]
    return (digit >= _ZERO) & (digit <= _NINE) & (letter | _TO_LOWER_CASE == _E)


@kernel
def _may_hold_huge_number(text: Array) -> bool:
    """A number is in range unless its digits fill a whole block, or its exponent has three or more."""
    for first in range(0, len(text) - _BLOCK, _BLOCK):
        if _past_digits(text, first) - first >= _BLOCK:
            return True
        has_exponent = False
        for offset in range(_BLOCK):  # vectorised
            has_exponent |= _is_before_exponent(text, first + offset)
        for at in range(first, first + _BLOCK * has_exponent):
            if _is_before_exponent(text, at):
                exponent = at + 2 + (text[at + 2] in (_PLUS, _MINUS))
                end = _past_digits(text, exponent)
                # What follows tells a number from the hexadecimal digits of an id.
                if end - exponent >= 3 and (text[end] <= _SPACE or text[end] in _AFTER_A_VALUE):
                    return True
    return False


def _why_not_json(text: bytes, error: Exception) -> str:
    if _LONE_SURROGATE.search(text):
        return "the message is not valid Unicode: it has half of a surrogate pair"
    return f"the message is not valid JSON in UTF-8: {error}"

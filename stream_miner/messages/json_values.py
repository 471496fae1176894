"""Decodes untrusted JSON within limits on size and nesting, and raises InputError with the cause."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.compiler.kernels import object_kernel

Shape = TypeVar("Shape")

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_NESTING = 200

NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError)
_TOO_SHORT_TO_BREAK_A_LIMIT = 2 * MAX_NESTING
_LONE_SURROGATE = re.compile(rb"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)
_QUOTE, _BACKSLASH, _OPENING, _CLOSING = b'"\\{}'
_BRACKET_TO_BRACE = 0x20  # the one bit in which they differ


class JsonReader(Generic[Shape]):
    """Reads one JSON text as `shape`, which error messages call `noun`."""

    def __init__(self, shape: type[Shape], noun: str) -> None:
        self._decode = msgspec.json.Decoder(shape).decode
        self._noun = noun

    def read(self, text: bytes) -> Shape:
        if len(text) > _TOO_SHORT_TO_BREAK_A_LIMIT:
            _check_limits(text)
        try:
            return self._decode(text)
        except msgspec.ValidationError as error:
            raise InputError(f"the message is not {self._noun}: {error}") from None
        except NOT_JSON as error:
            raise InputError(_why_not_json(text, error)) from None

    def read_all(self, texts: Sequence[bytes]) -> Iterator[Shape]:
        """Takes no Python call for a text. It raises InputError or NOT_JSON without saying which is at fault.

        Each is decoded alone: joined, one text could pose as two.
        """
        for text in texts:
            if len(text) > _TOO_SHORT_TO_BREAK_A_LIMIT:
                _check_limits(text)
        return map(self._decode, texts)


ANY_JSON = JsonReader[Any](object, "JSON within the supported range")
read_any = ANY_JSON.read


def check_size(value: bytes) -> None:
    if len(value) > MAX_MESSAGE_BYTES:
        raise InputError(
            f"the message is too large: {len(value):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}"
        )


def _check_limits(text: bytes) -> None:
    check_size(text)
    if _is_too_deep(text):
        raise InputError(f"the message is nested too deeply: the limit is {MAX_NESTING} levels")


@object_kernel  # giving up the GIL would take longer than the work
def _is_too_deep(text: bytes) -> bool:
    characters, openings = np.frombuffer(text, np.uint8), 0
    for at in range(len(characters)):  # vectorised, and nearly always enough
        openings += characters[np.uint64(at)] | _BRACKET_TO_BRACE == _OPENING
    if openings <= MAX_NESTING:
        return False
    depth, in_string, escaped = 0, False, False
    for character in characters:
        if character == _QUOTE and not escaped:
            in_string = not in_string
        elif not in_string:
            depth += (character | _BRACKET_TO_BRACE == _OPENING) - (character | _BRACKET_TO_BRACE == _CLOSING)
            if depth > MAX_NESTING:
                return True
        escaped = character == _BACKSLASH and not escaped
    return False


def _why_not_json(text: bytes, error: Exception) -> str:
    if _LONE_SURROGATE.search(text):
        return "the message is not valid Unicode: it has half of a surrogate pair"
    return f"the message is not valid JSON in UTF-8: {error}"

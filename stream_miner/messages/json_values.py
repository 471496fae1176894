"""Decodes untrusted JSON within limits on size and nesting, and raises InputError with the cause."""

import re
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from stream_miner.errors import InputError
from stream_miner.messages.refusals import Refusals

Shape = TypeVar("Shape")

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_NESTING = 200

_NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError)
_TOO_SHORT_TO_BREAK_A_LIMIT = 2 * MAX_NESTING
_LONE_SURROGATE = re.compile(rb"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)
_NESTING_STEP = np.zeros(256, np.int8)
_NESTING_STEP[list(b"[{")] = 1
_NESTING_STEP[list(b"]}")] = -1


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
        except _NOT_JSON as error:
            raise InputError(_why_not_json(text, error)) from None

    def read_each(self, texts: Sequence[bytes], refusals: Refusals, stand_in: Shape) -> list[Shape]:
        try:
            for text in texts:
                if len(text) > _TOO_SHORT_TO_BREAK_A_LIMIT:
                    _check_limits(text)
            return list(map(self._decode, texts))
        except (InputError, *_NOT_JSON):
            return refusals.map(self.read, texts, stand_in)


read_any = JsonReader[Any](object, "JSON within the supported range").read


def check_size(value: bytes) -> None:
    if len(value) > MAX_MESSAGE_BYTES:
        raise InputError(
            f"the message is too large: {len(value):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}"
        )


def _check_limits(text: bytes) -> None:
    check_size(text)
    if text.count(b"[") + text.count(b"{") <= MAX_NESTING:
        return
    without_escapes = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    characters = np.frombuffer(without_escapes, np.uint8)
    in_string = np.logical_xor.accumulate(characters == ord('"'))
    if _NESTING_STEP[characters[~in_string]].cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise InputError(f"the message is nested too deeply: the limit is {MAX_NESTING} levels")


def _why_not_json(text: bytes, error: Exception) -> str:
    if _LONE_SURROGATE.search(text):
        return "the message is not valid Unicode: it has half of a surrogate pair"
    return f"the message is not valid JSON in UTF-8: {error}"

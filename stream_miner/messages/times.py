"""Turns a message's `ts` into milliseconds since the epoch."""

import re
import reprlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from numbers import Real
from operator import sub
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.messages.refusals import Refusals
from stream_miner.mining.batch import NO_TIME

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MILLISECOND = timedelta(milliseconds=1)
_MILLISECONDS_FROM = 1e11
_EARLIEST_SECONDS = (datetime.min.replace(tzinfo=UTC) - EPOCH).total_seconds()
_LATEST_MS = (datetime.max.replace(tzinfo=UTC) - EPOCH) // _MILLISECOND
# Tables and Protobuf give numbers as text. Exactly eight digits are an ISO date, such as 20260501.
_NUMBER = re.compile(r"(?!\d{8}$)-?\d+(\.\d+)?", re.ASCII)


def parse_time(value: object) -> int:
    """Reads ISO 8601 or a datetime (UTC without a zone), epoch seconds, or from 1e11 up milliseconds."""
    if isinstance(value, str):
        try:
            value = float(value) if _NUMBER.fullmatch(value) else datetime.fromisoformat(value)
        except ValueError:
            raise _not_a_time(value) from None
    if isinstance(value, datetime) and value == value:  # pandas' NaT is a datetime unequal to itself.
        return ((value if value.tzinfo else value.replace(tzinfo=UTC)) - EPOCH) // _MILLISECOND
    if isinstance(value, bool) or not isinstance(value, Real):
        raise _not_a_time(value)
    number: Any = value
    if not _EARLIEST_SECONDS <= number <= _LATEST_MS:
        raise _not_a_time(value)
    return int(number) if number >= _MILLISECONDS_FROM else round(float(number) * 1e6) // 1000


def parse_times(values: Sequence[Any], refusals: Refusals) -> NDArray[np.int64]:
    """`parse_time` of each value, or NO_TIME for None. The usual columns take no Python call per value."""
    kinds = set(map(type, values))
    if kinds == {type(None)}:
        return np.full(len(values), NO_TIME, np.int64)
    try:
        if kinds == {str}:
            return _times_with_zones(values)
        if kinds <= {int, float}:
            return _epoch_times(values)
    except (ValueError, TypeError, OverflowError):
        pass  # One by one, each is either read or refused with its cause.
    return np.array(refusals.map(_parse_optional, values, NO_TIME), np.int64)


def _times_with_zones(texts: Sequence[str]) -> NDArray[np.int64]:
    spans = map(sub, map(datetime.fromisoformat, texts), repeat(EPOCH))  # TypeError without a zone
    return _milliseconds(np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(texts)))


def _epoch_times(values: Sequence[float]) -> NDArray[np.int64]:
    numbers = np.array(values, np.float64)
    if not ((numbers >= _EARLIEST_SECONDS) & (numbers <= _LATEST_MS)).all():
        raise InputError("a time is out of range")
    in_seconds = numbers < _MILLISECONDS_FROM
    times = numbers.astype(np.int64)
    times[in_seconds] = _milliseconds(numbers[in_seconds])
    return times


def _milliseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    """Rounds to microseconds first, because a float may lie just under the millisecond that it stands for."""
    return np.rint(seconds * 1e6).astype(np.int64) // 1000


def _parse_optional(value: object) -> int:
    return NO_TIME if value is None else parse_time(value)


def _not_a_time(value: object) -> ValueError:
    return InputError(
        f"`ts` must be ISO 8601, epoch seconds or epoch milliseconds, but it is {reprlib.repr(value)}"
    )

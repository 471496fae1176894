"""Parses a message's `ts` into milliseconds since the epoch, and its `revision` into an integer."""

import re
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import repeat
from numbers import Integral, Real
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
_INTEGER = re.compile(r"-?\d{1,40}", re.ASCII)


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


def parse_revision(value: object) -> int:
    """Reads an integer of 64 bits, also as text, or a time in ISO 8601, which gives its milliseconds.

    A float is refused. As epoch seconds, 17.5 would be in milliseconds, and outrank the integer 18.
    """
    parsed = value
    if isinstance(value, str):
        with suppress(ValueError):
            parsed = int(value) if _INTEGER.fullmatch(value) else datetime.fromisoformat(value)
    if isinstance(parsed, datetime):
        return parse_time(parsed)
    if isinstance(parsed, Integral) and not isinstance(parsed, bool) and abs(int(parsed)) < 2**63:
        return int(parsed)
    raise InputError(f"`revision` must be an integer of 64 bits or ISO 8601, but it is {reprlib.repr(value)}")


def parse_times(values: Sequence[Any], refusals: Refusals) -> NDArray[np.int64]:
    """`parse_time` of each value, or NO_TIME for None."""
    kinds = set(map(type, values))
    if kinds <= {int, float} and (times := _epoch_times(values)) is not None:
        return times
    return _column(values, kinds, parse_time, refusals)


def parse_revisions(values: Sequence[Any], refusals: Refusals) -> NDArray[np.int64]:
    """`parse_revision` of each value, or NO_TIME for None."""
    kinds = set(map(type, values))
    if kinds == {int} and max(map(abs, values)) < 2**63:
        return np.array(values, np.int64)
    return _column(values, kinds, parse_revision, refusals)


def _column(
    values: Sequence[Any], kinds: set[type], parse: Callable[[object], int], refusals: Refusals
) -> NDArray[np.int64]:
    """Missing values, and ISO 8601 with a zone, take no Python call each if the whole column is such."""
    if kinds == {type(None)}:
        return np.full(len(values), NO_TIME, np.int64)
    if kinds == {str}:
        spans = map(sub, map(datetime.fromisoformat, values), repeat(EPOCH))
        with suppress(ValueError, TypeError):  # Not ISO 8601, or without a zone.
            return _milliseconds(np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(values)))
    parsed = refusals.map(lambda value: NO_TIME if value is None else parse(value), values, NO_TIME)
    return np.array(parsed, np.int64)


def _epoch_times(values: Sequence[float]) -> NDArray[np.int64] | None:
    """None if any is out of range."""
    try:
        numbers = np.array(values, np.float64)
    except OverflowError:
        return None
    if not ((numbers >= _EARLIEST_SECONDS) & (numbers <= _LATEST_MS)).all():
        return None
    in_seconds = numbers < _MILLISECONDS_FROM
    times = numbers.astype(np.int64)
    times[in_seconds] = _milliseconds(numbers[in_seconds])
    return times


def _milliseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    """Rounds to microseconds first, because a float may lie just under the millisecond that it stands for."""
    return np.rint(seconds * 1e6).astype(np.int64) // 1000


def _not_a_time(value: object) -> InputError:
    return InputError(
        f"`ts` must be ISO 8601, epoch seconds or epoch milliseconds, but it is {reprlib.repr(value)}"
    )

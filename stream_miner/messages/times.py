"""Parses a message's `ts` into milliseconds since the epoch, and its `revision` into an integer."""

import re
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.messages.refusals import Refusals
from stream_miner.messages.rfc_3339 import rfc_3339_times
from stream_miner.mining.batch import NO_TIME
from stream_miner.mining.columns.texts import Texts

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
    return _column(values, parse_time, _epoch_times, refusals)


def parse_revisions(values: Sequence[Any], refusals: Refusals) -> NDArray[np.int64]:
    """`parse_revision` of each value, or NO_TIME for None."""
    return _column(values, parse_revision, _integers, refusals)


def _column(
    values: Sequence[Any],
    parse: Callable[[object], int],
    parse_numbers: Callable[[Sequence[Any], set[type]], NDArray[np.int64] | None],
    refusals: Refusals,
) -> NDArray[np.int64]:
    """Missing values, RFC 3339, and a column of numbers take no Python call each."""
    parsed = np.full(len(values), NO_TIME, np.int64)
    kinds: set[type] = {str} if len(values) and type(values[0]) is str else set(map(type, values))
    if kinds <= {type(None)}:
        return parsed
    if str in kinds:
        with suppress(TypeError):
            parsed = rfc_3339_times(*Texts.of(values).arrays)
    elif (numbers := parse_numbers(values, kinds)) is not None:
        return numbers
    for row in np.flatnonzero(parsed == NO_TIME).tolist():
        if values[row] is not None:
            try:
                parsed[row] = parse(values[row])
            except InputError as error:
                refusals.add(row, error)
    return parsed


def _integers(values: Sequence[int], kinds: set[type]) -> NDArray[np.int64] | None:
    return np.array(values, np.int64) if kinds == {int} and max(map(abs, values)) < 2**63 else None


def _epoch_times(values: Sequence[float], kinds: set[type]) -> NDArray[np.int64] | None:
    """None if any is no number, or is out of range."""
    if not kinds <= {int, float}:
        return None
    try:
        numbers = np.array(values, np.float64)
    except OverflowError:
        return None
    if not ((numbers >= _EARLIEST_SECONDS) & (numbers <= _LATEST_MS)).all():
        return None
    in_seconds = numbers < _MILLISECONDS_FROM
    times = numbers.astype(np.int64)
    # Microseconds first, because a float may lie just under the millisecond that it stands for.
    times[in_seconds] = np.rint(numbers[in_seconds] * 1e6).astype(np.int64) // 1000
    return times


def _not_a_time(value: object) -> InputError:
    return InputError(
        f"`ts` must be ISO 8601, epoch seconds or epoch milliseconds, but it is {reprlib.repr(value)}"
    )

"""Reads a column of times in their usual form. Python's `datetime` takes as long as decoding the message."""

import numpy as np

from stream_miner.mining.batch import NO_TIME
from stream_miner.mining.compiler.kernels import Array, inner, kernel

_ZERO, _DASH, _PLUS, _COLON, _DOT, _SPACE, _T, _Z = b"0-+:. TZ"
_UP_TO_SECONDS = len("2026-05-01T09:30:00")
_OFFSET = len("+02:00")
_DAYS_BEFORE_1970 = 719_162
_DAYS_BEFORE_MONTH = (0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365)
_NOT_A_NUMBER = 10_000  # out of range for every field


@kernel
def rfc_3339_times(starts: Array, data: Array) -> Array:
    """Epoch milliseconds, in UTC without a zone. NO_TIME for any other form, or an impossible time."""
    times = np.empty(len(starts) - 1, np.int64)
    for row in range(len(times)):
        times[row] = _time(data, starts[row], starts[row + 1])
    return times


@inner
def _number(data: Array, at: int, digits: int) -> int:
    number = 0
    for position in range(at, at + digits):
        digit = np.int64(data[np.uint64(position)]) - _ZERO
        if not 0 <= digit <= 9:
            return _NOT_A_NUMBER
        number = number * 10 + int(digit)
    return number


@inner
def _minutes(data: Array, at: int) -> int:
    """Of the day, from HH:MM."""
    hours, minutes = _number(data, at, 2), _number(data, at + 3, 2)
    return hours * 60 + minutes if hours < 24 and minutes < 60 and data[at + 2] == _COLON else _NOT_A_NUMBER


@inner
def _days(data: Array, at: int) -> int:
    """Since the epoch, from YYYY-MM-DD; or NO_TIME."""
    year, month, day = _number(data, at, 4), _number(data, at + 5, 2), _number(data, at + 8, 2)
    if not (0 < year < _NOT_A_NUMBER and 0 < month <= 12 and data[at + 4] == data[at + 7] == _DASH):
        return NO_TIME
    is_leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    first = _DAYS_BEFORE_MONTH[month - 1] + (is_leap and month > 2)
    if not 0 < day <= _DAYS_BEFORE_MONTH[month] + (is_leap and month > 1) - first:
        return NO_TIME
    years = year - 1
    return years * 365 + years // 4 - years // 100 + years // 400 + first + day - 1 - _DAYS_BEFORE_1970


@inner
def _time(data: Array, at: int, end: int) -> int:
    if (
        end - at < _UP_TO_SECONDS
        or (data[at + 10] != _T and data[at + 10] != _SPACE)
        or data[at + 16] != _COLON
    ):
        return NO_TIME
    days, minutes, seconds = _days(data, at), _minutes(data, at + 11), _number(data, at + 17, 2)
    at, milliseconds, worth = at + _UP_TO_SECONDS, 0, 100
    if at + 1 < end and data[at] == _DOT and _number(data, at + 1, 1) < 10:
        at += 1
        while at < end and _number(data, at, 1) < 10:
            milliseconds += _number(data, at, 1) * worth
            at, worth = at + 1, worth // 10
    offset = 0 if at == end or (at + 1 == end and data[at] == _Z) else _NOT_A_NUMBER
    if at + _OFFSET == end and (data[at] == _PLUS or data[at] == _DASH):
        offset = _minutes(data, at + 1)
    if days == NO_TIME or seconds >= 60 or max(minutes, offset) == _NOT_A_NUMBER:
        return NO_TIME
    minutes += offset if offset and data[at] == _DASH else -offset
    return ((days * 1440 + minutes) * 60 + seconds) * 1000 + milliseconds

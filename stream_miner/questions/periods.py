"""Moments and calendar periods as a question names them. All results are epoch milliseconds."""

import re
import reprlib
from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from stream_miner.errors import InputError
from stream_miner.messages.times import EPOCH, parse_time

Moment = str | float | date | np.datetime64

CALENDAR_UNITS = ("day", "week", "month")
MAX_PERIODS = 40_000  # the days of a century, so that one stray time of 1970 refuses nothing

_CALENDAR_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", re.ASCII)
_LENGTH = re.compile(r"([1-9]\d{0,4})([hdw])", re.ASCII)
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
_LAST_DAY = date(9999, 11, 1)  # the period after it can still be written


def time_zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"There is no time zone {reprlib.repr(name)}. One is Europe/London.") from None


def parse_moment(value: Moment, zone: tzinfo = UTC) -> int:
    """What a message's `ts` may be, or a date, or the start of a year or month such as "2026-11"."""
    moment: object = value
    try:
        if isinstance(value, np.datetime64):
            moment = value.astype("datetime64[ms]").item()
        elif isinstance(value, str) and (period := _CALENDAR_PERIOD.fullmatch(value)):
            moment = date(*map(int, period.groups("1")))
        elif isinstance(value, str) and ":" in value:
            moment = datetime.fromisoformat(value)
        if isinstance(moment, date) and not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if isinstance(moment, datetime) and not moment.tzinfo:
            moment = moment.replace(tzinfo=zone)
        milliseconds = parse_time(moment)
        _datetime(milliseconds)
    except (ValueError, OverflowError):
        raise InputError(
            f"{reprlib.repr(value)} is not a time. Write 2026-11, 2026-11-01, 2026-11-01T09:30:00Z, "
            "or epoch seconds."
        ) from None
    return milliseconds


def parse_period(text: str) -> tuple[int | None, int | None]:
    """The start and the exclusive end of a year, a month, a day, or FROM..UNTIL with either left out."""
    if ".." in text:
        since, _, until = text.partition("..")
        return parse_moment(since) if since else None, parse_moment(until) if until else None
    period = _CALENDAR_PERIOD.fullmatch(text)
    if not period or int(period[1]) >= _LAST_DAY.year:
        raise InputError(
            f"{reprlib.repr(text)} is neither a period (2026, 2026-11, 2026-11-05, FROM..UNTIL) "
            "nor LABEL=VALUE."
        )
    start = _datetime(parse_moment(text))
    end = start + timedelta(days=1) if period[3] else _months_on(start, 1 if period[2] else 12)
    return parse_time(start), parse_time(end)


def one_period_before(end: int, length: str) -> int:
    """`length` is day, week or month, or so many hours, days or weeks: 12h, 28d, 2w."""
    fixed = _LENGTH.fullmatch({"day": "1d", "week": "1w"}.get(length, length))
    if not fixed and length != "month":
        raise InputError(
            f"A period's length is day, week, month, 12h, 28d or 2w, not {reprlib.repr(length)}."
        )
    try:
        moment = _datetime(end)
        hours = int(fixed[1]) * _HOURS[fixed[2]] if fixed else 0
        return parse_time(moment - timedelta(hours=hours) if fixed else _months_on(moment, -1))
    except (ValueError, OverflowError):
        raise InputError(f"Two periods of {length} reach back before the year 1.") from None


def calendar(first: int, last: int, unit: str, zone: tzinfo) -> tuple[list[date], list[int]]:
    """The first day and the start of each period from one moment to another. Weeks begin on Monday."""
    days_apart = (last - first) / timedelta(days=1).total_seconds() / 1000
    if days_apart > MAX_PERIODS * {"day": 1, "week": 7, "month": 30}[unit]:
        raise InputError(
            f"The baskets lie between {iso(first)} and {iso(last)}, which is more than {MAX_PERIODS:,} "
            f"{unit}s. Narrow the period with since and until."
        )
    day = _datetime(first).astimezone(zone).date()
    day -= timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])
    days, starts = [], []
    while day <= _LAST_DAY and (start := parse_time(datetime.combine(day, time(), zone))) <= last:
        days.append(day)
        starts.append(start)
        day += timedelta(days={"day": 1, "week": 7, "month": monthrange(day.year, day.month)[1]}[unit])
    return days, starts


def iso(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    precision = "milliseconds" if milliseconds % 1000 else "seconds"
    return _datetime(milliseconds).isoformat(timespec=precision).replace("+00:00", "Z")


def _datetime(milliseconds: int) -> datetime:
    return EPOCH + timedelta(milliseconds=milliseconds)


def _months_on(moment: datetime, months: int) -> datetime:
    """The same day of another month, or its last if it is shorter."""
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))

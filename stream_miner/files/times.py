"""Reads a column of times. Whether its dates have the day or the month first is decided for all of it."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.columns import TEXT, decoded, distinct_cells, text
from stream_miner.files.file_options import ChoiceError
from stream_miner.messages.refusals import FirstRefusalRaises
from stream_miner.messages.times import parse_time, parse_times
from stream_miner.mining.batch import NO_TIME
from stream_miner.mining.compiler.kernels import Array

_DAYS = ("%m/%d/%Y", "%d/%m/%Y", "%m-%d-%Y", "%d-%m-%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_PATTERNS = [*(day + hour for day in _DAYS for hour in _HOURS), "%Y-%m-%d %H:%M:%S UTC"]
# As epoch seconds these all fall on the first of January 1970; as a spreadsheet's days, from 1982 to 2036.
_SERIAL_DAY = re.compile(r"[34]\d{4}([.,]\d+)?")


def find_time_format(parts: Iterable[pa.Array], name: str) -> str | None:
    """The one pattern that fits, or None for what a message's `ts` may be. Reads only until it is clear."""
    patterns, doubtful = _PATTERNS, None
    for values in parts:
        if decoded(values[:0]).type != TEXT:
            return None
        texts = list(filter(None, distinct_cells(values, name)[0]))
        if texts and all(map(_SERIAL_DAY.fullmatch, texts)):
            cause = f"column {name!r} holds numbers such as {texts[0]}. Save a spreadsheet's days as dates."
            raise ChoiceError(cause, {"they are seconds": {"time_format": "epoch"}})
        readings = {}
        for pattern in patterns:
            with suppress(InputError):
                readings[pattern] = _in_format(texts, name, pattern).tobytes()
        if len(readings) < 2:
            return next(iter(readings), None if patterns is _PATTERNS else patterns[0])
        patterns, doubtful = (
            list(readings),
            doubtful or (texts[0] if len(set(readings.values())) > 1 else None),
        )
    if doubtful:
        choices = {
            f"the {'day' if each[1] == 'd' else 'month'} is first": {"time_format": each} for each in patterns
        }
        raise ChoiceError(f"in column {name!r}, {doubtful!r} may have its day or month first.", choices)
    return patterns[0]


def epoch_ms(values: pa.Array, name: str, time_format: str | None) -> Array:
    """Each row's time, or NO_TIME where it has none."""
    values = decoded(values)
    if values.type == TEXT and not time_format:
        values = _iso_times(text(values, name))
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        milliseconds = values.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
        return np.asarray(milliseconds.fill_null(NO_TIME).to_numpy())
    cells, codes = distinct_cells(values, name)
    texts = [cell or None for cell in cells]
    if time_format and time_format != "epoch":
        return _in_format(texts, name, time_format).take(codes)
    try:
        return parse_times(texts, FirstRefusalRaises(lambda _: f"column {name!r}")).take(codes)
    except InputError as error:
        raise InputError(f"{error} For another form give --time-format, such as '%d/%m/%y %H:%M'.") from None


def _iso_times(cells: pa.Array) -> pa.Array:
    """Timestamps, if Arrow can read the whole column at once."""
    filled = pc.if_else(pc.equal(cells, ""), None, cells)
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            filled.drop_null()[:1].cast(pa.timestamp("us", zone))  # A failing cast is slow: try one first.
            return filled.cast(pa.timestamp("us", zone))
    return cells


def _in_format(texts: Sequence[str | None], name: str, pattern: str) -> Array:
    try:
        return np.array(
            [parse_time(datetime.strptime(cell, pattern)) if cell else NO_TIME for cell in texts], np.int64
        )
    except (ValueError, re.error) as error:
        raise InputError(f"column {name!r}: {error}.") from None

"""Reads one Arrow column as ids, as flags or as times."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.layouts import ABSENT, PRESENT
from stream_miner.messages.refusals import FirstRefusalRaises
from stream_miner.messages.times import parse_time, parse_times
from stream_miner.mining.batch import NO_TIME
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array

TEXT = pa.large_string()

_DAYS = ("%m/%d/%Y", "%d/%m/%Y", "%m-%d-%Y", "%d-%m-%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# As epoch seconds these all fall on the first of January 1970; as a spreadsheet's days, from 1982 to 2036.
_SERIAL_DAY = re.compile(r"[34]\d{4}([.,]\d+)?")


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


@contextmanager
def converting(values: pa.Array, name: str) -> Iterator[None]:
    """Around an Arrow call that fails only if the column has an unsuitable type or value."""
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError) as error:
        raise InputError(f"the {values.type} values of column {name!r} cannot be read: {error}") from None


def whole(column: pa.ChunkedArray) -> pa.Array:
    """The chunks as one array, with any dictionary encoding undone."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(pa.int32(), _plain(column.type.value_type)))
        return column.cast(column.type.value_type).combine_chunks()
    return column.cast(_plain(column.type)).combine_chunks()


def ids(values: pa.Array, name: str, trim: bool = True) -> pa.Array:
    """Text without nulls. Spaces around a cell are trimmed, but a list's items are kept as given."""
    if pa.types.is_dictionary(values.type):
        return ids(values.dictionary, name, trim).take(values.indices).fill_null("")
    if not (is_text(values.type) or pa.types.is_integer(values.type) or values.null_count == len(values)):
        remedy = ' In pandas, integers with gaps need .astype("Int64").' * pa.types.is_floating(values.type)
        raise InputError(f"column {name!r} holds {values.type} values, but ids are text or integers.{remedy}")
    text = values.cast(TEXT).fill_null("")
    return pc.utf8_trim_whitespace(text) if trim else text


def split(cells: pa.Array, name: str, separator: str) -> pa.Array:
    return pc.split_pattern(ids(cells, name), separator)


def as_texts(text: pa.Array) -> Texts:
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return Texts(bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]])


def as_arrow(texts: Texts) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(texts), *map(pa.py_buffer, texts.arrays))


def flags(values: pa.Array, name: str, remedy: str = "") -> Array:
    """Which rows hold a mark for true, such as 1, yes or x."""
    if pa.types.is_nested(values.type):
        raise InputError(f"column {name!r} holds {values.type} values. Name the items' column.")
    if not pa.types.is_boolean(values.type):
        with converting(values, name):
            coded = values.dictionary_encode()
            distinct = coded.dictionary.to_pylist()
        words = ["" if word is None else str(word).strip().lower() for word in distinct]
        for word in words:
            if word not in PRESENT and word not in ABSENT:
                raise InputError(f"column {name!r} holds {word[:40]!r}, not true or false, 1 or 0.{remedy}")
        values = pa.array([word in PRESENT for word in words], pa.bool_()).take(coded.indices)
    return np.asarray(values.fill_null(False).to_numpy(zero_copy_only=False))


def epoch_ms(values: pa.Array, name: str, time_format: str | None = None) -> Array:
    """Each row's time, or NO_TIME where it has none."""
    if time_format and not is_text(values.type):
        with converting(values, name):
            values = values.cast(TEXT)
    if is_text(values.type):
        values = ids(values, name)
        values = pc.if_else(pc.equal(values, ""), None, values)
        if not time_format:
            values = _iso_times(values)
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        milliseconds = values.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
        return np.asarray(milliseconds.fill_null(NO_TIME).to_numpy())
    with converting(values, name):
        coded = values.dictionary_encode()
        distinct = coded.dictionary.drop_null().to_pylist()
    if is_text(values.type):
        times = _written_times(distinct, name, time_format)
    else:
        times = parse_times(distinct, FirstRefusalRaises(lambda _: f"column {name!r}"))
    return np.asarray(np.append(times, NO_TIME)[coded.indices.fill_null(len(distinct)).to_numpy()])


def _plain(kind: pa.DataType) -> pa.DataType:
    return TEXT if is_text(kind) or pa.types.is_null(kind) else kind


def _iso_times(text: pa.Array) -> pa.Array:
    """Timestamps, if Arrow can read the whole column at once."""
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            text.drop_null()[:1].cast(pa.timestamp("us", zone))  # A failing cast is slow: try one first.
            return text.cast(pa.timestamp("us", zone))
    return text


def _written_times(texts: Sequence[str], name: str, time_format: str | None) -> Array:
    if time_format and time_format != "epoch":
        return _in_format(texts, name, time_format)
    if not time_format and texts and all(map(_SERIAL_DAY.fullmatch, texts)):
        raise InputError(
            f"column {name!r} holds numbers such as {texts[0]}, which may be a spreadsheet's days. "
            "Save them as dates, or give --time-format epoch if they are seconds."
        )
    try:
        return parse_times(texts, FirstRefusalRaises(lambda _: f"column {name!r}"))
    except InputError as error:
        not_iso = error
    readings = {}
    for pattern in (day + hour for day in _DAYS for hour in _HOURS):
        with suppress(InputError):
            readings[pattern] = _in_format(texts, name, pattern)
    if not readings:
        raise InputError(f"{not_iso} For another form give --time-format, such as '%d/%m/%y %H:%M'.")
    first, *others = readings.values()
    if any((other != first).any() for other in others):
        choices = " or ".join(f"--time-format '{pattern}'" for pattern in readings)
        raise InputError(f"in column {name!r}, {texts[0]!r} may have its day or month first. Give {choices}.")
    return first


def _in_format(texts: Sequence[str], name: str, pattern: str) -> Array:
    try:
        moments = [datetime.strptime(text, pattern) for text in texts]
    except (ValueError, re.error) as error:
        raise InputError(f"column {name!r}: {error}.") from None
    return np.array(list(map(parse_time, moments)), np.int64)

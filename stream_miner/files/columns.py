"""Reads one Arrow column as text, as codes or as flags."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.cells import presence
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array

TEXT = pa.large_string()


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


@contextmanager
def converting(values: pa.Array, name: str) -> Iterator[None]:
    """Around an Arrow call that fails only if the column has an unsuitable type or value."""
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError) as error:
        raise InputError(f"the {values.type} values of column {name!r} cannot be read: {error}") from None


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, in which all text has one type."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        column = column.cast(pa.dictionary(pa.int32(), _plain(kind.value_type)))
    elif _plain(kind) != kind:
        column = column.cast(TEXT)
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def _plain(kind: pa.DataType) -> pa.DataType:
    return TEXT if kind in (pa.string(), pa.string_view(), pa.null()) else kind


def decoded(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def text(values: pa.Array, name: str) -> pa.Array:
    """Without nulls, and without spaces around a cell."""
    with converting(values, name):
        cells = decoded(values).cast(TEXT)
    cells = cells.fill_null("") if cells.null_count else cells
    return cells if pa.types.is_integer(values.type) else pc.utf8_trim_whitespace(cells)


def check_ids(values: pa.Array, name: str, or_dates: bool = False) -> pa.Array:
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    fits = kind == TEXT or pa.types.is_integer(kind) or (or_dates and pa.types.is_temporal(kind))
    if not fits and values.null_count < len(values):
        remedy = ' In pandas, integers with gaps need .astype("Int64").' * pa.types.is_floating(kind)
        raise InputError(f"column {name!r} holds {kind} values, but ids are text or integers.{remedy}")
    return values


def encode(values: pa.Array, name: str, table: TextTable) -> Array:
    """The codes of the cells' untrimmed text. Of other types, only the distinct values are made text."""
    if values.type == TEXT:
        return table.codes(as_texts(values.fill_null("") if values.null_count else values))
    is_whole = pa.types.is_signed_integer(values.type) and len(values) and not values.null_count
    low, high = (each.as_py() for each in pc.min_max(values).values()) if is_whole else (0, -1)
    with converting(values, name):
        if 0 <= high - low < len(values):  # Close numbers need no hashing.
            indexes, distinct = (
                values.to_numpy().astype(np.int64, copy=False) - low,
                pa.array(np.arange(low, high + 1)),
            )
        else:
            coded = values.dictionary_encode()
            indexes = coded.indices.fill_null(len(coded.dictionary)).to_numpy()
            distinct = pa.concat_arrays([coded.dictionary, pa.nulls(1, coded.dictionary.type)])
        used, codes = np.zeros(len(distinct), np.bool_), np.zeros(len(distinct), np.int32)
        used[indexes] = True
        codes[used] = encode(distinct.filter(used).cast(TEXT), name, table)
    return np.asarray(codes.take(indexes))


def distinct_cells(values: pa.Array, name: str) -> tuple[list[str], Array]:
    """The different cells, trimmed, and the index of each row's."""
    table = TextTable()
    codes = encode(values, name, table)
    return list(map(str.strip, table.texts().tolist())), codes


def changes(values: pa.Array, name: str) -> Array:
    """For each row but the first, whether it may differ from the one above."""
    values = values.indices if pa.types.is_dictionary(values.type) else values
    if pa.types.is_integer(values.type) and not values.null_count:
        numbers = values.to_numpy()
        return np.asarray(numbers[1:] != numbers[:-1])
    with converting(values, name):
        return np.asarray(pc.not_equal(values[1:], values[:-1]).fill_null(True))


def as_texts(cells: pa.Array) -> Texts:
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells) + 1]
    starts = bounds - bounds[0] if bounds[0] or not bounds.flags.writeable else bounds
    return Texts(starts, np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]])


def as_arrow(texts: Texts) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(texts), *map(pa.py_buffer, texts.arrays))


def flags(values: pa.Array, name: str) -> Array:
    """Which rows hold a mark for true, such as yes or x, or a quantity above zero."""
    if (
        pa.types.is_boolean(values.type)
        or pa.types.is_integer(values.type)
        or pa.types.is_floating(values.type)
    ):
        return np.asarray(values.to_numpy(zero_copy_only=False).astype(np.float32) > 0)
    words, codes = distinct_cells(values, name)
    if None in (marks := list(map(presence, words))):
        odd = words[marks.index(None)]
        raise InputError(f"column {name!r} holds {odd[:40]!r}, which is neither a flag nor a quantity.")
    return np.array(marks, np.bool_).take(codes)

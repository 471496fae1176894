"""Reads one Arrow column as text, as codes or as flags."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.cells import presence
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.label_column import LabelColumn as Coded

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
        return pc.utf8_trim_whitespace(decoded(values).cast(TEXT).fill_null(""))


def check_ids(values: pa.Array, name: str) -> pa.Array:
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    if not (kind == TEXT or pa.types.is_integer(kind) or values.null_count == len(values)):
        remedy = ' In pandas, integers with gaps need .astype("Int64").' * pa.types.is_floating(kind)
        raise InputError(f"column {name!r} holds {kind} values, but ids are text or integers.{remedy}")
    return values


def coded(values: pa.Array, name: str, trim: bool = True) -> Coded:
    """Only distinct values become text. Unless they came coded, they are in the order of their first rows."""
    if values.type == TEXT:
        raw = Coded.of(as_texts(values.fill_null("") if values.null_count else values))
        distinct, codes = as_arrow(raw.values), raw.codes
    elif pa.types.is_dictionary(values.type):
        codes = values.indices.fill_null(len(values.dictionary)).to_numpy()
        used = np.zeros(len(values.dictionary) + 1, np.bool_)
        used[codes] = True
        distinct = pa.concat_arrays([values.dictionary, pa.nulls(1, values.dictionary.type)]).filter(used)
        codes = (used.cumsum(dtype=np.int32) - 1).take(codes)
    else:
        with converting(values, name):
            encoded = values.dictionary_encode(null_encoding="encode")
        distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    clean = Coded.of(as_texts(text(distinct, name) if trim else distinct.cast(TEXT).fill_null("")))
    return Coded(clean.values, codes if len(clean.values) == len(distinct) else clean.codes.take(codes))


def as_texts(cells: pa.Array) -> Texts:
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells) + 1]
    return Texts(bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]])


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
    column = coded(values, name)
    marks = {word: presence(word) for word in column.values.tolist()}
    for word in (word for word, mark in marks.items() if mark is None):
        raise InputError(f"column {name!r} holds {word[:40]!r}, which is neither a flag nor a quantity.")
    return np.array(list(marks.values()), np.bool_).take(column.codes)

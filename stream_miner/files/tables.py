"""Delimited text, Parquet, and pandas, Polars and Arrow tables, as successive parts of Arrow columns."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stream_miner.errors import InputError
from stream_miner.files.cells import Row
from stream_miner.files.columns import TEXT, as_arrow, is_list, text, whole
from stream_miner.files.delimited import HEAD_ROWS, Delimited
from stream_miner.files.layouts import Shape
from stream_miner.files.sources import Source
from stream_miner.mining.batch import as_text
from stream_miner.mining.columns.texts import Texts

Part = dict[int, pa.Array]
Parts = Callable[[Sequence[int]], Iterator[Part]]
"""Reads the columns at these positions from the start."""

_CELLS_AT_A_TIME = 2_000_000
_HEAD_CELLS = 100_000


@dataclass
class Frame:
    """A table that knows its columns' names. It has at least one part."""

    names: Row
    parts: Parts
    lists: list[int]  # The columns that hold lists.
    is_pivot: bool = False

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        """The header and the rows as text. With a `limit`, only so many of the first part."""
        yield self.names
        for part in self.parts(range(len(self.names))):
            cells = (
                pa.nulls(len(each[:limit])) if pa.types.is_nested(each.type) else each[:limit]
                for each in part.values()
            )
            yield from map(
                list, zip(*(each.to_pylist() for each in map(text, cells, self.names)), strict=True)
            )
            if limit:
                return

    @cached_property
    def head(self) -> list[Row]:
        return list(self.rows(min(HEAD_ROWS, 20 + _HEAD_CELLS // len(self.names))))


def text_parts(table: Delimited, shape: Shape) -> Parts:
    """Arrow reads the blocks in which each line is a whole row. Only `csv` finds a stray quote."""
    width = len(shape.header)
    header = table.raw_head[shape.start - 1][:width] if shape.has_header else None
    columns = list(map(str, range(max(width, len(table.head[shape.start - shape.has_header])))))

    def by_arrow(wanted: Sequence[int], block: str, lines: int) -> Part | None:
        last_line = block[block.rfind("\n", 0, -1) + 1 :]
        if '"' in block and (last_line.count('"') % 2 or f'{table.delimiter} "' in block):
            return None
        names = [columns[at] for at in wanted]
        with suppress(ValueError):
            read = pyarrow.csv.read_csv(
                pa.py_buffer(block.encode()),
                pyarrow.csv.ReadOptions(column_names=columns),
                pyarrow.csv.ParseOptions(delimiter=table.delimiter, newlines_in_values='"' in block),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, TEXT), include_columns=names
                ),
            )
            joined = header and all(pc.index(read[columns[at]], header[at]).as_py() >= 0 for at in wanted)
            if len(read) == lines and not joined:
                return dict(zip(wanted, map(whole, read.columns), strict=True))
        return None

    def parts(wanted: Sequence[int]) -> Iterator[Part]:
        for chunk in table.source.reporting(table.chunks(shape.start, width, partial(by_arrow, wanted))):
            if isinstance(chunk, list):  # Files that were joined end to end repeat the header.
                rows = [row for row in chunk if row != header]
                chunk = {at: as_arrow(Texts.of(list(map(itemgetter(at), rows)))) for at in wanted}
            yield chunk

    return parts


def _parquet_frame(source: Source) -> Frame:
    import pyarrow.parquet

    with _parquet_errors():
        file = pyarrow.parquet.ParquetFile(source.binary())
        empty = frame_of(file.schema_arrow.empty_table())

    def parts(wanted: Sequence[int]) -> Iterator[Part]:
        names = [empty.names[at] for at in wanted]
        with _parquet_errors():
            for part in source.reporting(
                file.iter_batches(1 + _CELLS_AT_A_TIME // (8 + len(names)), columns=names)
            ):
                part.validate(full=True)  # Reading does not check that text is UTF-8.
                yield {at: whole(part[empty.names[at]]) for at in wanted}

    return Frame(empty.names, parts, empty.lists) if file.metadata.num_rows else empty


@contextmanager
def _parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError) as error:
        raise InputError(f"the Parquet data is damaged or cut off ({str(error).strip()}).") from None


def frame_of(data: Any, wanted: Sequence[str] | None = None) -> Frame:
    """Of Parquet or a frame.

    A pandas index becomes a column if its name is `wanted`; by default any is.
    """
    if isinstance(data, Source):
        return _parquet_frame(data)
    pandas, is_pivot = sys.modules.get("pandas"), False
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        data = data.to_frame() if data.ndim == 1 else data
        if data.columns.nlevels > 1:  # As `pivot` gives without `values`.
            if data.columns.droplevel(-1).nunique() != 1:
                raise InputError(
                    "the frame's columns have several levels. Give `pivot` one column of `values`."
                )
            data = data.droplevel(list(range(data.columns.nlevels - 1)), axis=1)
        is_pivot = data.columns.name is not None
        if index := [
            name for name in data.index.names if name in (wanted or [name]) and name not in (None, *data)
        ]:
            data = data.reset_index(index)
        names, series = list(map(str, data.columns)), [each for _, each in data.items()]
        lists = [at for at, each in enumerate(series) if _holds_lists(each)]
        # Columns that are not read may hold anything, and Arrow would refuse some of it.
        column = cache(lambda at: whole(_array_of_series(series[at], names[at], at in lists)))
    else:
        try:
            table = pa.table(data)
        except (pa.ArrowInvalid, TypeError) as error:
            raise InputError(f"the {type(data).__name__} is not a table: {error}") from None
        names, column = table.column_names, cache(lambda at: whole(table[at]))
        lists = [at for at, kind in enumerate(table.schema.types) if is_list(kind)]
    if not names:
        raise InputError("the table has no columns.")
    return Frame(names, lambda wanted: iter([{at: column(at) for at in wanted}]), lists, is_pivot)


def _holds_lists(series: Any) -> bool:
    first = (
        series.head(HEAD_ROWS).dropna()[:1].tolist()
        if series.dtype.kind == "O" and series.dtype != "str"
        else []
    )
    return any(isinstance(cell, Iterable) and not isinstance(cell, str | bytes | dict) for cell in first)


def _array_of_series(series: Any, name: str, holds_lists: bool) -> pa.Array:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        return pa.array(series, from_pandas=True)
    try:
        if holds_lists:  # Such as pandas' own arrays, which `unique` gives.
            return pa.array(series.map(list, na_action="ignore"), from_pandas=True)
        # Spreadsheets give codes such as 71053 and "85123A" in one column, which Arrow cannot type.
        codes, distinct = series.factorize()
        return pa.array(list(map(as_text, distinct)), TEXT).take(pa.array(codes, mask=codes < 0))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"column {name!r} mixes types: give text, integers, or lists of just one.") from None

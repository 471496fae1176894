"""Reads the files that have named columns, delimited or Parquet, as Arrow tables of baskets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.columns import TEXT, as_arrow, converting, whole
from stream_miner.files.delimited import Delimited, find_column
from stream_miner.files.file_options import FileOptions
from stream_miner.files.frames import Columns, batches_of_tables
from stream_miner.files.layouts import ABSENT, PRESENT, one_hot_header, refuse_packed_items
from stream_miner.files.sources import Source
from stream_miner.mining.batch import Batch
from stream_miner.mining.columns.texts import Texts

_CELLS_AT_A_TIME = 2_000_000
_MOST_ROWS_AT_A_TIME = 100_000

Drops = list[tuple[str, str]]


def read_parquet(source: Source, options: FileOptions) -> Iterator[Batch]:
    import pyarrow.parquet

    with _parquet_errors():
        file = pyarrow.parquet.ParquetFile(source.binary())
        schema = file.schema_arrow
    columns, drops, needed = _roles(schema.names, options)
    size = min(_MOST_ROWS_AT_A_TIME, 1 + _CELLS_AT_A_TIME // max(len(needed), 1))

    def tables() -> Iterator[pa.Table]:
        yield schema.empty_table().select(needed)  # A file without rows has no part of its own.
        with _parquet_errors():
            for part in file.iter_batches(size, columns=needed):
                part.validate(full=True)  # Reading does not check that text is UTF-8.
                yield pa.table(part)

    return _batches(source.reporting(tables()), columns, drops)


@contextmanager
def _parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet data is damaged or cut off ({str(error).strip()}).") from None


def read_table(table: Delimited, options: FileOptions) -> Iterator[Batch]:
    named = Columns(options.basket_column, options.item_column, options.time_column).named
    start = table.header_with(named) if named else one_hot_header(table.head) or table.find_header(any) or 0
    header = table.head[start]
    columns, drops, needed = _roles(header, options)
    if not named and header[0]:
        firsts = [row[0].lower() for row in table.head[start + 1 :] if row]
        if len(set(firsts)) == len(firsts) and not set(firsts) <= PRESENT | ABSENT:
            needed = needed[1:]  # Row labels. Only --basket-column makes them ids, which replace baskets.
    if columns.basket and columns.item and options.item_separator is None:
        basket, item = header.index(columns.basket), header.index(columns.item)
        rows = [row for row in table.head[start + 1 :] if len(row) > max(basket, item)]
        if len({row[basket] for row in rows}) == len(rows):
            refuse_packed_items([row[item] for row in rows])
    wanted = set(needed) - {""}
    indexes = [index for index, name in enumerate(header) if name in wanted]
    return _batches(table.source.reporting(_text_tables(table, start, indexes)), columns, drops)


def _roles(header: Sequence[str], options: FileOptions) -> tuple[Columns, Drops, list[str]]:
    if options.time_format and not options.time_column:
        raise InputError("--time-format needs --time-column.")
    if options.layout == "one-hot":
        options.refuse(["item_column"], "a one-hot table")
    if options.item_separator and not options.item_column:
        raise InputError("--item-separator needs --item-column in a table with a header.")
    columns = Columns(options.basket_column, options.item_column, options.time_column).spelt_as_in(header)
    drops = []
    for drop in options.drop or ():
        name, equals, pattern = drop.partition("=")
        if not equals:
            raise InputError(f"--drop takes COLUMN=TEXT, such as 'InvoiceNo=C*', not {drop!r}.")
        drops.append((header[find_column(header, name)], pattern.strip()))
    needed = dict.fromkeys([*columns.needed(header), *(name for name, _ in drops)])
    columns = replace(columns, time_format=options.time_format, item_separator=options.item_separator)
    return columns, drops, list(needed)


def _batches(tables: Iterable[pa.Table], columns: Columns, drops: Drops) -> Iterator[Batch]:
    return filter(len, batches_of_tables((_without(table, drops) for table in tables), columns))


def _without(table: pa.Table, drops: Drops) -> pa.Table:
    for name, pattern in drops:
        with converting(table[name], name):
            cells = pc.utf8_trim_whitespace(whole(table[name]).cast(TEXT).fill_null(""))
        like = re.sub(r"[%_\\]", r"\\\g<0>", pattern).replace("*", "%")
        table = table.filter(pc.invert(pc.match_like(cells, like)))
    return table


def _text_tables(table: Delimited, start: int, indexes: Sequence[int]) -> Iterator[pa.Table]:
    names = [table.head[start][index] for index in indexes]
    for _, rows in table.records(start):
        filled = list(filter(any, rows))
        yield pa.table([as_arrow(Texts.of(list(map(itemgetter(at), filled)))) for at in indexes], names)

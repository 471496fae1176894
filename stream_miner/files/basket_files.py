"""Reads baskets from a file of any layout, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stream_miner.errors import InputError
from stream_miner.files.delimited import Delimited
from stream_miner.files.file_options import COLUMN_OPTIONS, FileOptions
from stream_miner.files.layouts import FIMI_COMMENTS, Shape, find_shape, refuse_packed_items
from stream_miner.files.sources import Progress, Source, open_source
from stream_miner.messages.baskets import batch_of_lines
from stream_miner.mining.batch import Batch

_CHUNK_CHARACTERS = 4_000_000
_TABLE_OPTIONS = (*COLUMN_OPTIONS, "delimiter", "item_separator")


def read_baskets(path: Path | str, progress: Progress | None = None, **options: Any) -> Iterator[Batch]:
    """The baskets of a file ("-" is standard input), in order. `options` are those of FileOptions.

    `progress` is told the bytes read and the file's size. Raises InputError naming the file and the cause.
    """
    chosen = FileOptions(**options)
    with open_source(path, chosen.encoding, chosen.skip_lines, progress) as source:
        yield from _batches(source, chosen)


def _batches(source: Source, options: FileOptions) -> Iterator[Batch]:
    # Arrow is imported only for the files that need it: loading it takes longer than mining a small one.
    if source.is_parquet:
        from stream_miner.files.column_files import read_parquet

        options.refuse(("layout", "delimiter", "encoding", "skip_lines"), "Parquet")
        return read_parquet(source, options)
    if options.layout == "jsonl" or (not options.layout and source.is_json):
        options.refuse(_TABLE_OPTIONS, "JSON Lines")
        return _read_json_lines(source)
    if options.layout == "fimi":
        return _read_fimi(source, options)
    table = Delimited(source, options.delimiter)
    if not any(table.head):
        raise InputError("the file is empty.")
    shape = _shape(table, options)
    if shape.layout in ("lines", "one-hot"):
        from stream_miner.files.column_files import read_table

        return read_table(table, options)
    return _read_fimi(source, options) if shape.layout == "fimi" else _read_rows(table, shape, options)


def _shape(table: Delimited, options: FileOptions) -> Shape:
    if options.layout == "lines" and not options.item_column:
        raise InputError("--layout lines needs --basket-column NAME --item-column NAME.")
    if options.layout:
        return Shape(options.layout, 0)
    if options.basket_column or options.item_column or options.time_column:
        return Shape("lines" if options.item_column else "one-hot", 0)
    return find_shape(table)


def _read_json_lines(source: Source) -> Iterator[Batch]:
    number = source.skip_lines + 1
    for lines in source.reporting(_line_chunks(source)):
        yield batch_of_lines(list(map(str.encode, lines)), number)
        number += len(lines)


def _read_fimi(source: Source, options: FileOptions) -> Iterator[Batch]:
    options.refuse(_TABLE_OPTIONS, "FIMI text")
    for lines in source.reporting(_line_chunks(source)):
        if lines[-1].rstrip().endswith(" -2"):
            raise InputError("its lines end in -2, as SPMF's sequences do. Give a basket on each line.")
        yield Batch.of([line.split() for line in lines if line.strip() and line[0] not in FIMI_COMMENTS])


def _line_chunks(source: Source) -> Iterator[list[str]]:
    with source.text() as text:
        while lines := text.readlines(_CHUNK_CHARACTERS):
            yield lines


def _read_rows(table: Delimited, shape: Shape, options: FileOptions) -> Iterator[Batch]:
    options.refuse(COLUMN_OPTIONS, "a file with a basket per row")
    first_item, separator = int(shape.layout == "numbered-rows"), options.item_separator
    head = [row[first_item:] for row in table.head[shape.start :]]
    if separator is None and all(len(row) <= 1 for row in head):
        refuse_packed_items([row[0] for row in head if row])
    for _, rows in table.source.reporting(table.chunks(shape.start)):
        cells = (row[first_item:] for row in rows)
        if separator:
            cells = (separator.join(row).split(separator) for row in cells)
        baskets = (list(filter(None, map(str.strip, row))) for row in cells)
        yield Batch.of(list(filter(None, baskets)))

"""Reads baskets from a file of any format and layout, or from a frame, a batch at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from os import PathLike
from typing import Any

import msgspec

from stream_miner.errors import InputError
from stream_miner.files.arff import arff_baskets, is_arff
from stream_miner.files.cells import Row, are_lists, list_items, refuse_packed_items
from stream_miner.files.delimited import BLOCK_CHARACTERS, Delimited, find_named
from stream_miner.files.file_options import FileOptions
from stream_miner.files.fimi import fimi_baskets, is_fimi
from stream_miner.files.layouts import BY_ROWS, Shape, find_shape
from stream_miner.files.notes import Notes
from stream_miner.files.sources import Chunk, Progress, Source, open_source
from stream_miner.messages.baskets import batch_of_lines
from stream_miner.mining.batch import Batch

_BASKETS_AT_A_TIME = 20_000


def read_baskets(data: Any, notes: Notes, progress: Progress | None = None, **given: Any) -> Iterator[Batch]:
    """The baskets of a frame, or of the file at a path ("-" is standard input). `given` are FileOptions.

    `progress` is told the bytes read and the file's size. Raises InputError naming the file and the cause.
    """
    options = FileOptions(**given)
    if isinstance(data, str | PathLike):
        with open_source(data, options.encoding, options.sheet) as source:
            source.skip_lines, source.progress = options.skip_lines, progress
            yield from notes.watching(filter(len, _batches(source, options, notes)), options.labels)
    else:
        from stream_miner.files.table_baskets import frame_baskets

        yield from notes.watching(frame_baskets(data, options, notes), options.labels)


def _batches(source: Source, options: FileOptions, notes: Notes) -> Iterator[Batch]:
    # Arrow is imported only for the files that need it: loading it takes longer than mining a small one.
    if source.is_parquet:
        from stream_miner.files.table_baskets import frame_baskets

        return frame_baskets(source, options, notes)
    if options.layout == "jsonl" or (not options.layout and source.is_json):
        notes.layout, batches = "JSON", _read_json(source, options)
    elif is_arff(source.start):
        notes.layout, batches = "ARFF", _read_lines(source, lambda text: arff_baskets(text, options.layout))
    elif is_fimi(table := Delimited(source, options.delimiter), options):
        notes.layout, batches = "FIMI text", _read_lines(source, lambda text: fimi_baskets(text, notes.names))
    else:
        shape = find_shape(table, options)
        labelled = find_named(shape.header, options.labels) is not None
        if shape.layout in BY_ROWS and not (options.columns or options.drop or labelled):
            return _read_rows(table, shape, options, notes)
        from stream_miner.files.table_baskets import table_baskets
        from stream_miner.files.tables import text_parts

        return table_baskets(text_parts(table, shape), shape, options, notes)
    options.refuse(notes.layout, "basket_column", "item_column", "time_column", "drop", "item_separator")
    options.refuse(notes.layout, "header", "delimiter")
    return batches


def _read_json(source: Source, options: FileOptions) -> Iterator[Batch]:
    """A message or a list of items on each line, or one array of them."""
    number, start = source.skip_lines + 1, source.start.lstrip()
    with source.text() as text:
        chunks: Iterator[list[bytes]]
        if re.match(r"\[\s*[\[{]", start):
            try:
                chunks = _chunks(map(bytes, msgspec.json.decode(text.read(), type=list[msgspec.Raw])))
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(f"it is not a JSON array: {error}") from None
        else:
            chunks = iter(lambda: list(map(str.encode, text.readlines(BLOCK_CHARACTERS))), [])
        for lines in source.reporting(chunks):
            if start.startswith("["):
                lines = [b'{"items":%b}' % line if line.lstrip().startswith(b"[") else line for line in lines]
            yield batch_of_lines(lines, number, options.labels)
            number += len(lines)


def _chunks(values: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    remaining = iter(values)
    return iter(lambda: list(islice(remaining, _BASKETS_AT_A_TIME)), [])


def _read_lines(source: Source, baskets_of: Callable[[Iterable[str]], Iterable[Row]]) -> Iterator[Batch]:
    with source.text() as text:
        yield from map(Batch.of, source.reporting(_chunks(baskets_of(text))))


def _read_rows(table: Delimited, shape: Shape, options: FileOptions, notes: Notes) -> Iterator[Batch]:
    first, separator = int(shape.layout == "numbered-rows"), options.item_separator
    notes.layout = "a basket per row" + ", after a first cell that is no item" * first
    head = [cell for row in table.head[shape.start :] for cell in row[first:] if cell]
    single = not any(cell for row in table.head[shape.start :] for cell in row[first + 1 :])
    lists = single and separator != "" and are_lists(head)
    if separator is None and single and not lists:
        refuse_packed_items(head)
    for rows in table.source.reporting(table.chunks(shape.start)):
        cells: Iterable[Row] = (row[first:] for row in rows)
        if lists:
            cells = (list_items(",".join(row).strip(", ")) for row in cells)
        elif separator:
            cells = (separator.join(row).split(separator) for row in cells)
        baskets = (list(filter(None, map(str.strip, row))) for row in cells)
        if shape.padding:
            baskets = ([item for item in row if item not in shape.padding] for row in baskets)
        yield Batch.of(list(filter(None, baskets)))

"""Reads baskets from a file of any format and layout, a batch at a time."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike
from typing import Any

import msgspec

from stream_miner.errors import InputError
from stream_miner.files import arff
from stream_miner.files.cells import Row, are_lists, list_items, refuse_packed_items
from stream_miner.files.delimited import BLOCK_CHARACTERS, Delimited
from stream_miner.files.file_options import ChoiceError, FileOptions
from stream_miner.files.heads import begin_with_ids
from stream_miner.files.layouts import Shape, find_shape, table_choices
from stream_miner.files.notes import Notes
from stream_miner.files.sources import Chunk, Progress, Source, open_source
from stream_miner.messages.baskets import batch_of_lines
from stream_miner.mining.batch import Batch

_BASKETS_AT_A_TIME = 20_000
_TABLE_OPTIONS = (
    "basket_column",
    "item_column",
    "time_column",
    "drop",
    "item_separator",
    "header",
    "delimiter",
)
_FIMI_COMMENTS = ("#", "%", "@")
_FIMI_LINE = re.compile(r"[\d ]+(:[\d. ]+:[\d. ]+| -1[-\d ]*)?")  # With SPMF's utilities, or its sequences.
_SPMF_NAME = re.compile(r"@ITEM=(\d+)=(.+)")


def read_baskets(data: Any, notes: Notes, progress: Progress | None = None, **given: Any) -> Iterator[Batch]:
    """The baskets of a frame, or of the file at a path ("-" is standard input). `given` are FileOptions.

    `progress` is told the bytes read and the file's size. Raises InputError naming the file and the cause.
    """
    options = FileOptions(**given)
    if not isinstance(data, str | PathLike):
        from stream_miner.files.table_baskets import frame_baskets
        from stream_miner.files.tables import frame_of

        yield from frame_baskets(frame_of(data, [*options.columns, *options.labels]), options, notes)
        return
    with open_source(data, options.encoding, options.sheet) as source:
        source.skip_lines, source.progress = options.skip_lines, progress
        yield from filter(len, _batches(source, options, notes))


def _batches(source: Source, options: FileOptions, notes: Notes) -> Iterator[Batch]:
    table: Source | Delimited = source
    if not source.is_parquet:
        if options.layout == "jsonl" or (not options.layout and source.is_json):
            notes.layout = "JSON"
            options.refuse(notes.layout, *_TABLE_OPTIONS)
            return _read_json(source, options)
        if arff.BEGINNING.match(source.start):
            notes.layout = "ARFF"
            options.refuse(notes.layout, *_TABLE_OPTIONS)
            return _read_arff(source, options)
        table = Delimited(source, options.delimiter)
        if options.layout == "fimi" or _is_fimi(table, options):
            notes.layout = "FIMI text, with spaces between items"
            options.refuse(notes.layout, *_TABLE_OPTIONS)
            return _read_fimi(source, notes)
        shape = find_shape(table, options)
        if shape.layout in ("rows", "numbered-rows") and not (
            options.columns or options.drop or options.labels
        ):
            return _read_rows(table, shape, options, notes)
    # Arrow is imported only for the files that need it: loading it takes longer than mining a small one.
    from stream_miner.files.table_baskets import frame_baskets, table_baskets
    from stream_miner.files.tables import parquet_frame, text_parts

    if isinstance(table, Delimited):
        return table_baskets(text_parts(table, shape), shape, options, notes)
    return frame_baskets(parquet_frame(source), options, notes)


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


def _read_arff(source: Source, options: FileOptions) -> Iterator[Batch]:
    with source.text() as text:
        yield from map(Batch.of, source.reporting(_chunks(arff.arff_baskets(text, options.layout))))


def _is_fimi(table: Delimited, options: FileOptions) -> bool:
    """Refuses lines with spaces and no other separator, unless they are clearly numbers of items."""
    if options.layout or options.columns or options.delimiter or options.item_separator is not None:
        return False
    if table.head_lines[0].startswith(("@CONVERTED", "@ITEM")):
        return True
    lines = [line.strip() for line in table.head_lines if line.strip() and line[0] not in _FIMI_COMMENTS]
    rows, numbers = (
        [line.partition(":")[0].split() or [line] for line in lines],
        all(map(_FIMI_LINE.fullmatch, lines)),
    )
    plain = (
        max(map(len, table.head)) == 1
        and table.source.suffix not in (".csv", ".tsv")
        and not are_lists(lines)
    )
    if not any(" " in line for line in lines) or not (numbers or plain) or lines[-1].endswith(" -2"):
        return numbers and any(" " in line for line in lines)
    # A few numbers on every line may be an id and an item. Many are a dense set, such as Chess.
    narrow = len(set(map(len, rows))) == 1 and (len(rows[0]) <= 4 or len(set(rows[0])) < len(rows[0]))
    ids = begin_with_ids(rows)
    if (numbers or table.source.suffix == ".dat") and not (narrow and len(set(lines)) > 1) and ids is False:
        return True
    choices = {case: {"delimiter": " ", **each} for case, each in table_choices(None, rows, options).items()}
    if choices.pop("every row is a basket", None):
        choices |= {
            "spaces separate the items": {"layout": "fimi"},
            "each line is one item": {"layout": "rows"},
        }
    raise ChoiceError(
        "its lines have spaces and no other separator, so it can be read in several ways.", choices
    )


def _read_fimi(source: Source, notes: Notes) -> Iterator[Batch]:
    with source.text() as text:
        for lines in source.reporting(_chunks(filter(None, map(str.strip, text)))):
            if lines[-1].endswith(" -2"):
                raise InputError("its lines end in -2, as SPMF's sequences do. Give a basket on each line.")
            notes.names |= {name[1]: name[2] for name in map(_SPMF_NAME.fullmatch, lines) if name}
            data = (line for line in lines if line[0] not in _FIMI_COMMENTS)
            items = (
                line.partition(":")[0] if ":" in line and _FIMI_LINE.fullmatch(line) else line
                for line in data
            )
            yield Batch.of(list(map(str.split, items)))


def _read_rows(table: Delimited, shape: Shape, options: FileOptions, notes: Notes) -> Iterator[Batch]:
    first, separator = int(shape.layout == "numbered-rows"), options.item_separator
    notes.layout = "a basket per row" + ", after a first cell that is no item" * first
    head = [cell for row in table.head[shape.start :] for cell in row[first:] if cell]
    single = not any(cell for row in table.head[shape.start :] for cell in row[first + 1 :])
    lists = single and separator != "" and are_lists(head)
    if separator is None and single and not lists:
        refuse_packed_items(head)
    for rows in table.chunks(shape.start):
        cells: Iterable[Row] = (row[first:] for row in rows)
        if lists:
            cells = (list_items(",".join(row).strip(", ")) for row in cells)
        elif separator:
            cells = (separator.join(row).split(separator.replace("\\n", "\n")) for row in cells)
        baskets = (list(filter(None, map(str.strip, row))) for row in cells)
        if shape.padding:
            baskets = ([item for item in row if item not in shape.padding] for row in baskets)
        yield Batch.of(list(filter(None, baskets)))

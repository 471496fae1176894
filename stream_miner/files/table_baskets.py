"""Baskets from the columns of a table: their ids, times and labels, and which lines are dropped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.cells import Row, excerpt
from stream_miner.files.columns import TEXT, as_texts, changes, check_ids, encode, flags, text
from stream_miner.files.delimited import find_column, find_named
from stream_miner.files.file_options import FileOptions
from stream_miner.files.grouping import ACTION, TIME, Lines, baskets_of
from stream_miner.files.layouts import Shape, find_shape
from stream_miner.files.notes import Notes
from stream_miner.files.table_items import TableItems
from stream_miner.files.tables import Part, Parts, frame_of
from stream_miner.files.times import epoch_ms, find_time_format
from stream_miner.mining.batch import APPEND, DELETE, Batch
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, in_background
from stream_miner.mining.label_column import LabelColumn

_ACTIONS = {"append": APPEND, "deleted": DELETE}


def frame_baskets(data: Any, options: FileOptions, notes: Notes) -> Iterator[Batch]:
    options.refuse("Parquet or a data frame", "delimiter", "encoding", "skip_lines", "header")
    frame = frame_of(data, [*options.columns, *options.labels])
    names, lists = frame.names, [frame.names[at] for at in frame.lists]
    if not options.item_column and len(lists) == 1:
        options = replace(options, item_column=lists)
    elif not (options.item_column or options.layout) and frame.is_pivot:
        options = replace(options, layout="one-hot")
    are_messages = list(options.item_column) == ["items"] and "items" in lists
    if are_messages:  # Columns named as a message's fields have the same meaning.
        key, time = options.basket_column or ["id"] * ("id" in names), "ts" if "ts" in names else None
        options = replace(options, basket_column=key, time_column=options.time_column or time)
    return table_baskets(frame.parts, find_shape(frame, options), options, notes, are_messages)


def table_baskets(
    parts: Parts, shape: Shape, options: FileOptions, notes: Notes, are_messages: bool = False
) -> Iterator[Batch]:
    drops = _Drops(parts, shape.header, options.drop)
    reader = _Reader(drops.parts, shape, options, are_messages)
    lines = map(reader.lines, drops.parts(reader.columns))
    yield from map(reader.batch, baskets_of(lines) if reader.groups else lines)
    notes.layout = reader.layout or "a table without rows"
    if 10 * reader.blank_cells > reader.cells:
        notes.warnings.append(f"{reader.blank_cells:,} of {reader.cells:,} lines have no item.")
    notes.warnings += [f"--drop {drop!r} dropped nothing.{hint}" for drop, hint in drops.idle.items()]


class _Drops:
    def __init__(self, parts: Parts, header: Row, drops: Sequence[str]) -> None:
        if any("=" not in drop for drop in drops):
            raise InputError("--drop takes COLUMN=TEXT, such as 'InvoiceNo=C*'.")
        self._all_parts, self._header = parts, header
        self._columns = {drop: find_column(header, drop.partition("=")[0].strip()) for drop in drops}
        self.idle = dict.fromkeys(drops, "")  # Those that have matched nothing, with any near miss.

    def parts(self, wanted: Sequence[int]) -> Iterator[Part]:
        for part in self._all_parts(sorted({*wanted, *self._columns.values()})):
            for drop, column in self._columns.items():
                cells, pattern = text(part[column], self._header[column]), drop.partition("=")[2].strip()
                like = re.sub(r"[%_\\]", r"\\\g<0>", pattern).replace("*", "%")
                if (found := pc.match_like(cells, like)).true_count:
                    self.idle.pop(drop, None)
                    part = {at: values.filter(pc.invert(found)) for at, values in part.items()}
                elif drop in self.idle and (
                    near := cells.filter(pc.match_like(cells, like, ignore_case=True))
                ):
                    self.idle[drop] = f" It differs from {near[0].as_py()!r} in letter case."
            yield part


class _Reader:
    """Makes lines of the parts of a table, and batches of the lines once they are grouped."""

    def __init__(self, parts: Parts, shape: Shape, options: FileOptions, are_messages: bool) -> None:
        header = self._header = shape.header
        self._key = [find_column(header, name) for name in options.basket_column]
        self._time = [find_column(header, options.time_column)] if options.time_column else []
        self._labels = {name: at for name in options.labels if (at := find_named(header, [name])) is not None}
        self._actions = {
            at: _ACTIONS[name] for at, name in enumerate(header) if are_messages and name in _ACTIONS
        }
        self._of_basket = {*self._key, *self._time, *self._labels.values()}
        self._items = TableItems(shape, options, self._of_basket)
        if not self._items.columns or set(self._key) & set(self._items.columns):
            raise InputError("the items need a column of their own.")
        self._time_format = options.time_format
        for at in self._time if not options.time_format else ():
            self._time_format = find_time_format((part[at] for part in parts([at])), header[at])
        self._label_values = TextTable()
        self._label_values.codes(Texts.blank(1))
        self.columns = [*self._of_basket, *self._items.columns, *self._actions]
        self.groups = bool(self._key) and not are_messages
        self.layout, self.cells, self.blank_cells = "", 0, 0

    def _named(self, columns: list[int]) -> str:
        return excerpt([self._header[at] for at in columns], 3)

    def lines(self, part: Part) -> Lines:
        size = len(part[self.columns[0]])
        if size and not self.layout:
            layout = self._items.settle(part, self._key)
            roles = {"items": self._items.columns, "baskets": self._key, "times": self._time}
            self.layout = (
                f"{layout} ({'; '.join(f'{role} in {self._named(at)}' for role, at in roles.items() if at)})"
            )
        items = in_background(lambda: self._items.of(part))
        if not (self.groups and size):
            ids, fields = self._ids(part) if self._key else Texts.blank(size), self._fields(part)
            return Lines(ids, items()(np.arange(size + 1)), fields)
        # A basket's lines are mostly neighbours, so its id, time and labels are read once for each run.
        changed = reduce(np.logical_or, [changes(part[at], self._header[at]) for at in self._of_basket])
        bounds = np.concatenate([[0], np.flatnonzero(changed) + 1, [size]])
        runs = {at: part[at].take(bounds[:-1]) for at in self._of_basket}
        ids, fields, key = self._ids(runs), self._fields(runs), runs[self._key[0]]
        rising = pa.types.is_integer(key.type) and pc.less(key[:-1], key[1:]).true_count == len(key) - 1
        return Lines(ids, items()(bounds), fields, rising and not self._key[1:])

    def _ids(self, part: Part) -> Texts:
        """A key of several columns is their cells with bars between. If one is empty, so is the id."""
        key = ((part[at], self._header[at]) for at in self._key)
        cells = [text(check_ids(values, name, or_dates=True), name) for values, name in key]
        if len(cells) == 1:
            return as_texts(cells[0])
        escaped = (pc.replace_substring(pc.replace_substring(c, "\\", r"\\"), "|", r"\|") for c in cells)
        filled = (pc.if_else(pc.equal(each, ""), None, each) for each in escaped)
        return as_texts(pc.binary_join_element_wise(*filled, pa.scalar("|", TEXT)).fill_null(""))

    def _fields(self, part: Part) -> dict[int | str, Array]:
        fields: dict[int | str, Array] = {}
        for name, at in self._labels.items():
            fields[name] = encode(text(check_ids(part[at], name), name), name, self._label_values)
        for at in self._time:
            fields[TIME] = epoch_ms(part[at], self._header[at], self._time_format)
        for at, action in self._actions.items():
            fields[ACTION] = fields.get(ACTION, 0) | flags(part[at], self._header[at]) * np.uint8(action)
        return fields

    def batch(self, lines: Lines) -> Batch:
        names, lines.items = self._items.named(lines.items)
        if self.groups and not lines.ids.lengths.all():
            strays = names.take(lines.items.row(int(lines.ids.lengths.argmin())))
            if item := next(filter(None, strays.tolist()), None):
                cause = f"a line of {item!r} has nothing in column {self._named(self._key)}"
                raise InputError(f"{cause}. Fill it in, or --drop such lines.")
            lines = lines.take(np.flatnonzero(lines.ids.lengths))
        fields, values = lines.fields, self._label_values.texts()
        batch = Batch.from_codes(names, lines.items, lines.ids, fields.get(TIME), fields.get(ACTION))
        if (batch.actions > DELETE).any() or batch.actions[batch.ids.lengths == 0].any():
            raise InputError("a row with `append` or `deleted` needs an id, and cannot have both.")
        if len(self._items.columns) == 1:
            self.cells += len(lines.items.values)
            self.blank_cells += len(lines.items.values) - len(batch.rows.values)
        batch = replace(batch, has_distinct_ids=self.groups)
        return batch.with_labels({name: LabelColumn(values, fields[name]) for name in self._labels if fields})

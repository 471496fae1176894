"""Baskets from a table's columns: a line per item, lists, a column per item, or a column per attribute."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.cells import (
    MISSING,
    Row,
    are_lists,
    excerpt,
    list_items,
    padding,
    refuse_packed_items,
)
from stream_miner.files.columns import (
    TEXT,
    as_arrow,
    as_texts,
    check_ids,
    converting,
    decoded,
    encode,
    flags,
    is_list,
    text,
    whole,
)
from stream_miner.files.delimited import HEAD_ROWS, find_column
from stream_miner.files.file_options import FileOptions
from stream_miner.files.grouping import TIME, Lines, baskets_of
from stream_miner.files.heads import has_row_labels
from stream_miner.files.layouts import Shape, find_shape
from stream_miner.files.notes import Notes
from stream_miner.files.tables import Frame, Part, Parts
from stream_miner.files.times import epoch_ms, find_time_format
from stream_miner.mining.batch import APPEND, DELETE, Batch
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, in_background
from stream_miner.mining.label_column import LabelColumn

_ACTIONS = {"append": APPEND, "deleted": DELETE}
_ACTION = -1  # As a field of lines.
_LAYOUTS = {"one-hot": "a column per item", "attributes": "a column per attribute"}


def frame_baskets(frame: Frame, options: FileOptions, notes: Notes) -> Iterator[Batch]:
    options.refuse("Parquet or a data frame", "delimiter", "encoding", "skip_lines", "header")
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
    reader = _Reader(shape, options, are_messages)
    if reader.time is not None and not options.time_format:
        times = (
            reader.kept(part)[reader.time] for part in parts(sorted({reader.time, *reader.drops.values()}))
        )
        reader.time_format = find_time_format(times, shape.header[reader.time])
    lines = map(reader.lines, parts(reader.needed))
    yield from map(reader.batch, baskets_of(lines) if reader.key and not are_messages else lines)
    notes.layout = reader.description or "a table without rows"
    if 10 * reader.blank_cells > reader.cells:
        notes.warnings.append(f"{reader.blank_cells:,} of {reader.cells:,} lines have no item.")
    for drop in sorted(reader.drops.keys() - reader.matched):
        near = f" It differs from {reader.near[drop]!r} in letter case." if drop in reader.near else ""
        notes.warnings.append(f"--drop {drop!r} dropped nothing.{near}")


class _Reader:
    def __init__(self, shape: Shape, options: FileOptions, are_messages: bool) -> None:
        self._layout, header = shape.layout, shape.header
        self._header, self._separator, self.time_format = header, options.item_separator, options.time_format
        self.key = [find_column(header, name) for name in options.basket_column]
        self.time = None if options.time_column is None else find_column(header, options.time_column)
        self._labels = {name: find_column(header, name) for name in options.labels}
        self._actions = {
            header.index(name): _ACTIONS[name] for name in _ACTIONS if are_messages and name in header
        }
        self._are_messages = are_messages
        if any("=" not in drop for drop in options.drop):
            raise InputError("--drop takes COLUMN=TEXT, such as 'InvoiceNo=C*'.")
        self.drops = {drop: find_column(header, drop.partition("=")[0].strip()) for drop in options.drop}
        self._own = {*self.key, *self._labels.values(), *([self.time] if self.time is not None else [])}
        self._items = list(dict.fromkeys(find_column(header, name) for name in options.item_column))
        self._all_columns = not self._items
        if self._all_columns:
            rest = range(self._layout == "numbered-rows", len(header))
            self._items = [at for at in rest if at not in self._own and header[at]]
        if not self._items or not set(self.key).isdisjoint(self._items):
            raise InputError("the items need a column of their own.")
        for name, times in Counter(header[at] for at in self._items).items():
            if times > 1 and self._layout in _LAYOUTS:
                raise InputError(f"two columns are called {name!r}.")
        self.needed = sorted({*self._own, *self._items, *self.drops.values(), *self._actions})
        self.description, self.cells, self.blank_cells = "", 0, 0
        self.matched: set[str] = set()
        self.near: dict[str, str] = {}
        self._lists, self._as_given, self._padding = False, False, shape.padding
        self._names, self._label_values = TextTable(4096), TextTable()
        self._label_values.codes(Texts.blank(1))

    def kept(self, part: Part) -> Part:
        for drop, at in self.drops.items():
            cells, pattern = text(part[at], self._header[at]), drop.partition("=")[2].strip()
            like = re.sub(r"[%_\\]", r"\\\g<0>", pattern).replace("*", "%")
            if (found := pc.match_like(cells, like)).true_count:
                self.matched.add(drop)
                part = {at: values.filter(pc.invert(found)) for at, values in part.items()}
            elif (
                drop not in self.matched and (near := pc.match_like(cells, like, ignore_case=True)).true_count
            ):
                self.near[drop] = cells.filter(near)[0].as_py()
        return part

    def _sample(self, part: Part, at: int) -> Row:
        cells: Row = text(part[at][:HEAD_ROWS], self._header[at]).to_pylist()
        return cells

    def _settle(self, part: Part) -> None:
        """Decides from the first rows what the cells hold."""
        items, header = self._items, self._header
        if self._layout in _LAYOUTS:
            if (
                self._all_columns
                and items[0] == 0
                and has_row_labels(header[0], self._sample(part, 0))
                and items[1:]
            ):
                del items[0]
        elif len(items) > 1:
            self._padding = padding(
                list(map(list, zip(*(self._sample(part, at) for at in items), strict=True)))
            )
        elif decoded(part[items[0]][:0]).type == TEXT:
            cells = self._sample(part, items[0])
            self._lists = self._separator != "" and are_lists(cells)
            if self._separator is None and not self._lists:
                refuse_packed_items(
                    cells, list(zip(*(self._sample(part, at) for at in self.key), strict=True))
                )
        self._as_given = is_list(part[items[0]].type)  # Only a cell is trimmed, not an item of a true list.
        several = len(items) > 1 or self._lists or self._separator or self._as_given
        if self._layout == "lines" and not (several or self.key):
            cause = f"column {header[items[0]]!r} holds single items, so the baskets' ids need a column too"
            raise InputError(f"{cause}: --basket-column NAME, or in Python basket_column=.")
        layout = _LAYOUTS.get(self._layout) or (
            "a basket per row" if several or not self.key else "a line per item"
        )
        roles = {"items": items, "baskets": self.key, "times": [] if self.time is None else [self.time]}
        named = (
            f"{role} in {excerpt([header[at] for at in each], 3)}" for role, each in roles.items() if each
        )
        self.description = f"{layout} ({'; '.join(named)})"

    def lines(self, part: Part) -> Lines:
        part = self.kept(part)
        size = len(part[self._items[0]])
        if size and not self.description:
            self._settle(part)
        coding = in_background(lambda: self._items_by_row(part, size))
        own, firsts = {at: part[at] for at in self._own}, None
        if self.key and size and not self._are_messages:
            # A basket's lines are mostly neighbours, so its id, time and labels are read once for each run.
            changes = reduce(
                np.logical_or, (_changes(values, self._header[at]) for at, values in own.items())
            )
            firsts = np.append(0, np.flatnonzero(changes) + 1)
            own = {at: values.take(firsts) for at, values in own.items()}
        fields: dict[int | str, Array] = {
            name: encode(text(check_ids(own[at], name), name), name, self._label_values)
            for name, at in self._labels.items()
        }
        if self.time is not None:
            fields[TIME] = epoch_ms(own[self.time], self._header[self.time], self.time_format)
        for at, action in self._actions.items():
            fields[_ACTION] = fields.get(_ACTION, 0) | flags(part[at], self._header[at]) * np.uint8(action)
        ids, items = self._ids(own) if self.key else Texts.blank(size), coding()
        if firsts is None:
            return Lines(ids, items, fields)
        key = own[self.key[0]]
        rising = pa.types.is_integer(key.type) and pc.less(key[:-1], key[1:]).true_count == len(key) - 1
        return Lines(
            ids,
            Ragged(items.starts[np.append(firsts, size)], items.values),
            fields,
            rising and not self.key[1:],
        )

    def batch(self, lines: Lines) -> Batch:
        names = self._names.texts()
        if not self._as_given and len((clean := as_texts(text(as_arrow(names), ""))).values) < len(
            names.values
        ):
            column = LabelColumn.of(clean)
            names, lines.items = column.values, lines.items.mapped(column.codes)
        if self.key and not self._are_messages and not lines.ids.lengths.all():
            strays = names.take(lines.items.row(int(lines.ids.lengths.argmin())))
            if item := next(filter(None, strays.tolist()), None):
                key = excerpt([self._header[at] for at in self.key])
                raise InputError(
                    f"a line of {item!r} has nothing in column {key}. Fill it in, or --drop such lines."
                )
            lines = lines.take(np.flatnonzero(lines.ids.lengths))
        batch = Batch.from_codes(
            names, lines.items, lines.ids, lines.fields.get(TIME), lines.fields.get(_ACTION)
        )
        if (batch.actions > DELETE).any() or batch.actions[batch.ids.lengths == 0].any():
            raise InputError("a row with `append` or `deleted` needs an id, and cannot have both.")
        if len(self._items) == 1:
            self.cells += len(lines.items.values)
            self.blank_cells += len(lines.items.values) - len(batch.rows.values)
        values = self._label_values.texts()
        labels = {
            name: LabelColumn(values, codes) for name, codes in lines.fields.items() if isinstance(name, str)
        }
        return batch.with_labels(labels)

    def _ids(self, own: Part) -> Texts:
        """A key of several columns is their cells with bars between. If one is empty, so is the id."""
        columns = [(own[at], self._header[at]) for at in self.key]
        cells = [
            text(each if pa.types.is_temporal(each.type) else check_ids(each, name), name)
            for each, name in columns
        ]
        if len(cells) == 1:
            return as_texts(cells[0])
        escaped = (
            pc.replace_substring(pc.replace_substring(each, "\\", "\\\\"), "|", "\\|") for each in cells
        )
        filled = (pc.if_else(pc.equal(each, ""), None, each) for each in escaped)
        return as_texts(pc.binary_join_element_wise(*filled, pa.scalar("|", TEXT)).fill_null(""))

    def _items_by_row(self, part: Part, size: int) -> Ragged:
        columns = [(part[at], self._header[at].strip()) for at in self._items]
        if self._layout == "one-hot":
            holders = [np.flatnonzero(flags(*column)).astype(np.int32) for column in columns]
            by_item = Ragged.of_lengths(np.array(list(map(len, holders))), np.concatenate(holders))
            sold = np.flatnonzero(by_item.lengths)
            codes = self._names.codes(Texts.of([name for _, name in columns]).take(sold))
            return by_item.take(sold).transposed(size).mapped(codes)
        (cells, name), step = columns[0], len(columns)
        if self._layout == "attributes" or step > 1:
            by_column = pa.concat_arrays([self._cells(*column) for column in columns])
            cells = by_column.take(np.arange(size * step).reshape(step, size).T.ravel())
        starts = np.arange(0, (size + 1) * step, step)
        if self._lists:
            cells = pa.array(list(map(list_items, text(cells, name).to_pylist())), pa.large_list(TEXT))
        elif self._separator and not self._as_given:
            cells = pc.split_pattern(text(cells, name), self._separator.replace("\\n", "\n"))
        if is_list(cells.type):
            lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
            starts, cells = Ragged.of_lengths(lengths, lengths).starts[starts], whole(cells.flatten())
        return Ragged(starts, encode(check_ids(cells, name), name, self._names))

    def _cells(self, values: pa.Array, name: str) -> pa.Array:
        cells, attributes = text(values, name), self._layout == "attributes"
        missing = pc.is_in(cells, pa.array(["", *(MISSING if attributes else self._padding)], TEXT))
        return pc.if_else(
            missing, "", pc.utf8_replace_slice(cells, 0, 0, f"{name}=") if attributes else cells
        )


def _changes(values: pa.Array, name: str) -> Array:
    """For each row but the first, whether it may differ from the one above."""
    values = values.indices if pa.types.is_dictionary(values.type) else values
    with converting(values, name):
        return np.asarray(
            pc.not_equal(values[1:], values[:-1]).fill_null(True).to_numpy(zero_copy_only=False)
        )

"""The items that each row of a table holds: in one cell, in a list, in several columns, or as marks."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files import columns
from stream_miner.files.cells import MISSING, Row, are_lists, list_items, padding, refuse_packed_items
from stream_miner.files.columns import TEXT, is_list, text
from stream_miner.files.delimited import HEAD_ROWS, find_column
from stream_miner.files.file_options import FileOptions
from stream_miner.files.heads import has_row_labels
from stream_miner.files.layouts import Shape
from stream_miner.files.tables import Part
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.label_column import LabelColumn

_WIDE_LAYOUTS = {"one-hot": "a column per item", "attributes": "a column per attribute"}


class TableItems:
    """All parts of a table share the codes of its items. `others` are the columns with another role."""

    def __init__(self, shape: Shape, options: FileOptions, others: set[int]) -> None:
        self._layout, self._header, self._options = shape.layout, shape.header, options
        rest = [at for at in range(shape.layout == "numbered-rows", len(shape.header)) if shape.header[at]]
        named = dict.fromkeys(find_column(shape.header, name) for name in options.item_column)
        self.columns = list(named) or [at for at in rest if at not in others]
        for name, times in Counter(shape.header[at] for at in self.columns).items():
            if times > 1 and shape.layout in _WIDE_LAYOUTS:
                raise InputError(f"two columns are called {name!r}.")
        self._names, self._blanks = TextTable(4096), MISSING
        self._written_lists = self._true_lists = False

    def settle(self, part: Part, key: list[int]) -> str:
        """Decides from the first rows what the cells hold, and describes the layout."""

        def sample(at: int) -> Row:
            return list(text(part[at][:HEAD_ROWS], self._header[at]).to_pylist())

        (first, *more), separator = self.columns, self._options.item_separator
        if self._layout in _WIDE_LAYOUTS:
            may_label = first == 0 and more and not self._options.item_column
            self.columns = more if may_label and has_row_labels(self._header[0], sample(0)) else self.columns
            return _WIDE_LAYOUTS[self._layout]
        if more:
            self._blanks = padding(list(map(list, zip(*map(sample, self.columns), strict=True))))
        elif columns.decoded(part[first][:0]).type == TEXT:
            cells = sample(first)
            self._written_lists = separator != "" and are_lists(cells)
            if separator is None and not self._written_lists:
                refuse_packed_items(cells, list(zip(*map(sample, key), strict=True)))
        self._true_lists = is_list(part[first].type)
        if more or separator or self._written_lists or self._true_lists or self._layout != "lines":
            return "a basket per row"
        if not key:
            cause = f"column {self._header[first]!r} holds single items, so the baskets need a column too"
            raise InputError(f"{cause}: --basket-column NAME, or in Python basket_column=.")
        return "a line per item"

    def of(self, part: Part) -> Callable[[Array], Ragged]:
        """Codes the items. What it returns unites them in runs of rows, given the bounds of those."""
        named = [(part[at], self._header[at].strip()) for at in self.columns]
        (cells, name), size, step = named[0], len(named[0][0]), len(named)
        if self._layout == "one-hot":
            holders = [np.flatnonzero(columns.flags(*each)).astype(np.int32) for each in named]
            by_item = Ragged.of_lengths(np.array(list(map(len, holders))), np.concatenate(holders))
            sold = np.flatnonzero(by_item.lengths)
            codes = self._names.codes(Texts.of([name for _, name in named]).take(sold))
            rows = by_item.take(sold).transposed(size).mapped(codes)
            return lambda bounds: Ragged(rows.starts[bounds], rows.values)
        if self._layout == "attributes" or step > 1:
            by_column = pa.concat_arrays([self._cells(*each) for each in named])
            cells = by_column.take(np.arange(size * step).reshape(step, size).T.ravel())
        if self._written_lists:
            cells = pa.array(list(map(list_items, text(cells, name).to_pylist())), pa.large_list(TEXT))
        elif self._options.item_separator and not self._true_lists:
            cells = pc.split_pattern(text(cells, name), self._options.item_separator)
        starts = None
        if is_list(cells.type):
            lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
            starts, cells = Ragged.of_lengths(lengths, lengths).starts, columns.whole(cells.flatten())
        items = columns.encode(columns.check_ids(cells, name), name, self._names)
        return lambda bounds: Ragged(bounds * step if starts is None else starts[bounds * step], items)

    def _cells(self, values: pa.Array, name: str) -> pa.Array:
        cells = text(values, name)
        items = pc.utf8_replace_slice(cells, 0, 0, f"{name}=") if self._layout == "attributes" else cells
        return pc.if_else(pc.is_in(cells, pa.array(["", *self._blanks], TEXT)), "", items)

    def named(self, rows: Ragged) -> tuple[Texts, Ragged]:
        """Spaces around a cell are no part of an item. The items of a true list are kept as given."""
        names = self._names.texts()
        trimmed = names if self._true_lists else columns.as_texts(text(columns.as_arrow(names), ""))
        if len(trimmed.values) == len(names.values):
            return names, rows
        distinct = LabelColumn.of(trimmed)
        return distinct.values, rows.mapped(distinct.codes)

"""Baskets from tables with named columns: a line per item, a column of lists, or a column per item."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_miner.errors import InputError
from stream_miner.files.columns import TEXT, as_texts, converting, epoch_ms, flags, ids, is_list, split, whole
from stream_miner.files.delimited import find_column
from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, Batch, as_text
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array

_BASKETS_AT_A_TIME = 100_000
_INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")
_ACTIONS = {"append": APPEND, "deleted": DELETE}
_NAME_THE_COLUMNS = (
    "If the table has a line per item, name two columns with --basket-column NAME --item-column NAME "
    "(in Python, basket_column= and item_column=)."
)


@dataclass(frozen=True)
class Columns:
    """The names of the columns that have a role. Without `item`, every other column is an item."""

    basket: str | None = None
    item: str | None = None
    time: str | None = None
    time_format: str | None = None
    item_separator: str | None = None

    @property
    def named(self) -> list[str]:
        return [name for name in (self.basket, self.item, self.time) if name is not None]

    def spelt_as_in(self, header: Sequence[str]) -> "Columns":
        roles = (self.basket, self.item, self.time)
        basket, item, time = (None if name is None else header[find_column(header, name)] for name in roles)
        if item is not None and item == basket:
            raise InputError(f"column {item!r} cannot hold both the baskets and their items.")
        return replace(self, basket=basket, item=item, time=time)

    def needed(self, header: Sequence[str]) -> list[str]:
        """Those of the table's columns that will be read."""
        wanted = [*self.named, "id", "ts", *_ACTIONS] if self.item == "items" else self.named
        names = [name for name in header if self.item is None or name in wanted]
        for name, times in Counter(names).items():
            if times > 1 and name not in _INDEX_NAMES:
                raise InputError(f"two columns are called {name!r}.")
        return names


def batch_of_frame(
    frame: Any,
    basket_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
) -> Batch:
    """The baskets of a pandas, Polars or Arrow table. Raises InputError naming the column at fault."""
    columns = Columns(
        *(None if name is None else str(name) for name in (basket_column, item_column, time_column))
    )
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame | pandas.Series):
        table = _table_of_pandas(pandas.DataFrame(frame), columns)
    else:
        try:
            table = pa.table(frame)
        except pa.ArrowInvalid as error:
            raise InputError(f"the {type(frame).__name__} is not a table: {error}") from None
    columns = columns.spelt_as_in(table.column_names)
    columns.needed(table.column_names)  # Refuses a repeated name.
    return next(batches_of_tables(iter([table]), columns, sys.maxsize))


def batches_of_tables(
    parts: Iterator[pa.Table], columns: Columns, size: int = _BASKETS_AT_A_TIME
) -> Iterator[Batch]:
    """The baskets of the successive parts of one table, which has at least one part."""
    first = next(parts)
    tables, lists = chain([first], parts), [field.name for field in first.schema if is_list(field.type)]
    if columns.item is None and len(lists) == 1:
        columns = replace(columns, item=lists[0])
    if columns.item is None:
        return (_one_hot(table, columns) for table in tables)
    if columns.item in lists or (columns.item_separator and columns.basket is None):
        return (_listed(table, columns) for table in tables)
    if columns.basket is None:
        raise InputError(f"column {columns.item!r} holds single items, not lists. {_NAME_THE_COLUMNS}")
    return _grouped(tables, columns, size)


def _grouped(tables: Iterable[pa.Table], columns: Columns, size: int) -> Iterator[Batch]:
    """A basket's lines may lie anywhere, so all are held, as codes, before the first basket is known."""
    parts: dict[str, list[pa.Array]] = {name: [] for name in columns.named}
    for table in tables:
        if columns.item_separator:
            table = _line_per_item(table, str(columns.item), columns.item_separator)
        for name, encoded in parts.items():
            values = whole(table[name])
            with converting(values, name):
                encoded.append((values if name == columns.time else ids(values, name)).dictionary_encode())
    coded = {name: pa.chunked_array(parts.pop(name)).combine_chunks() for name in list(parts)}
    baskets, items = coded[str(columns.basket)], coded[str(columns.item)]
    basket_codes, item_codes = baskets.indices.to_numpy(), items.indices.to_numpy()

    unnamed = basket_codes == pc.index(baskets.dictionary, "").as_py()
    strays = np.flatnonzero(unnamed & (item_codes != pc.index(items.dictionary, "").as_py()))
    if len(strays):
        raise InputError(f"a line of {items[strays[0]].as_py()!r} has nothing in column {columns.basket!r}.")
    named = np.flatnonzero(pc.not_equal(baskets.dictionary, "").to_numpy(zero_copy_only=False))

    latest = np.full(len(baskets.dictionary), NO_TIME)
    if columns.time is not None:
        times = coded[columns.time]
        distinct = np.append(epoch_ms(times.dictionary, columns.time, columns.time_format), NO_TIME)
        np.maximum.at(latest, basket_codes, distinct[times.indices.fill_null(len(distinct) - 1).to_numpy()])

    lengths = np.bincount(basket_codes, minlength=len(latest))
    rows = Ragged.of_lengths(lengths, item_codes[np.argsort(basket_codes, kind="stable")])
    for first in range(0, max(len(named), 1), size):
        chosen = named[first : first + size]
        part, part_ids = rows.take(chosen), as_texts(baskets.dictionary.take(chosen))
        yield Batch.from_columns(
            as_texts(items.dictionary.take(part.values)), part.starts, part_ids, latest[chosen]
        )


def _line_per_item(table: pa.Table, name: str, separator: str) -> pa.Table:
    lists = split(whole(table[name]), name, separator)
    return table.drop_columns(name).take(pc.list_parent_indices(lists)).append_column(name, lists.flatten())


def _listed(table: pa.Table, columns: Columns) -> Batch:
    lists = whole(table[columns.item])
    if columns.item_separator:
        lists = split(lists, str(columns.item), columns.item_separator)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    items = as_texts(ids(lists.flatten(), str(columns.item), trim=bool(columns.item_separator)))
    actions = np.zeros(len(table), np.uint8)
    if columns.item == "items":  # Columns named as a message's fields have the same meaning.
        basket, time = (name if name in table.column_names else None for name in ("id", "ts"))
        columns = replace(columns, basket=columns.basket or basket, time=columns.time or time)
        for name in _ACTIONS.keys() & table.column_names:
            actions |= flags(whole(table[name]), name) * np.uint8(_ACTIONS[name])
    batch = _batch(table, columns, Ragged.of_lengths(lengths, lengths).starts, items, actions)
    if (actions > DELETE).any() or actions[batch.ids.lengths == 0].any():
        raise InputError("a row with `append` or `deleted` needs an id, and cannot have both.")
    return batch


def _one_hot(table: pa.Table, columns: Columns) -> Batch:
    names = [name for name in table.column_names if name not in (*columns.named, *_INDEX_NAMES)]
    remedy = f" {_NAME_THE_COLUMNS} If it has a column per item, name its ids' column with --basket-column."
    holders = [np.flatnonzero(flags(whole(table[name]), name, remedy)).astype(np.int32) for name in names]
    by_item = Ragged.join([Ragged(np.array([0, len(rows)]), rows) for rows in holders])
    rows = by_item.transposed(len(table))
    items = ids(pa.array(names, TEXT), "").take(rows.values)
    return _batch(table, columns, rows.starts, as_texts(items), None)


def _batch(table: pa.Table, columns: Columns, starts: Array, items: Texts, actions: Array | None) -> Batch:
    basket, time = columns.basket, columns.time
    basket_ids = None if basket is None else as_texts(ids(whole(table[basket]), basket))
    times = None if time is None else epoch_ms(whole(table[time]), time, columns.time_format)
    return Batch.from_columns(items, starts, basket_ids, times, actions)


def _table_of_pandas(frame: Any, columns: Columns) -> pa.Table:
    in_index = [name for name in frame.index.names if name in columns.named and name not in frame.columns]
    frame = (frame.reset_index(in_index) if in_index else frame).rename(columns=str)
    header = list(frame.columns)
    # Columns that are not read may hold anything, and Arrow would refuse some of it.
    needed = set(columns.spelt_as_in(header).needed(header))
    kept = [(name, series) for name, series in frame.items() if name in needed]
    return pa.table([_array_of_series(series, name) for name, series in kept], [name for name, _ in kept])


def _array_of_series(series: Any, name: str) -> pa.Array:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        return pa.array(series, from_pandas=True)
    # Spreadsheets give codes such as 71053 and "85123A" in one column, which Arrow cannot type.
    try:
        codes, distinct = series.factorize()
        return pa.array(list(map(as_text, distinct)), TEXT).take(pa.array(codes, mask=codes < 0))
    except (TypeError, InputError):
        raise InputError(f"column {name!r} mixes types: give text, integers, or lists of just one.") from None

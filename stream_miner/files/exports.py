"""Writes baskets as messages, and itemsets and rules as JSON Lines or CSV, in chunks."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import msgspec
import numpy as np

from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, Batch
from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.ranking import node_ranks
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue

_LEAST_MILLISECONDS = 10**11
# A spreadsheet set to another separator cuts a cell at these, and would run a formula that follows.
_HIDDEN_FORMULA = re.compile(r"""([;\t\r\n])(?=[\s"]*[=+\-@])""")


class _Basket(msgspec.Struct, omit_defaults=True, gc=False):
    items: list[str]
    id: str = ""
    ts: float | None = None
    append: bool = False
    deleted: bool = False
    revision: int | None = None


class _Itemset(msgspec.Struct, gc=False):
    items: list[str]
    count: int


_encoder = msgspec.json.Encoder()


def basket_records(batch: Batch) -> list[tuple[bytes | None, bytes]]:
    """The key and the value of each basket's record on the transactions topic."""
    ids = batch.ids.tolist()
    times = [
        time if time >= _LEAST_MILLISECONDS else None if time == NO_TIME else time / 1000
        for time in batch.times.tolist()
    ]
    actions = ((batch.actions == action).tolist() for action in (APPEND, DELETE))
    revisions = [None if revision == NO_TIME else revision for revision in batch.revisions.tolist()]
    shape, labels = _basket_with(tuple(batch.labels)), (column.tolist() for column in batch.labels.values())
    values = map(_encoder.encode, map(shape, batch.item_lists(), ids, times, *actions, revisions, *labels))
    return [(key.encode() or None, value) for key, value in zip(ids, values, strict=True)]


@cache
def _basket_with(labels: tuple[str, ...]) -> type[msgspec.Struct]:
    names = {f"label_{number}": name for number, name in enumerate(labels)}
    fields: list[Any] = [(attribute, str | None, None) for attribute in names]
    return msgspec.defstruct("_Basket", fields, bases=(_Basket,), rename=names)


def commonest_first(table: ItemsetTable, catalogue: Catalogue) -> Array:
    """The table's rows by falling count, then by size, then by their ids."""
    ranks = np.sort(node_ranks(table.nodes, catalogue), axis=1)
    return np.lexsort((*ranks.T[::-1], table.sizes, -table.counts))


def labelled(nodes: Array, catalogue: Catalogue, label: Callable[[int], str]) -> list[list[str]]:
    """For each row of codes, the labels of its nodes in the order of their ids."""
    codes = sorted(np.unique(nodes[nodes >= 0]).tolist(), key=catalogue.ids.__getitem__)
    labels = np.array([*map(label, codes), ""], object)
    ranks = np.sort(np.minimum(node_ranks(nodes, catalogue), len(codes)), axis=1)
    sizes = (nodes >= 0).sum(axis=1).tolist()
    return [row[:size] for row, size in zip(labels[ranks].tolist(), sizes, strict=True)]


def itemset_lines(table: ItemsetTable, catalogue: Catalogue, rows: Array) -> Iterator[bytes]:
    for chunk in chunks(rows):
        items = labelled(table.nodes[chunk], catalogue, catalogue.ids.__getitem__)
        yield _encoder.encode_lines(map(_Itemset, items, table.counts[chunk].tolist()))


def itemset_csv(table: ItemsetTable, catalogue: Catalogue, rows: Array) -> Iterator[bytes]:
    yield _csv([["items", *["names"] * bool(catalogue.names), "size", "count", "support"]])
    for chunk in chunks(rows):
        numbers = (table.sizes[chunk], table.counts[chunk], table.counts[chunk] / table.baskets)
        yield _csv(
            zip(*_cells(table.nodes, catalogue, [chunk]), *(each.tolist() for each in numbers), strict=True)
        )


def rule_csv(rules: Rules, indexes: Array, measures: Sequence[str]) -> Iterator[bytes]:
    names = ["antecedent_names", "consequent_names"] * bool(rules.catalogue.names)
    yield _csv([["antecedent", "consequent", *names, "count", *measures]])
    for part in map(rules.take, chunks(indexes)):
        sides = _cells(part.sides, part.catalogue, [part.antecedent, part.consequent])
        numbers = (_number_cells(part.measure(name)) for name in measures)
        yield _csv(zip(*sides, part.counts.xy.astype(np.int64).tolist(), *numbers, strict=True))


def _cells(nodes: Array, catalogue: Catalogue, columns: Sequence[Array]) -> Iterator[list[str]]:
    """Columns of itemsets by id, then by name. Braces keep a cell from being read as a formula or date."""
    for label in (catalogue.ids.__getitem__, catalogue.name)[: 1 + bool(catalogue.names)]:
        for rows in columns:
            distinct, inverse = np.unique(rows, return_inverse=True)
            lists = labelled(nodes[distinct], catalogue, label)
            cells = [_HIDDEN_FORMULA.sub(r"\1'", f"{{{', '.join(labels)}}}") for labels in lists]
            yield np.array(cells, object)[inverse].tolist()


def _number_cells(values: Array) -> list[str]:
    """Empty where there is no finite number. msgspec writes floats many times faster than `repr`."""
    return _encoder.encode(values.tolist()).decode()[1:-1].replace("null", "").split(",")


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()

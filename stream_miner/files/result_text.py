"""Writes rules and itemsets as CSV, and itemsets as JSON Lines, with no Python object for a row."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import orjson

from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.columns.text_rows import join_rows, texts_of_bytes
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.rules.view import SIDES, Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue

# A spreadsheet set to another separator cuts a cell at these, and would run a formula that follows.
_HIDDEN_FORMULA = re.compile(r"""([;\t\r\n])(?=[\s"]*[=+\-@])""")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_CSV_END = "\r\n"
_NOTHING, _QUOTE = range(2)  # The first of a table's texts.


def itemset_lines(table: ItemsetTable, catalogue: Catalogue) -> Iterator[bytes]:
    lists = NodeLists(table.nodes, catalogue)
    ids, frame = texts_of_bytes([*map(orjson.dumps, lists.ids), b""]), ('{"items":[', '],"count":', "}\n")
    for rows in chunks(np.arange(len(table))):
        yield join_rows(frame, [lists.places[rows], table.counts[rows]], ids).values.tobytes()


def itemset_csv(table: ItemsetTable, catalogue: Catalogue) -> Iterator[bytes]:
    rows = np.arange(len(table))
    columns = {"size": table.sizes, "count": table.counts, "support": table.counts / table.baskets}
    return _csv(table.nodes, catalogue, {"items": rows}, ["names"], columns, rows)


def rule_csv(rules: Rules, rows: Array, measures: Sequence[str], **further: Array) -> Iterator[bytes]:
    """These rows in this order, with their count, the measures and any further columns."""
    chosen = rules.in_order(rows)
    numbers = {"count": chosen.counts.xy.astype(np.int64)} | {name: chosen.measure(name) for name in measures}
    return sides_csv(chosen, numbers | further)


def sides_csv(rules: Rules, columns: Mapping[str, Array]) -> Iterator[bytes]:
    """In the order of the sequence: each rule's sides, and then its values in `columns`, which go by rows."""
    compact = rules.compact()
    sides, names = {side: getattr(compact, side) for side in SIDES}, [f"{side}_names" for side in SIDES]
    return _csv(compact.sides, rules.catalogue, sides, names, columns, rules.order)


def _csv(
    nodes: Array,
    catalogue: Catalogue,
    sets: Mapping[str, Array],
    name_headings: list[str],
    columns: Mapping[str, Array],
    order: Array,
) -> Iterator[bytes]:
    """`sets` are rows of `nodes`, and are written by id, and then by name if there are any.

    `columns` hold numbers, or objects that are sentences.
    """
    yield (",".join([*sets, *(name_headings if catalogue.names else []), *columns]) + _CSV_END).encode()
    lists, texts, frame = NodeLists(nodes, catalogue), ["", '"'], [""]
    cells = []  # Where the texts of the nodes begin, and the quote around each row of `nodes`.
    for labels in [lists.ids, lists.names] if catalogue.names else [lists.ids]:
        is_special = np.array([*(bool(_NEEDS_QUOTES.search(text)) for text in labels), False])
        is_quoted = (lists.sizes > 1) | is_special[lists.places].any(axis=1)
        cells.append((len(texts), np.where(is_quoted, _QUOTE, _NOTHING)[:, None]))
        texts += [*map(_escaped, labels), ""]
        frame += ["{", "}", ","] * len(sets)  # Braces keep a cell from being read as a formula or date.
    values = list(columns.values())
    for index, column in enumerate(values):
        if column.dtype == object:
            values[index] = len(texts) + np.arange(len(column))[:, None]
            texts += [f'"{_escaped(text)}"' for text in column]
    frame += [","] * (len(values) - 1) + [_CSV_END]
    pieces = texts_of_bytes([text.encode() for text in texts])
    for rows in chunks(order):
        fields = []
        for first, quotes in cells:
            for each in sets.values():
                quote = quotes[each[rows]]
                fields += [quote, first + lists.places.take(each[rows], axis=0), quote]
        fields += [column[rows] for column in values]
        yield join_rows(frame, fields, pieces, ", ", nulls=False).values.tobytes()


def _escaped(text: str) -> str:
    return _HIDDEN_FORMULA.sub(r"\1'", text).replace('"', '""')

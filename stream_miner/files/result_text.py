"""Writes rules and itemsets as CSV, and itemsets as JSON Lines, with no Python object for a row.

Each node's text is escaped once, and orjson writes whole columns of numbers. A row is a list of such pieces.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import orjson

from stream_miner.mining.columns.ragged import Ragged, chunks
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.rules.view import SIDES, Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue

# A spreadsheet set to another separator cuts a cell at these, and would run a formula that follows.
_HIDDEN_FORMULA = re.compile(r"""([;\t\r\n])(?=[\s"]*[=+\-@])""")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_CSV_END = b"\r\n"

Column = Callable[[Array], Ragged]  # The text of one column for some rows.


def itemset_lines(table: ItemsetTable, catalogue: Catalogue) -> Iterator[bytes]:
    lists = NodeLists(table.nodes, catalogue)
    ids = [orjson.dumps(node).decode() for node in lists.ids]
    items = _list_column(lists, ids, ",", [('{"items":[', '],"count":')], np.zeros(len(table), np.intp))
    for rows in chunks(np.arange(len(table))):
        yield _side_by_side([items(rows), _numbers([table.counts[rows]], b"}\n")])


def itemset_csv(table: ItemsetTable, catalogue: Catalogue) -> Iterator[bytes]:
    cells = _csv_columns(table.nodes, catalogue)
    yield _header(*["items", "names"][: len(cells)], "size", "count", "support")
    for rows in chunks(np.arange(len(table))):
        counts = table.counts[rows]
        numbers = _numbers([table.sizes[rows], counts], b","), _numbers([counts / table.baskets], _CSV_END)
        yield _side_by_side([*(column(rows) for column in cells), *numbers])


def rule_csv(rules: Rules, rows: Array, measures: Sequence[str], **further: Array) -> Iterator[bytes]:
    """These rows in this order, with their count, the measures and any further columns."""
    chosen = rules.in_order(rows)
    numbers = {"count": chosen.counts.xy.astype(np.int64)} | {name: chosen.measure(name) for name in measures}
    return sides_csv(chosen, numbers | further)


def sides_csv(rules: Rules, columns: Mapping[str, Array]) -> Iterator[bytes]:
    """In the order of the sequence: each rule's sides, and then its values in `columns`, which go by rows."""
    compact = rules.compact()
    cells = _csv_columns(compact.sides, rules.catalogue)
    yield _header(*[*SIDES, *(f"{side}_names" for side in SIDES)][: 2 * len(cells)], *columns)
    runs = [list(run) for _, run in groupby(columns.values(), lambda column: column.dtype)]
    ends = [b","] * (len(runs) - 1) + [_CSV_END]
    for rows in chunks(rules.order):
        sides = compact.antecedent[rows], compact.consequent[rows]
        values = (_values([column[rows] for column in run], end) for run, end in zip(runs, ends, strict=True))
        yield _side_by_side([*(column(side) for column in cells for side in sides), *values])


def _header(*names: str) -> bytes:
    return ",".join(names).encode() + _CSV_END


def _escaped(text: str) -> str:
    return _HIDDEN_FORMULA.sub(r"\1'", text).replace('"', '""')


def _csv_columns(nodes: Array, catalogue: Catalogue) -> list[Column]:
    """Cells by id, and by name if there are any. Braces keep a cell from being read as a formula or date."""
    lists, columns = NodeLists(nodes, catalogue), []
    for texts in (lists.ids, lists.names)[: 1 + bool(catalogue.names)]:
        is_special = np.array([*(bool(_NEEDS_QUOTES.search(text)) for text in texts), False])
        is_quoted = (lists.sizes > 1) | is_special[lists.places].any(axis=1)
        frames = [("{", "},"), ('"{', '}",')]
        columns.append(
            _list_column(lists, list(map(_escaped, texts)), ", ", frames, is_quoted.astype(np.intp))
        )
    return columns


def _list_column(
    lists: NodeLists, texts: list[str], separator: str, frames: list[tuple[str, str]], frame_of_row: Array
) -> Column:
    """Each row's texts with `separator` between them, inside the opening and the closing of its frame."""
    padded = len(texts) + 1
    later = (separator + text for text in texts)
    pieces = Texts.of([*texts, "", *later, "", *(text for frame in frames for text in frame)])

    def column(rows: Array) -> Ragged:
        places, _ = lists.of_rows(rows)
        opening = 2 * (padded + frame_of_row[rows])
        picks = np.column_stack([opening, places[:, 0], places[:, 1:] + padded, opening + 1])
        picked = pieces.take(picks.ravel())
        return Ragged(picked.starts[:: picks.shape[1]], picked.values)

    return column


def _values(columns: list[Array], end: bytes) -> Ragged:
    """The cells of columns of one type: numbers, or objects that are sentences."""
    if columns[0].dtype != object:
        return _numbers(columns, end)
    rows = (",".join(f'"{_escaped(text)}"' for text in row) for row in zip(*columns, strict=True))
    return Texts.of([row + end.decode() for row in rows])


def _numbers(columns: list[Array], end: bytes) -> Ragged:
    """Each row's numbers with commas between them, and then `end`. What is not finite is left empty."""
    text = orjson.dumps(np.column_stack(columns), option=orjson.OPT_SERIALIZE_NUMPY)
    text = (text[2:-2] + b"],[").replace(b"null", b"")
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("["))
    starts = np.append(0, ends + 1 + np.arange(1, len(ends) + 1) * (len(end) - len(b"],[")))
    return Ragged(starts, np.frombuffer(text.replace(b"],[", end), np.uint8))


def _side_by_side(columns: list[Ragged]) -> bytes:
    rows = len(columns[0])
    picks = np.arange(rows)[:, None] + rows * np.arange(len(columns))
    return Ragged.join(columns).take(picks.ravel()).values.tobytes()

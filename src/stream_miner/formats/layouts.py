"""Tells from a table's first rows how it holds its baskets, and refuses where that cannot be told."""

import re
from collections import Counter
from itertools import groupby
from typing import Literal, NamedTuple

from stream_miner.formats.delimited import TITLE_ROWS, Delimited, Row, excerpt, plain_name

Layout = Literal["jsonl", "rows", "numbered-rows", "lines", "one-hot", "fimi"]

PRESENT = frozenset({"1", "1.0", "true", "t", "yes", "y", "x"})
ABSENT = frozenset({"0", "0.0", "false", "f", "no", "n", "?", ""})

_COLUMN_NAME = re.compile(
    r"(basket|bill|cart|customer|invoice|member|order|receipt|session|ticket|trans|transaction|txn?|user|visit"
    r"|article|item|product|sku|stock)s?(code|description|id|key|name|no|num|number)?"
    r"|t?id|date|description|price|qty|quantity|time|timestamp|ts"
)
_SLOT_NAME = re.compile(r"(column|item|product|v)(\d+)")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,/: TZ+]*")
_FIMI_LINE = re.compile(r"\s*(\d+( +\d+)*\s*)?")
_ROWS_REMEDY = "If each row is a basket, give --layout rows (with --skip-lines 1 below a header)."


class Shape(NamedTuple):
    layout: Layout
    start: int  # The header's row for a one-hot table, otherwise the first basket's.


def find_shape(table: Delimited) -> Shape:
    head = table.head
    if all(len(row) <= 1 for row in head):
        return Shape(_layout_without_separators(table), 0)
    if (header := one_hot_header(head)) is not None:
        return Shape("one-hot", header)
    start = _after_slot_names(head)
    if (numbered := _first_numbered_row(head, start)) is not None:
        return Shape("numbered-rows", numbered)
    rows = [row for row in head[start:] if row]
    if not start:
        _refuse_title(head, table.source.skip_lines)
    _refuse_ids(rows)
    return Shape("rows", start)


def one_hot_header(head: list[Row]) -> int | None:
    """The row of item names above nothing but flags. The first column may hold ids instead."""
    flags = PRESENT | ABSENT
    wordy = [index for index, row in enumerate(head) if not flags.issuperset(map(str.lower, row[1:]))]
    if not wordy or wordy[-1] >= TITLE_ROWS:
        return None
    header, body = head[wordy[-1]], head[wordy[-1] + 1 :]
    # Baskets such as "a,b" then "a,x" and "a,y" are no table of flags.
    usual = {cell.lower() for row in body for cell in row[1:]} - {"", "x", "y", "t", "f", "n"}
    marked = any(not cell for row in body for cell in row)
    fits = all(len(row) <= len(header) for row in body) and len(set(header)) == len(header)
    if not fits or not any(row[1:] for row in body) or any(row[0] in header for row in body if any(row[:1])):
        return None
    return wordy[-1] if usual or marked or len(body) >= 10 else None


def _layout_without_separators(table: Delimited) -> Layout:
    lines = [line.strip() for line in table.head_lines]
    if table.source.suffix == ".dat" or all(map(_FIMI_LINE.fullmatch, lines)):
        return "fimi"
    if table.source.suffix not in (".csv", ".tsv") and any(" " in line for line in lines):
        raise ValueError(
            "its lines have spaces but no separator. Give --layout fimi if spaces separate the items, "
            "or --layout rows if each line is one item."
        )
    return "rows"


def _after_slot_names(head: list[Row]) -> int:
    """The row after a header that only numbers the places in a basket ("Item 1", "Item 2"), or else 0."""
    for index, row in enumerate(head[:TITLE_ROWS]):
        names = [plain_name(cell) for cell in row]
        slots = [match[2] for match in map(_SLOT_NAME.fullmatch, names) if match]
        below = {cell for other in head[index + 1 :] for cell in other[1:] if cell}
        if not any(map(str.isdigit, below)) and len(row) >= max(map(len, head)):
            slots = slots or [name for name in names if name.isdigit()]
        counted = [[str(first + place) for place in range(len(slots))] for first in (0, 1)]
        if len(slots) >= max(2, len(row) - 1) and slots in counted and below and below.isdisjoint(row):
            return index + 1
    return 0


def _first_numbered_row(head: list[Row], start: int) -> int | None:
    """Where the rows begin to count up from 0 or 1 in their first cell, if they do so to the end."""
    for first in range(start, min(len(head), TITLE_ROWS)):
        rows = [row for row in head[first:] if row]
        if head[first][:1] not in (["0"], ["1"]) or len(rows) < (2 if first == start else 5):
            continue
        if all(row[0] == str(number) for number, row in enumerate(rows, int(rows[0][0]))):
            if len(rows) < 10 and all(cell.isdigit() for row in rows for cell in row if cell):
                raise _ids_or_items(rows)
            _refuse_header([row for row in head[start:] if row])
            return first
    _refuse_header([row for row in head[start:] if row])
    return None


def _refuse_header(rows: list[Row]) -> None:
    """Refuse a table with named columns: read as baskets, its dates and prices would pass for items."""
    seen = Counter(cell for row in rows for cell in row)
    for index, row in enumerate(rows[:TITLE_ROWS]):
        body = rows[index + 1 :]
        if len(row) < 2 or not body:
            continue
        known = sum(bool(_COLUMN_NAME.fullmatch(plain_name(cell))) for cell in row)
        unique = all(seen[cell] == 1 and not _NUMBER_OR_DATE.fullmatch(cell) for cell in row if cell)
        if unique and (known >= 2 or (_is_regular([row, *body]) and (known or _has_numbers(row, body)))):
            raise ValueError(
                f"this is a table with the columns {excerpt(row)}. If it has a line per item, name two of "
                f"them with --basket-column NAME --item-column NAME. {_ROWS_REMEDY}"
            )


def _is_regular(rows: list[Row]) -> bool:
    return 10 * sum(len(row) == len(rows[0]) for row in rows) >= 9 * len(rows)


def _has_numbers(header: Row, body: list[Row]) -> bool:
    columns = zip(*(row for row in body if len(row) == len(header)), strict=True)
    return len(body) > 1 and any(all(map(_NUMBER_OR_DATE.fullmatch, column)) for column in columns)


def _refuse_title(head: list[Row], skipped: int) -> None:
    """Refuse a few lines that stand apart at the top and share nothing with the rest."""
    filled = [index for index, row in enumerate(head) if row]
    gaps = [index for index in range(filled[0], filled[-1]) if not head[index]]
    if not gaps or gaps[-1] >= 10:
        return
    above, below = ({cell for row in rows for cell in row} for rows in (head[: gaps[-1]], head[gaps[-1] :]))
    if (above - {""}).isdisjoint(below) and any(" " in cell or ":" in cell for cell in above):
        raise ValueError(
            f"{excerpt(head[filled[0]])} may be a title or a basket. "
            f"Give --skip-lines {skipped + gaps[-1] + 1} if it is a title, or else --layout rows."
        )


def _refuse_ids(rows: list[Row]) -> None:
    """Refuse rows of which one column looks like the ids of baskets."""
    seen = Counter(cell for row in rows for cell in row)
    for place in range(len(rows[0]) if _is_regular(rows) else 1):
        column = [row[place] for row in rows if len(row) > place]
        distinct = Counter(column)
        if not all(re.search(r"\d", cell) and seen[cell] == count for cell, count in distinct.items()):
            continue
        if place == 0 and len(distinct) == len(column) >= 5:
            raise _ids_or_items(rows)
        in_runs = 3 <= len(distinct) == len(list(groupby(column))) < len(column)
        if _is_regular(rows) and len(rows[0]) > 1 and (in_runs or len(distinct) >= 20):
            raise ValueError(
                f"column {place + 1} looks like the ids of baskets. If the table has a line per item, "
                f"add a header and give --basket-column NAME --item-column NAME. {_ROWS_REMEDY}"
            )


def _ids_or_items(rows: list[Row]) -> ValueError:
    return ValueError(
        f"the first cells of the rows ({excerpt([row[0] for row in rows], 3)}) may be ids or items. "
        "Give --layout numbered-rows if they are ids, or --layout rows if they are items."
    )

"""Detects a table's layout from its first rows. Where that is ambiguous, the error names the option."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from stream_miner.errors import InputError
from stream_miner.files.delimited import TITLE_ROWS, Delimited, Row, excerpt, plain_name
from stream_miner.files.file_options import Layout
from stream_miner.mining.limits import MAX_ID_BYTES

PRESENT = frozenset({"1", "1.0", "true", "t", "yes", "y", "x"})
ABSENT = frozenset({"0", "0.0", "false", "f", "no", "n", "?", ""})
FIMI_COMMENTS = ("#", "%", "@")

_LETTER_FLAGS = ({"x"}, {"y", "n"}, {"t", "f", "?"})
_WORD_FLAGS = (PRESENT | ABSENT).difference(*_LETTER_FLAGS)

_COLUMN_NAME = re.compile(
    r"(basket|bill|cart|customer|invoice|member|order|receipt|session|ticket|trans|transaction|txn?|user|visit"
    r"|article|item|product|sku|stock)s?(code|description|id|key|name|no|num|number)?"
    r"|t?id|date|description|price|qty|quantity|time|timestamp|ts"
)
_SOLE_COLUMN_NAME = re.compile(r"(basket|item|product|transaction)s?")
_SLOT_NAME = re.compile(r"(column|item|product|v|)(\d{1,9})")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,/: TZ+]*")
_TITLE = re.compile(r"^#|^```|: | 20\d\d\b|\b(baskets|data|export|orders|report|sales|transactions)\b", re.I)
_FIMI_LINE = re.compile(r"\s*(\d+( +\d+)*\s*)?")
_ROWS_REMEDY = "If each row is a basket, give --layout rows (with --skip-lines 1 below a header)."


class Shape(NamedTuple):
    layout: Layout
    start: int  # The header's row for a one-hot table, otherwise the first basket's.


def find_shape(table: Delimited) -> Shape:
    head = table.head
    if _is_fimi(table.head_lines):
        return Shape("fimi", 0)
    if all(len(row) <= 1 for row in head):
        heading = table.find_header(any) or 0
        is_heading = _SOLE_COLUMN_NAME.fullmatch(plain_name("".join(head[heading])))
        return Shape(_layout_without_separators(table), heading + 1 if is_heading else 0)
    if (header := one_hot_header(head)) is not None:
        return Shape("one-hot", header)
    if shape := _below_slot_names(head):
        return shape
    rows = list(filter(None, head))
    _refuse_header(rows)
    if (numbered := _first_numbered_row(head)) is not None:
        return Shape("numbered-rows", numbered)
    _refuse_title(table)
    _refuse_ids(rows)
    return Shape("rows", 0)


def one_hot_header(head: list[Row]) -> int | None:
    """The row of item names above rows that are mostly flags. Reading them finds any that is not."""
    words = [{cell.lower() for cell in row} - PRESENT - ABSENT for row in head[:TITLE_ROWS]]
    start = max(reversed(range(len(words))), key=lambda index: len(words[index]))
    header, body = head[start], [row for row in head[start + 1 :] if row]
    cells = Counter(cell.lower() for row in body for cell in row[1:] if cell)
    if len(words[start]) < 2 or _known_names(header) >= 2 or not cells:
        return None
    # Letters could as well be items, as in the baskets "a,b" and "x,y".
    in_letters = len(body) >= 5 and len(header) > 2 and any(cells.keys() <= pair for pair in _LETTER_FLAGS)
    in_words = 2 * sum(cells[flag] for flag in _WORD_FLAGS) >= cells.total()
    # So could 0 and 1, unless they stand in columns.
    full_rows = _is_regular(body) and len(body[0]) >= len(header)
    aligned = not cells["1"] or full_rows or any("" in row for row in body)
    repeats_names = any(not words[start].isdisjoint(map(str.lower, row[:2])) for row in body if row != header)
    return start if (in_letters or in_words) and aligned and not repeats_names else None


def refuse_packed_items(cells: Sequence[str]) -> None:
    """For cells that are each a whole basket: refuse them if most look like several items."""
    packed = [cell for cell in cells if re.search("[,;|]", cell)]
    if 2 * len(packed) > len(cells):
        raise InputError(
            f"a cell such as {excerpt(packed, 1)} may hold one item or several. "
            "Give --item-separator with the character between items, or with '' if each cell is one item."
        )


def _is_fimi(lines: Sequence[str]) -> bool:
    data = [line for line in lines if line.strip() and not line.startswith(FIMI_COMMENTS)]
    return all(map(_FIMI_LINE.fullmatch, data)) if data else lines[0].startswith("@CONVERTED")


def _layout_without_separators(table: Delimited) -> Layout:
    lines = [line.strip() for line in table.head_lines]
    if table.source.suffix == ".dat":
        return "fimi"
    if table.source.suffix not in (".csv", ".tsv") and any(" " in line for line in lines):
        raise InputError(
            "its lines have spaces but no separator. Give --layout fimi if spaces separate the items, "
            "or --layout rows if each line is one item."
        )
    return "rows"


def _below_slot_names(head: list[Row]) -> Shape | None:
    """The baskets under a header that numbers their cells ("Item 1", "Item 2"), after a label or none."""
    widest = max(map(len, head))
    for index, row in enumerate(head[:TITLE_ROWS]):
        labels = int(bool(row) and not _SLOT_NAME.fullmatch(plain_name(row[0])))
        slots = _slots(row[labels:])
        if not 2 <= len(slots) == widest - labels or not any(head[index + 1 :]):
            continue
        word, first = slots[0]
        below = _slots([cell for other in head[index + 1 :] for cell in other[labels:]])
        counts_up = first <= 1 and slots == [(word, first + index) for index in range(len(slots))]
        if counts_up and all(other != word for other, _ in below):
            return Shape("numbered-rows" if labels else "rows", index + 1)
    return None


def _slots(cells: Row) -> list[tuple[str, int]]:
    return [(match[1], int(match[2])) for match in map(_SLOT_NAME.fullmatch, map(plain_name, cells)) if match]


def _first_numbered_row(head: list[Row]) -> int | None:
    """Where the rows begin to count up from 0 or 1 in their first cell, if they do so to the end."""
    first = next((index for index, row in enumerate(head[:TITLE_ROWS]) if row and row[0].isdigit()), None)
    if first is None or head[first][0] not in ("0", "1"):
        return None
    rows = list(filter(None, head[first:]))
    if len(rows) < (5 if any(head[:first]) else 2):
        return None
    if any(row[0] != str(number) for number, row in enumerate(rows, int(rows[0][0]))):
        return None
    if len(rows) < 10 and all(cell.isdigit() for row in rows for cell in row if cell):
        raise _ids_or_items(rows)
    return first


def _refuse_header(rows: list[Row]) -> None:
    """Refuse a table with named columns: read as baskets, its dates and prices would pass for items."""
    seen = Counter(cell for row in rows for cell in row)
    for index, row in enumerate(rows[:TITLE_ROWS]):
        body = rows[index + 1 :]
        if len(row) < 2 or not body:
            continue
        known = _known_names(row)
        unique = all(seen[cell] == 1 and not _NUMBER_OR_DATE.fullmatch(cell) for cell in row if cell)
        if unique and (known >= 2 or (_is_regular([row, *body]) and (known or _has_numbers(row, body)))):
            raise InputError(
                f"this is a table with the columns {excerpt(row)}. If it has a line per item, name two of "
                f"them with --basket-column NAME --item-column NAME. {_ROWS_REMEDY}"
            )


def _known_names(row: Row) -> int:
    return sum(bool(_COLUMN_NAME.fullmatch(plain_name(cell))) for cell in row)


def _is_regular(rows: list[Row]) -> bool:
    return 10 * sum(len(row) == len(rows[0]) for row in rows) >= 9 * len(rows)


def _has_numbers(header: Row, body: list[Row]) -> bool:
    columns = zip(*(row for row in body if len(row) == len(header)), strict=True)
    return len(body) > 1 and any(all(map(_NUMBER_OR_DATE.fullmatch, column)) for column in columns)


def _refuse_title(table: Delimited) -> None:
    """Refuse lines at the top that read like a title or stand apart, and share nothing with the rest."""
    head = table.head
    seen = Counter(cell for row in head for cell in row if cell)
    end = next((index for index, row in enumerate(head) if len(row) > 2 or any(seen[c] > 1 for c in row)), 0)
    top = [row for row in head[:end] if row]
    if not top or end > 10:
        return
    apart = not head[end - 1] and all(head[end:-2]) and " " in top[0][0]
    if apart or _TITLE.search(top[0][0]):
        lines = max(index for index in range(end) if not head[index] or _TITLE.search(head[index][0])) + 1
        raise InputError(
            f"{excerpt(top[0])} may be a title or a basket. "
            f"Give --skip-lines {table.source.skip_lines + lines} if it is a title, or else --layout rows."
        )


def _refuse_ids(rows: list[Row]) -> None:
    """Refuse rows of which one column looks like the ids of baskets."""
    seen = Counter(cell for row in rows for cell in row)
    firsts = Counter(row[0] for row in rows if re.search(r"\d", row[0]))
    lone = sum(seen[cell] == 1 for cell in firsts)
    numbers = [int(row[0]) for row in rows if row[0].isdecimal() and len(row[0]) <= MAX_ID_BYTES]
    counting = sum(b == a + 1 for a, b in pairwise(numbers))
    if len(rows) >= 5 and (lone >= 0.98 * len(rows) or counting >= 0.9 * len(rows)):
        raise _ids_or_items(rows)
    if len(rows) > 1 and all(seen[cell] == 1 and not re.search(r"\d", cell) for cell in rows[0]):
        rows = rows[1:]  # Perhaps a header, in words that are not known here.
    if not _is_regular(rows) or len(rows[0]) < 2:
        return
    different_rows = len(set(map(tuple, rows)))
    for index in range(len(rows[0])):
        column = [row[index] for row in rows if len(row) > index]
        distinct = Counter(column)
        if not all(re.search(r"\d", cell) and seen[cell] == count for cell, count in distinct.items()):
            continue
        in_runs = 3 <= len(distinct) == len(list(groupby(column))) < len(column)
        # The lines of one basket differ. A value whose rows are all identical is an item, not a basket's id.
        if (in_runs or len(distinct) >= 20) and different_rows > len(distinct):
            raise InputError(
                f"column {index + 1} looks like the ids of baskets. If the table has a line per item, "
                f"give it a header and --basket-column NAME --item-column NAME. {_ROWS_REMEDY}"
            )


def _ids_or_items(rows: list[Row]) -> InputError:
    return InputError(
        f"the first cells of the rows ({excerpt([row[0] for row in rows], 3)}) may be ids or items. "
        "Give --layout numbered-rows if they are ids, or --layout rows if they are items."
    )

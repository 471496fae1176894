"""What the first rows of a table show: a title, a header, and columns of ids, dates or flags."""

import re
from collections import Counter
from itertools import chain, pairwise, takewhile, zip_longest

from stream_miner.files.cells import DATE, MISSING, NUMBER, Row, is_flag, padding, presence
from stream_miner.files.delimited import TITLE_ROWS, plain_name, trimmed

_SUFFIX = "s?(code|description|id|key|name|no|num|number)?"
ORDER = re.compile(
    f"(basket|bill|cart|invoice|order|receipt|session|ticket|trans|transaction|txn?){_SUFFIX}|tid"
)
BUYER = re.compile(f"(customer|member|user|visit){_SUFFIX}|id|unnamed0|indexlevel0")
ITEM = re.compile(f"(line)?(article|item|product|sku|stock)(sku)?{_SUFFIX}|description")
_OTHER = re.compile("date|price|qty|quantity|time|timestamp|ts")
_SLOT = re.compile(r"(column|item|product|v|)(\d{1,9})")
_TITLE = re.compile(
    r"^#+ |:( |$)| 20\d\d\b|\b(baskets|data|export\w*|orders|report|sales|transactions)\b", re.I
)


def known_names(row: Row) -> int:
    """How many cells are usual names of columns."""
    return sum(any(name.fullmatch(plain_name(cell)) for name in (ORDER, BUYER, ITEM, _OTHER)) for cell in row)


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


class Head:
    def __init__(self, rows: list[Row]) -> None:
        self.rows = [trimmed(row) for row in rows]
        self.width = max(map(len, self.rows))
        self._raw, self._seen = rows, Counter(chain.from_iterable(self.rows))
        self.top = len(list(takewhile(self._may_be_title, self.rows[: min(TITLE_ROWS, len(rows) - 1)])))

    def _may_be_title(self, row: Row) -> bool:
        if len(row) == 2 and (self.width > 2 or [] in self.rows[:TITLE_ROWS]):  # Such as "Date,1 May".
            return self._seen[row[0]] == 1 and bool(
                _TITLE.search(row[0]) or known_names(row) == known_names(row[:1]) > 0
            )
        return not row or (len(row) == self._seen[row[0]] == 1)

    @property
    def title_lines(self) -> int:
        """The lines at the top that read like a title or stand apart, and share nothing with the rest."""
        lines = ["".join(row[:1]) for row in self.rows[: self.top]]
        apart = len(lines) > 1 and " " in lines[0] and not lines[-1] and all(self.rows[self.top : -2])
        ends = [end for end, line in enumerate(lines, 1) if not line or _TITLE.search(line)]
        return ends[-1] if apart or any(map(_TITLE.search, lines)) else 0

    def find_header(self) -> int | None:
        """The row that looks most like names of columns, if any does."""
        rows, seen = self.rows[:TITLE_ROWS], self._seen
        cells = Counter(cell for row in self.rows for cell in row[1:])
        flags = sum(count for cell, count in cells.items() if is_flag(cell) and cell not in MISSING)
        over_flags = 2 * flags >= cells.total() - self.width > 0
        end = next(
            (index for index, row in enumerate(rows) if row and row[0] and seen[row[0]] > 1), len(rows)
        )

        def is_header(index: int) -> bool:
            words = [cell for cell in rows[index] if not is_flag(cell)]
            new = all(
                seen[cell] == 1 and not (NUMBER.fullmatch(cell) or DATE.fullmatch(cell)) for cell in words
            )
            if known_names(words) >= 2 or self.slots_from(index) is not None:
                return True
            if rows[index] == list(map(str, range(self.width))):  # As pandas names columns, or a basket.
                return not any(rows[:index])
            if index > end or len(rows[index]) < self.width or len(words) < 2:
                return False
            over_labels = seen[words[0]] == 1 and (
                not rows[index][0] or ORDER.fullmatch(plain_name(words[0]))
            )
            return bool(new or over_flags or over_labels)

        def likelihood(index: int) -> tuple[int, int, bool]:
            named = sum(not is_flag(cell) for cell in rows[index])
            return named, known_names(rows[index]), not (index and rows[index - 1])

        return max(filter(is_header, range(len(rows))), key=likelihood, default=None)

    def slots_from(self, index: int) -> int | None:
        """The column, 0 or 1, from which this row numbers the cells below it: "Item 1", "Item 2"."""
        row = self.rows[index]
        first = int(bool(row) and not _SLOT.fullmatch(plain_name(row[0])))
        slots = _slots(row[first:])
        if not 2 <= len(slots) == self.width - first or slots[0][1] > 1:
            return None
        below = _slots({cell for other in self.rows[index + 1 :] for cell in other[first:]})
        counts_up = all(right == (left[0], left[1] + 1) for left, right in pairwise(slots))
        apart = not row[0] or slots[0][0] not in dict(below)
        return first if counts_up and apart and any(self.rows[index + 1 :]) else None

    def body(self, start: int) -> tuple[list[Row], frozenset[str]]:
        """The filled rows from `start` on, without a repeated header or padding, and the marks that pad."""
        rows = [row for row in self.rows[start:] if row and not (start and row == self.rows[start - 1])]
        marks = padding(rows)
        return [cells for row in rows if (cells := trimmed(row, marks))], marks

    def is_one_hot(self, header: int, others: set[int]) -> bool:
        """Whether the columns, but for `others`, hold only flags, or quantities of which some are zero."""
        names = self.rows[header]
        rows = [row for row in self._raw[header + 1 :] if row and trimmed(row) != names]
        if not rows or min(map(len, rows)) < len(names) or self.width > len(names):
            return False
        others = others | ({0} if has_row_labels(names[0], [row[0] for row in rows]) else set())
        columns = {name: {row[at] for row in rows} for at, name in enumerate(names) if at not in others}
        marks = {cell: presence(cell) for cell in set().union(*columns.values())}
        letters = {cell.lower() for cell in marks if cell.isalpha()}
        return (
            None not in marks.values()
            and any(marks.values())
            and not {"x", "y"} <= letters  # Those are items.
            and all(
                all(map(is_flag, cells)) or not (known_names([name]) or all(map(marks.get, cells)))
                for name, cells in columns.items()
            )
        )


def _slots(cells: Row | set[str]) -> list[tuple[str, int]]:
    return [(match[1], int(match[2])) for match in map(_SLOT.fullmatch, map(plain_name, cells)) if match]


def columns_of(rows: list[Row]) -> list[Row]:
    return list(map(list, zip_longest(*rows, fillvalue="")))


def has_row_labels(name: str, cells: Row) -> bool:
    """Whether the first column of a one-hot table tells its rows apart, and is no item."""
    name, cells = plain_name(name), list(filter(None, cells))
    if not name or ORDER.fullmatch(name) or BUYER.fullmatch(name):
        return len(set(cells)) == len(cells) or not name
    words = all(presence(cell) is None or (len(cell) == 1 and cell.isalpha()) for cell in cells)
    large = all(cell.isdigit() and len(cell) > 2 for cell in cells)
    return (
        len(set(cells)) == len(cells) > 1
        and not all(map(is_flag, cells))
        and (words or large or _rise(cells))
    )


def _rise(cells: Row) -> bool:
    numbers = [(len(cell), cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) >= 5 and all(left < right for left, right in pairwise(numbers))


def begin_with_ids(rows: list[Row]) -> bool | None:
    """Whether the first cells are dates or ids: True if they surely are, and None if they may be."""
    firsts, others = [row[0] for row in rows], {cell for row in rows for cell in row[1:]}
    distinct, few_alone = len(set(firsts)), 10 * sum(len(row) == 1 for row in rows) <= len(rows)
    apart = 10 * sum(cell in others for cell in firsts) <= len(rows)
    codes = all(map(has_digit, firsts)) and 2 * sum(map(has_digit, others)) < len(others)
    if all(map(DATE.fullmatch, firsts)) or (
        codes and apart and distinct > 1 and (few_alone or distinct == len(rows))
    ):
        return True
    many = distinct >= 3 and (len(rows) >= 5 or all(map(has_digit, firsts)))
    return None if _rise(firsts) or (apart and few_alone and many) else False

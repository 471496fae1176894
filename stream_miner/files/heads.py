"""What the first rows of a table show: a title, a header, and columns of ids, dates or flags."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise, takewhile

from stream_miner.files.cells import AMOUNT, DATE, MISSING, NUMBER, Row, are_lists, is_flag, padding, presence
from stream_miner.files.delimited import TITLE_ROWS, plain_name, trimmed

_END = "s?(code|description|id|key|name|no|num|number)?"
ORDER = re.compile(f"(basket|bill|cart|invoice|order|receipt|session|ticket|trans(action)?|txn?){_END}|tid")
BUYER = re.compile(f"(customer|member|user|visit){_END}|id|unnamed0|indexlevel0")
ITEM = re.compile(f"(line)?(article|item|product|sku|stock)(sku)?{_END}|description")
_OTHER = re.compile("date|price|qty|quantity|time|timestamp|ts")
_SLOT = re.compile(r"(column|item|product|v|)(\d{1,9})")
_TITLE = re.compile(
    r"(?i)^#+ |:( |$)| 20\d\d\b|\b(baskets|data|export\w*|orders|report|sales|transactions)\b"
)


def known_names(row: Row, kinds: Iterable[re.Pattern[str]] = (ORDER, BUYER, ITEM, _OTHER)) -> int:
    """How many cells are usual names of columns."""
    return sum(any(kind.fullmatch(name) for kind in kinds) for name in map(plain_name, row))


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


class Head:
    """`top` is the first row that cannot be part of a title."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = [trimmed(row) for row in rows]
        self.width = max(map(len, self.rows))
        self._untrimmed, self._seen = rows, Counter(chain.from_iterable(self.rows))
        self.top = len(list(takewhile(self._may_be_title, self.rows[: min(TITLE_ROWS, len(rows) - 1)])))

    def _may_be_title(self, row: Row) -> bool:
        if len(row) == 2 and (self.width > 2 or [] in self.rows[:TITLE_ROWS]):
            is_detail = _TITLE.search(row[0]) or known_names(row) == known_names(row[:1]) > 0  # "Date,1 May"
            return bool(is_detail) and self._seen[row[0]] == 1
        return not row or len(row) == self._seen[row[0]] == 1

    @cached_property
    def title_lines(self) -> int:
        """The lines at the top that read like a title or stand apart, and share nothing with the rest."""
        lines = ["".join(row[:1]) for row in self.rows[: self.top]]
        apart = len(lines) > 1 and " " in lines[0] and not lines[-1] and all(self.rows[self.top : -2])
        ends = [end for end, line in enumerate(lines, 1) if not line or _TITLE.search(line)]
        return ends[-1] if apart or any(map(_TITLE.search, lines)) else 0

    def find_header(self) -> int | None:
        """The row that looks most like names of columns, if any does."""
        rows = self.rows[:TITLE_ROWS]

        def likelihood(at: int) -> tuple[int, int, bool]:
            return sum(not is_flag(cell) for cell in rows[at]), known_names(rows[at]), not any(rows[:at][-1:])

        is_header = self._is_header if self.width > 1 else self._is_heading
        return max(filter(is_header, range(len(rows))), key=likelihood, default=None)

    def _is_header(self, at: int) -> bool:
        row, seen = self.rows[at], self._seen
        words = [cell for cell in row if not is_flag(cell)]
        as_pandas_names = at == 0 and row == list(map(str, range(self.width)))
        if known_names(words) >= 2 or as_pandas_names or self.slots_from(at) is not None:
            return True
        below_data = any(above and above[0] and seen[above[0]] > 1 for above in self.rows[:at])
        if below_data or len(row) < self.width or not len(set(words)) == len(words) >= 2:
            return False
        all_new = all(
            seen[word] == 1 and not (NUMBER.fullmatch(word) or DATE.fullmatch(word)) for word in words
        )
        over_labels = seen[words[0]] == 1 and (not row[0] or known_names(row[:1], [ORDER]) > 0)
        below = Counter(cell for each in self.rows[at + 1 :] for cell in each[1:])
        flags = sum(count for cell, count in below.items() if is_flag(cell) and cell not in MISSING)
        return all_new or over_labels or 2 * flags >= below.total() > 0

    def _is_heading(self, at: int) -> bool:
        """Of a single column."""
        name, *below = ("".join(row) for row in self.rows[at:])
        is_known = known_names([name]) > 0 and self._seen[name] == 1 and at <= self.title_lines
        return is_known or (bool(name) and not are_lists([name]) and are_lists(below))

    def slots_from(self, at: int) -> int | None:
        """The column, 0 or 1, from which this row numbers the cells below it: "Item 1", "Item 2"."""
        row, below = self.rows[at], self.rows[at + 1 :]
        first = int(not _slots(row[:1]))
        slots = _slots(row[first:])
        if not 2 <= len(slots) == self.width - first or slots[0][1] > 1 or not any(below):
            return None
        counts_up = all(right == (left[0], left[1] + 1) for left, right in pairwise(slots))
        like_items = row[0] and slots[0][0] in dict(_slots({cell for each in below for cell in each[first:]}))
        return first if counts_up and not like_items else None

    def body(self, start: int) -> tuple[list[Row], frozenset[str]]:
        """The filled rows from `start` on, without a repeated header or padding, and the marks that pad."""
        rows = [row for row in self.rows[start:] if row and not (start and row == self.rows[start - 1])]
        marks = padding(rows)
        return [cells for row in rows if (cells := trimmed(row, marks))], marks

    def is_one_hot(self, header: int, others: set[int | None]) -> bool:
        """Whether the columns, but for `others`, hold only flags, or quantities of which some are zero."""
        names = self.rows[header]
        rows = [row for row in self._untrimmed[header + 1 :] if row and trimmed(row) != names]
        if not rows or min(map(len, rows)) < len(names) or self.width > len(names):
            return False
        first = has_row_labels(names[0], [row[0] for row in rows])
        columns = {at: {row[at] for row in rows} for at in range(first, len(names)) if at not in others}
        marks = {cell: presence(cell) for cell in set().union(*columns.values())}
        if None in marks.values() or not any(marks.values()) or {"x", "y"} <= set(map(str.lower, marks)):
            return False
        counts = (at for at, cells in columns.items() if not all(map(is_flag, cells)))
        return not any(known_names([names[at]]) or all(map(marks.get, columns[at])) for at in counts)


def _slots(cells: Iterable[str]) -> list[tuple[str, int]]:
    return [(match[1], int(match[2])) for match in map(_SLOT.fullmatch, map(plain_name, cells)) if match]


def has_row_labels(name: str, cells: Row) -> bool:
    """Whether the first column of a one-hot table tells its rows apart, and is no item."""
    cells = list(filter(None, cells))
    unique = len(set(cells)) == len(cells)
    if not plain_name(name) or (unique and known_names([name], [ORDER, BUYER])):
        return True
    words = all(presence(cell) is None or cell.isalpha() for cell in cells)
    large = all(cell.isdigit() and len(cell) > 2 for cell in cells)
    return unique and len(cells) > 1 and not all(map(is_flag, cells)) and (words or large or _rise(cells))


def _rise(cells: Row) -> bool:
    numbers = [(len(cell), cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) >= 5 and all(left < right for left, right in pairwise(numbers))


def begin_with_ids(rows: list[Row]) -> bool | None:
    """Whether the first cells are dates or ids: True if they surely are, and None if they may be."""
    firsts, others = [row[0] for row in rows], {cell for row in rows for cell in row[1:]}
    distinct, few_alone = len(set(firsts)), 10 * sum(len(row) == 1 for row in rows) <= len(rows)
    apart = 10 * sum(cell in others for cell in firsts) <= len(rows) and (few_alone or distinct == len(rows))
    codes = all(map(has_digit, firsts))
    before_words = 2 * sum(map(has_digit, others)) < len(others)
    if all(map(DATE.fullmatch, firsts)) or (apart and codes and before_words and distinct > 1):
        return True
    many = distinct >= 3 and (len(rows) >= 5 or codes)
    return None if _rise(firsts) or (apart and few_alone and many) else False


def hold_dates_or_amounts(rows: list[Row]) -> bool:
    holders = sum(any(DATE.fullmatch(cell) or AMOUNT.fullmatch(cell) for cell in row) for row in rows)
    return 2 * holders > len(rows)


def is_even(rows: list[Row]) -> bool:
    """Whether the rows have the same several cells. A long table may have an odd row, such as a total."""
    lengths = Counter(map(len, set(map(tuple, rows))))
    return any(length > 1 and 20 * count >= 19 * lengths.total() for length, count in lengths.items())

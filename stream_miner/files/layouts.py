"""Decides how a table is read. Unless it can mean only one thing, it is refused with the ways to read it."""

from dataclasses import dataclass
from typing import Protocol

from stream_miner.errors import InputError
from stream_miner.files.cells import Row, excerpt, presence
from stream_miner.files.delimited import find_column, find_named, header_with, is_position, positions, trimmed
from stream_miner.files.file_options import ChoiceError, Choices, FileOptions, Layout
from stream_miner.files.heads import (
    Head,
    begin_with_ids,
    has_digit,
    hold_dates_or_amounts,
    is_even,
    known_names,
)
from stream_miner.files.remedies import table_choices

BY_ROWS = ("rows", "numbered-rows")


class Table(Protocol):
    @property
    def names(self) -> Row | None:
        """The columns' names, where the format has them. They are then also the first row of `head`."""

    @property
    def head(self) -> list[Row]: ...


@dataclass(frozen=True)
class Shape:
    layout: Layout
    start: int  # The first row of data.
    header: Row  # The positions, where the table has none.
    has_header: bool = True
    padding: frozenset[str] = frozenset()


def find_shape(table: Table, options: FileOptions) -> Shape:
    layout = options.layout or ("lines" if options.item_column else None)
    if layout == "lines" and not options.item_column:
        raise InputError("--layout lines needs --basket-column NAME --item-column NAME.")
    names = [name for name in options.columns if not is_position(name)]
    at = 0 if table.names else header_with(table.head, names) if names else None
    if layout and at is not None:
        return Shape(layout, at + 1, table.names or trimmed(table.head[at]))
    head = Head(table.head)
    if at is None:
        at = _header_row(head, layout, options.header)
    layout = layout or _table_layout(head, at, options)
    if not layout:
        layout, at = _ragged_layout(head, at, options, is_frame=bool(table.names))
    if at is not None:
        return Shape(layout, at + 1, head.rows[at], True, head.body(at + 1)[1])
    start = 0 if layout == "rows" else head.top  # Nothing tells a title from a basket of one item.
    return Shape(layout, start, positions(head.width), False, head.body(head.title_lines)[1])


def _header_row(head: Head, layout: Layout | None, has_header: bool | None) -> int | None:
    at = None if has_header is False else head.find_header()
    if has_header and at is None:
        return head.top if head.width > 1 else head.title_lines
    if has_header is not None or layout is None:
        return at
    if at is None:
        doubtful = layout in ("one-hot", "attributes")
    elif layout in BY_ROWS:
        return (
            at
            if head.width == 1 or known_names(head.rows[at]) >= 2 or head.slots_from(at) is not None
            else None
        )
    else:
        columns = zip(head.rows[at], *head.body(at + 1)[0], strict=False)
        unlike = any(not has_digit(name) and all(map(has_digit, cells)) for name, *cells in columns)
        doubtful = layout == "lines" and not (unlike or known_names(head.rows[at]))
    if doubtful:
        choices: Choices = {"it names the columns": {"header": True}, "it is data": {"header": False}}
        raise ChoiceError(f"the row {excerpt(head.rows[at or head.top])} may be a header.", choices)
    return at


def _table_layout(head: Head, at: int | None, options: FileOptions) -> Layout | None:
    """The layouts that a header and its cells show beyond doubt."""
    if at is not None:
        header = head.rows[at]
        others = {find_column(header, name) for name in options.columns}
        if head.is_one_hot(at, {*others, *(find_named(header, [name]) for name in options.labels)}):
            return "one-hot"
        if (first := head.slots_from(at)) is not None:
            return "numbered-rows" if first else "rows"
    return "rows" if head.width == 1 else None


def _ragged_layout(
    head: Head, at: int | None, options: FileOptions, is_frame: bool
) -> tuple[Layout, int | None]:
    """A basket per row, and its header, if nothing points to a table."""
    if at is not None and not (is_frame or options.columns or options.header or known_names(head.rows[at])):
        rows = head.body(at)[0]
        if len(rows) <= 4 and not (rows[1:] and is_even(rows)):
            at = None  # Among so few ragged rows, one of new words is no sign of a header.
    header, rows = None if at is None else head.rows[at], head.body(head.top if at is None else at + 1)[0]
    if header and (options.columns or not options.header):
        cause: str | None = f"this may be a table with the columns {excerpt(header)}"
    elif _are_numbered(rows):
        return "numbered-rows", at
    else:
        cause = _sign_of_table(rows)
    title = {"skip_lines": options.skip_lines + head.title_lines} if head.title_lines and not header else {}
    if cause:
        choices = table_choices(header, rows, options, title, is_frame)
        raise ChoiceError(f"{cause}, so it can be read in several ways.", choices)
    if title:
        choices = {"it is a title": title, "it is a basket": {"layout": "rows"}}
        raise ChoiceError(f"{excerpt(next(filter(None, head.rows)))} may be a title or a basket.", choices)
    return "rows", at


def _are_numbered(rows: list[Row]) -> bool:
    """Whether the first cells count up from 0 or 1, as pandas and R number rows, before ragged words."""
    firsts, rests = [row[0] for row in rows], [row[1:] for row in rows if row[1:]]
    counts = firsts[1:] and firsts in (positions(len(rows)), ["0", *positions(len(rows) - 1)])
    return bool(counts and begin_with_ids(rows) and not _sign_of_table(rests))


def _sign_of_table(rows: list[Row]) -> str | None:
    below_header = rows[1:] if rows[4:] else rows
    if any(is_even(each) and each.count(each[0]) < len(each) for each in (rows, below_header)):
        return "its rows are all equally long"
    if rows and begin_with_ids(rows) is not False:
        return f"its rows begin with what may be dates or ids ({excerpt([row[0] for row in rows], 3)})"
    if hold_dates_or_amounts(rows):
        return "most of its rows hold a date or an amount"
    if any("" in row for row in rows) and all(presence(cell) is not None for row in rows for cell in row):
        return "its cells are marks or numbers, with gaps"
    return None

"""Decides how a table is read. Unless it can mean only one thing, it is refused with the ways to read it."""

from collections import Counter
from typing import Any, NamedTuple, Protocol

from stream_miner.errors import InputError
from stream_miner.files.cells import AMOUNT, DATE, Row, are_lists, excerpt, is_flag, packing, presence
from stream_miner.files.delimited import (
    TITLE_ROWS,
    find_column,
    header_with,
    is_position,
    plain_name,
    trimmed,
)
from stream_miner.files.file_options import ChoiceError, Choices, FileOptions, Layout
from stream_miner.files.heads import (
    BUYER,
    ITEM,
    ORDER,
    Head,
    begin_with_ids,
    columns_of,
    has_digit,
    known_names,
)


class Table(Protocol):
    @property
    def names(self) -> Row | None:
        """The columns' names, where the format has them. They are then also the first row of `head`."""

    @property
    def head(self) -> list[Row]: ...


class Shape(NamedTuple):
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
    at = 0 if table.names is not None else header_with(table.head, names) if names else None
    if layout and at is not None:
        return Shape(layout, at + 1, trimmed(table.head[at]) if table.names is None else table.names)
    head, certain = Head(table.head), at is not None or options.header is not None
    if at is None and options.header is not False:
        at = head.find_header() if head.width > 1 else _heading(head)
        at = head.top * (head.width > 1) if at is None and options.header else at
    slots = None if at is None else head.slots_from(at)
    if layout in ("rows", "numbered-rows") and not certain and slots is None and at is not None:
        at = at if known_names(head.rows[at]) >= min(2, head.width) else None
    elif layout and not certain and layout != "rows":
        _refuse_doubtful_header(head, at, layout)
    if at is None:
        start, header = head.top, [str(position + 1) for position in range(head.width)]
    else:
        start, header = at + 1, head.rows[at]
    others = {find_column(header, name) for name in (*options.columns, *options.labels) if at is not None}
    if not layout and at is not None and head.is_one_hot(at, others):
        layout = "one-hot"
    elif not layout and (slots is not None or head.width == 1):
        layout = "numbered-rows" if slots and 0 not in others else "rows"
    elif not layout:
        layout = _ragged_layout(head, at, certain, table.names is not None, options)
        at, start = (None, head.top) if not certain else (at, start)
    if at is None and layout == "rows":
        start = 0  # Without a header, nothing tells a title from a basket of one item.
    return Shape(layout, start, header, at is not None, head.body(max(start, head.title_lines))[1])


def _heading(head: Head) -> int | None:
    """The row of a name such as "items" above a single column."""
    cells = ["".join(row) for row in head.rows]
    for at, name in enumerate(cells[:TITLE_ROWS]):
        above_lists = name and not are_lists([name]) and are_lists(cells[at + 1 :])
        if above_lists or (known_names([name]) and cells.count(name) == 1 and at <= head.title_lines):
            return at
    return None


def _refuse_doubtful_header(head: Head, at: int | None, layout: Layout) -> None:
    """Columns by position need no header, and items or attributes as columns need one."""
    if at is None:
        doubtful = layout in ("one-hot", "attributes")
    else:
        pairs = zip(head.rows[at], columns_of(head.body(at + 1)[0]), strict=False)
        unlike = any(not has_digit(name) and all(map(has_digit, cells)) for name, cells in pairs)
        doubtful = layout == "lines" and not (unlike or known_names(head.rows[at]))
    if doubtful:
        choices: Choices = {"it names the columns": {"header": True}, "it is data": {"header": False}}
        raise ChoiceError(
            f"the row {excerpt(head.rows[head.top if at is None else at])} may be a header.", choices
        )


def _ragged_layout(head: Head, at: int | None, certain: bool, is_frame: bool, options: FileOptions) -> Layout:
    """A basket per row, if nothing points to a table."""
    few = at is not None and len(below := head.body(at)[0]) <= 4 and not (_is_even(below) and below[1:])
    if at is not None and few and not (certain or known_names(head.rows[at])):
        at = None  # Among so few ragged rows, one of new words is no sign of a header.
    rows = head.body(head.top if at is None else at + 1)[0]
    if at is not None and (is_frame or options.columns or not certain):
        cause: str | None = f"this may be a table with the columns {excerpt(head.rows[at])}"
    elif len(rows) > 1 and _are_numbered(rows):
        return "numbered-rows"
    else:
        cause = _sign_of_table(rows) if rows else None
    if cause:
        choices = table_choices(
            None if at is None else head.rows[at], rows, options, head.title_lines, is_frame
        )
        raise ChoiceError(f"{cause}, so it can be read in several ways.", choices)
    if at is None and (lines := head.title_lines):
        choices = {
            "it is a title": {"skip_lines": options.skip_lines + lines},
            "it is a basket": {"layout": "rows"},
        }
        raise ChoiceError(f"{excerpt(next(filter(None, head.rows)))} may be a title or a basket.", choices)
    return "rows"


def _are_numbered(rows: list[Row]) -> bool:
    """Whether the first cells count up from 0 or 1, as pandas and R number rows, before ragged words."""
    counts = all(row[0] == str(number) for number, row in enumerate(rows, int(rows[0][0] == "1")))
    return (
        counts and begin_with_ids(rows) is True and not _sign_of_table([row[1:] for row in rows if row[1:]])
    )


def _is_even(rows: list[Row]) -> bool:
    """A long table may have an odd row or two, such as a total."""
    lengths = Counter(map(len, set(map(tuple, rows))))
    return any(length > 1 and 20 * count >= 19 * lengths.total() for length, count in lengths.items())


def _sign_of_table(rows: list[Row]) -> str | None:
    even = rows if _is_even(rows) else rows[1:] if rows[4:] and _is_even(rows[1:]) else []  # Below a header.
    if any(row != even[0] for row in even):
        return "its rows are all equally long"
    if begin_with_ids(rows) is not False:
        return f"its rows begin with what may be dates or ids ({excerpt([row[0] for row in rows], 3)})"
    if 2 * sum(any(DATE.fullmatch(cell) or AMOUNT.fullmatch(cell) for cell in row) for row in rows) > len(
        rows
    ):
        return "most of its rows hold a date or an amount"
    if any("" in row for row in rows) and all(presence(cell) is not None for row in rows for cell in row):
        return "its cells are marks or numbers, with gaps"
    return None


def table_choices(
    header: Row | None, rows: list[Row], given: FileOptions, title_lines: int = 0, is_frame: bool = False
) -> Choices:
    """The layouts that the rows could have, likeliest first."""
    columns, ids = columns_of(rows), begin_with_ids(rows)
    known = known_names(header or [])
    cells = [cell for row in rows for cell in row[bool(ids) :]]
    has_columns = _is_even(rows) or (header is not None and len(header) >= len(columns))
    spread = 10 * sum(len(set(column) - {""}) for column in columns) > 11 * len(set().union(*columns) - {""})
    lone = known < 2 and len({row[0] for row in rows}) == len(rows)
    where: dict[str, Any] = {} if is_frame or given.header is not None else {"header": header is not None}
    skip = {"skip_lines": given.skip_lines + title_lines} if title_lines and header is None else {}
    choices: Choices = {}
    marks = 10 * sum(presence(cell) is not None for cell in cells) >= 9 * len(cells)
    if marks and cells and (known < 2 if header else any(presence(cell) is False for cell in cells)):
        choices["each column is an item, with marks or quantities"] = {"layout": "one-hot", **where}
    if has_columns and len(columns) > 1 and not all(map(is_flag, cells)):
        choices |= _line_choices(header, columns, given)
        if known < 2 and not ids:
            choices["each column is an attribute, to be read as column=value"] = {
                "layout": "attributes",
                **where,
            }
    if (ids is not False or known) and (not has_columns or (len(columns) > 2 and (spread or lone))):
        choices["each row is a basket, after an id or a date"] = {"layout": "numbered-rows", **where, **skip}
    if not choices or not (ids or known or all(map(is_flag, cells)) or (header and not spread and rows[3:])):
        if header:
            choices["each row below the header is a basket"] = {"layout": "rows", **where}
        if not (is_frame or given.columns):
            choices["every row is a basket"] = {"layout": "rows", **skip}
    return choices


def _line_choices(header: Row | None, columns: list[Row], given: FileOptions) -> Choices:
    names = [
        header[at]
        if header and at < len(header) and header[at] and header.count(header[at]) == 1
        else str(at + 1)
        for at in range(len(columns))
    ]

    def called(*patterns: Any) -> list[int]:
        return [at for each in patterns for at, name in enumerate(names) if each.fullmatch(plain_name(name))]

    dates = [at for at, cells in enumerate(columns) if all(map(DATE.fullmatch, cells))]
    keys = [[(called(ORDER, BUYER) or [int(bool(header) and len(names) > 2 and names[0] == "1")])[0]]]
    if given.basket_column:
        keys = [[find_column(header or names, name) for name in given.basket_column]]
    elif dates and len(set(zip(columns[keys[0][0]], columns[dates[0]], strict=True))) > len(
        set(columns[keys[0][0]])
    ):
        keys.insert(0, [*keys[0], dates[0]])  # A buyer's visits on several days.
    rest = [at for at in range(len(names)) if at not in dates and not all(map(AMOUNT.fullmatch, columns[at]))]
    rest.sort(key=lambda at: (all(map(has_digit, columns[at])), -len(set(columns[at]))))
    choices: Choices = {}
    for key in keys:
        for item in [at for at in called(ITEM) or rest if at not in key][:2]:
            cells, basket = columns[item], [names[at] for at in key]
            options: dict[str, Any] = {} if given.basket_column else {"basket_column": basket}
            options["item_column"] = names[item]
            if (
                given.item_separator is None
                and not are_lists(cells)
                and (separator := packing(cells, columns[key[0]]))
            ):
                options["item_separator"] = separator
            if header is None and given.header is None:
                options["header"] = False
            row = next((row for row, cell in enumerate(cells) if cell), 0)
            example = " on ".join(repr(columns[at][row][:40]) for at in key)
            choices[f"{example} is a basket that holds {cells[row][:40]!r}"] = options
    return choices

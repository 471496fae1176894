"""The few layouts that a refused table could have, each with its options. None is ever taken unasked."""

from itertools import islice, zip_longest
from typing import Any

from stream_miner.files.cells import AMOUNT, DATE, Row, are_lists, is_flag, packing, presence
from stream_miner.files.delimited import find_column, is_position
from stream_miner.files.file_options import Choices, FileOptions
from stream_miner.files.heads import (
    BUYER,
    ITEM,
    ORDER,
    begin_with_ids,
    has_digit,
    hold_dates_or_amounts,
    is_even,
    known_names,
)

EVERY_ROW = "every row is a basket"
_MOST_COLUMNS = 200


def table_choices(
    header: Row | None, rows: list[Row], given: FileOptions, title: dict[str, int], is_frame: bool = False
) -> Choices:
    """Likeliest first. `title` has the option that skips one."""
    columns = list(map(list, islice(zip_longest(*rows, fillvalue=""), _MOST_COLUMNS)))
    ids, known = begin_with_ids(rows), known_names(header or [])
    cells = [cell for row in rows for cell in row[bool(ids) :]]
    marks = list(map(presence, cells))
    only_flags, priced = all(map(is_flag, cells)), is_even(rows) and hold_dates_or_amounts(rows)
    is_table = is_even(rows) or len(header or ()) >= len(columns)
    # In a table each column has values of its own. The items of baskets turn up in any.
    values = [set(column) - {""} for column in columns]
    mixed = 10 * sum(map(len, values)) > 11 * len(set().union(*values))
    one_row_each = known < 2 and len({row[0] for row in rows}) == len(rows)
    top: dict[str, Any] = {} if is_frame or given.header is not None else {"header": bool(header)}

    choices: Choices = {}
    if 10 * marks.count(None) < len(marks) and (known < 2 if header else False in marks):
        choices["each column is an item, with marks or quantities"] = {"layout": "one-hot", **top}
    if is_table and len(columns) > 1 and not only_flags:
        choices |= _line_choices(header or [], columns, given, top)
        if known < 2 and not ids and not any(map(DATE.fullmatch, rows[0])):
            choices["each cell is an attribute, read as column=value"] = {"layout": "attributes", **top}
    if (ids is not False or known) and (not is_table or (columns[2:] and (mixed or one_row_each))):
        choices["each row is a basket, after an id or a date"] = {"layout": "numbered-rows", **top, **title}
    if not choices or not (ids or known or only_flags or priced or (header and rows[3:] and not mixed)):
        if header:
            choices["each row below the header is a basket"] = {"layout": "rows", **top}
        if not (is_frame or given.columns):
            choices[EVERY_ROW] = {"layout": "rows", **title}
    return choices


def _line_choices(header: Row, columns: list[Row], given: FileOptions, top: dict[str, Any]) -> Choices:
    unique = {at: name for at, name in enumerate(header[:_MOST_COLUMNS]) if name and header.count(name) == 1}
    names = [unique.get(at, str(at + 1)) for at in range(len(columns))]
    buyers = [at for kind in (ORDER, BUYER) for at, name in enumerate(names) if known_names([name], [kind])]
    dates = [at for at, cells in enumerate(columns) if all(map(DATE.fullmatch, cells))]
    after_index = bool(header) and len(names) > 2 and is_position(names[0])
    keys = [
        [find_column(header or names, name) for name in given.basket_column]
        or buyers[:1]
        or [int(after_index)]
    ]
    if max(keys[0]) >= len(columns):
        return {}
    firsts = columns[keys[0][0]]
    is_order = given.basket_column or known_names([names[keys[0][0]]], [ORDER])
    if dates and not is_order and len(set(zip(firsts, columns[dates[0]], strict=True))) > len(set(firsts)):
        keys.insert(0, [*keys[0], dates[0]])  # A buyer's visits on several days.
    rest = [at for at in range(len(names)) if at not in dates and not all(map(AMOUNT.fullmatch, columns[at]))]
    rest.sort(key=lambda at: (all(map(has_digit, columns[at])), -len(set(columns[at]))))
    items = [at for at, name in enumerate(names) if known_names([name], [ITEM])] or rest
    choices: Choices = {}
    for key in keys:
        for item in [at for at in items if at not in key][:2]:
            cells, unsplit = columns[item], given.item_separator is None and not are_lists(columns[item])
            row = next((row for row, cell in enumerate(cells) if cell), 0)
            basket = " on ".join(repr(columns[at][row][:40]) for at in key)
            options = {
                "basket_column": None if given.basket_column else [names[at] for at in key],
                "item_column": names[item],
                "item_separator": packing(cells, firsts) if unsplit else None,
                "header": top.get("header") if all(is_position(names[at]) for at in (*key, item)) else None,
            }
            case = f"{basket} is a basket that holds {cells[row][:40]!r}"
            choices[case] = {name: value for name, value in options.items() if value is not None}
    return choices

"""Tells from its header whether a table holds a taxonomy as edges, as paths or as levels, and reads it."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from stream_miner.errors import InputError
from stream_miner.files.cells import MISSING, Row, excerpt
from stream_miner.files.delimited import (
    TITLE_ROWS,
    Delimited,
    find_column,
    find_named,
    header_with,
    is_position,
    plain_name,
    trimmed,
)
from stream_miner.files.file_options import ChoiceError, Choices, FilePath, TaxonomyOptions
from stream_miner.files.heads import Head
from stream_miner.files.taxonomy_levels import (
    NAME,
    PARENT,
    PRODUCT,
    find_levels,
    is_level_name,
    level_word,
    levels_choice,
    outline_of_levels,
)
from stream_miner.files.taxonomy_paths import Outline, outline_of_paths, split_path
from stream_miner.mining.taxonomy.paths import SEPARATOR

_KEY = ("id", "sku", "productid", "itemid")
CHILD = ("child", "childid", "id", "node", "nodeid", *_KEY, "item", "product", "categoryid", "category")
PATH = ("path", "fullpath", "categorypath", "breadcrumb", "breadcrumbs", "categories")


def outline_of_table(table: Delimited, options: TaxonomyOptions) -> Outline:
    given = options.levels or options.edges
    at = header_with(table.head, given) if not all(map(is_position, given)) else _find_header(table.head)
    header, columns = _columns(table, at)
    chosen, name = [find_column(header, each) for each in given], find_named(header, NAME)
    if options.edges and (options.levels or len(chosen) != 2):
        raise InputError("--edges takes two columns, CHILD,PARENT, and does not go with --levels.")
    if options.edges or (at is None and not given):
        return _outline_of_edges(columns, chosen or _bare_edges(columns), name)
    if options.levels:
        return outline_of_levels(header, columns, chosen, options.category_separator)
    parent = find_named(header, PARENT)
    child = None if parent is None else find_named(header, CHILD)
    path = _path_column(header, columns, (child, parent))
    others = [cell * (index != path) for index, cell in enumerate(header)]
    key = find_named(others, (*CHILD, *NAME))
    paths = [] if path is None else list(map(split_path, columns[path]))
    # Unique paths beside an "id" column end in the nodes themselves. Others end in a product's category.
    ends_in_name = name is None or [each[-1:] for each in paths] == list(zip(columns[name]))
    own_paths = len(set(paths)) == len(paths) and ends_in_name
    linked = own_paths and not set(columns[child or 0]).isdisjoint(columns[parent or 0])
    if child is not None and parent is not None and (path is None or linked):
        return _outline_of_edges(columns, [child, parent], name)
    if path is None or plain_name(header[parent or 0]).startswith("parentcategory"):
        return outline_of_levels(header, columns, find_levels(header, columns), options.category_separator)
    if key is None or (own_paths and plain_name(header[key]) in ("id", "categoryid", "nodeid")):
        return outline_of_paths(paths, [] if key is None else columns[key])
    keys = [index for index, cell in enumerate(header) if plain_name(cell) in _KEY and any(columns[index])]
    if len(keys) > 1:
        raise levels_choice("the products have more than one column of ids.", header, [path], keys)
    return outline_of_levels(header, columns, [path, *(keys or [key])], options.category_separator)


def _find_header(head: list[Row]) -> int | None:
    width, has_paths = (
        len(trimmed(next(filter(None, head[::-1])))),
        any(SEPARATOR in cell for cell in chain(*head)),
    )
    for at, row in enumerate(map(trimmed, head[:TITLE_ROWS])):
        keyed = find_named(row, CHILD) is not None and (has_paths or find_named(row, PARENT) is not None)
        if (
            keyed
            or find_named(row, PATH) is not None
            or 2 * sum(map(is_level_name, row)) >= len(row) >= max(2, width)
        ):
            return at
    return None


def _columns(table: Delimited, at: int | None) -> tuple[Row, list[Row]]:
    """The header, or else the positions, and the cells below it."""
    head = Head(table.head)
    header = list(map(str, range(1, head.width + 1))) if at is None else head.rows[at]
    start = head.title_lines if at is None else at + 1
    rows = (list(map(str.strip, row)) for row in chain.from_iterable(table.chunks(start, len(header))))
    filled = [row for row in rows if any(row) and (at is None or row != header)]
    return header, [[row[index] for row in filled] for index in range(len(header))]


def _path_column(header: Row, columns: list[Row], taken: Sequence[int | None]) -> int | None:
    free = [cell * (at not in taken) for at, cell in enumerate(header)]
    counts = [sum(SEPARATOR in cell for cell in cells) * bool(free[at]) for at, cells in enumerate(columns)]
    if 2 * max(counts) > len(columns[0]) or (any(counts) and sum(map(is_level_name, header)) < 3):
        return counts.index(max(counts))
    if taken[0] is None:
        return find_named(free, PATH)
    return find_named(free, ("categories", "category"))  # Beside these, a parent is a variant's product.


def _bare_edges(columns: list[Row]) -> list[int]:
    """Without a header, only SPMF's pairs of numbers have a known order: the child first."""
    if (
        len(columns) == 2
        and all(map(str.isdecimal, chain(*columns)))
        and len(set(columns[0])) >= len(set(columns[1]))
    ):
        return [0, 1]
    first = [cells[0] for cells in columns if cells]
    if len(first) < 2:
        raise InputError("it is not a taxonomy. Give edges under 'child,parent', or paths under 'path'.")
    choices: Choices = {}
    if all(
        cells.count(cell) == 1 and not cell.isdecimal() for cell, cells in zip(first, columns, strict=True)
    ):
        choices = levels_choice("", first, list(range(len(first))), []).choices
    for order in ["1", "2"], ["2", "1"]:
        child, parent = (first[int(position) - 1] for position in order)
        choices[f"{child[:40]!r} lies under {parent[:40]!r}"] = {"edges": order}
    raise ChoiceError(f"the first row, {excerpt(first)}, is no header such as 'child,parent'.", choices)


def _outline_of_edges(columns: list[Row], edges: list[int], name: int | None) -> Outline:
    outline, (child, parent) = Outline(), edges
    nodes = set(columns[child])
    for node, above in zip(columns[child], columns[parent], strict=True):
        if not node:
            raise InputError(f"a row with the parent {above!r} has no child.")
        if above not in nodes:  # Databases export a root's parent as NULL, and pandas the others' as 7.0.
            above = (
                "" if above in MISSING else whole if (whole := above.removesuffix(".0")) in nodes else above
            )
        outline.add(node, above)
    if name is not None:
        outline.give_names(columns[child], columns[name])
    return outline


def add_names(outline: Outline, table: Delimited, file_name: FilePath) -> None:
    """From a table of ids and names, for the level that its header or its file is called after."""
    header, columns = _columns(table, Head(table.head).find_header() or 0)
    keys = [
        at
        for at, cell in enumerate(header)
        if PRODUCT.fullmatch(plain_name(cell)) or level_word(cell) != cell.lower()
    ]
    key = next((at for at in keys if plain_name(header[at]) not in NAME), None)
    if key is None or len(header) < 2:
        raise InputError(
            f"names need a header such as 'aisle_id,aisle' or 'sku,name', not {excerpt(header)}."
        )
    name = find_named(header, NAME)
    name = int(key == 0) if name is None else name
    words = [
        level_word(header[key]),
        *[header[name].lower(), Path(file_name).stem.lower()] * (plain_name(header[key]) == "id"),
    ]
    level = next(
        (
            level
            for word in words
            for level in outline.levels
            if word in (level, f"{level}s", f"{level[:-1]}ies")
        ),
        None,
    )
    if level is None and outline.levels and (words[1:] or not PRODUCT.fullmatch(plain_name(header[key]))):
        levels = excerpt([f"{level}_id" for level in (*outline.levels, "product")])
        raise InputError(
            f"it is not clear what {header[key]!r} holds ids of. Call that column one of {levels}."
        )
    outline.give_names(columns[key], columns[name], level)

"""Tells from its header whether a table holds a taxonomy as edges, as paths or as levels, and reads it."""

from itertools import chain
from pathlib import Path

from stream_miner.errors import InputError
from stream_miner.files import delimited
from stream_miner.files.cells import MISSING, Row, excerpt
from stream_miner.files.delimited import Delimited, find_named, plain_name, trimmed
from stream_miner.files.file_options import ChoiceError, FilePath, TaxonomyOptions
from stream_miner.files.heads import Head
from stream_miner.files.taxonomy_levels import NAME, PARENT, PRODUCT, Grid, is_level_name, level_word
from stream_miner.files.taxonomy_paths import Outline, outline_of_paths, split_path
from stream_miner.mining.taxonomy.paths import SEPARATOR

_KEY = ("id", "sku", "productid", "itemid")
CHILD = ("child", "childid", "id", "node", "nodeid", *_KEY, "item", "product", "categoryid", "category")
PATH = ("path", "fullpath", "categorypath", "breadcrumb", "breadcrumbs", "categories")
MAX_COLUMNS = 1000


def outline_of_table(table: Delimited, options: TaxonomyOptions) -> Outline:
    given, separator = options.levels or options.edges, options.category_separator
    by_name = not all(map(delimited.is_position, given))
    at = delimited.header_with(table.head, given) if by_name else _find_header(table.head)
    grid = _grid(table, at)
    chosen = [delimited.find_column(grid.header, name) for name in given]
    if options.levels:
        return grid.outline(chosen, separator)
    if options.edges or at is None:
        return _outline_of_edges(grid, *chosen or _bare_edges(grid))
    return _outline_by_header(grid, separator)


def _outline_by_header(grid: Grid, separator: str | None) -> Outline:
    (header, columns), parent, name = grid, grid.find(PARENT), grid.find(NAME)
    child = None if parent is None else grid.find(CHILD)
    path = _path_column(grid, child, parent)
    paths = [] if path is None else list(map(split_path, columns[path]))
    # Unique paths beside an "id" column end in the nodes themselves. Others end in a product's category.
    ends_in_name = name is None or [each[-1:] for each in paths] == list(zip(columns[name]))
    own_paths = len(set(paths)) == len(paths) and ends_in_name
    if child is not None and parent is not None:
        if path is None or (own_paths and set(columns[child]) & set(columns[parent])):
            return _outline_of_edges(grid, child, parent)
        if "category" in header[parent].lower():  # A level above the category, and no variant's product.
            path = None
    if path is None:
        return grid.outline(grid.find_levels(), separator)
    key = grid.find((*CHILD, *NAME), path)
    if key is None or (own_paths and plain_name(header[key]) in ("id", "categoryid", "nodeid")):
        return outline_of_paths(paths, [] if key is None else columns[key])
    keys = [at for at, cell in enumerate(header) if plain_name(cell) in _KEY and any(columns[at])]
    if len(keys) > 1:
        raise ChoiceError("the products have more than one column of ids.", grid.choices([path], keys))
    return grid.outline([path, *(keys or [key])], separator)


def _find_header(head: list[Row]) -> int | None:
    width = max(2, len(trimmed(next(filter(None, head[::-1])))))
    has_paths = any(SEPARATOR in cell for cell in chain(*head))
    for at, row in enumerate(map(trimmed, head[: delimited.TITLE_ROWS])):
        keyed = find_named(row, CHILD) is not None and (has_paths or find_named(row, PARENT) is not None)
        levels = 2 * sum(map(is_level_name, row)) >= len(row) >= width
        if keyed or levels or find_named(row, PATH) is not None:
            return at
    return None


def _grid(table: Delimited, at: int | None) -> Grid:
    head = Head(table.head)
    if head.width > MAX_COLUMNS:
        raise InputError(f"it has {head.width:,} columns; the limit for a taxonomy is {MAX_COLUMNS:,}.")
    header, start = (
        (delimited.positions(head.width), head.title_lines) if at is None else (head.rows[at], at + 1)
    )
    rows = (list(map(str.strip, row)) for row in chain.from_iterable(table.chunks(start, len(header))))
    filled = [row for row in rows if any(row) and (at is None or row != header)]
    return Grid(header, [[row[index] for row in filled] for index in range(len(header))])


def _path_column(grid: Grid, *edges: int | None) -> int | None:
    counts = [
        sum(SEPARATOR in cell for cell in cells) * (at not in edges) for at, cells in enumerate(grid.columns)
    ]
    if 2 * max(counts) > len(grid.columns[0]) or (any(counts) and sum(map(is_level_name, grid.header)) < 3):
        return counts.index(max(counts))
    return grid.find(PATH if None in edges else ("categories", "category"), *edges)


def _bare_edges(grid: Grid) -> list[int]:
    """Without a header, only SPMF's pairs of numbers have a known order: the child first."""
    columns, first = grid.columns, [cells[0] for cells in grid.columns if cells]
    if len(first) < 2:
        raise InputError("it is not a taxonomy. Give edges under 'child,parent', or paths under 'path'.")
    numbers = len(columns) == 2 and all(map(str.isdecimal, chain(*columns)))
    if numbers and len(set(columns[0])) >= len(set(columns[1])):
        return [0, 1]
    may_be_header = all(cells.count(cells[0]) == 1 and not cells[0].isdecimal() for cells in columns)
    choices = Grid(first, columns).choices(list(range(len(first))), []) if may_be_header else {}
    for child, parent in (0, 1), (1, 0):
        case = f"{first[child][:40]!r} lies under {first[parent][:40]!r}"
        choices[case] = {"edges": [str(child + 1), str(parent + 1)]}
    raise ChoiceError(f"the first row, {excerpt(first)}, is no header such as 'child,parent'.", choices)


def _outline_of_edges(grid: Grid, child: int, parent: int) -> Outline:
    outline, nodes = Outline(), grid.columns[child]
    # Databases export a root's parent as NULL, and pandas the parent 7 as 7.0.
    meant = (
        dict.fromkeys(MISSING, "") | {f"{node}.0": node for node in nodes} | {node: node for node in nodes}
    )
    for node, above in zip(nodes, grid.columns[parent], strict=True):
        if not node:
            raise InputError(f"a row with the parent {above!r} has no child.")
        outline.add(node, meant.get(above, above))
    if (name := grid.find(NAME, child, parent)) is not None:
        outline.give_names(nodes, grid.columns[name])
    return outline


def add_names(outline: Outline, table: Delimited, file_name: FilePath) -> None:
    """From a table of ids and names, for the level that its header or its file is called after."""
    header, columns = grid = _grid(table, Head(table.head).find_header() or 0)
    name = grid.find(NAME)
    keys = [
        at
        for at, cell in enumerate(header)
        if PRODUCT.fullmatch(plain_name(cell)) or level_word(cell) != cell.lower()
    ]
    if len(header) < 2 or (key := next((at for at in keys if at != name), None)) is None:
        raise InputError(f"names need a header such as 'aisle_id,aisle', not {excerpt(header)}.")
    name, bare = int(key == 0) if name is None else name, plain_name(header[key]) == "id"
    words = {header[name].lower(), Path(file_name).stem.lower()} if bare else {level_word(header[key])}
    level = next((each for each in outline.levels if words & {each, f"{each}s", f"{each[:-1]}ies"}), None)
    if level is None and outline.levels and (bare or not PRODUCT.fullmatch(plain_name(header[key]))):
        levels = excerpt([f"{level}_id" for level in (*outline.levels, "product")])
        raise InputError(f"it is not clear what {header[key]!r} holds ids of. Call it one of {levels}.")
    outline.give_names(columns[key], columns[name], level)

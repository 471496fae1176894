"""Reads a taxonomy given as edges, as paths, as a column per level, or as changes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import msgspec

from stream_miner.errors import InputError
from stream_miner.files.category_ids import Deployed, assign_ids
from stream_miner.files.delimited import TITLE_ROWS, Delimited, Row, excerpt, find_column, plain_name
from stream_miner.files.sources import Source, errors_of, open_source
from stream_miner.files.taxonomy_levels import is_level_name, paths_of_levels
from stream_miner.files.taxonomy_paths import Key, Outline, outline_of_paths, split_path
from stream_miner.mining.taxonomy.changes import parse_changes

_NODE = ("child", "childid", "id", "node", "nodeid", "sku", "productid", "item", "product")
_CHILD = (*_NODE, "categoryid", "category")
_PARENT = ("parent", "parentid", "parentcategory", "parentcategoryid")
_NAME = ("name", "displayname", "productname", "itemname", "title", "description")
_PATH = ("path", "fullpath", "categorypath", "breadcrumb", "breadcrumbs")
_NO_PARENT = ("NULL", "null", "\\N")  # As databases export a root.
_NUMBERED_PATH = re.compile(r"(\w+) - (.+)")


def read_taxonomy(
    path: Path | str,
    levels: Sequence[str] | None = None,
    encoding: str | None = None,
    deployed: Deployed = tuple,
) -> list[dict[str, Any]]:
    """Changes that build the file's taxonomy: one insert per node, with parents before their children.

    `levels` names the columns that are levels, from the top down. A file of changes is returned as it is.
    Categories keep the ids that they have among the `deployed` nodes.
    Raises InputError naming the file and the cause.
    """
    with open_source(path, encoding) as source:
        if source.is_parquet:
            raise InputError("a taxonomy cannot be read from Parquet. Save it as CSV.")
        if source.is_json and not levels:
            return _read_changes(source)
        outline = _outline(source, levels)
    ids = assign_ids(outline, deployed)
    with errors_of(path):
        changes = _inserts(outline, ids)
        parse_changes(changes)
        return changes


def is_outline(changes: Iterable[Mapping[str, Any]]) -> bool:
    """Whether the changes are those of a table: one plain insert per node, parents first."""
    placed: set[str] = set()
    for change in changes:
        node, parents = change["id"], change.get("parent", [])
        plain = isinstance(node, str) and isinstance(parents, list) and "children" not in change
        if change["op"] != "insert" or not plain or node in placed or not placed.issuperset(parents):
            return False
        placed.add(node)
    return True


def _outline(source: Source, levels: Sequence[str] | None) -> Outline:
    if not levels and _is_list_of_paths(source):
        return _read_path_lines(source)
    table = Delimited(source)
    if not any(table.head):
        raise InputError("the file is empty.")
    if levels:
        start = table.header_with(levels)
        return _read_levels(table, start, [find_column(table.head[start], name) for name in levels])
    for start, header in enumerate(table.head[:TITLE_ROWS]):
        child, parent = _find(header, _CHILD), _find(header, _PARENT)
        if child is not None and parent is not None:
            return _read_edges(table, start, child, parent)
    if (found := _path_header(table)) is not None:
        return _read_paths(table, found)
    if (found := table.find_header(lambda row: _names_levels(table, row))) is not None:
        return _read_levels(table, found, None)
    raise InputError(
        f"the first row, {excerpt(next(filter(None, table.head)))}, is not a taxonomy's header. Give edges "
        "under 'child,parent', paths under 'path', or name a column per level with --levels TOP,...,ITEM."
    )


def _find(header: Row, names: Sequence[str]) -> int | None:
    plain = list(map(plain_name, header))
    return next((plain.index(name) for name in names if name in plain), None)


def _rows(table: Delimited, start: int) -> Iterator[tuple[int, Row]]:
    for first, rows in table.records(start):
        for number, row in enumerate(rows, first):
            cells = list(map(str.strip, row))
            if any(cells):
                yield number, cells


def _read_edges(table: Delimited, start: int, child: int, parent: int) -> Outline:
    outline, name = Outline(), _find(table.head[start], _NAME)
    for number, row in _rows(table, start):
        if not row[child]:
            raise InputError(f"row {number} has no {table.head[start][child]!r}.")
        above = "" if row[parent] in _NO_PARENT else row[parent]
        outline.add(row[child], above, "" if name is None else row[name])
    return outline


def _path_header(table: Delimited) -> int | None:
    named = table.find_header(lambda row: _find(row, _PATH) is not None)
    if named is None and any(" > " in cell for row in table.head for cell in row):
        return table.find_header(lambda row: _find(row, _CHILD) is not None)
    return named


def _read_paths(table: Delimited, start: int) -> Outline:
    header, rows = table.head[start], [row for _, row in _rows(table, start)]
    path = _find(header, _PATH)
    if path is None:
        path = max(range(len(header)), key=lambda index: sum(" > " in row[index] for row in rows))
    others = [cell * (index != path) for index, cell in enumerate(header)]
    key, name = _find(others, _CHILD), _find(others, _NAME)
    paths = [split_path(row[path]) for row in rows]
    key = name if key is None else key
    if key is None:
        return outline_of_paths(paths)
    # Beside an "id" column, unique paths end in the nodes themselves. Others end in a product's category.
    own_names = name is None or all(path[-1:] == (row[name],) for path, row in zip(paths, rows, strict=True))
    is_id = plain_name(header[key]) in ("id", "categoryid", "nodeid")
    if is_id and own_names and len(set(paths)) == len(paths):
        return outline_of_paths(paths, [row[key] for row in rows])
    names = [""] * len(rows) if name is None else [row[name] for row in rows]
    return _outline_of_products([(*path, row[key]) for path, row in zip(paths, rows, strict=True)], names)


def _names_levels(table: Delimited, row: Row) -> bool:
    return 2 * sum(map(is_level_name, row)) >= len(row) >= max(2, len(next(filter(None, table.head[::-1]))))


def _read_levels(table: Delimited, start: int, indexes: list[int] | None) -> Outline:
    header, rows = table.head[start], [row for _, row in _rows(table, start)]
    name = _find(header, _NAME)
    if name in (indexes or ()) or (indexes is None and _find(header, _NODE) is None):
        name = None  # The name column is a level itself, so it gives no display names.
    names = [""] * len(rows) if name is None else [row[name] for row in rows]
    if indexes is None:
        return _outline_of_products(paths_of_levels(header, rows, name), names)
    return _outline_of_products([tuple(row[index] for index in indexes) for row in rows], names)


def _outline_of_products(paths: Sequence[tuple[str, ...]], names: Sequence[str]) -> Outline:
    """Each path ends in a product, or in an empty cell if it has none. Empty levels are skipped."""
    filled = [tuple(filter(None, path)) for path in paths]
    outline = outline_of_paths(
        filled, products={own for own, path in zip(filled, paths, strict=True) if path[-1]}
    )
    if all(len(path) == 1 for path in paths):
        outline.parents.clear()  # A list of names does not say that its products have no category.
    outline.names |= {path[-1]: name for path, name in zip(paths, names, strict=True) if path[-1] and name}
    return outline


def _is_list_of_paths(source: Source) -> bool:
    """Whether the file is bare paths, one on a line, where a comma is part of a name."""
    with source.text() as text:
        lines = [line for line in text.readlines(100_000) if line.strip() and not line.startswith("#")]
    header = [
        plain_name(cell) for line in lines[:5] if " > " not in line for cell in re.split("[,;\t|]", line)
    ]
    # A separator on every line means columns. The commas in a name have a space after them.
    pathless_or_table = all(re.search(r"[;\t|]|,\S", line) for line in lines if " > " in line)
    return not pathless_or_table and {*_PATH, *_CHILD, *_PARENT}.isdisjoint(header)


def _read_path_lines(source: Source) -> Outline:
    with source.text() as text:
        lines = [line.strip() for line in text if line.strip() and not line.startswith("#")]
    numbered = list(filter(None, map(_NUMBERED_PATH.fullmatch, lines)))
    if len(numbered) == len(lines):  # As Google publishes its taxonomy: "3 - Animals > Pet Supplies".
        return outline_of_paths([split_path(line[2]) for line in numbered], [line[1] for line in numbered])
    unquoted = (line[1:-1].replace('""', '"') if line[0] == line[-1] == '"' else line for line in lines)
    return outline_of_paths(list(map(split_path, unquoted)))


def _read_changes(source: Source) -> list[dict[str, Any]]:
    """JSON Lines of the taxonomy topic's records, or one array of changes."""
    with source.text() as text:
        content = text.read()
    try:
        records = [msgspec.json.decode(content)]
    except (msgspec.DecodeError, RecursionError):
        try:
            records = msgspec.json.Decoder().decode_lines(content)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"it is neither JSON nor JSON Lines: {error}") from None
    changes = [change for record in records for change in (record if isinstance(record, list) else [record])]
    parse_changes(changes)
    return changes


def _inserts(outline: Outline, ids: Mapping[Key, str]) -> list[dict[str, Any]]:
    """In this order each is valid, even where the nodes exist and some of them are deleted."""
    parents = {
        ids[node]: [ids.get(parent) or str(parent) for parent in above]
        for node, above in outline.parents.items()
    }
    try:
        order = list(TopologicalSorter(dict.fromkeys(outline.names, ()) | parents).static_order())
    except CycleError as error:
        raise InputError(
            f"the edges make a cycle: {' > '.join(error.args[1][:10])}. If different nodes share a name, "
            "give the taxonomy as paths or as a column per level."
        ) from None
    changes: list[dict[str, Any]] = []
    for node in order:
        changes.append({"op": "insert", "id": node})
        if node in parents:
            changes[-1]["parent"] = parents[node]
        if node in outline.names:
            changes[-1]["name"] = outline.names[node]
    return changes

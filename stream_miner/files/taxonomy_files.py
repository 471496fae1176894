"""Reads a taxonomy given as a table, as a list of paths, or as changes."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from graphlib import CycleError, TopologicalSorter
from itertools import filterfalse
from os import PathLike
from typing import Any

import msgspec

from stream_miner.errors import InputError
from stream_miner.files.category_ids import Deployed, assign_ids
from stream_miner.files.delimited import Delimited, plain_name
from stream_miner.files.file_options import TaxonomyOptions
from stream_miner.files.sources import Source, errors_of, open_source, source_of_rows
from stream_miner.files.taxonomy_levels import PARENT
from stream_miner.files.taxonomy_paths import Key, Outline, outline_of_paths, split_path
from stream_miner.files.taxonomy_tables import CHILD, PATH, add_names, outline_of_table
from stream_miner.mining.taxonomy.changes import parse_changes

# As Google publishes its taxonomy, "3 - Animals > Pets", and Shopify, "gid://shopify/... : Animals > Pets".
_PATH_WITH_ID = re.compile(r"(\w+(?=\s-\s)|gid://\S+)\s+[-:]\s(.+)")


def read_taxonomy(data: Any, deployed: Deployed = tuple, **given: Any) -> list[dict[str, Any]]:
    """Changes that build the taxonomy of a file or frame: one insert per node, parents before children.

    `given` are TaxonomyOptions. A file of changes is returned as it is. Categories keep the ids that they
    have among the `deployed` nodes. Raises InputError naming the file and the cause.
    """
    options = TaxonomyOptions(**given)
    with _opened(data, options.taxonomy_encoding, options.taxonomy_sheet) as source:
        if (
            source.is_parquet
            or options.levels
            or options.edges
            or not (source.is_json or _lists_paths(source))
        ):
            outline = outline_of_table(_table(source), options)
        elif not source.is_json:
            outline = _read_path_lines(source)
        elif options.taxonomy_names:
            raise InputError("--taxonomy-names does not apply to a file of changes.")
        else:
            return _read_changes(source)
    for names in options.taxonomy_names:
        with _opened(names, options.taxonomy_encoding, None) as source:
            add_names(outline, _table(source), names if isinstance(names, str | PathLike) else "")
    ids = assign_ids(outline, deployed)
    with errors_of(data if isinstance(data, str | PathLike) else "the taxonomy"):
        changes = _inserts(outline, ids)
        parse_changes(changes)
        return changes


def _opened(data: Any, encoding: str | None, sheet: str | None) -> AbstractContextManager[Source]:
    if isinstance(data, str | PathLike):
        return open_source(data, encoding, sheet, "taxonomy_sheet")
    from stream_miner.files.tables import frame_of  # Arrow is slow to import.

    return nullcontext(source_of_rows(frame_of(data).rows()))


def _table(source: Source) -> Delimited:
    if source.is_parquet:
        from stream_miner.files.tables import frame_of

        source = source_of_rows(frame_of(source).rows())
    return Delimited(source)


def _lists_paths(source: Source) -> bool:
    """Whether the file is bare paths, one on a line, where a comma is part of a name."""
    lines = [line for line in source.start.split("\n") if line.strip() and not line.startswith("#")]
    header = [
        plain_name(cell) for line in lines[:5] if " > " not in line for cell in re.split("[,;\t|]", line)
    ]
    # A separator on every line means columns. The commas in a name have a space after them.
    pathless_or_table = all(re.search(r"[;\t|]|,\S", line) for line in lines if " > " in line)
    return not pathless_or_table and {*PATH, *CHILD, *PARENT}.isdisjoint(header)


def _read_path_lines(source: Source) -> Outline:
    with source.text() as text:
        lines = [
            line.strip().replace("\xa0>\xa0", " > ")
            for line in text
            if line.strip() and not line.startswith("#")
        ]
    numbered = list(filter(None, map(_PATH_WITH_ID.fullmatch, lines)))
    if len(numbered) == len(lines):
        return outline_of_paths([split_path(line[2]) for line in numbered], [line[1] for line in numbered])
    if 2 * len(numbered) > len(lines):
        odd = next(filterfalse(_PATH_WITH_ID.fullmatch, lines))
        raise InputError(f"unlike most lines, {odd[:80]!r} has no id before its path.")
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
    steps = ((ids[key], outline.step_names.get(key[-1])) for key in outline.parents if isinstance(key, tuple))
    names = outline.names | dict(filter(all, steps))
    changes: list[dict[str, Any]] = []
    for node in order:
        changes.append({"op": "insert", "id": node})
        if node in parents:
            changes[-1]["parent"] = parents[node]
        if node in names:
            changes[-1]["name"] = names[node]
    return changes

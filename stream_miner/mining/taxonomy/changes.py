"""The changes that a taxonomy accepts, and their validation from plain data."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from stream_miner.errors import InputError
from stream_miner.mining.batch import are_valid_ids, as_text
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.limits import MAX_ID_BYTES, MAX_PARENTS


class Change(msgspec.Struct, frozen=True):
    """A field is None where the change leaves it alone."""

    op: str
    id: str
    parents: tuple[str, ...] | None = None
    name: str | None = None
    children: tuple[str, ...] = ()


class _Message(msgspec.Struct):
    op: Literal["insert", "move", "rename", "delete", "retire"]
    id: str | int
    parent: str | int | list[str | int] | UnsetType | None = UNSET
    name: str | int | None = None
    children: list[str | int] | None = None


def parse_changes(changes: object) -> list[Change]:
    """One change or a list of them, as decoded from JSON. Raises InputError with the cause."""
    try:
        if isinstance(changes, Mapping):
            return [_change(msgspec.convert(changes, _Message))]
        return [_change(message) for message in msgspec.convert(changes, list[_Message])]
    except msgspec.ValidationError as error:
        raise InputError(f"not a taxonomy change: {error}") from None


def edge_changes(edges: Iterable[tuple[Any, Any]]) -> list[dict[str, Any]]:
    """One insert for each child, with all its parents. A parent of None makes a root."""
    parents: dict[str | None, list[str]] = {}
    for edge in edges:
        if isinstance(edge, str) or len(edge) != 2:
            raise InputError(f"a taxonomy is a list of (child, parent) pairs, not of {edge!r:.40}")
        child, parent = map(as_text, edge)
        known = parents.setdefault(child, [])
        if parent:
            known.append(parent)
    return [{"op": "insert", "id": child, "parent": above} for child, above in parents.items()]


def is_outline(changes: Iterable[Mapping[str, Any]]) -> bool:
    """Whether the changes are those of a table: one plain insert per node, parents first."""
    placed: set[object] = set()
    for change in changes:
        node, parents = change.get("id"), change.get("parent", [])
        plain = isinstance(node, str) and isinstance(parents, list) and "children" not in change
        if change.get("op") != "insert" or not plain or node in placed or not placed.issuperset(parents):
            return False
        placed.add(node)
    return True


def plain_pairs(edges: Sequence[Any]) -> tuple[Texts, Array] | None:
    """The nodes, and each edge as two indexes into them, if each is just two valid ids."""
    with suppress(TypeError):
        if edges and set(map(type, edges)) <= {tuple, list} and set(map(len, edges)) == {2}:
            table = TextTable(len(edges))
            pairs = table.codes(Texts.of(list(chain.from_iterable(edges)))).reshape(-1, 2)
            return (table.texts(), pairs) if are_valid_ids(table.texts()) else None
    return None


def _change(message: _Message) -> Change:
    op, node, parent = message.op, _id(message.id), message.parent
    if op == "move" and parent is UNSET:
        raise InputError(f'the move of {node!r} needs a "parent": an id, a list of ids, or null for a root')
    if op == "rename" and message.name is None:
        raise InputError(f'the rename of {node!r} needs a "name"')
    parents = None
    if parent is not UNSET and op in ("insert", "move"):
        listed = parent if isinstance(parent, list) else [] if parent is None else [parent]
        parents = tuple(dict.fromkeys(map(_id, listed)))
        if len(parents) > MAX_PARENTS:
            raise InputError(f"{node!r} would have {len(parents):,} parents; the limit is {MAX_PARENTS}")
    name = _short_text(message.name) if message.name is not None and op in ("insert", "rename") else None
    children = tuple(map(_id, message.children)) if message.children and op == "insert" else ()
    return Change(op, node, parents, name, children)


def _short_text(value: str | int) -> str:
    text = as_text(value) or ""
    if len(text) * 4 > MAX_ID_BYTES and len(text.encode()) > MAX_ID_BYTES:
        raise InputError(f"the id or name {text[:40]!r}… is longer than the limit of {MAX_ID_BYTES:,} bytes")
    return text


def _id(value: str | int) -> str:
    text = _short_text(value)
    if not text.strip():
        raise InputError("a taxonomy change names an empty id; a root's parent is null")
    return text

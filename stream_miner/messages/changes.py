"""Checks the records of a taxonomy topic. Whether a change fits the taxonomy only the miner can tell."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from stream_miner.errors import InputError
from stream_miner.messages.json_values import NOT_JSON, is_safe_to_skip, joined_within_limits, read_any
from stream_miner.messages.refusals import Refusals
from stream_miner.mining.batch import are_ids
from stream_miner.mining.taxonomy.changes import parse_changes

_OPS_THAT_NEED_ONLY_AN_ID = ("insert", "delete", "retire")


class _Fields(msgspec.Struct, gc=False):
    op: Any = None
    id: Any = None
    parent: Any = None
    name: Any = None
    children: Any = None


_decode_fields = msgspec.json.Decoder(_Fields).decode


def check_changes(texts: Sequence[bytes], refusals: Refusals) -> None:
    """Adds to `refusals` each JSON text that is neither a change nor an array of them."""
    with suppress(InputError, *NOT_JSON):
        if is_safe_to_skip(joined_within_limits(texts)):
            changes = list(map(_decode_fields, texts))
            columns = {
                "op": [each.op for each in changes],
                "id": [each.id for each in changes],
                "parent": [each.parent for each in changes],
                "name": [each.name for each in changes],
                "children": [each.children for each in changes],
            }
            if are_plain_changes(columns):
                return
    refusals.map(_check, texts, None)


def _check(text: bytes) -> None:
    parse_changes(read_any(text))


def are_plain_changes(columns: Mapping[str, list[Any]]) -> bool:
    """Whether all are valid, and of the kind of which a catalogue's load has a million.

    Where they are not, `parse_changes` decides, which takes several times as long.
    """
    ops, children = columns["op"], columns.get("children", [])
    return (
        (ops.count("insert") == len(ops) or all(map(_OPS_THAT_NEED_ONLY_AN_ID.__contains__, ops)))
        and children.count(None) == len(children)
        and are_ids(columns["id"])
        and all(_are_ids_or_null(columns.get(field, [])) for field in ("parent", "name"))
    )


def _are_ids_or_null(values: list[Any]) -> bool:
    return are_ids(values if all(values) else [each for each in values if each is not None])

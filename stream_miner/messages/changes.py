"""Checks the records of a taxonomy topic. Whether a change fits the taxonomy only the miner can tell."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

from stream_miner.errors import InputError
from stream_miner.messages.json_values import ANY_JSON, NOT_JSON, read_any
from stream_miner.messages.refusals import Refusals
from stream_miner.mining.batch import are_ids
from stream_miner.mining.taxonomy.changes import parse_changes

_FIELDS = "op", "id", "parent", "name", "children"
_OPS_THAT_NEED_ONLY_AN_ID = ("insert", "delete", "retire")


def check_changes(texts: Sequence[bytes], refusals: Refusals) -> None:
    """Adds to `refusals` each JSON text that is neither a change nor an array of them."""
    with suppress(InputError, *NOT_JSON):
        documents = list(ANY_JSON.read_all(texts))
        if set(map(type, documents)) == {dict} and are_plain_changes(
            {field: list(map(dict.get, documents, repeat(field))) for field in _FIELDS}
        ):
            return
    refusals.map(_check, texts, None)


def _check(text: bytes) -> None:
    parse_changes(read_any(text))


def are_plain_changes(columns: Mapping[str, list[Any]]) -> bool:
    """Whether all are valid, and of the kind of which a catalogue's load has a million.

    Where they are not, `parse_changes` decides, which takes several times as long.
    """
    ops, children = columns["op"], columns.get("children", [])
    given = [each for field in ("parent", "name") for each in columns.get(field, ()) if each is not None]
    return (
        all(map(_OPS_THAT_NEED_ONLY_AN_ID.__contains__, ops))
        and children.count(None) == len(children)
        and are_ids(columns["id"] + given)
    )

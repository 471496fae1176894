"""Checks native basket messages, from JSON or from Python, and turns a list of them into a Batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter, itemgetter, length_hint
from types import GenericAlias
from typing import Annotated, Any, cast

import msgspec
import numpy as np

from stream_miner.errors import InputError
from stream_miner.messages.json_columns import ColumnReader
from stream_miner.messages.json_values import NOT_JSON, JsonReader
from stream_miner.messages.refusals import FirstRefusalRaises, Refusals
from stream_miner.messages.times import parse_revisions, parse_times
from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, PUT, Batch
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.limits import MAX_ITEMS_PER_BASKET

Columns = dict[str, list[Any]]
"""The values of each field of some messages. A field that none has may be missing."""
_JsonItems = Annotated[list[str | int | None], msgspec.Meta(max_length=MAX_ITEMS_PER_BASKET)] | None


class Message(msgspec.Struct, gc=False):
    """A basket message made in Python. Its fields are checked when the batch is built."""

    items: Any = None
    id: Any = None
    ts: Any = None
    revision: Any = None
    append: bool | None = None
    deleted: bool | None = None


class _JsonMessage(Message, gc=False):
    """Narrower types let the decoder give up on a bad message before it takes memory."""

    items: _JsonItems = None
    id: str | int | None = None
    ts: str | int | float | None = None
    revision: str | int | None = None


MESSAGE_FIELDS = Message.__struct_fields__
_MOST_ROOM_FOR_NAMES = 1 << 16


@cache
def _labelled(shape: type[Message], labels: tuple[str, ...]) -> type[Message]:
    """The shape with a field for each label, whose own name need not be an identifier."""
    kind = Any if shape is Message else str | int | None
    fields = [
        (_field_of(number), kind, msgspec.field(default=None, name=name))
        for number, name in enumerate(labels)
    ]
    return cast(type[Message], msgspec.defstruct(shape.__name__, fields, bases=(shape,), gc=False))


def _field_of(label_number: int) -> str:
    return f"label_{label_number}"


@cache
def _readers(labels: tuple[str, ...]) -> tuple[ColumnReader, JsonReader[Message]]:
    """Of all messages at once, and of each alone."""
    shape = _labelled(_JsonMessage, labels)
    types = {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
    return ColumnReader(types), JsonReader(shape, "a basket")


def batch_of_messages(messages: Iterable[Any], labels: Sequence[str] = ()) -> Batch:
    """The batch of lists of items and of message dicts. InputError names the first one found at fault."""
    baskets = messages if isinstance(messages, list) else list(messages)
    refusals, shape = FirstRefusalRaises(_basket_at), _labelled(Message, tuple(labels))
    # A shortcut that fails does not say which basket is at fault; going one by one does.
    kinds = set(map(type, baskets))
    if kinds == {list}:
        with suppress(InputError):
            return Batch.of(baskets)
    converted = None
    if kinds == {dict}:
        with suppress(msgspec.ValidationError):
            converted = msgspec.convert(baskets, GenericAlias(list, shape))
    converted = converted or refusals.map(partial(_message_of, shape), baskets, shape([]))
    return build_batch(_columns_of(converted, labels), refusals, labels)


def batch_of_lines(lines: Sequence[bytes], first_line: int = 1, labels: Sequence[str] = ()) -> Batch:
    """The batch of JSON Lines; blank ones are skipped. InputError names the first line found at fault."""
    filled = [index for index, line in enumerate(lines) if line and not line.isspace()]
    refusals = FirstRefusalRaises(lambda position: f"line {first_line + filled[position]}")
    texts = lines if len(filled) == len(lines) else [lines[index] for index in filled]
    return batch_of_json(texts, refusals, labels)


def settle_times(batch: Batch, now_ms: int, required: bool) -> None:
    """Lowers the times ahead of `now_ms` to it, in place. Refuses a missing time where it is `required`."""
    refusals = FirstRefusalRaises(_basket_at)
    batch.times[batch.times > now_ms] = now_ms
    if required:
        for position in np.flatnonzero((batch.times == NO_TIME) & (batch.actions != DELETE)).tolist():
            refusals.add(position, "the basket has no `ts`, which `window_seconds` needs")


def batch_of_json(texts: Sequence[bytes], refusals: Refusals, labels: Sequence[str] = ()) -> Batch:
    """The batch of the JSON texts that are valid. The others are added to `refusals`."""
    together, alone = _readers(tuple(labels))
    with suppress(InputError, *NOT_JSON):
        if (plain := together.read(texts)) and (batch := plain_batch(*plain, labels)):
            return batch
    messages = refusals.map(alone.read, texts, _labelled(_JsonMessage, tuple(labels))([]))
    return build_batch(_columns_of(messages, labels), refusals, labels)


def plain_batch(items: Texts, starts: Array, columns: Columns, labels: Sequence[str]) -> Batch | None:
    """The batch of messages whose items are a column already, or None if one of them deletes.

    Those of message `i` are at `starts[i]:starts[i + 1]`. Its InputError does not say which is at fault.
    """
    count, refusals = len(starts) - 1, FirstRefusalRaises(str)
    actions = _actions(columns, count, refusals)
    if DELETE in actions:
        return None
    times, revisions = _times_and_revisions(columns, count, refusals)
    names = TextTable(min(len(items) // 2, _MOST_ROOM_FOR_NAMES))
    rows = Ragged(starts, names.codes(items))
    batch = Batch.from_codes(names.texts(), rows, columns.get("id"), times, actions)  # type: ignore[arg-type]
    values = {name: columns.get(name) or Texts.blank(count) for name in labels}
    return replace(batch, revisions=revisions).with_labels(values)


def check_fields(fields: dict[str, Any], labels: Sequence[str]) -> None:
    """Checks the types of the fields that a mapping found, as strictly as those of a JSON message."""
    _converted(fields, _labelled(_JsonMessage, tuple(labels)))


def check_flags(columns: Columns) -> None:
    """This and `check_item_counts` refuse what `check_fields` would in some row, and `build_batch` not."""
    try:
        msgspec.convert([columns.get("append", []), columns.get("deleted", [])], list[list[bool | None]])
    except msgspec.ValidationError as error:
        raise InputError(error) from None


def check_item_counts(item_lists: list[Any]) -> None:
    if max(map(length_hint, item_lists), default=0) > MAX_ITEMS_PER_BASKET:
        raise InputError("a message is not a basket")


def _columns_of(messages: Sequence[Message], labels: Sequence[str]) -> Columns:
    return {
        "items": [each.items for each in messages],
        "id": [each.id for each in messages],
        "ts": [each.ts for each in messages],
        "revision": [each.revision for each in messages],
        "append": [each.append for each in messages],
        "deleted": [each.deleted for each in messages],
    } | {name: list(map(attrgetter(_field_of(number)), messages)) for number, name in enumerate(labels)}


def build_batch(columns: Columns, refusals: Refusals, labels: Sequence[str]) -> Batch:
    """Adds the invalid messages to `refusals`, and gives the batch of those that it does not hold."""
    item_lists, count = columns["items"], len(columns["items"])
    actions = _actions(columns, count, refusals)
    if DELETE in actions:
        item_lists = [[] if gone else each for each, gone in zip(item_lists, columns["deleted"], strict=True)]
    times, revisions = _times_and_revisions(columns, count, refusals)
    texts = [item_lists, columns.get("id") or [None] * count, *(columns[name] for name in labels)]

    def batch_at(rows: Array) -> Batch:
        some = texts if len(rows) == count else [[each[row] for row in rows.tolist()] for each in texts]
        batch = Batch.of(some[0], some[1], times[rows], actions[rows], revisions[rows])
        return batch.with_labels(dict(zip(labels, some[2:], strict=True)))

    rows = refusals.accepted(count)
    try:
        return batch_at(rows)
    except InputError:
        _refuse_by_halving(batch_at, rows, refusals)
        if not refusals:
            raise  # The fault was in an iterator, which is now used up.
        return batch_at(refusals.accepted(count))


def _converted(fields: object, shape: type[Message]) -> Message:
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"the message is not a basket: {error}") from None


def _message_of(shape: type[Message], basket: object) -> Message:
    return _converted(basket, shape) if isinstance(basket, Mapping) else shape(basket)


def _times_and_revisions(columns: Columns, count: int, refusals: Refusals) -> list[Array]:
    return [
        parse(columns[field], refusals) if field in columns else np.full(count, NO_TIME)
        for field, parse in (("ts", parse_times), ("revision", parse_revisions))
    ]


def _actions(columns: Columns, count: int, refusals: Refusals) -> Array:
    appends, deletes = (_flags(columns.get(field, []), count) for field in ("append", "deleted"))
    faults = [
        (row, "the message has no `items`")
        for row, each in enumerate(columns.get("items", ()))
        if each is None and not deletes[row]
    ]
    faults += [
        (row, "the message has both `append` and `deleted`")
        for row in np.flatnonzero(appends & deletes).tolist()
    ]
    ids = columns.get("id") or [None] * count
    for field, flags in (("append", appends), ("deleted", deletes)):
        if flags.any() and not all(ids):
            lacking = [row for row in np.flatnonzero(flags).tolist() if ids[row] in (None, "")]
            faults += [(row, f"the message has `{field}` but no `id`") for row in lacking]
    for row, cause in sorted(faults, key=itemgetter(0)):
        refusals.add(row, cause)
    return np.where(deletes, DELETE, np.where(appends, APPEND, PUT))


def _flags(values: list[bool | None], count: int) -> Array:
    if not any(values):
        return np.zeros(count, np.bool_)
    return np.ones(count, np.bool_) if all(values) else np.array(values, np.bool_)


def _refuse_by_halving(build: Callable[[Array], Batch], rows: Array, refusals: Refusals) -> None:
    """Bisects to find the baskets that Batch refuses, so that its checks of items need no copy here."""
    for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
        try:
            build(half)
        except InputError as error:
            if len(half) == 1:
                refusals.add(half.item(), error)
            else:
                _refuse_by_halving(build, half, refusals)


def _basket_at(position: int) -> str:
    return f"basket {position + 1}"

"""Checks native basket messages, from JSON or from Python, and turns a list of them into a Batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from operator import attrgetter
from typing import Annotated, Any, cast

import msgspec
import numpy as np

from stream_miner.errors import InputError
from stream_miner.messages.json_values import JsonReader
from stream_miner.messages.refusals import FirstRefusalRaises, Refusals
from stream_miner.messages.times import parse_revisions, parse_times
from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, PUT, Batch
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.limits import MAX_ITEMS_PER_BASKET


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

    items: Annotated[list[str | int | None], msgspec.Meta(max_length=MAX_ITEMS_PER_BASKET)] | None = None
    id: str | int | None = None
    ts: str | int | float | None = None
    revision: str | int | None = None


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
def _reader(labels: tuple[str, ...]) -> JsonReader[Message]:
    return JsonReader(_labelled(_JsonMessage, labels), "a basket")


def batch_of_messages(messages: Iterable[Any], labels: Sequence[str] = ()) -> Batch:
    """The batch of lists of items and of message dicts. InputError names the first one found at fault."""
    baskets = messages if isinstance(messages, list) else list(messages)
    refusals, shape = FirstRefusalRaises(_basket_at), _labelled(Message, tuple(labels))
    # A shortcut that fails does not say which basket is at fault; going one by one does.
    kinds = set(map(type, baskets))
    if kinds == {list}:
        with suppress(InputError):
            return Batch.of(baskets)
    if kinds == {dict}:
        with suppress(msgspec.ValidationError):
            return build_batch(msgspec.convert(baskets, list[shape]), refusals, labels)  # type: ignore[valid-type]
    return build_batch(refusals.map(partial(_message_of, shape), baskets, shape([])), refusals, labels)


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
    stand_in = _labelled(_JsonMessage, tuple(labels))([])
    return build_batch(_reader(tuple(labels)).read_each(texts, refusals, stand_in), refusals, labels)


def message_of_json(fields: dict[str, Any]) -> Message:
    """Checks fields that a mapping found as strictly as those of a JSON message."""
    return _converted(fields, _JsonMessage)


def build_batch(messages: Sequence[Message], refusals: Refusals, labels: Sequence[str] = ()) -> Batch:
    """Adds the invalid messages to `refusals`, and gives the batch of those that it does not hold."""
    item_lists: list[Any] = [message.items for message in messages]
    ids = [message.id for message in messages]

    actions = np.full(len(messages), PUT, np.uint8)
    for position in [
        i for i, each in enumerate(messages) if each.append or each.deleted or each.items is None
    ]:
        try:
            actions[position] = _action(messages[position])
        except InputError as error:
            refusals.add(position, error)
        if messages[position].deleted:
            item_lists[position] = []

    times = parse_times([message.ts for message in messages], refusals)
    revisions = parse_revisions([message.revision for message in messages], refusals)

    columns = [item_lists, ids, *(list(map(attrgetter(_field_of(n)), messages)) for n in range(len(labels)))]

    def batch_at(rows: Array) -> Batch:
        whole = len(rows) == len(messages)
        some_lists, some_ids, *values = (
            columns if whole else ([each[row] for row in rows.tolist()] for each in columns)
        )
        batch = Batch.of(some_lists, some_ids, times[rows], actions[rows], revisions[rows])
        return batch.with_labels(dict(zip(labels, values, strict=True)))

    rows = refusals.accepted(len(messages))
    try:
        return batch_at(rows)
    except InputError:
        _refuse_by_halving(batch_at, rows, refusals)
        if not refusals:
            raise  # The fault was in an iterator, which is now used up.
        return batch_at(refusals.accepted(len(messages)))


def _converted(fields: object, shape: type[Message]) -> Message:
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"the message is not a basket: {error}") from None


def _message_of(shape: type[Message], basket: object) -> Message:
    return _converted(basket, shape) if isinstance(basket, Mapping) else shape(basket)


def _action(message: Message) -> int:
    """The action of a message that appends, deletes or lacks `items`."""
    if message.items is None and not message.deleted:
        raise InputError("the message has no `items`")
    if message.append and message.deleted:
        raise InputError("the message has both `append` and `deleted`")
    if message.id is None or message.id == "":
        raise InputError(f"the message has `{'append' if message.append else 'deleted'}` but no `id`")
    return DELETE if message.deleted else APPEND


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

"""The native basket message, and how a list of them becomes a Batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import numpy as np

from stream_miner.errors import InputError
from stream_miner.messages.json_values import JsonReader
from stream_miner.messages.refusals import FirstRefusalRaises, Refusals
from stream_miner.messages.times import parse_revisions, parse_times
from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, PUT, Batch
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


_STAND_IN = _JsonMessage([])
_READER = JsonReader(_JsonMessage, "a basket")


def batch_of_messages(messages: Iterable[Any]) -> Batch:
    """The batch of lists of items and of message dicts. InputError names the first one found at fault."""
    baskets = messages if isinstance(messages, list) else list(messages)
    refusals = FirstRefusalRaises(_basket_at)
    # A shortcut that fails does not say which basket is at fault; going one by one does.
    kinds = set(map(type, baskets))
    if kinds == {list}:
        with suppress(InputError):
            return Batch.of(baskets)
    if kinds == {dict}:
        with suppress(msgspec.ValidationError):
            return build_batch(msgspec.convert(baskets, list[Message]), refusals)
    return build_batch(refusals.map(_message_of, baskets, _STAND_IN), refusals)


def batch_of_lines(lines: Sequence[bytes], first_line: int = 1) -> Batch:
    """The batch of JSON Lines; blank ones are skipped. InputError names the first line found at fault."""
    filled = [index for index, line in enumerate(lines) if line and not line.isspace()]
    refusals = FirstRefusalRaises(lambda position: f"line {first_line + filled[position]}")
    texts = lines if len(filled) == len(lines) else [lines[index] for index in filled]
    return build_batch(read_messages(texts, refusals), refusals)


def check_times(batch: Batch, now_ms: int, required: bool) -> None:
    """Lowers the times ahead of `now_ms` to it, in place. Refuses a missing time where it is `required`."""
    refusals = FirstRefusalRaises(_basket_at)
    batch.times[batch.times > now_ms] = now_ms
    if required:
        for position in np.flatnonzero((batch.times == NO_TIME) & (batch.actions != DELETE)).tolist():
            refusals.add(position, "the basket has no `ts`, which `window_seconds` needs")


def read_messages(texts: Sequence[bytes], refusals: Refusals) -> Sequence[Message]:
    """A message for each JSON text, with an empty one in the place of each that is refused."""
    return _READER.read_each(texts, refusals, _STAND_IN)


def message_of_json(fields: dict[str, Any]) -> Message:
    """The message of fields that hold what JSON can."""
    return _converted(fields, _JsonMessage)


def build_batch(messages: Sequence[Message], refusals: Refusals) -> Batch:
    """The batch of the messages that `refusals` does not hold, after adding to it those that break a rule."""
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

    def batch_at(positions: Sequence[int]) -> Batch:
        if len(positions) == len(messages):
            return Batch.of(item_lists, ids, times, actions, revisions)
        rows = np.array(positions, np.int64)
        some_lists, some_ids = [item_lists[i] for i in positions], [ids[i] for i in positions]
        return Batch.of(some_lists, some_ids, times[rows], actions[rows], revisions[rows])

    def accepted() -> Sequence[int]:
        positions = range(len(messages))
        return [position for position in positions if position not in refusals] if refusals else positions

    try:
        return batch_at(accepted())
    except InputError:
        _refuse_by_halving(batch_at, accepted(), refusals)
        if not refusals:
            raise  # The fault was in an iterator, which is now used up.
        return batch_at(accepted())


def _converted(fields: object, shape: type[Message]) -> Message:
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"the message is not a basket: {error}") from None


def _message_of(basket: object) -> Message:
    return _converted(basket, Message) if isinstance(basket, Mapping) else Message(basket)


def _action(message: Message) -> int:
    """What a message that is not a plain basket does."""
    if message.items is None and not message.deleted:
        raise InputError("the message has no `items`")
    if message.append and message.deleted:
        raise InputError("the message has both `append` and `deleted`")
    if message.id is None or message.id == "":
        raise InputError(f"the message has `{'append' if message.append else 'deleted'}` but no `id`")
    return DELETE if message.deleted else APPEND


def _refuse_by_halving(
    build: Callable[[Sequence[int]], Batch], positions: Sequence[int], refusals: Refusals
) -> None:
    """Finds the baskets that Batch refuses, in few calls, so that its rules for items are written once."""
    middle = len(positions) // 2
    for half in positions[:middle], positions[middle:]:
        try:
            build(half)
        except InputError as error:
            if len(half) == 1:
                refusals.add(half[0], error)
            else:
                _refuse_by_halving(build, half, refusals)


def _basket_at(position: int) -> str:
    return f"basket {position + 1}"

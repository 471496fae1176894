"""Writes baskets as messages."""

from functools import cache
from typing import Any

import msgspec

from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, Batch

_LEAST_MILLISECONDS = 10**11


class _Basket(msgspec.Struct, omit_defaults=True, gc=False):
    items: list[str]
    id: str = ""
    ts: float | None = None
    append: bool = False
    deleted: bool = False
    revision: int | None = None


_encoder = msgspec.json.Encoder()


def basket_records(batch: Batch) -> list[tuple[bytes | None, bytes]]:
    """The key and the value of each basket's record on the transactions topic."""
    ids = batch.ids.tolist()
    times = [
        time if time >= _LEAST_MILLISECONDS else None if time == NO_TIME else time / 1000
        for time in batch.times.tolist()
    ]
    actions = ((batch.actions == action).tolist() for action in (APPEND, DELETE))
    revisions = [None if revision == NO_TIME else revision for revision in batch.revisions.tolist()]
    shape, labels = _basket_with(tuple(batch.labels)), (column.tolist() for column in batch.labels.values())
    values = map(_encoder.encode, map(shape, batch.item_lists(), ids, times, *actions, revisions, *labels))
    return [(key.encode() or None, value) for key, value in zip(ids, values, strict=True)]


@cache
def _basket_with(labels: tuple[str, ...]) -> type[msgspec.Struct]:
    names = {f"label_{number}": name for number, name in enumerate(labels)}
    fields: list[Any] = [(attribute, str | None, None) for attribute in names]
    return msgspec.defstruct("_Basket", fields, bases=(_Basket,), rename=names)

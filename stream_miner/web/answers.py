"""What the paths that read rules share: the snapshot that answers, and the form of an answer."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec
from fastapi import HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from stream_miner.publishing.encoding import rule_values
from stream_miner.publishing.records import Indexes, RuleRecord
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.reader.client import StillReadingError

MAX_PAGE = 1000
SnapshotSource = Callable[[float], Snapshot | None]
"""As `RuleReader.snapshot`: takes seconds to wait, and raises TimeoutError while no version is at hand."""

# How long a request waits for a first version: when something is in the way, and when nothing is.
FIRST_READ_SECONDS = 25.0
_LONGEST_READ_SECONDS = 300.0
_RETRY_SECONDS = 0.02


Rule = Annotated[object, WithJsonSchema(msgspec.json.schema(RuleRecord)["$defs"]["RuleRecord"])]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_enum_values=True)


class Answer(BaseModel):
    version: int | None = Field(description="Of the model that answers; null before the first.")
    baskets: int
    exact: bool


async def wait_for_snapshot(source: SnapshotSource) -> Snapshot | None:
    """Waits on the event loop, which leaves the worker threads free for status and metrics."""
    started = time.monotonic()
    while True:
        try:
            return source(0)
        except TimeoutError as error:
            patience = _LONGEST_READ_SECONDS if isinstance(error, StillReadingError) else FIRST_READ_SECONDS
            if time.monotonic() - started > patience:
                raise HTTPException(503, str(error), {"Retry-After": "1"}) from None
        await asyncio.sleep(_RETRY_SECONDS)


def records(snapshot: Snapshot, indexes: Indexes, measures: Sequence[str] = ()) -> list[msgspec.Raw]:
    return list(map(msgspec.Raw, rule_values(snapshot.rules.take(indexes), measures)))


def answer(snapshot: Snapshot | None, **fields: Any) -> Response:
    model: dict[str, Any] = {"version": None, "baskets": 0, "exact": False}
    if snapshot:
        model = {"version": snapshot.version, "baskets": snapshot.baskets, "exact": snapshot.exact}
    return Response(msgspec.json.encode(model | fields), media_type="application/json")

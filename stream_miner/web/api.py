"""The paths for services that use the rules. They read a snapshot, so mining never blocks them."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Query, Response

from stream_miner.errors import InputError
from stream_miner.mining.rules.measures import MEASURES
from stream_miner.publishing.records import Indexes, rule_values
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.reader.client import StillReadingError
from stream_miner.web import schemas
from stream_miner.web.queries import Queries

SnapshotSource = Callable[[float], Snapshot | None]
"""As `RuleReader.snapshot`: takes seconds to wait, and raises TimeoutError while no version is at hand."""

# How long a request waits for a first version: when something is in the way, and when nothing is.
FIRST_READ_SECONDS = 25.0
_LONGEST_READ_SECONDS = 300.0
_RETRY_SECONDS = 0.02


async def _wait_for_snapshot(source: SnapshotSource) -> Snapshot | None:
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


def rule_routes(source: SnapshotSource) -> APIRouter:
    router = APIRouter(
        tags=["rules"], responses={503: {"description": "The rules could not be read in time"}}
    )

    indexing = asyncio.Lock()

    async def latest_snapshot() -> Snapshot | None:
        snapshot = await _wait_for_snapshot(source)
        if snapshot and not snapshot.is_indexed:  # A reader indexes ahead only while it gets requests.
            async with indexing:
                await asyncio.to_thread(snapshot.recommend, [])
        return snapshot

    latest = Depends(latest_snapshot)

    @router.get("/rules", response_model=schemas.RulePage)
    def rules(query: Annotated[schemas.RuleQuery, Query()], snapshot: Snapshot | None = latest) -> Response:
        """The current rules, filtered, sorted and paged."""
        if not snapshot:
            return _answer(None, total=0, rules=[])
        total, page = Queries.of(snapshot).rules(query)
        measures = [name for name in (*query.measures, query.sort) if name in MEASURES]
        return _answer(snapshot, total=total, rules=_records(snapshot, page, measures))

    # A recommendation takes less time than handing it to a worker thread would.
    @router.get("/recommend", response_model=schemas.Recommendations)
    async def recommend(
        basket: Annotated[schemas.BasketQuery, Query()], snapshot: Snapshot | None = latest
    ) -> Response:
        """Items for a basket, by confidence and then lift. Rules match through the items' categories."""
        return _recommend(snapshot, basket)

    @router.post("/recommend", response_model=schemas.Recommendations)
    async def recommend_for_body(basket: schemas.Basket, snapshot: Snapshot | None = latest) -> Response:
        """The same for a basket given as JSON."""
        return _recommend(snapshot, basket)

    @router.get("/nodes", response_model=schemas.NodePage)
    def nodes(query: Annotated[schemas.NodeQuery, Query()], snapshot: Snapshot | None = latest) -> Response:
        """The taxonomy, one level at a time, or a search of it."""
        if not snapshot:
            return _answer(None, total=0, nodes=[])
        queries, catalogue = Queries.of(snapshot), snapshot.rules.catalogue
        total, codes = queries.nodes(query)
        page = [
            {
                "id": catalogue.ids[code],
                "name": catalogue.name(code),
                "children": len(catalogue.children.row(code)),
                "rules": int(queries.rules_naming[code]),
                "retired": bool(catalogue.retired[code]),
            }
            for code in codes
        ]
        return _answer(snapshot, total=total, nodes=page)

    @router.get("/changes", response_model=schemas.Changes)
    def changes(
        query: Annotated[schemas.ChangeQuery, Query()], snapshot: Snapshot | None = latest
    ) -> Response:
        """The rules that last entered, moved or left, newest first."""
        if not snapshot:
            return _answer(None, entered=[], moved=[], left=[])
        queries = Queries.of(snapshot)
        moved = queries.moved(query.limit)
        before = snapshot.previous_confidence[moved].tolist()
        return _answer(
            snapshot,
            entered=_records(snapshot, queries.entered(query.limit)),
            moved=[
                {"rule": rule, "previous_confidence": confidence}
                for rule, confidence in zip(_records(snapshot, moved), before, strict=True)
            ],
            left=[
                {
                    **departure._asdict(),
                    "names": _names(snapshot, departure.antecedent + departure.consequent),
                }
                for departure in snapshot.departures[: query.limit]
            ],
        )

    return router


def _recommend(snapshot: Snapshot | None, basket: schemas.Basket) -> Response:
    if not snapshot:
        return _answer(None, recommendations=[])
    try:
        offers = snapshot.recommend(basket.items, basket.limit, basket.only)
    except InputError as error:
        raise HTTPException(422, str(error)) from None
    rules = _records(snapshot, np.array([offer.index for offer in offers], np.intp))
    found = [
        {"item": offer.item, "name": offer.name, "rule": rule}
        for offer, rule in zip(offers, rules, strict=True)
    ]
    return _answer(snapshot, recommendations=found)


def _records(snapshot: Snapshot, indexes: Indexes, measures: Sequence[str] = ()) -> list[msgspec.Raw]:
    return list(map(msgspec.Raw, rule_values(snapshot.rules.take(indexes), measures)))


def _names(snapshot: Snapshot, ids: list[str]) -> dict[str, str]:
    catalogue = snapshot.rules.catalogue
    return {node: catalogue.names.get(catalogue.code(node), node) for node in ids}


def _answer(snapshot: Snapshot | None, **fields: Any) -> Response:
    model: dict[str, Any] = {"version": None, "baskets": 0, "exact": False}
    if snapshot:
        model = {"version": snapshot.version, "baskets": snapshot.baskets, "exact": snapshot.exact}
    return Response(msgspec.json.encode(model | fields), media_type="application/json")

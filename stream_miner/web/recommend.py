"""`/recommend`: suggestions for a basket, from the latest snapshot."""

import asyncio
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, StrictInt, StrictStr

from stream_miner.errors import InputError
from stream_miner.mining.limits import MAX_ITEMS_PER_BASKET
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.web.answers import (
    MAX_PAGE,
    Answer,
    Parameters,
    Rule,
    SnapshotSource,
    answer,
    records,
    wait_for_snapshot,
)


class Basket(Parameters):
    items: list[StrictStr | StrictInt | None] = Field(max_length=MAX_ITEMS_PER_BASKET)
    limit: int = Field(5, ge=0, le=MAX_PAGE)
    only: NodeKind | None = None


class BasketQuery(Basket):
    items: list[str] = Field(max_length=MAX_ITEMS_PER_BASKET, description="Repeat it for each item's id.")  # type: ignore[assignment]


class Recommendation(BaseModel):
    item: str
    name: str
    rule: Rule


class Recommendations(Answer):
    recommendations: list[Recommendation]


def recommend_routes(source: SnapshotSource) -> APIRouter:
    router = APIRouter()
    indexing = asyncio.Lock()

    # A recommendation takes less time than handing it to a worker thread would.
    @router.get("/recommend", response_model=Recommendations)
    async def recommend(basket: Annotated[BasketQuery, Query()]) -> Response:
        """Items for a basket, by confidence and then lift. Rules match through the items' categories."""
        return await recommend_for_body(basket)

    @router.post("/recommend", response_model=Recommendations)
    async def recommend_for_body(basket: Basket) -> Response:
        """The same for a basket given as JSON."""
        snapshot = await wait_for_snapshot(source)
        if not snapshot:
            return answer(None, recommendations=[])
        if not snapshot.is_indexed:
            async with indexing:
                await asyncio.to_thread(snapshot.recommend, [])
        try:
            offers = snapshot.recommend(basket.items, basket.limit, basket.only)
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        rules = records(snapshot, np.array([offer.index for offer in offers], np.intp))
        found = [
            {"item": offer.item, "name": offer.name, "rule": rule}
            for offer, rule in zip(offers, rules, strict=True)
        ]
        return answer(snapshot, recommendations=found)

    return router

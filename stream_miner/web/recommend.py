"""`/recommend`: suggestions for a basket, for many, or for every product, from the latest snapshot."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, StrictInt, StrictStr, model_validator

from stream_miner.errors import InputError
from stream_miner.mining.limits import MAX_ITEMS_PER_BASKET
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.suggestions.recommender import Rank, Recommender
from stream_miner.mining.suggestions.search import NO_RULE
from stream_miner.publishing.snapshot import Snapshot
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

MAX_BATCH_SUGGESTIONS = 100_000
MAX_TABLE_LIMIT = 50

_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}

Id = StrictStr | StrictInt | None
Items = Annotated[list[Id], Field(max_length=MAX_ITEMS_PER_BASKET)]


class Options(Parameters):
    limit: int = Field(5, ge=0, le=MAX_PAGE)
    only: NodeKind | None = None
    rank: Rank = Field("score", description="By the sum over all matching rules, or by the best rule alone.")
    fill: bool = Field(False, description="Complete a short list with best sellers.")
    min_lift: float | None = Field(None, ge=0, description="Pass over rules with a lower lift.")
    max_per_category: int | None = Field(None, ge=1, description="The most suggestions with one parent.")


class QueryOptions(Options):
    exclude: list[str] = Field([], description="Never this node, nor anything under it. Repeatable.")


class BodyOptions(Options):
    exclude: list[Id] = Field([], description="Never these nodes, nor anything under them.")
    weights: dict[str, float] | None = Field(None, description="A factor on the score by id; 1 if absent.")


_OPTION_NAMES = frozenset(BodyOptions.model_fields)


class Basket(BodyOptions):
    items: Items


class BasketQuery(QueryOptions):
    items: list[str] = Field(max_length=MAX_ITEMS_PER_BASKET, description="Repeat it for each item's id.")


class Baskets(BodyOptions):
    baskets: list[Items]

    @model_validator(mode="after")
    def _bounded(self) -> "Baskets":
        if len(self.baskets) * max(self.limit, 1) > MAX_BATCH_SUGGESTIONS:
            raise ValueError(f"baskets times limit is at most {MAX_BATCH_SUGGESTIONS:,}")
        return self


class TableQuery(QueryOptions):
    limit: int = Field(5, ge=0, le=MAX_TABLE_LIMIT)
    format: Literal["csv", "jsonl", "parquet"] = "csv"


class Recommendation(BaseModel):
    item: str
    name: str
    score: float
    because: list[str] = Field(description="The basket's items that it comes from, strongest first.")
    borrowed: bool = Field(description="Whether the rule's antecedent names a category.")
    rule: Rule = Field(description="The best rule behind it. Null for a best seller from `fill`.")


class BasketResult(BaseModel):
    recommendations: list[Recommendation]
    unknown: list[str] = Field(description="Ids in `items` and `exclude` that no rule or taxonomy names.")


class Recommendations(BasketResult, Answer):
    pass


class BatchRecommendations(Answer):
    results: list[BasketResult] = Field(description="One for each basket, in order.")
    unknown: list[str] = Field(description="The unknown ids in `exclude`, which `results` do not repeat.")


def recommend_routes(source: SnapshotSource) -> APIRouter:
    router = APIRouter()
    indexing = asyncio.Lock()

    async def indexed_snapshot() -> Snapshot | None:
        snapshot = await wait_for_snapshot(source)
        if snapshot and not snapshot.is_indexed:
            async with indexing:
                await asyncio.to_thread(snapshot.recommend, [])
        return snapshot

    # A recommendation takes less time than handing it to a worker thread would.
    @router.get("/recommend", response_model=Recommendations)
    async def recommend(basket: Annotated[BasketQuery, Query()]) -> Response:
        """Items for a basket, best first. Rules match through the items' categories too."""
        return recommendation_page(await indexed_snapshot(), basket)

    @router.post("/recommend", response_model=Recommendations)
    async def recommend_for_body(basket: Basket) -> Response:
        """The same for a basket given as JSON, which may also have `weights`."""
        return recommendation_page(await indexed_snapshot(), basket)

    @router.post("/recommend/batch", response_model=BatchRecommendations)
    async def recommend_for_many(batch: Baskets) -> Response:
        """The same for many baskets, all from one version."""
        return await asyncio.to_thread(_batch_page, await indexed_snapshot(), batch)

    @router.get("/recommend/table", response_class=StreamingResponse)
    async def recommend_for_every_product(query: Annotated[TableQuery, Query()]) -> Response:
        """A file with a row for each suggestion of each product, all from one version."""
        if not (snapshot := await indexed_snapshot()):
            raise HTTPException(503, "No model has been published yet.", {"Retry-After": "1"})
        recommender = _recommender(snapshot, query)
        headers = {
            "Content-Type": _CONTENT_TYPES[query.format],
            "Content-Disposition": f'attachment; filename="suggestions.{query.format}"',
        }
        return StreamingResponse(_table_chunks(recommender, query), headers=headers)

    return router


def recommendation_page(snapshot: Snapshot | None, basket: Basket | BasketQuery) -> Response:
    if not snapshot:
        return answer(None, recommendations=[], unknown=[])
    recommender = _recommender(snapshot, basket)
    [result] = _results(snapshot, recommender, [basket.items])
    return answer(snapshot, **result | {"unknown": recommender.with_excluded(result["unknown"])})


def _batch_page(snapshot: Snapshot | None, batch: Baskets) -> Response:
    if not snapshot:
        return answer(None, results=[{"recommendations": [], "unknown": []}] * len(batch.baskets), unknown=[])
    recommender = _recommender(snapshot, batch)
    return answer(
        snapshot, results=_results(snapshot, recommender, batch.baskets), unknown=recommender.unknown
    )


def _results(snapshot: Snapshot, recommender: Recommender, baskets: list[Any]) -> list[dict[str, Any]]:
    with _refusals():
        answers = list(recommender.suggestions(baskets))
    rows = list({each.row for suggestions, _ in answers for each in suggestions} - {NO_RULE})
    rules = dict(zip(rows, records(snapshot, np.array(rows, np.intp)), strict=True)) if rows else {}
    return [
        {
            "recommendations": [
                {
                    "item": each.item,
                    "name": each.name,
                    "score": each.score,
                    "because": each.because,
                    "borrowed": each.borrowed,
                    "rule": rules.get(each.row),
                }
                for each in suggestions
            ],
            "unknown": unknown,
        }
        for suggestions, unknown in answers
    ]


def _recommender(snapshot: Snapshot, options: Options) -> Recommender:
    with _refusals():
        return snapshot.recommender(**{name: value for name, value in options if name in _OPTION_NAMES})


def _table_chunks(recommender: Recommender, query: TableQuery) -> Iterator[bytes]:
    from stream_miner.files.flat_tables import table_bytes  # These load Arrow, which is slow to import.
    from stream_miner.mining.suggestions.tables import product_table

    yield from table_bytes(product_table(recommender), query.format)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPException(422, str(error)) from None

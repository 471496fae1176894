"""The paths for services that use the rules. They read a snapshot, so mining never blocks them."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import StreamingResponse

from stream_miner.files.result_text import rule_csv
from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.rules.highlights import highlight_rows
from stream_miner.mining.rules.measures import MEASURES
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.encoding import rule_lines
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.web import schemas
from stream_miner.web.answers import SnapshotSource, answer, records, wait_for_snapshot
from stream_miner.web.changes import change_routes
from stream_miner.web.nodes import find_nodes, level_count, places
from stream_miner.web.queries import Positions, first_rows, page_of

_CSV_MEASURES = ("support", "confidence", "lift")
_CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}


def rule_routes(source: SnapshotSource) -> APIRouter:
    router = APIRouter()
    latest = Depends(partial(wait_for_snapshot, source))

    @router.get("/rules", response_model=schemas.RulePage)
    def rules(query: Annotated[schemas.RuleQuery, Query()], snapshot: Snapshot | None = latest) -> Response:
        """The current rules, filtered, sorted and paged."""
        return rule_page(snapshot, query)

    @router.get("/highlights", response_model=schemas.Highlights)
    def highlights(
        query: Annotated[schemas.HighlightQuery, Query()], snapshot: Snapshot | None = latest
    ) -> Response:
        """A short, varied list of the rules most worth acting on, among those that pass the filters."""
        return highlight_page(snapshot, query)

    @router.get("/nodes", response_model=schemas.NodePage)
    def nodes(query: Annotated[schemas.NodeQuery, Query()], snapshot: Snapshot | None = latest) -> Response:
        """The taxonomy's roots, a node's children, or a search of it."""
        return node_page(snapshot, query)

    @router.get("/export", response_class=StreamingResponse)
    def export(
        query: Annotated[schemas.ExportQuery, Query()], snapshot: Snapshot | None = latest
    ) -> Response:
        """Every matching rule of one version, as a file."""
        if not snapshot:
            raise HTTPException(503, "No model has been published yet.", {"Retry-After": "1"})
        return StreamingResponse(export_chunks(snapshot, query), headers=export_headers(query))

    router.include_router(change_routes(source))
    return router


def rule_page(snapshot: Snapshot | None, query: schemas.RuleQuery) -> Response:
    if not snapshot:
        return answer(None, total=0, rules=[])
    total, rows = page_of(snapshot.rules, query)
    page = records(snapshot, rows, _further_measures(query))
    return answer(snapshot, total=total, rules=page, **place_fields(snapshot.rules, rows, query.places))


def highlight_page(snapshot: Snapshot | None, query: schemas.HighlightQuery) -> Response:
    if not snapshot:
        return answer(None, highlights=[])
    rows = highlight_rows(snapshot.rules, query.limit, query)
    found = zip(records(snapshot, rows), snapshot.rules.at(rows), strict=True)
    page = [msgspec.json.decode(record) | {"sentence": rule.sentence} for record, rule in found]
    return answer(snapshot, highlights=page, **place_fields(snapshot.rules, rows, query.places))


def node_page(snapshot: Snapshot | None, query: schemas.NodeQuery) -> Response:
    if not snapshot:
        return answer(None, total=0, exact_matches=0, nodes=[], levels=1)
    found = find_nodes(snapshot.rules, query)
    return answer(snapshot, **found._asdict(), levels=level_count(snapshot.rules.catalogue))


def export_chunks(snapshot: Snapshot, query: schemas.ExportQuery) -> Iterator[bytes]:
    rules, further = snapshot.rules, _further_measures(query)
    rows = first_rows(rules, np.flatnonzero(query.mask(rules)), query, query.limit)
    if query.format == "csv":
        yield BOM_UTF8  # Without it, Excel garbles accents.
        measures = list(dict.fromkeys([*_CSV_MEASURES, *further]))
        yield from rule_csv(rules, rows, measures, baskets=rules.counts.n[rows].astype(np.int64))
    else:
        for chunk in chunks(rows):
            yield rule_lines(rules.take(chunk), further)


def export_headers(query: schemas.ExportQuery) -> dict[str, str]:
    disposition = f'attachment; filename="rules.{query.format}"'
    return {"Content-Type": _CONTENT_TYPES[query.format], "Content-Disposition": disposition}


def _further_measures(query: schemas.Ordered) -> list[str]:
    return [name for name in (*query.measures, query.sort) if name in MEASURES]


def place_fields(rules: Rules, rows: Positions, are_wanted: bool) -> dict[str, Any]:
    if not are_wanted:
        return {}
    sides, catalogue = (
        rules.sides[np.concatenate([rules.antecedent[rows], rules.consequent[rows]])],
        rules.catalogue,
    )
    return {"places": places(catalogue, (catalogue.ids[code] for code in codes_in(sides, catalogue)))}

"""The paths for services that use the rules. They read a snapshot, so mining never blocks them."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from stream_miner.mining.rules.measures import MEASURES
from stream_miner.publishing.records import read_key
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.web import schemas
from stream_miner.web.answers import SnapshotSource, answer, records, wait_for_snapshot
from stream_miner.web.queries import Queries


def rule_routes(source: SnapshotSource) -> APIRouter:
    router = APIRouter()
    latest = Depends(partial(wait_for_snapshot, source))

    @router.get("/rules", response_model=schemas.RulePage)
    def rules(query: Annotated[schemas.RuleQuery, Query()], snapshot: Snapshot | None = latest) -> Response:
        """The current rules, filtered, sorted and paged."""
        if not snapshot:
            return answer(None, total=0, rules=[])
        total, page = Queries.of(snapshot).rules(query)
        measures = [name for name in (*query.measures, query.sort) if name in MEASURES]
        return answer(snapshot, total=total, rules=records(snapshot, page, measures))

    @router.get("/nodes", response_model=schemas.NodePage)
    def nodes(query: Annotated[schemas.NodeQuery, Query()], snapshot: Snapshot | None = latest) -> Response:
        """The taxonomy, one level at a time, or a search of it."""
        if not snapshot:
            return answer(None, total=0, nodes=[])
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
        return answer(snapshot, total=total, nodes=page)

    @router.get("/changes", response_model=schemas.Changes)
    def changes(
        query: Annotated[schemas.ChangeQuery, Query()], snapshot: Snapshot | None = latest
    ) -> Response:
        """The rules that last entered, moved or left, newest first."""
        if not snapshot:
            return answer(None, entered=[], moved=[], left=[])
        queries = Queries.of(snapshot)
        moved = queries.moved(query.limit)
        before = snapshot.previous_confidence[moved].tolist()
        return answer(
            snapshot,
            entered=records(snapshot, queries.entered(query.limit)),
            moved=[
                {"rule": rule, "previous_confidence": confidence}
                for rule, confidence in zip(records(snapshot, moved), before, strict=True)
            ],
            left=[
                {"antecedent": x, "consequent": y, "names": _names(snapshot, x + y), "version": gone.version}
                for gone in snapshot.departures[: query.limit]
                for x, y in filter(None, map(read_key, gone.keys[: query.limit]))
            ][: query.limit],
        )

    return router


def _names(snapshot: Snapshot, ids: list[str]) -> dict[str, str]:
    catalogue = snapshot.rules.catalogue
    return {node: catalogue.names.get(catalogue.code(node), node) for node in ids}

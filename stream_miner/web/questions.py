"""The paths that ask the history. Any instance checks the parameters, and the miner's desk answers."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from inspect import getdoc
from typing import Annotated, Any, NamedTuple, get_type_hints
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from stream_miner.errors import InputError
from stream_miner.mining.model import Model
from stream_miner.mining.settings import MiningSettings
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.questions.periods import iso, time_zone
from stream_miner.questions.records import count_record, rule_record, side_record
from stream_miner.questions.slices import Slice
from stream_miner.settings import QuestionSettings
from stream_miner.web import api, schemas
from stream_miner.web import question_schemas as asked
from stream_miner.web.desk import Handler, Question, Reply, Versioned, out_of_time
from stream_miner.web.recommend import Recommendations, recommendation_page

MAX_EXPORT_BYTES = 32 << 20  # It may have to pass through Redis.

Submit = Callable[[Question], Future[Reply]]

_MOST_VARIED = 100
_GRACE_SECONDS = 1.0  # For the desk's own refusal, which knows more.
_REFUSALS: dict[int | str, dict[str, Any]] = {
    429: {"description": "Too many questions are waiting"},
    503: {"description": "No miner can answer yet"},
    504: {"description": "The question took too long"},
}

_snapshots: WeakKeyDictionary[Model, Snapshot] = WeakKeyDictionary()


def labels(history: Versioned, query: asked.LabelQuery) -> Response:
    """What slices can be made of: each label's commonest values, and the history's first and last time."""
    view, part, found = history.view, query.part(), []
    for name in view.label_names:
        points = [point for point in view.series([], name, part) if point.key is not None]
        values = [{"value": point.key, "baskets": point.baskets} for point in points[: query.limit]]
        found.append({"name": name, "total": len(points), "values": values})
    first, last = map(iso, view.time_span() or (None, None))
    return _answer(history, baskets=view.count([], part), first=first, last=last, labels=found)


def count(history: Versioned, query: asked.CountQuery) -> Response:
    """The baskets of a slice that hold all the nodes, frequent or not."""
    zone = time_zone(query.zone)
    return _answer(history, **count_record(history.view, query.item, query.part(zone), query.by, zone))


def explain(history: Versioned, query: asked.ExplainQuery) -> Response:
    """A rule's exact measures, and if it does not hold, why, and with which settings it would."""
    explanation = history.view.explain(query.antecedent, query.consequent, query.part(), query.overrides())
    return _answer(history, **rule_record(explanation))


def compare(history: Versioned, query: asked.CompareQuery) -> Response:
    """Every rule that holds in either of two slices, with the significant changes first."""
    if not (query.before or query.after or query.last):
        raise InputError("Say what to compare, as in before=2026-10&after=2026-11, or last=week.")
    view, sides = history.view, map(Slice.of_terms, (query.before, query.after))
    changes = view.compare(*view.sides(next(sides), next(sides), query.last, query.part()), query.overrides())
    changes = changes.take(
        query.filters().mask(changes.after.rules) & (changes.significant | (not query.significant))
    )
    changes = changes if query.show == "all" else getattr(changes, query.show)
    if query.sort:
        values = changes.after.columns()[query.sort]
        changes = changes.take(np.argsort(values if query.order == "asc" else -values, kind="stable"))
    if query.varied:
        page = changes.varied(min(query.limit, _MOST_VARIED), query.focus(changes.after.rules))
    else:
        page = changes[query.offset : query.offset + query.limit]
    return _answer(
        history,
        baskets=changes.after.baskets,
        before=side_record(changes.before),
        after=side_record(changes.after),
        total=len(changes),
        significant=int(changes.significant.sum()),
        rules=list(map(rule_record, page)),
        **api.place_fields(page.after.rules, np.arange(len(page)), query.places),
    )


def slice_rules(history: Versioned, query: asked.SliceRuleQuery) -> Response:
    """As `/rules`, of the model of a slice or of other settings."""
    return api.rule_page(_mined(history, query), query.filters())


def slice_highlights(history: Versioned, query: asked.SliceHighlightQuery) -> Response:
    """As `/highlights`, of the model of a slice or of other settings."""
    return api.highlight_page(_mined(history, query), query.filters())


def slice_nodes(history: Versioned, query: asked.SliceNodeQuery) -> Response:
    """As `/nodes`, of the model of a slice or of other settings."""
    return api.node_page(_mined(history, query), query.filters())


def slice_recommend(history: Versioned, query: asked.SliceBasketQuery) -> Response:
    """As `/recommend`, from the model of a slice or of other settings."""
    # Here `min_lift` chooses among the suggestions, as it does there.
    return recommendation_page(_mined(history, query.model_copy(update={"min_lift": None})), query)


def slice_export(history: Versioned, query: asked.SliceExportQuery) -> Response:
    """As `/export`, of the model of a slice or of other settings, up to 32 MiB."""
    body = bytearray()
    for chunk in api.export_chunks(_mined(history, query), query.filters()):
        body += chunk
        if len(body) > MAX_EXPORT_BYTES:
            raise InputError(
                f"The file would pass {MAX_EXPORT_BYTES >> 20} MiB. Filter it, or use `stream-miner mine`."
            )
    return Response(bytes(body), headers=api.export_headers(query))


def _may_prune(settings: MiningSettings, query: asked.ExplainQuery) -> bool:
    return settings.prunes or bool(query.recipe or query.min_lift is not None or query.settings != "{}")


class _Path(NamedTuple):
    answer: Callable[[Versioned, Any], Response]
    form: type[BaseModel] | None
    mines: Callable[[MiningSettings, Any], bool] = lambda *_: True

    @property
    def query(self) -> type[BaseModel]:
        kind: type[BaseModel] = get_type_hints(self.answer)["query"]
        return kind


_PATHS = {
    "/labels": _Path(labels, asked.Labels, mines=lambda *_: False),
    "/count": _Path(count, asked.Count, mines=lambda *_: False),
    "/explain": _Path(explain, asked.Explained, mines=_may_prune),
    "/compare": _Path(compare, asked.Comparison),
    "/slice/rules": _Path(slice_rules, schemas.RulePage),
    "/slice/highlights": _Path(slice_highlights, schemas.Highlights),
    "/slice/nodes": _Path(slice_nodes, schemas.NodePage),
    "/slice/recommend": _Path(slice_recommend, Recommendations),
    "/slice/export": _Path(slice_export, None),
}

HANDLERS = {
    name: Handler(path.query.model_validate_json, path.answer, path.mines) for name, path in _PATHS.items()
}


def question_routes(submit: Submit, settings: QuestionSettings) -> APIRouter:
    router = APIRouter(tags=["questions"], responses=_REFUSALS)

    def add(name: str, path: _Path) -> None:
        async def ask(query: Annotated[path.query, Query()]) -> Response:  # type: ignore[name-defined]
            pending = asyncio.wrap_future(submit(Question(name, query.model_dump_json())))
            try:
                reply = await asyncio.wait_for(pending, settings.max_seconds + _GRACE_SECONDS)
            except TimeoutError:
                reply = out_of_time(settings)
            return Response(reply.body, reply.status, reply.headers)

        router.get(
            name, response_model=path.form, name=path.answer.__name__, description=getdoc(path.answer)
        )(ask)

    for name, path in _PATHS.items():
        add(name, path)
    return router


def _mined(history: Versioned, query: asked.Mined) -> Snapshot:
    """The slice's model in the form of published rules. It is kept with the model, and so are its indexes."""
    model = history.view.mine(query.part(), query.overrides())
    snapshot = _snapshots.get(model)
    if not snapshot or snapshot.version != history.version:
        versions = np.broadcast_to(history.version or 0, len(model.rules))
        snapshot = _snapshots[model] = Snapshot(
            version=history.version,  # type: ignore[arg-type]
            baskets=model.baskets,
            exact=True,
            max_length=model.settings.max_length,
            shortened=False,
            rules=replace(model.rules, version=versions, since=versions),
            previous_confidence=np.broadcast_to(np.nan, len(model.rules)),
            departures=(),
            best_sellers=model.best_sellers,
        )
    return snapshot


def _answer(history: Versioned, **fields: Any) -> Response:
    body = msgspec.json.encode({"version": history.version, "exact": True} | fields)
    return Response(body, media_type="application/json")

"""`/changes`: the rules that entered, moved and left, and the versions in which many did."""

from collections import Counter
from functools import partial
from heapq import nlargest
from itertools import chain
from typing import Annotated, Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from fastapi import APIRouter, Depends, Query, Response

from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.departures import Departures
from stream_miner.publishing.encoding import rule_keys
from stream_miner.publishing.records import read_key
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.web import schemas
from stream_miner.web.answers import SnapshotSource, answer, records, wait_for_snapshot
from stream_miner.web.nodes import places
from stream_miner.web.queries import Positions, first_rows

# Support moves with every basket, so most records that are sent again have nothing to tell.
_LEAST_MOVE = 0.005
_LEAST_LARGE = 10
_VERSIONS_LISTED = 5
_ENTRIES_LISTED = 2  # The first versions are always among those in which most entered.
_NO_MEASURES = {"min_support": 0, "min_confidence": 0, "min_lift": 0}


class _Departed(NamedTuple):
    key: bytes
    antecedent: list[str]
    consequent: list[str]
    version: int


_decoded: WeakKeyDictionary[Departures, tuple[list[_Departed], Counter[str]]] = WeakKeyDictionary()


def change_routes(source: SnapshotSource) -> APIRouter:
    router = APIRouter(prefix="/changes")
    latest = Depends(partial(wait_for_snapshot, source))

    @router.get("", response_model=schemas.Changes)
    def changes(
        query: Annotated[schemas.ChangeQuery, Query()], snapshot: Snapshot | None = latest
    ) -> Response:
        """The rules that last entered, moved or left, newest first."""
        if not snapshot:
            return answer(None, entered=[], moved=[], left=[])
        rules, limit = snapshot.rules, query.limit
        entered = first_rows(rules, np.arange(len(rules)), schemas.Ordered(sort=schemas.Sort("since")), limit)
        moved = _newest_moves(snapshot, np.flatnonzero(rules.version > rules.since), limit)
        before = snapshot.previous_confidence[moved].tolist()
        return answer(
            snapshot,
            entered=records(snapshot, entered),
            moved=[
                {"rule": rule, "previous_confidence": confidence}
                for rule, confidence in zip(records(snapshot, moved), before, strict=True)
            ],
            left=[_described(each, rules.catalogue) for each in _still_gone(snapshot, limit)],
        )

    @router.get("/versions", response_model=schemas.ChangedVersions)
    def versions(snapshot: Snapshot | None = latest) -> Response:
        """The latest versions in which rules entered or left, and those in which most did."""
        if not snapshot:
            return answer(None, latest=[], largest=[])
        since, counts = np.unique(snapshot.rules.since, return_counts=True)
        entered = Counter(dict(zip(since.tolist(), counts.tolist(), strict=True)))
        left = Counter({each.version: each.total for each in snapshot.departures})
        most = left.most_common(_VERSIONS_LISTED) + entered.most_common(_ENTRIES_LISTED)
        large = {version for version, size in most if size >= _LEAST_LARGE}
        lists = {"latest": nlargest(_VERSIONS_LISTED, entered | left), "largest": sorted(large, reverse=True)}
        return answer(
            snapshot,
            **{
                name: [_totals(snapshot, each, entered[each]) for each in found]
                for name, found in lists.items()
            },
        )

    @router.get("/rules", response_model=schemas.ChangedRules)
    def changed_rules(
        query: Annotated[schemas.ChangedRuleQuery, Query()], snapshot: Snapshot | None = latest
    ) -> Response:
        """One kind of change, filtered and paged. Rules that left have no measures to filter or sort by."""
        if not snapshot:
            return answer(None, total=0, rules=[])
        total, page = (_left if query.kind == "left" else _holding)(snapshot, query)
        named = chain.from_iterable(rule["names"] for rule in page if query.places)
        return answer(snapshot, total=total, rules=page, places=places(snapshot.rules.catalogue, named))

    return router


def _steps(snapshot: Snapshot) -> Any:
    return np.abs(snapshot.rules.measure("confidence") - snapshot.previous_confidence)


def _newest_moves(snapshot: Snapshot, rows: Positions, most: int) -> Positions:
    """Within a version, those whose confidence moved most."""
    return rows[np.lexsort((-_steps(snapshot)[rows], -snapshot.rules.version[rows]))[:most]]


def _holding(snapshot: Snapshot, query: schemas.ChangedRuleQuery) -> tuple[int, list[dict[str, Any]]]:
    rules, end, is_move = snapshot.rules, query.offset + query.limit, query.kind == "moved"
    passed = query.mask(rules)
    if is_move:
        passed &= _steps(snapshot) >= _LEAST_MOVE
    if query.version is not None:
        passed &= (rules.version if is_move else rules.since) == query.version
    found = np.flatnonzero(passed)
    if is_move and not query.sort:
        rows = _newest_moves(snapshot, found, end)[query.offset :]
    else:
        rows = first_rows(rules, found, query.model_copy(update={"sort": query.sort or "since"}), end)[
            query.offset :
        ]
    page = zip(
        records(snapshot, rows, query.measures), snapshot.previous_confidence[rows].tolist(), strict=True
    )
    return len(found), [msgspec.json.decode(rule) | {"previous_confidence": before} for rule, before in page]


def _left(snapshot: Snapshot, query: schemas.ChangedRuleQuery) -> tuple[int, list[dict[str, Any]]]:
    catalogue = snapshot.rules.catalogue
    departed = [
        rule
        for each in snapshot.departures
        if query.version in (None, each.version)
        for rule in _read(each)[0]
    ]
    found = np.flatnonzero(query.model_copy(update=_NO_MEASURES).mask(_as_rules(departed, catalogue)))
    return len(found), [_described(departed[row], catalogue) for row in found[query.offset :][: query.limit]]


def _as_rules(departed: list[_Departed], catalogue: Catalogue) -> Rules:
    """Just their sides, for a filter to read. A node that the catalogue no longer has is padding."""
    lists = [side for rule in departed for side in (rule.antecedent, rule.consequent)]
    sizes = np.fromiter(map(len, lists), np.intp)
    sides = np.full((len(lists), sizes.max(initial=1)), -1, np.int32)
    sides[np.arange(sides.shape[1]) < sizes[:, None]] = list(map(catalogue.code, chain.from_iterable(lists)))
    antecedent, ones = np.arange(0, len(lists), 2, dtype=np.int32), np.ones(len(departed), np.int64)
    return Rules(
        catalogue, sides, antecedent, antecedent + 1, Counts(*np.ones((4, len(ones)))), ones > 0, ones, ones
    )


def _still_gone(snapshot: Snapshot, most: int) -> list[_Departed]:
    """The newest departures, but for the rules that have entered again."""
    rules, gone = snapshot.rules, dict[bytes, _Departed]()
    back, looked_from = set[bytes](), snapshot.version + 1
    for each in snapshot.departures:
        if len(gone) >= most:
            break
        back.update(rule_keys(rules.take((each.version < rules.since) & (rules.since <= looked_from))))
        looked_from = each.version
        gone |= {rule.key: rule for rule in _read(each)[0] if rule.key not in back and rule.key not in gone}
    return list(gone.values())[:most]


def _read(departures: Departures) -> tuple[list[_Departed], Counter[str]]:
    """The rules, and how many of them name each node."""
    if departures not in _decoded:
        rules = [
            _Departed(key, *sides, departures.version) for key in departures.keys if (sides := read_key(key))
        ]
        _decoded[departures] = (
            rules,
            Counter(node for rule in rules for node in rule.antecedent + rule.consequent),
        )
    return _decoded[departures]


def _name(node: str, catalogue: Catalogue) -> str:
    return catalogue.names.get(catalogue.code(node), node)


def _described(rule: _Departed, catalogue: Catalogue) -> dict[str, Any]:
    names = {node: _name(node, catalogue) for node in rule.antecedent + rule.consequent}
    return {
        "antecedent": rule.antecedent,
        "consequent": rule.consequent,
        "names": names,
        "version": rule.version,
    }


def _totals(snapshot: Snapshot, version: int, entered: int) -> dict[str, Any]:
    gone = next((each for each in snapshot.departures if each.version == version), Departures(version, 0, ()))
    cause = _cause(_read(gone)[1], snapshot.rules.catalogue)
    return {
        "version": version,
        "entered": entered,
        "left": gone.total,
        "listed": len(gone.keys),
        "cause": cause,
    }


def _cause(mentions: Counter[str], catalogue: Catalogue) -> dict[str, Any] | None:
    def state(node: str) -> str | None:
        if (code := catalogue.code(node)) < 0:
            return None
        return "deleted" if catalogue.deleted[code] else "retired" if catalogue.retired[code] else None

    node = max(mentions, key=lambda each: (state(each) is not None, mentions[each], each), default=None)
    if node is None:
        return None
    return {"id": node, "name": _name(node, catalogue), "rules": mentions[node], "state": state(node)}

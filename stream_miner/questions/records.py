"""Answers as JSON, in the one form that HTTP and the command line share."""

from dataclasses import fields
from datetime import tzinfo
from typing import Any

from stream_miner.mining.rules.view import Rule
from stream_miner.questions.comparison import RuleChange, Side
from stream_miner.questions.explanation import Explanation
from stream_miner.questions.periods import iso
from stream_miner.questions.slices import Slice
from stream_miner.questions.view import HistoryView, Ids, node_ids


def count_record(view: HistoryView, items: Ids, part: Slice, by: str | None, zone: tzinfo) -> dict[str, Any]:
    ids, catalogue = node_ids(items), view.catalogue
    series = None if by is None else view.series(ids, by, part, zone)
    if series is None:
        count, baskets = view.count(ids, part), view.count([], part)
    else:
        count, baskets = sum(point.count for point in series), sum(point.baskets for point in series)
    return {
        "items": ids,
        "names": {node: catalogue.names.get(catalogue.code(node), node) for node in ids},
        "unknown": [] if count else view.unknown(ids),
        "count": count,
        "baskets": baskets,
        "support": count / max(baskets, 1),
        "series": series,
    }


def rule_record(answer: Explanation | RuleChange | Rule) -> dict[str, Any]:
    """Its fields, with the sides as sorted lists."""
    record = {each.name: getattr(answer, each.name) for each in fields(answer)}
    if winner := record.get("beaten_by"):
        record["beaten_by"] = rule_record(winner)
    return record | {"antecedent": sorted(answer.antecedent), "consequent": sorted(answer.consequent)}


def side_record(side: Side) -> dict[str, Any]:
    part = side.part
    return {
        "where": dict(part.where),
        "since": iso(part.since),
        "until": iso(part.until),
        "baskets": side.baskets,
    }

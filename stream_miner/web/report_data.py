"""What a report's scripts read. Whatever does not depend on the viewer's choices is worked out here."""

from itertools import pairwise
from typing import Any

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.model import Model
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.rules.constraints import node_levels
from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.rules.highlights import MOST_MENTIONS, candidates, ranked
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.suggestions.index import rule_weights
from stream_miner.web.nodes import PLAIN_LETTERS, known_nodes

_WHOLE_WEIGHTS = 2**32  # Weights lie on a grid, and whole numbers are shorter to write.


def model_columns(model: Model, rows: Array, filters: RuleFilter) -> dict[str, Any]:
    """The rules in these rows, in this order. They refer to their sides, and sides to nodes, by position."""
    rules, catalogue = model.rules.take(rows), model.catalogue
    distinct, sides = np.unique(np.concatenate([rules.antecedent, rules.consequent]), return_inverse=True)
    lists = NodeLists(rules.sides[distinct], catalogue)
    codes = np.array(list(map(catalogue.code, lists.ids)), np.int32)
    return {
        "baskets": int(model.baskets),
        "exact": bool(model.exact),
        "nodes": _nodes(model.rules),
        "sides": {
            "nodes": _lists(Ragged.of_lengths(lists.sizes, codes[lists.places[lists.places < len(codes)]])),
            "counts": model.table.counts[distinct].tolist(),
        },
        "rules": {
            "antecedent": sides[: len(rules)].tolist(),
            "consequent": sides[len(rules) :].tolist(),
            "count": rules.counts.xy.astype(np.int64).tolist(),
            "exact": rules.exact.astype(np.uint8).tolist(),
            "weight": (rule_weights(model.rules)[rows] * _WHOLE_WEIGHTS).astype(np.int64).tolist(),
        },
        "highlights": _highlights(model.rules, rows, filters),
    }


def _nodes(rules: Rules) -> dict[str, Any]:
    catalogue = rules.catalogue
    return {
        "ids": catalogue.ids[: catalogue.size],
        "names": catalogue.names,
        "parents": [sorted(each, key=catalogue.ids.__getitem__) for each in _lists(catalogue.parents)],
        "ancestry": _lists(catalogue.ancestry),
        "levels": node_levels(catalogue).tolist(),
        "known": known_nodes(rules).astype(np.uint8).tolist(),
        "retired": np.flatnonzero(catalogue.retired).tolist(),
        "plain_letters": PLAIN_LETTERS,
    }


def _highlights(rules: Rules, rows: Array, filters: RuleFilter) -> dict[str, Any]:
    positions = np.full(len(rules), -1)
    positions[rows] = np.arange(len(rows))
    best_first = positions[ranked(rules)]
    return {
        "ranked": best_first[best_first >= 0].tolist(),
        "families": _lists(candidates(rules).families),
        "focus": filters.focus(rules).tolist(),
        "most_mentions": MOST_MENTIONS,
    }


def _lists(rows: Ragged) -> list[list[int]]:
    values = rows.values.tolist()
    return [values[first:end] for first, end in pairwise(rows.starts.tolist())]

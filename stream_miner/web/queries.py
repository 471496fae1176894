"""Filtering, sorting and paging the rules of one snapshot, over arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.hierarchy import mask_of
from stream_miner.web.schemas import Ordered, RuleQuery

Positions = NDArray[np.intp]

_SORTED_WHOLE = (
    50_000  # Sorting so many rules once costs less than sorting a page for each of a few requests.
)


def page_of(rules: Rules, query: RuleQuery) -> tuple[int, Positions]:
    """How many rules match, and the rows of the page."""
    found = np.flatnonzero(query.mask(rules))
    if not query.spread:
        return len(found), first_rows(rules, found, query, query.offset + query.limit)[query.offset :]
    rest = first_rows(rules, found, query, None)[query.offset :]
    taken = min(query.limit, len(rest))
    return len(found), rest[np.arange(taken) * len(rest) // max(taken, 1)]


def first_rows(rules: Rules, rows: Positions, query: Ordered, most: int | None) -> Positions:
    """The first of these ascending rows in the query's order. Ties keep the order of the rules.

    A snapshot may live for only a fraction of a second, so of a large one just the rows that can be first
    are sorted.
    """
    if most == 0:
        return rows[:0]
    values = _column(rules, query.sort or "version")[rows] * (1 if query.order == "asc" else -1)
    if most and most < len(rows):
        # Negated, as an undefined measure sorts last and is neither above nor below anything.
        near = ~(values > np.partition(values, most - 1)[most - 1])
        rows, values = rows[near], values[near]
    if len(rules) <= _SORTED_WHOLE or len(rows) == len(rules):
        ties = rows.searchsorted(rules.order[mask_of(rows, len(rules))[rules.order]])
    else:
        ties = rules.take(rows).order
    return rows[ties[np.argsort(values[ties], kind="stable")[:most]]]


def _column(rules: Rules, name: str) -> NDArray[Any]:
    columns: dict[str, NDArray[Any]] = {
        "count": rules.counts.xy,
        "version": rules.version,
        "since": rules.since,
    }
    return columns[name] if name in columns else rules.measure(name)

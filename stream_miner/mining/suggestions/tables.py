"""Suggestions as an Arrow table, with no Python object for a row. Arrow is slow to import."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.suggestions.recommender import Ids, Recommender
from stream_miner.mining.suggestions.search import NO_RULE, Found
from stream_miner.mining.taxonomy.catalogue import Catalogue

_KINDS = pa.array(["own", "borrowed", "best seller"])


def product_table(recommender: Recommender) -> pa.Table:
    """For each product that is neither deleted, ignored nor retired, in the order of their ids."""
    catalogue = recommender.index.rules.catalogue
    codes = np.flatnonzero(recommender.index.offerable["products"]).tolist()
    products = np.array(sorted(codes, key=catalogue.ids.__getitem__), np.int32)
    found = recommender.search_codes(Ragged(np.arange(len(products) + 1), products))
    ids, names = _labels(np.repeat(products, np.diff(found.starts)), catalogue)
    return pa.table({"product": ids, "product_name": names, **_columns(found, recommender)})


def basket_table(recommender: Recommender, baskets: Iterable[Ids]) -> pa.Table:
    """`basket` is the position among `baskets`."""
    found = recommender.search_codes(recommender.encode(baskets))
    positions = np.repeat(np.arange(len(found.starts) - 1), np.diff(found.starts))
    return pa.table({"basket": positions, **_columns(found, recommender)})


def _columns(found: Found, recommender: Recommender) -> dict[str, pa.Array]:
    index, has_rule = recommender.index, found.rows != NO_RULE
    rows = found.rows[has_rule]
    rules = index.rules.take(rows)
    ids, names = _labels(found.items, rules.catalogue)
    kinds = np.full(len(has_rule), len(_KINDS) - 1)
    kinds[has_rule] = index.borrowed[rows]
    lists = NodeLists(rules.sides[rules.antecedent], rules.catalogue)
    nodes = pa.array(lists.ids, pa.string()).take(lists.places[lists.places < len(lists.ids)])
    of_rules = {
        "antecedent": pa.ListArray.from_arrays(np.append(0, lists.sizes.cumsum()).astype(np.int32), nodes),
        "count": pa.array(rules.counts.xy.astype(np.int64)),
        "confidence": pa.array(rules.measure("confidence")),
        "lift": pa.array(rules.measure("lift")),
    }
    rule_or_null = pa.array(has_rule.cumsum() - 1, mask=~has_rule)
    return {
        "rank": np.arange(1, len(has_rule) + 1) - np.repeat(found.starts[:-1], np.diff(found.starts)),
        "item": ids,
        "name": names,
        "score": found.scores,
        "kind": _KINDS.take(kinds),
        **{name: column.take(rule_or_null) for name, column in of_rules.items()},
    }


def _labels(codes: Array, catalogue: Catalogue) -> tuple[pa.Array, pa.Array]:
    """The id and the name of each code."""
    distinct, places = np.unique(codes, return_inverse=True)
    ids, names = (
        pa.array([*map(label, distinct.tolist())], pa.string()).take(places)
        for label in (catalogue.ids.__getitem__, catalogue.name)
    )
    return ids, names

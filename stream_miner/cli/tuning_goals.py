"""What `tune` looks for in a model, for each job."""

from collections.abc import Callable, Mapping
from statistics import median
from typing import NamedTuple

import numpy as np

from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.model import Model
from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.rules.highlights import USUAL_HIGHLIGHTS, candidates, highlight_rows
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.taxonomy.graph import codes_array
from stream_miner.mining.taxonomy.hierarchy import mask_of
from stream_miner.wording import counted

_FULL_PAGE = 5
_LEAST_SALES = 5

Sales = Mapping[str, int]  # The lines of each item.


class Verdict(NamedTuple):
    merit: float  # Higher is better.
    promise: str  # Ends the sentence "so many rules that".
    columns: dict[str, str]


Goal = Callable[[Model, Sales], Verdict]


def coverage(model: Model, sales: Sales) -> Verdict:
    """The share of the products sold that a rule names. A rule about a department covers none of them."""
    catalogue, products = model.catalogue, _products(model, sales, 1)
    named = mask_of(codes_in(model.rules.compact().sides, catalogue), catalogue.size)
    share = _share(named[products])
    columns = {"Products covered": f"{share:.1%}"}
    if len(catalogue.parents.values):
        parents = catalogue.parents.take(products)
        through_parent = parents.where(named[parents.values]).lengths > 0
        columns["Or their category"] = f"{_share(named[products] | through_parent):.1%}"
    return Verdict(share, f"name {share:.1%} of the products sold", columns)


def strong_highlights(model: Model, _: Sales) -> Verdict:
    rules = model.rules
    rows = highlight_rows(rules, USUAL_HIGHLIGHTS, RuleFilter())
    lift = f"{median(rule.lift for rule in rules.at(rows)):.1f}" if len(rows) else "-"
    promise = f"give {counted(len(rows), 'highlight')}" + f" with a median lift of {lift}" * bool(len(rows))
    columns = {"Highlights": str(len(rows)), "Median lift": lift}
    return Verdict(candidates(rules).scores[rows].sum(), promise, columns)


def full_pages(model: Model, sales: Sales) -> Verdict:
    """Categories can fill every page alike, so a product's having rules of its own counts as much."""
    catalogue, products = model.catalogue, _products(model, sales, _LEAST_SALES)
    table = model.recommendation_table(limit=_FULL_PAGE, only="products")
    filled = table["product"].filter(table["rank"].to_numpy() == _FULL_PAGE).to_pylist()
    full = _share(np.isin(products, codes_array(map(catalogue.code, filled))))
    own = _share(np.isin(products, model.rules.sides[np.unique(model.rules.antecedent)]))
    promise = (
        f"give {_FULL_PAGE} suggestions for {full:.0%} of the products sold {_LEAST_SALES} times or more"
    )
    return Verdict(full + own, promise, {"Full pages": f"{full:.1%}", "With own rules": f"{own:.1%}"})


GOALS: dict[str | None, Goal] = {
    None: coverage,
    "cross-sell": strong_highlights,
    "bought-together": full_pages,
}


def _products(model: Model, sales: Sales, least: int) -> Array:
    catalogue = model.catalogue
    sold = codes_array(catalogue.code(item) for item, lines in sales.items() if lines >= least)
    sold = sold[sold >= 0]
    products: Array = sold[(catalogue.children.lengths[sold] == 0) & (catalogue.ancestry.lengths[sold] > 0)]
    return products


def _share(marks: Array) -> float:
    return float(marks.mean()) if len(marks) else 0

"""Measures of rules, over arrays. Where mlxtend has one, its conventions for a zero divisor are kept."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.fisher import fisher_p
from stream_miner.mining.rules.splits import Splits

Floats = NDArray[np.float64]


class Counts(NamedTuple):
    """For rules X ⇒ Y: the baskets with both sides, with X, with Y, and all of them."""

    xy: Floats
    x: Floats
    y: Floats
    n: Floats

    @classmethod
    def of(cls, splits: Splits, table: ItemsetTable) -> "Counts":
        counts = table.counts.astype(np.float64)
        xy, x, y = (counts[rows] for rows in (splits.itemset, splits.antecedent, splits.consequent))
        return cls(xy, x, y, np.broadcast_to(float(table.baskets), len(splits)))

    def take(self, indexes: NDArray[Any]) -> "Counts":
        return Counts(*(column[indexes] for column in self))

    @property
    def excess(self) -> Floats:
        """N times the baskets that the sides share beyond what independence would give."""
        return self.xy * self.n - self.x * self.y

    def measure(self, name: str) -> Floats:
        return MEASURES[known_measure(name)](self)


def known_measure(name: str) -> str:
    if name not in MEASURES:
        raise InputError(f"There is no measure {name!r}. Choose from: {', '.join(MEASURES)}.")
    return name


def _ratio(above: Floats, below: Floats, undefined: float = 0.0) -> Floats:
    quotients: Floats = np.divide(above, below, out=np.full(len(above), undefined), where=below != 0)
    return quotients


MEASURES: dict[str, Callable[[Counts], Floats]] = {
    "antecedent_support": lambda c: _ratio(c.x, c.n),
    "consequent_support": lambda c: _ratio(c.y, c.n),
    "support": lambda c: _ratio(c.xy, c.n),
    "confidence": lambda c: _ratio(c.xy, c.x),
    "lift": lambda c: _ratio(c.xy * c.n, c.x * c.y),
    "leverage": lambda c: _ratio(c.excess, c.n * c.n),
    "conviction": lambda c: _ratio(c.x * (c.n - c.y), c.n * (c.x - c.xy), np.inf),
    "zhangs_metric": lambda c: _ratio(c.excess, np.maximum(c.xy * (c.n - c.x), c.x * (c.y - c.xy))),
    "jaccard": lambda c: _ratio(c.xy, c.x + c.y - c.xy),
    "certainty": lambda c: _ratio(c.excess, c.x * (c.n - c.y)),
    "kulczynski": lambda c: (_ratio(c.xy, c.x) + _ratio(c.xy, c.y)) / 2,
    "cosine": lambda c: _ratio(c.xy, np.sqrt(c.x * c.y)),
    "imbalance_ratio": lambda c: _ratio(np.abs(c.x - c.y), c.x + c.y - c.xy),
    "odds_ratio": lambda c: _odds_ratio(c),
    "chi_squared": lambda c: _ratio(c.n * c.excess**2, c.x * c.y * (c.n - c.x) * (c.n - c.y)),
    "fisher_p": lambda c: fisher_p(c.xy, c.x, c.y, c.n),
}


def _odds_ratio(c: Counts) -> Floats:
    """Infinite where only the divisor is 0, and NaN where a side is in every basket, as in SciPy."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return c.xy * np.maximum(c.n - c.x - c.y + c.xy, 0) / ((c.x - c.xy) * (c.y - c.xy))

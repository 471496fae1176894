"""How a model was made, and what that cost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from stream_miner.mining.itemsets import ItemsetTable

Kind = Literal["first", "idte2", "idte", "remine", "estimate"]


class CaseCost(NamedTuple):
    itemsets: int  # candidates of this case that the state holds
    recounted: int  # those of them for which old baskets were read


@dataclass(frozen=True)
class Report:
    kind: Kind
    old_baskets_read: int = 0
    classes: Mapping[str, int] = field(default_factory=dict)
    count_cases: Callable[[], Mapping[int, CaseCost]] = field(default=dict, repr=False, compare=False)
    measure_error: Callable[[], float | None] = field(default=lambda: None, repr=False, compare=False)

    @property
    def cases(self) -> Mapping[int, CaseCost]:
        """For an incremental update: the itemsets in each of the seven cases of the IDTE paper's Table 4."""
        return self.count_cases()

    @property
    def estimate_error(self) -> float | None:
        """For an exact update that followed an estimate: that estimate's mean relative error of support."""
        return self.measure_error()


def mean_error(estimate: ItemsetTable | None, exact_table: Callable[[], ItemsetTable]) -> float | None:
    """The mean relative error of support, over the itemsets of two or more nodes that both hold."""
    if estimate is None:
        return None
    exact = exact_table()
    rows = exact.find(estimate.nodes)
    both = (rows >= 0) & (estimate.sizes > 1) & estimate.frequent
    if not both.any():
        return None
    ratios = estimate.counts[both] / exact.counts[rows[both]] * (exact.baskets / estimate.baskets)
    return float(np.abs(ratios - 1).mean())

"""What is mined: a data set, with or without its taxonomy, at a support."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from benchmarks.harness import datasets
from benchmarks.harness.baskets import Baskets


@dataclass(frozen=True)
class Workload:
    dataset: str
    taxonomy: bool
    support: float
    max_length: int = 4  # the product's default; 0 is no limit
    held_out: bool = False  # kept out of tuning, and reported apart

    @property
    def name(self) -> str:
        return f"{self.dataset}{'+taxonomy' * self.taxonomy}@{self.support:g}"

    def baskets(self) -> Baskets:
        baskets = datasets.load(self.dataset)
        return baskets if self.taxonomy else replace(baskets, edges=[])

    def least_count(self, baskets: int) -> int:
        return math.ceil(Fraction(str(self.support)) * baskets)


def flat(dataset, *supports, **options):
    return [Workload(dataset, False, support, **options) for support in supports]


def generalized(dataset, *supports, **options):
    return [Workload(dataset, True, support, **options) for support in supports]


WORKLOADS = [
    *flat("groceries", 0.01, 0.0005),
    *flat("foodmart", 0.002, 0.0001),
    *flat("fruithut", 0.005, 0.0001),
    *flat("retail", 0.005, 0.0001),
    *flat("t10i4d100k", 0.005, 0.0001),
    *flat("bms_webview_1", 0.005, 0.0005),
    *flat("online_retail", 0.02, 0.005),
    *flat("chess", 0.8, 0.6, max_length=0),
    *flat("supermarket", 0.002, 0.0001),
    *flat("synthetic_100k", 0.005, 0.0001),
    *flat("synthetic_1m", 0.002, 0.0001),
    *generalized("groceries", 0.02, 0.004),
    *generalized("foodmart", 0.02, 0.004),
    *generalized("fruithut", 0.02, 0.004),
    *generalized("supermarket", 0.02, 0.004),
    *generalized("synthetic_100k", 0.02, 0.004),
    *generalized("synthetic_1m", 0.02),
    *flat("retail", 0.0007, held_out=True),
    *flat("online_retail", 0.012, held_out=True),
    *flat("supermarket_seed3", 0.0004, held_out=True),
    *flat("synthetic_100k_seed2", 0.0003, held_out=True),
    *generalized("foodmart", 0.007, held_out=True),
    *generalized("fruithut", 0.009, held_out=True),
    *generalized("supermarket_seed3", 0.012, held_out=True),
    *generalized("synthetic_100k_seed2", 0.006, held_out=True),
]
QUICK = [*flat("retail", 0.005), *flat("synthetic_100k", 0.005), *generalized("foodmart", 0.02)]


def select(workloads: list[Workload], only: str | None = None) -> list[Workload]:
    """Those whose data is here and whose name contains `only`."""
    return [w for w in workloads if datasets.is_present(w.dataset) and (only or "") in w.name]


def tuned_then_held_out(workloads: list[Workload], title=""):
    """The two groups that are reported apart, each with a suffix for its titles."""
    for held_out, suffix in ((False, title), (True, f"{title}, held out")):
        if group := [workload for workload in workloads if workload.held_out == held_out]:
            yield suffix, group

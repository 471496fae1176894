"""What a search for frequent itemsets looks for: the thresholds and limits of one exact update."""

from dataclasses import dataclass
from math import inf

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.counter import Counter
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.thresholds import as_written

NO_LENGTH_LIMIT = 40  # the subsets of a longer itemset pass any `max_itemsets`
_NEAR_SHARE = 12  # nearly frequent is short of the threshold by one part in so many


@dataclass(frozen=True, eq=False)
class Search:
    size: int  # the number of nodes
    baskets: int
    ancestry: Ragged
    tiers: Array  # of each node, an index into `thresholds`
    thresholds: Array  # ascending; an itemset needs that of the lowest tier among its nodes
    near: Array  # for each threshold, the count from which an itemset is nearly frequent
    longest: int
    max_itemsets: int


@dataclass(frozen=True, eq=False)
class UpdateContext:
    """The live baskets as one exact update finds them."""

    catalogue: Catalogue
    counter: Counter
    search: Search
    node_counts: Array
    scan_budget: float = inf  # rough nanoseconds: a dearer scan of the history gives way to mining again

    @property
    def baskets(self) -> int:
        return self.search.baskets


class Supports:
    """The minimum support of each node: its own, else the lowest among its parents', else `min_support`."""

    def __init__(self, settings: MiningSettings) -> None:
        self._settings = settings
        self._values = sorted({settings.min_support, *settings.node_support.values()})
        self._ratios = [as_written(value).as_integer_ratio() for value in self._values]
        self._default = self._values.index(settings.min_support)
        self._known = "", np.empty(0, np.int32)

    def thresholds(self, baskets: int) -> Array:
        shares = self.shares_of(max(baskets, self._settings.min_baskets))
        return np.array([max(count, self._settings.min_count) for count in shares])

    def shares_of(self, baskets: int) -> list[int]:
        return [-(-baskets * numerator // denominator) for numerator, denominator in self._ratios]

    def search(self, catalogue: Catalogue, baskets: int) -> Search:
        settings = self._settings
        longest = min(settings.max_length or NO_LENGTH_LIMIT, NO_LENGTH_LIMIT)
        ancestry, tiers = catalogue.hierarchy.ancestry, self.tiers(catalogue)
        thresholds = self.thresholds(baskets)
        near = np.array([count - count // _NEAR_SHARE for count in thresholds.tolist()])
        return Search(len(tiers), baskets, ancestry, tiers, thresholds, near, longest, settings.max_itemsets)

    def tiers(self, catalogue: Catalogue) -> Array:
        if not self._settings.node_support:
            if len(self._known[1]) < catalogue.size:
                self._known = "", np.zeros(catalogue.size * 2, np.int32)
            return self._known[1][: catalogue.size]
        key, known = self._known
        # A rename keeps the hierarchy, but can change the nodes that a name stands for.
        if key != (current := f"{catalogue.hierarchy.key} {catalogue.revision}"):
            known = self._inherited(catalogue)
            self._known = current, known
        return np.append(known, np.full(max(catalogue.size - len(known), 0), self._default, np.int32))

    def _inherited(self, catalogue: Catalogue) -> Array:
        """The engine has given a code to every node with a support of its own."""
        tier_of = {support: tier for tier, support in enumerate(self._values)}
        supports = catalogue.resolve_values(self._settings.node_support)
        own = np.array(list(supports), np.int32)
        tiers = np.full(catalogue.size, self._default, np.int32)
        tiers[own] = [tier_of[support] for support in supports.values()]
        heirs = np.setdiff1d(np.flatnonzero(catalogue.parents.lengths), own)
        parents = catalogue.parents.take(heirs)
        while len(heirs):  # once for each level
            inherited = np.minimum.reduceat(tiers[parents.values], parents.starts[:-1])
            if (inherited == tiers[heirs]).all():
                break
            tiers[heirs] = inherited
        return tiers

"""A model: itemsets and rules at one moment, as views over arrays."""

from collections.abc import Callable, ItemsView, Iterator, Mapping, Set, ValuesView
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.report import Report
from stream_miner.mining.rules.highlights import HighlightsFromRules
from stream_miner.mining.rules.pruning import select_splits
from stream_miner.mining.rules.recommend import RecommendsFromRules
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.rules.view import Rules, frozensets
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 4096


class Itemsets(Mapping[frozenset[str], int]):
    """Counts by itemset. Python objects are made only for what is read."""

    def __init__(
        self, catalogue: Catalogue, table: Callable[[], ItemsetTable], length: int | None = None
    ) -> None:
        self.catalogue = catalogue
        self._table = table
        self._length = length

    @cached_property
    def table(self) -> ItemsetTable:
        return self._table()

    def __len__(self) -> int:
        return len(self.table) if self._length is None else self._length

    def __iter__(self) -> Iterator[frozenset[str]]:
        for first in range(0, len(self), _ROWS_AT_ONCE):
            yield from frozensets(self.table.nodes[first : first + _ROWS_AT_ONCE], self.catalogue)

    def __getitem__(self, itemset: Set[str]) -> int:
        codes = sorted(map(self.catalogue.code, itemset)) if isinstance(itemset, Set) else []
        if codes and codes[0] >= 0 and (row := self.table.find(np.array([codes], np.int32))[0]) >= 0:
            return int(self.table.counts[row])
        raise KeyError(itemset)

    def items(self) -> ItemsView[frozenset[str], int]:
        return _Items(self)

    def values(self) -> ValuesView[int]:
        return _Values(self)

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with mlxtend's columns `support` and `itemsets`, and `count`."""
        import pandas as pd

        counts = self.table.counts
        return pd.DataFrame({"support": counts / self.table.baskets, "itemsets": list(self), "count": counts})

    def __repr__(self) -> str:
        return f"<{len(self):,} itemsets>"


class _Values(ValuesView[int]):
    _mapping: Itemsets

    def __iter__(self) -> Iterator[int]:
        yield from self._mapping.table.counts.tolist()


class _Items(ItemsView[frozenset[str], int]):
    _mapping: Itemsets

    def __iter__(self) -> Iterator[tuple[frozenset[str], int]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


@dataclass(frozen=True, eq=False)
class MiningResult:
    """What a method of mining hands to a model. Without `splits`, the model derives them."""

    itemsets: Itemsets
    table: Callable[[], ItemsetTable]
    splits: Callable[[], Splits] | None = None


class Model(RecommendsFromRules, HighlightsFromRules):
    """Never changes once returned, and may be read from any thread."""

    def __init__(self, baskets: int, result: MiningResult, settings: MiningSettings, report: Report) -> None:
        self.baskets = baskets
        self.itemsets = result.itemsets
        self.catalogue = result.itemsets.catalogue
        self.settings = settings
        self.report = report
        self._result = result

    @property
    def exact(self) -> bool:
        return self.report.kind != "estimate"

    @cached_property
    def table(self) -> ItemsetTable:
        """The frequent itemsets and all their subsets, whichever of them `itemsets` lists."""
        return self._result.table()

    @cached_property
    def splits(self) -> Splits:
        """The rules, as rows of `table`."""
        given = self._result.splits
        return given() if given else select_splits(self.table, self.catalogue, self.settings)

    @cached_property
    def rules(self) -> Rules:
        return Rules.of(self.splits, self.table, self.catalogue)

    @cached_property
    def cut_short(self) -> bool:
        """Whether `max_length` ended the search while longer candidates remained."""
        # Every frequent itemset of the greatest length is maximal, so those alone give the same answer.
        table = self.itemsets.table if self.settings.itemsets == "maximal" else self.table
        longest = self.settings.max_length
        if longest != 1:
            return table.nodes.shape[1] == longest and table.has_longer_candidate()
        nodes, above = table.nodes[:, 0].tolist(), self.catalogue.ancestry.row
        return any(
            one not in above(other) and other not in above(one) for one, other in combinations(nodes, 2)
        )

    def __repr__(self) -> str:
        kind = "exact" if self.exact else "estimated"
        return f"<{kind} model of {self.baskets:,} baskets: {len(self.itemsets):,} itemsets>"

"""A model: itemsets and rules at one moment, as views over arrays."""

from collections.abc import Callable, ItemsView, Iterator, Mapping, Set, ValuesView
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.node_lists import NodeLists, id_text
from stream_miner.mining.notebook import ROWS_SHOWN, html_table, shown_of
from stream_miner.mining.report import Report
from stream_miner.mining.rules.highlights import HighlightsFromRules
from stream_miner.mining.rules.pruning import select_splits
from stream_miner.mining.rules.recommend import RecommendsFromRules
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.rules.view import Rules, frozensets, rules_html
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.suggestions.best_sellers import best_sellers
from stream_miner.mining.taxonomy.catalogue import Catalogue

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow

_ROWS_AT_ONCE = 4096

Value = TypeVar("Value")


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

    def __getitem__(self, itemset: Set[str | int]) -> int:
        codes = (
            sorted(map(self.catalogue.code, set(map(id_text, itemset)))) if isinstance(itemset, Set) else []
        )
        if codes and codes[0] >= 0 and (row := self.table.find(np.array([codes], np.int32))[0]) >= 0:
            return int(self.table.counts[row])
        raise KeyError(itemset)

    def items(self) -> ItemsView[frozenset[str], int]:
        return _Items(self)

    def values(self) -> ValuesView[int]:
        return _Values(self)

    def to_arrow(self) -> "pyarrow.Table":
        """An Arrow table, commonest first, with `items` and `names` as lists of text."""
        from stream_miner.mining.arrow_tables import itemset_batches

        return itemset_batches(self.commonest(), self.catalogue).read_all()

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with mlxtend's columns `support` and `itemsets`, and `count` and `names`."""
        import pandas as pd

        counts, names = self.table.counts, NodeLists(self.table.nodes, self.catalogue).name_tuples()
        support = counts / self.table.baskets
        return pd.DataFrame({"support": support, "itemsets": list(self), "count": counts, "names": names})

    def commonest(self, limit: int | None = None) -> ItemsetTable:
        """By falling count, then by size, then by their ids."""
        lists, table = NodeLists(self.table.nodes, self.catalogue), self.table
        return table.take(np.lexsort((*lists.places.T[::-1], table.sizes, -table.counts))[:limit])

    def display_rows(self, limit: int | None) -> Iterator[list[str]]:
        """The names, count and support of the commonest, for people to read."""
        table = self.commonest(limit)
        for names, count in zip(
            NodeLists(table.nodes, self.catalogue).name_tuples(), table.counts, strict=True
        ):
            yield [" + ".join(names), f"{count:,}", f"{count / table.baskets:.2%}"]

    def __repr__(self) -> str:
        return f"<{len(self):,} itemsets>"

    def _repr_html_(self) -> str:
        rows = self.display_rows(ROWS_SHOWN)
        return html_table(shown_of(len(self), "itemset"), ["Itemset"], ["Count", "Support"], rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Itemsets, (self.catalogue, _held(self.table))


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
    def best_sellers(self) -> tuple[str, ...]:
        """What `fill` offers: the ids of the commonest products, and then of the commonest categories."""
        return best_sellers(self.table, self.catalogue, self.settings)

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

    def _repr_html_(self) -> str:
        """All the rules if they fit, or else the highlights."""
        rules, caption = self.rules, repr(self)[1:-1].capitalize()
        if len(rules) > ROWS_SHOWN and (highlights := self.highlights()):
            return rules_html(f"{caption}, highlights of {len(rules):,} rules", highlights)
        return rules_html(f"{caption}, {shown_of(len(rules), 'rule')}", rules[:ROWS_SHOWN])

    def __reduce__(self) -> tuple[Any, ...]:
        """What is lazy reaches into the miner, so it is worked out now. Rules can be derived again."""
        splits = _held(self.splits) if self._result.splits else None
        cases, error = _held(self.report.cases), _held(self.report.estimate_error)
        report = replace(self.report, count_cases=cases, measure_error=error)
        return Model, (
            self.baskets,
            MiningResult(self.itemsets, _held(self.table), splits),
            self.settings,
            report,
        )


def _held(value: Value) -> Callable[[], Value]:
    """Like `lambda: value`, but it can be pickled."""
    return partial(_same, value)


def _same(value: Value) -> Value:
    return value

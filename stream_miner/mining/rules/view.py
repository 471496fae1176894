"""A model's rules as a sequence, which makes Python objects only for the rules that are read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.measures import MEASURES, Counts
from stream_miner.mining.rules.ranking import best_first
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.taxonomy.catalogue import Catalogue

if TYPE_CHECKING:
    import pandas

_RULE_MEASURES = ("support", "confidence", "lift", "leverage", "conviction")
_RULES_AT_A_TIME = 4096
_RULES_PRINTED = 10
_MLXTEND_NAMES = {"antecedent_support": "antecedent support", "consequent_support": "consequent support"}


@dataclass(frozen=True, slots=True, repr=False)
class Rule:
    """Baskets that hold the antecedent tend to hold the consequent. `names` maps their ids to names."""

    antecedent: frozenset[str]
    consequent: frozenset[str]
    count: int
    baskets: int
    exact: bool
    names: Mapping[str, str] = field(hash=False)
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float  # infinite at confidence 1

    def __repr__(self) -> str:
        left, right = (
            ", ".join(self.names[node] for node in sorted(side))
            for side in (self.antecedent, self.consequent)
        )
        measures = f"support {self.support:.3g}, confidence {self.confidence:.3g}, lift {self.lift:.3g}"
        return f"{{{left}}} => {{{right}}} ({measures}{'' if self.exact else ', estimated'})"


class Rules(Sequence[Rule]):
    """Rules by falling confidence, then falling lift, then key.

    Sorting waits until something needs it. `splits`, `counts`, `exact`, `measure` and `at` do not: they
    go by the order of the splits, which `order` maps to that of the sequence. Every number comes from
    `counts` and `exact`, which a subclass may supply for rules that no single table describes.
    """

    def __init__(self, splits: Splits, table: ItemsetTable, catalogue: Catalogue) -> None:
        self.splits = splits
        self.table = table
        self.catalogue = catalogue

    def __len__(self) -> int:
        return len(self.splits)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        if isinstance(index, slice):
            return self.at(self.order[index])
        return self.at(np.array([self.order[index]]))[0]

    def __iter__(self) -> Iterator[Rule]:
        for start in range(0, len(self), _RULES_AT_A_TIME):
            yield from self[start : start + _RULES_AT_A_TIME]

    def __repr__(self) -> str:
        lines = [f"{len(self):,} rule{'' if len(self) == 1 else 's'}", *map(repr, self[:_RULES_PRINTED])]
        return "\n  ".join([*lines, "..."] if len(self) > _RULES_PRINTED else lines)

    def column(self, name: str) -> NDArray[np.float64]:
        """A measure of every rule, in the order of the sequence."""
        return self.measure(name)[self.order]

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame with every measure, under mlxtend's column names where it has one."""
        import pandas

        splits, counts = self.splits.take(self.order), self.counts.take(self.order)
        return pandas.DataFrame(
            {
                "antecedents": self._shared_frozensets(splits.antecedent),
                "consequents": self._shared_frozensets(splits.consequent),
                **{_MLXTEND_NAMES.get(name, name): counts.measure(name) for name in MEASURES},
                "count": counts.xy.astype(np.int64),
                "exact": self.exact[self.order],
            }
        )

    @cached_property
    def order(self) -> NDArray[np.intp]:
        return best_first(self.splits, self.counts, self.table, self.catalogue)

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.splits, self.table)

    @cached_property
    def exact(self) -> NDArray[np.bool_]:
        splits, exact = self.splits, self.table.exact
        return exact[splits.itemset] & exact[splits.antecedent] & exact[splits.consequent]

    def measure(self, name: str) -> NDArray[np.float64]:
        return self.counts.measure(name)

    def at(self, indexes: NDArray[np.integer[Any]]) -> list[Rule]:
        """The rules of the splits with these indexes."""
        splits, counts, catalogue = self.splits.take(indexes), self.counts.take(indexes), self.catalogue
        nodes = np.hstack((self.table.nodes[splits.antecedent], self.table.nodes[splits.consequent]))
        names = [
            {catalogue.ids[code]: catalogue.name(code) for code in codes if code >= 0}
            for codes in nodes.tolist()
        ]
        return list(
            map(
                Rule,
                frozensets(self.table, splits.antecedent, catalogue),
                frozensets(self.table, splits.consequent, catalogue),
                counts.xy.astype(np.int64).tolist(),
                counts.n.astype(np.int64).tolist(),
                self.exact[indexes].tolist(),
                names,
                *(counts.measure(name).tolist() for name in _RULE_MEASURES),
            )
        )

    def _shared_frozensets(self, rows: NDArray[np.int32]) -> NDArray[np.object_]:
        distinct, places = np.unique(rows, return_inverse=True)
        return np.array(frozensets(self.table, distinct, self.catalogue), object)[places]


def frozensets(table: ItemsetTable, rows: NDArray[np.int32], catalogue: Catalogue) -> list[frozenset[str]]:
    ids = catalogue.ids
    return [frozenset([ids[code] for code in codes if code >= 0]) for codes in table.nodes[rows].tolist()]

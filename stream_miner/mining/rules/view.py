"""The rule table: rules as columns, which a model and a reader of the rules topic both produce.

Publishing, recommending, HTTP and exports all take it. It makes Python objects only for the rules read.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.notebook import ROWS_SHOWN, html_table, shown_of
from stream_miner.mining.rules.measures import MEASURES, Counts
from stream_miner.mining.rules.ranking import best_first
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.hierarchy import mask_of
from stream_miner.wording import counted

if TYPE_CHECKING:
    import pandas
    import pyarrow

SIDES = ("antecedent", "consequent")
RULE_MEASURES = ("support", "confidence", "lift", "leverage", "conviction")

_COLUMNS = (*SIDES, "exact", "version", "since")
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

    @property
    def side_names(self) -> list[list[str]]:
        """The display names of the antecedent and of the consequent, each in the order of their ids."""
        return [[self.names[node] for node in sorted(side)] for side in (self.antecedent, self.consequent)]

    @property
    def sentence(self) -> str:
        """The rule in words."""
        left, right = map(_listed, self.side_names)
        times = f"{self.lift:,.0f}" if self.lift >= 9.95 else f"{self.lift:.1f}"
        percent = 100 * self.confidence
        share = f"{percent:.1g}" if percent < 1 else 100 if percent == 100 else min(round(percent), 99)
        baskets = f"{'' if self.exact else 'about '}{counted(self.count, 'basket')}"
        return (
            f"Baskets with {left} hold {right} {times} times as often as the average basket "
            f"({share}% of them, {baskets})"
        )

    def __repr__(self) -> str:
        left, right = map(", ".join, self.side_names)
        measures = f"support {self.support:.3g}, confidence {self.confidence:.3g}, lift {self.lift:.3g}"
        return f"{{{left}}} => {{{right}}} ({measures}{'' if self.exact else ', estimated'})"


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Sequence[Rule]):
    """Every array but `sides` has a row for each rule, in no particular order. None is ever changed.

    As a sequence, the rules come by falling confidence, then falling lift, then key. `order` has their rows
    in that order, and is sorted on first use. `measure`, `take` and `at` go by rows.
    """

    catalogue: Catalogue
    sides: NDArray[np.int32]  # Sets of nodes, as rows of codes padded with -1.
    antecedent: NDArray[np.int32]  # A row of `sides`, which many rules may share.
    consequent: NDArray[np.int32]
    counts: Counts
    exact: NDArray[np.bool_]
    version: NDArray[np.int64]  # In which the rule was last published, and in which it entered.
    since: NDArray[np.int64]

    @classmethod
    def of(cls, splits: Splits, table: ItemsetTable, catalogue: Catalogue) -> Self:
        """A model's rules. As they have not been published, each has version 1."""
        sides = splits.antecedent, splits.consequent
        exact = table.exact[splits.itemset] & table.exact[sides[0]] & table.exact[sides[1]]
        first = np.broadcast_to(1, len(splits))
        return cls(catalogue, table.nodes, *sides, Counts.of(splits, table), exact, first, first)

    def __len__(self) -> int:
        return len(self.antecedent)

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
        lines = [counted(len(self), "rule"), *map(repr, self[:_RULES_PRINTED])]
        return "\n  ".join([*lines, "..."] if len(self) > _RULES_PRINTED else lines)

    def _repr_html_(self) -> str:
        return rules_html(shown_of(len(self), "rule"), self[:ROWS_SHOWN])

    def where(self, **filters: Any) -> Self:
        """The rules that pass these filters, which are the fields of `RuleFilter`."""
        from stream_miner.mining.rules.filters import RuleFilter

        return self.take(RuleFilter.of(**filters).mask(self))

    def column(self, name: str) -> NDArray[np.float64]:
        """A measure of every rule, in the order of the sequence."""
        return self.measure(name)[self.order]

    def to_arrow(self) -> "pyarrow.Table":
        """An Arrow table with each side's ids and names as lists of text, the counts and every measure."""
        from stream_miner.mining.arrow_tables import rule_batches

        return rule_batches(self).read_all()

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame with every measure, under mlxtend's column names where it has one."""
        import pandas

        rules = self.take(self.order).compact()
        sets = np.array(frozensets(rules.sides, self.catalogue), object)
        names = NodeLists(rules.sides, self.catalogue).name_tuples()
        return pandas.DataFrame(
            {
                "antecedents": sets[rules.antecedent],
                "consequents": sets[rules.consequent],
                **{_MLXTEND_NAMES.get(name, name): rules.measure(name) for name in MEASURES},
                "count": rules.counts.xy.astype(np.int64),
                "exact": rules.exact,
                "antecedent_names": names[rules.antecedent],
                "consequent_names": names[rules.consequent],
            }
        )

    @cached_property
    def order(self) -> NDArray[np.intp]:
        return best_first(self.antecedent, self.consequent, self.sides, self.counts, self.catalogue)

    @cached_property
    def lengths(self) -> NDArray[np.int32]:
        """The number of nodes in each rule."""
        sizes = np.zeros(len(self.sides), np.int32)
        for column in self.sides.T:
            sizes += column >= 0
        return sizes[self.antecedent] + sizes[self.consequent]

    def measure(self, name: str) -> NDArray[np.float64]:
        return self.counts.measure(name)

    def take(self, rows: NDArray[Any]) -> Self:
        """The table of just these rows, given as positions or as a mask."""
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        return replace(self, counts=self.counts.take(rows), **columns)

    def in_order(self, rows: NDArray[np.intp]) -> Self:
        """The table of just these rows, which as a sequence come in this order."""
        rules = self.take(rows)
        vars(rules)["order"] = np.arange(len(rows))
        return rules

    def compact(self) -> Self:
        """The same rows, without the sides that none of them uses."""
        used = mask_of(self.antecedent, len(self.sides))
        used[self.consequent] = True
        rows = np.cumsum(used, dtype=np.int32) - 1
        return replace(
            self, sides=self.sides[used], antecedent=rows[self.antecedent], consequent=rows[self.consequent]
        )

    def naming(self, nodes: NDArray[Any], sides: Sequence[str] = SIDES) -> NDArray[np.bool_]:
        """Which rules have one of these nodes, given as codes or as a mask, on one of these sides."""
        chosen = np.zeros(self.catalogue.size + 1, np.bool_)  # The last element is for the padding, -1.
        chosen[:-1][nodes] = True
        found = np.logical_or.reduce([chosen[column] for column in self.sides.T])
        naming: NDArray[np.bool_] = np.logical_or.reduce([found[getattr(self, side)] for side in sides])
        return naming

    def at(self, rows: NDArray[np.integer[Any]]) -> list[Rule]:
        counts, catalogue = self.counts.take(rows), self.catalogue
        antecedents, consequents = self.sides[self.antecedent[rows]], self.sides[self.consequent[rows]]
        names = [
            {catalogue.ids[code]: catalogue.name(code) for code in codes if code >= 0}
            for codes in np.hstack((antecedents, consequents)).tolist()
        ]
        return list(
            map(
                Rule,
                frozensets(antecedents, catalogue),
                frozensets(consequents, catalogue),
                counts.xy.astype(np.int64).tolist(),
                counts.n.astype(np.int64).tolist(),
                self.exact[rows].tolist(),
                names,
                *(counts.measure(name).tolist() for name in RULE_MEASURES),
            )
        )


def rules_html(caption: str, rules: Sequence[Rule]) -> str:
    rows = (
        [
            *(" + ".join(names) for names in rule.side_names),
            *(f"{rule.count:,}", f"{rule.support:.2%}", f"{rule.confidence:.1%}", f"{rule.lift:.2f}"),
        ]
        for rule in rules
    )
    return html_table(caption, ["If", "Then"], ["Count", "Support", "Confidence", "Lift"], rows)


def _listed(names: Sequence[str]) -> str:
    if any(" and " in name or "," in name for name in names):
        return " plus ".join(names)
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def frozensets(nodes: NDArray[np.int32], catalogue: Catalogue) -> list[frozenset[str]]:
    ids = catalogue.ids
    return [frozenset([ids[code] for code in codes if code >= 0]) for codes in nodes.tolist()]

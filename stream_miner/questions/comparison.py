"""Compares two slices: every rule that holds in either, counted in both, and tested for a change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np

from stream_miner.mining.columns.ragged import Ragged, chunks
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.model import Model
from stream_miner.mining.rules.fisher import fisher_p, holm
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.rules.view import SIDES, Rules
from stream_miner.mining.taxonomy.hierarchy import mask_of
from stream_miner.questions.explanation import rule_text
from stream_miner.questions.selection import Selection
from stream_miner.questions.slices import Slice

if TYPE_CHECKING:
    import pyarrow

LEVEL = 0.05  # the chance that any change in support, or any in confidence, is called significant by luck
COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")
MEASURES = ("support", "confidence", "lift")

_CHANGES_PRINTED = 10
_NO_NODES = np.empty(0, np.int32)


@dataclass(frozen=True, slots=True)
class Figures:
    """A rule in one slice. A measure whose divisor is 0 is 0."""

    count: int
    antecedent_count: int
    consequent_count: int
    baskets: int
    support: float
    confidence: float
    lift: float
    holds: bool


@dataclass(frozen=True, slots=True, repr=False)
class RuleChange:
    """A change is `after` less `before`. `p_value` and `significant` are those of the change in support."""

    antecedent: frozenset[str]
    consequent: frozenset[str]
    names: Mapping[str, str] = field(hash=False)
    before: Figures
    after: Figures
    support_change: float
    confidence_change: float
    lift_change: float
    p_value: float
    confidence_p_value: float
    significant: bool
    confidence_significant: bool

    def __repr__(self) -> str:
        moves = (
            f"{name} {getattr(self.before, name):.3g} to {getattr(self.after, name):.3g}" for name in MEASURES
        )
        rule = rule_text(self.antecedent, self.consequent, self.names)
        return f"{rule} ({', '.join(moves)}{', significant' * self.significant})"


class Side(NamedTuple):
    """One slice of a comparison. `rules` has the same rows on both sides."""

    part: Slice
    baskets: int
    rules: Rules
    holds: Array

    def columns(self) -> dict[str, Array]:
        """The fields of `Figures`."""
        counts = {
            name: column.astype(np.int64) for name, column in zip(COUNTS, self.rules.counts, strict=True)
        }
        return counts | {name: self.rules.measure(name) for name in MEASURES} | {"holds": self.holds}

    def take(self, rows: Array) -> "Side":
        return self._replace(rules=self.rules.take(rows), holds=self.holds[rows])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Sequence[RuleChange]):
    """The significant changes of support come first, and within both kinds the largest."""

    before: Side
    after: Side
    p_value: Array
    confidence_p_value: Array
    significant: Array
    confidence_significant: Array

    def __len__(self) -> int:
        return len(self.p_value)

    @overload
    def __getitem__(self, index: int) -> RuleChange: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> RuleChange | Self:
        rows = range(len(self))[index]
        return (
            next(iter(self.take(np.array([rows]))))
            if isinstance(rows, int)
            else self.take(np.array(rows, np.intp))
        )

    def __iter__(self) -> Iterator[RuleChange]:
        for rows in chunks(np.arange(len(self))):
            some = self.take(rows)
            figures = (map(Figures, *_lists(side.columns())) for side in (some.before, some.after))
            for rule, *others in zip(
                self.after.rules.at(rows), *figures, *_lists(some.columns()), strict=True
            ):
                yield RuleChange(rule.antecedent, rule.consequent, rule.names, *others)

    def __repr__(self) -> str:
        head = f"{len(self):,} rules, of which {np.count_nonzero(self.significant):,} changed significantly"
        return "\n  ".join(
            [head, *map(repr, self[:_CHANGES_PRINTED]), *["..."] * (len(self) > _CHANGES_PRINTED)]
        )

    @property
    def rising(self) -> Self:
        """The rules whose support is higher after."""
        return self.take(self.support_trend > 0)

    @property
    def falling(self) -> Self:
        return self.take(self.support_trend < 0)

    def varied(self, limit: int = 20, focus: Array = _NO_NODES) -> Self:
        """A short list in the same order, with no mirror image, longer form or higher level of a change.

        A node comes again only when the other changes run out, or if its code is in `focus`.
        """
        rules, chosen = self.after.rules, list[int]()
        catalogue, waiting = rules.catalogue, np.arange(len(self))
        columns = np.vstack([rules.sides[rules.antecedent].T, rules.sides[rules.consequent].T])
        mentions = np.zeros(catalogue.size + 1, np.int32)  # The last element is for the padding, -1.
        while len(waiting) and len(chosen) < limit:
            freshest = mentions[columns].max(axis=0).argmin()
            own = columns[columns[:, freshest] >= 0, freshest]
            chosen.append(int(waiting[freshest]))
            mentions[np.setdiff1d(own, focus)] += 1
            other = mask_of(catalogue.ancestry.take(own).values, len(mentions))[columns].sum(axis=0) < 2
            waiting, columns = waiting[other], columns[:, other]
        return self.take(np.array(sorted(chosen), np.intp))

    def take(self, rows: Array) -> Self:
        """Just these rows, given as positions or as a mask."""
        tests = {name: column[rows] for name, column in self._tests().items()}
        return replace(self, before=self.before.take(rows), after=self.after.take(rows), **tests)

    def columns(self) -> dict[str, Array]:
        """The fields of `RuleChange` that follow `after`."""
        before, after = self.before.rules, self.after.rules
        return {
            f"{name}_change": after.measure(name) - before.measure(name) for name in MEASURES
        } | self._tests()

    def flat_columns(self) -> dict[str, Array]:
        """Every figure, under names such as `before_count` and `after_count`."""
        sides = {"before": self.before, "after": self.after}
        figures = {f"{word}_{name}": each for word in sides for name, each in sides[word].columns().items()}
        return figures | self.columns()

    def to_arrow(self) -> "pyarrow.Table":
        """An Arrow table with each side's ids and names as lists of text, and then the flat columns."""
        import pyarrow

        sides = self.after.rules.in_order(np.arange(len(self))).to_arrow()
        names = [*SIDES, *(f"{side}_names" for side in SIDES)]
        return pyarrow.table({name: sides[name] for name in names} | self.flat_columns())

    def _tests(self) -> dict[str, Any]:
        names = "p_value", "confidence_p_value", "significant", "confidence_significant"
        return {name: getattr(self, name) for name in names}

    @property
    def support_trend(self) -> Array:
        """The change in support times both numbers of baskets, which is exact."""
        before, after = (side.rules.counts.xy.astype(np.int64) for side in (self.before, self.after))
        return after * max(self.before.baskets, 1) - before * max(self.after.baskets, 1)


def compare(parts: Sequence[Slice], selections: Sequence[Selection], models: Sequence[Model]) -> Comparison:
    """Each argument has the slice before, and then the one after."""
    nodes, splits, holds = _union(models)
    tables = [_counted(nodes, *each) for each in zip(selections, models, strict=True)]
    before, after = (
        Side(part, table.baskets, Rules.of(splits, table, selections[0].catalogue), held)
        for part, table, held in zip(parts, tables, holds, strict=True)
    )
    one, other = (
        Counts.of(splits, table) for table in _disjoint(tables, selections[0].shared_with(selections[1]))
    )
    lengths, confidence_p = after.rules.lengths, _p_values(one.xy, one.x, other.xy, other.x)
    # The splits of one itemset have one support, and share its test.
    _, first, itemset_of = np.unique(splits.itemset, return_index=True, return_inverse=True)
    support_p = _p_values(one.xy[first], one.n[first], other.xy[first], other.n[first])
    significant = _beyond_chance(support_p, lengths[first])[itemset_of]
    tests = support_p[itemset_of], confidence_p, significant, _beyond_chance(confidence_p, lengths)
    comparison = Comparison(before, after, *tests)
    # Among the splits of one itemset, the most confident comes first.
    ties = replace(after.rules, counts=Counts(*map(np.add, before.rules.counts, after.rules.counts))).order
    keys = lengths, -np.abs(comparison.support_trend), ~significant
    return comparison.take(ties[np.lexsort([key[ties] for key in keys])])


def _union(models: Sequence[Model]) -> tuple[Array, Splits, list[Array]]:
    """The itemsets behind the models' rules, each rule once as a split of them, and which each model has."""
    width = max(model.table.nodes.shape[1] for model in models)
    padded, rows = list[Array](), []
    for model in models:
        splits, nodes = model.splits, model.table.nodes
        own = np.array([splits.itemset, splits.antecedent, splits.consequent])
        used = mask_of(own, len(nodes))
        rows.append((used.cumsum() - 1 + sum(map(len, padded)))[own])
        padded.append(np.pad(nodes[used], ((0, 0), (0, width - nodes.shape[1])), constant_values=-1))
    nodes = np.concatenate(padded)
    first_of_its_kind = ItemsetTable.of(nodes, np.zeros(len(nodes)), 0).find(nodes)
    distinct = first_of_its_kind == np.arange(len(nodes))
    rules = (distinct.cumsum() - 1)[first_of_its_kind][np.hstack(rows)]
    _, first, rule_of = np.unique(rules[1] * len(nodes) + rules[2], return_index=True, return_inverse=True)
    holds = [np.bincount(own, minlength=len(first)) > 0 for own in np.split(rule_of, [len(models[0].splits)])]
    return nodes[distinct], Splits(*rules[:, first].astype(np.int32)), holds


def _counted(nodes: Array, selection: Selection, model: Model | None = None) -> ItemsetTable:
    """The itemsets with their counts in a slice. Only those that its model lacks are counted."""
    counts, missing = np.zeros(len(nodes), np.int64), np.ones(len(nodes), np.bool_)
    if model:
        rows = model.table.find(nodes)
        missing = rows < 0
        counts[~missing] = model.table.counts[rows[~missing]]
    held = nodes[missing] >= 0
    counts[missing] = selection.count(Ragged.of_lengths(held.sum(axis=1), nodes[missing][held]))
    return ItemsetTable.of(nodes, counts, model.baskets if model else selection.baskets())


def _disjoint(tables: Sequence[ItemsetTable], shared: Selection) -> Sequence[ItemsetTable]:
    """The test needs two groups with no basket in both.

    So a slice within the other is tested against the rest of it, and otherwise shared baskets are left out.
    """
    if not (baskets := shared.baskets()):
        return tables
    inner = next((table for table in tables if table.baskets == baskets), None)
    both = _counted(tables[0].nodes, shared) if inner is None else inner
    return [
        table
        if table is inner
        else ItemsetTable.of(table.nodes, table.counts - both.counts, table.baskets - baskets)
        for table in tables
    ]


def _p_values(hits: Array, trials: Array, other_hits: Array, other_trials: Array) -> Array:
    """Of a difference between two shares: twice the smaller tail of Fisher's exact test."""
    higher = hits * other_trials > other_hits * trials
    leading = np.where(higher, hits, other_hits), np.where(higher, trials, other_trials)
    doubled: Array = np.minimum(2 * fisher_p(*leading, hits + other_hits, trials + other_trials), 1)
    return doubled


def _beyond_chance(p_values: Array, lengths: Array) -> Array:
    """Holm's correction within each length. Pairs get half of the level, triples a quarter, and so on.

    Longer rules can outnumber pairs a hundredfold, and in one family they would hide the pairs' changes.
    """
    passed = np.zeros(len(p_values), np.bool_)
    for length in np.unique(lengths).tolist():
        passed[lengths == length] = holm(p_values[lengths == length], LEVEL / 2 ** (length - 1))
    return passed


def _lists(columns: Mapping[str, Array]) -> list[list[Any]]:
    return [column.tolist() for column in columns.values()]

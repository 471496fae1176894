"""Finds the pruning tests that drop a confident rule, and the rule that beat it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_UP, Context
from fractions import Fraction
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.model import Model
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.pruning import best_splits, verdicts
from stream_miner.mining.rules.splits import Splits, derive_splits
from stream_miner.mining.rules.view import Rule, Rules
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.thresholds import as_written


class Pruned(NamedTuple):
    sentence: str
    settings: dict[str, Any]  # with which it passes
    beaten_by: Rule | None = None


def why_pruned(model: Model, antecedent: Sequence[int], consequent: Sequence[int]) -> Iterator[Pruned]:
    """For a rule that meets the thresholds and constraints. Nothing if the model has it."""
    table, catalogue, settings = model.table, model.catalogue, model.settings
    sides = [_row(model, side) for side in (antecedent, consequent)]
    if len(_positions(model.splits, *sides)):
        return
    splits = derive_splits(table, catalogue, settings, as_written(settings.min_confidence))
    rule = _Candidate(model, splits, int(_positions(splits, *sides)[0]))
    for test, passed in verdicts(splits, table, catalogue, model.settings):
        if not passed[rule.position]:
            pruned = _FAILURES[test](rule, passed)
            settings = settings.model_copy(update=pruned.settings)
            yield pruned
    if settings.best_per_antecedent is not None:
        rivals = splits.antecedent == sides[0]
        for _, passed in verdicts(splits, table, catalogue, settings):
            rivals &= passed
        yield from _outranked(rule, splits.take(rivals), settings, settings.best_per_antecedent)


def rounded_down(above: int, below: int) -> float:
    """To three digits, so that a threshold set to it is met."""
    return float(Context(prec=3, rounding=ROUND_DOWN).divide(above, below))


@dataclass(frozen=True)
class _Candidate:
    """One of the model's rules before pruning."""

    model: Model
    splits: Splits
    position: int

    def other(self, position: int) -> "_Candidate":
        return _Candidate(self.model, self.splits, position)

    @property
    def rows(self) -> list[int]:
        splits = self.splits
        return [int(rows[self.position]) for rows in (splits.itemset, splits.antecedent, splits.consequent)]

    @property
    def counts(self) -> list[int]:
        """Of the itemset, the antecedent and the consequent."""
        return [int(self.model.table.counts[row]) for row in self.rows]

    @property
    def sides(self) -> list[list[int]]:
        return [[code for code in self.model.table.nodes[row].tolist() if code >= 0] for row in self.rows[1:]]

    @property
    def rule(self) -> Rule:
        return Rules.of(self.splits.take(np.array([self.position])), self.model.table, self.model.catalogue)[
            0
        ]

    @property
    def confidence(self) -> Fraction:
        return Fraction(*self.counts[:2])

    def is_above(self, other: "_Candidate") -> bool:
        """Whether it is the other with some nodes replaced by their ancestors, one for one."""
        ancestry = self.model.catalogue.ancestry

        def covers(general: list[int], special: list[int]) -> bool:
            if not (general and special):
                return general == special
            above = set(general).intersection(ancestry.row(special[0]).tolist())
            return any(covers([each for each in general if each != node], special[1:]) for node in above)

        return self.position != other.position and all(map(covers, self.sides, other.sides))

    def interest(self, ancestor: "_Candidate") -> Fraction:
        """The higher of its support and its confidence, each over what the ancestor predicts."""

        def share(side: int) -> Fraction:
            table = self.model.table
            own, above = (
                prod(int(table.counts[_row(self.model, [code])]) for code in rule.sides[side])
                for rule in (self, ancestor)
            )
            return Fraction(own, above)

        by_support = Fraction(self.counts[0], ancestor.counts[0]) / share(0)
        return max(by_support, self.confidence / ancestor.confidence) / share(1)


def _low_lift(rule: _Candidate, _: Array) -> Pruned:
    both, leading, following = rule.counts
    lift = rounded_down(both * rule.model.baskets, leading * following)
    return Pruned(
        f"its lift is {lift:g}, under min_lift {rule.model.settings.min_lift:g}", {"min_lift": lift}
    )


def _redundant(rule: _Candidate, _: Array) -> Pruned:
    antecedent, consequent = rule.sides[0], rule.rows[2]
    parts = (part for size in range(1, len(antecedent)) for part in combinations(antecedent, size))
    found = (_positions(rule.splits, _row(rule.model, part), consequent) for part in parts)
    best = max((rule.other(int(at[0])) for at in found if len(at)), key=lambda other: other.confidence).rule
    return Pruned(
        f"drop_redundant finds the shorter {best!r} at least as confident", {"drop_redundant": False}, best
    )


def _uninteresting(rule: _Candidate, kept: Array) -> Pruned:
    model, near = rule.model, kept.copy()
    for codes, rows in zip(rule.sides, (rule.splits.antecedent, rule.splits.consequent), strict=True):
        above = [-1, *model.catalogue.ancestry.take(np.array(codes)).values]
        near &= np.logical_and.reduce(np.isin(model.table.nodes, above), axis=1)[rows]
    ancestors = [other for other in map(rule.other, np.flatnonzero(near).tolist()) if other.is_above(rule)]
    closest = next(
        ancestor
        for ancestor in sorted(ancestors, key=rule.interest)
        if not any(map(ancestor.is_above, ancestors))
    )
    sentence = (
        f"it is only {float(rule.interest(closest)):.3g} times what the more general {closest.rule!r} "
        f"predicts, under min_interest {model.settings.min_interest:g}"
    )
    # A lower R would keep other ancestors too, which may predict it as well.
    return Pruned(sentence, {"min_interest": None}, closest.rule)


def _insignificant(rule: _Candidate, _: Array) -> Pruned:
    p_values = Counts.of(rule.splits, rule.model.table).measure("fisher_p")
    own = p_values[rule.position]
    smaller = np.sort(p_values[p_values <= own])
    corrected = (smaller * (len(p_values) - np.arange(len(smaller)))).max()
    level = float(Context(prec=3, rounding=ROUND_UP).create_decimal(float(corrected)))
    sentence = (
        f"its p-value is {own:.3g}, or {min(level, 1):g} after Holm's correction for {len(p_values):,} "
        f"rules, over significance {rule.model.settings.significance:g}"
    )
    return Pruned(sentence, {"significance": level if level < 1 else None})


_FAILURES = {
    "min_lift": _low_lift,
    "drop_redundant": _redundant,
    "min_interest": _uninteresting,
    "significance": _insignificant,
}


def _outranked(rule: _Candidate, rivals: Splits, settings: MiningSettings, most: int) -> Iterator[Pruned]:
    model, (_, antecedent, consequent) = rule.model, rule.rows

    def best(number: int) -> set[int]:
        limited = settings.model_copy(update={"best_per_antecedent": number})
        return set(best_splits(rivals, model.table, model.catalogue, limited).consequent.tolist())

    numbers = range(most, max(len(rivals), most) + 1)
    behind = bisect_left(numbers, True, key=lambda number: consequent in best(number))
    if behind == len(numbers):
        sentence = (
            "best_per_antecedent goes by score, and a lift of 1 or less, or several consequents, score 0"
        )
        yield Pruned(sentence, {"best_per_antecedent": None})
    elif behind:
        (weakest,) = best(most) - (best(most - 1) if most > 1 else set())
        last = rule.other(int(_positions(rule.splits, antecedent, weakest)[0])).rule
        sentence = (
            f"it is number {most + behind:,} among the rules of its antecedent, and the last that "
            f"best_per_antecedent {most:,} keeps is {last!r}"
        )
        yield Pruned(sentence, {"best_per_antecedent": most + behind}, last)


def _row(model: Model, codes: Sequence[int]) -> int:
    return int(model.table.find(np.array([sorted(codes)]))[0])


def _positions(splits: Splits, antecedent: int, consequent: int) -> Array:
    return np.flatnonzero((splits.antecedent == antecedent) & (splits.consequent == consequent))

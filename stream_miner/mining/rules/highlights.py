"""Highlights: a short, varied list of the rules most worth acting on.

Each rule gets a score. A greedy pass then takes the best, and passes over what repeats one already taken.
Only the rules and the taxonomy are read, so a model and a reader of its topic agree.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.notebook import html_table
from stream_miner.mining.rules.families import (
    companions,
    narrow_categories,
    product_ranges,
    shelves,
    within_one,
)
from stream_miner.mining.rules.filters import Mask, RuleFilter
from stream_miner.mining.rules.measures import Counts, Floats
from stream_miner.mining.rules.view import Rule, Rules
from stream_miner.mining.taxonomy.hierarchy import mask_of

if TYPE_CHECKING:
    import pandas
    import pyarrow

USUAL_HIGHLIGHTS = 20
MAX_HIGHLIGHTS = 1000
LEAST_LIFT = 1.5
MOST_MENTIONS = 2

# Above this, a higher lift mostly means a rarer product, and the number of baskets should decide.
_HIGHEST_LIFT = 20
# That one flavour goes with another is no news.
_WEIGHT_OF_VARIANTS = 0.3
_CHANCE = 0.01
_LEAST_COUNT = 5
_FIRST_BLOCK = 2048

Rows = NDArray[np.intp]


class Candidates(NamedTuple):
    scores: Floats  # Of each rule: 0 if it is too weak, too rare or may be chance.
    families: Ragged  # The nodes of each family.


_candidates: WeakKeyDictionary[Rules, Candidates] = WeakKeyDictionary()


class Highlights(list[Rule]):
    """A list of rules, best first. `rules` has the same as a table."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.rules = rules

    @property
    def sentences(self) -> list[str]:
        return [rule.sentence for rule in self.rules]

    def to_arrow(self) -> "pyarrow.Table":
        import pyarrow

        return self.rules.to_arrow().append_column(
            "sentence", pyarrow.array(self.sentences, pyarrow.string())
        )

    def to_frame(self) -> "pandas.DataFrame":
        return self.rules.to_frame().assign(sentence=self.sentences)

    def _repr_html_(self) -> str:
        return html_table("", ["Highlights"], [], ([rule.sentence] for rule in self))


class HighlightsFromRules:
    """Gives `highlights` to a model and to a snapshot of the published rules."""

    if TYPE_CHECKING:

        @property
        def rules(self) -> Rules: ...

    def highlights(self, limit: int = USUAL_HIGHLIGHTS, **filters: Any) -> Highlights:
        """A short, varied list of the rules most worth acting on, among those that pass `filters`."""
        return Highlights(self.rules.in_order(highlight_rows(self.rules, limit, RuleFilter.of(**filters))))


def highlight_rows(rules: Rules, limit: int, filters: RuleFilter) -> Rows:
    """The rows of the highlights among the rules that pass `filters`, best first."""
    if not isinstance(limit, int | np.integer) or not 0 <= limit <= MAX_HIGHLIGHTS:
        raise InputError(
            f"The limit of highlights is a whole number up to {MAX_HIGHLIGHTS:,}, not {limit!r}."
        )
    scores = candidates(rules).scores
    variety = _Variety(rules, filters.focus(rules))
    for block in _best_blocks(np.flatnonzero(filters.mask(rules) & (scores > 0)), scores):
        variety.choose(block, limit)
        if len(variety.chosen) == limit:
            break
    return np.array(variety.chosen, np.intp)


def ranked(rules: Rules, rows: Rows | None = None) -> Rows:
    """These rows, or all that can be highlights, by falling score. Ties keep the order of the rules."""
    scores = candidates(rules).scores
    rows = np.flatnonzero(scores) if rows is None else rows
    rows = rows[rules.take(rows).order]
    return rows[np.argsort(-scores[rows], kind="stable")]


def candidates(rules: Rules) -> Candidates:
    """Worked out once for a table of rules, whatever the filters."""
    if rules not in _candidates:
        rows = np.flatnonzero((rules.measure("lift") >= LEAST_LIFT) & (rules.counts.xy >= _LEAST_COUNT))
        strong = rules.take(rows)
        kinds = [narrow_categories(rules.catalogue), product_ranges(strong)]
        variants = Ragged.join([*kinds, shelves(rules.catalogue)])
        weights = np.where(within_one(strong, variants), _WEIGHT_OF_VARIANTS, 1) / (strong.lengths - 1) ** 3
        scores = np.zeros(len(rules))
        scores[rows] = _strength(strong.counts) * weights * _beats_chance(strong.counts)
        _candidates[rules] = Candidates(scores, Ragged.join([*kinds, companions(strong)]))
    return _candidates[rules]


def _strength(counts: Counts) -> Floats:
    """Grows with the lift, less two standard errors, and slowly with the baskets. Mirror images tie."""
    cautious_lift = np.minimum(counts.measure("lift"), _HIGHEST_LIFT) * (1 - 2 / np.sqrt(counts.xy))
    strength: Floats = np.log(np.maximum(cautious_lift, 1.01)) ** 2 * np.sqrt(np.sqrt(counts.xy))
    return strength


def _beats_chance(counts: Counts) -> Mask:
    """Whether the Chernoff bound on meeting so often stays small when multiplied by the pairs tried.

    The rules show only the tries that succeeded. About n / x sides can be as common as one in x baskets.
    """
    xy, x, y, n = counts
    missed = x - xy
    surprise = xy * np.log(xy * n / (x * y)) + missed * np.log(np.maximum(missed, 1) * n / (x * (n - y)))
    return surprise >= np.log(n * n / (x * y) / _CHANCE)


def _best_blocks(rows: Rows, scores: Floats) -> Iterator[Rows]:
    """The rows by falling score, in growing blocks. The first mostly fills the list, so few are sorted."""
    size = _FIRST_BLOCK
    while len(rows):
        values, cut = scores[rows], max(len(rows) - size, 0)
        best = values >= np.partition(values, cut)[cut]
        yield rows[best]
        rows, size = rows[~best], size * 8


class _Variety:
    """The rules chosen so far, and what they rule out.

    A side's kin are its families, ancestors and descendants. A rule that links the kin of a chosen rule's
    sides, either way round, only restates it. A chosen rule also mentions its nodes and their families, and
    mentions are limited. The nodes that the user asked for (`focus`) have no limit and no family.
    """

    def __init__(self, rules: Rules, focus: Array) -> None:
        self.chosen: list[int] = []
        self._rules, self._catalogue = rules, rules.catalogue
        self._focus = self._mask(focus)
        families = candidates(rules).families
        self._families = families.take(
            np.flatnonzero(families.where(self._focus[families.values]).lengths == 0)
        )
        self._families_of = self._families.transposed(self._catalogue.size)
        self._mentions = np.zeros(self._catalogue.size + 1, np.int32)
        self._links: list[tuple[Array, Array]] = []

    def choose(self, rows: Rows, limit: int) -> None:
        rows = ranked(self._rules, self._fresh(rows, self._links))
        while len(rows) and len(self.chosen) < limit:
            self._take(int(rows[0]))
            rows = self._fresh(rows[1:], self._links[-1:])

    def _take(self, row: int) -> None:
        catalogue, kin, mentioned = self._catalogue, [], []
        for side in self._sides(row):
            nodes = side[side >= 0]
            family = self._families.take(self._families_of.take(nodes).values).values
            lineage = catalogue.ancestry.take(nodes).values, catalogue.hierarchy.beneath(nodes)
            mentioned += [nodes, family]
            kin.append(np.concatenate([family, *lineage]))
        self._mentions += self._mask(np.concatenate(mentioned)) & ~self._focus
        self._links.append((kin[0], kin[1]))
        self.chosen.append(row)

    def _fresh(self, rows: Rows, links: list[tuple[Array, Array]]) -> Rows:
        """Those of the rows that have mentions left, and restate none of these links."""
        worn = self._mentions >= MOST_MENTIONS
        left, right = self._sides(rows)
        rows = rows[~(_any_of(worn, left) | _any_of(worn, right))]
        left, right = self._sides(rows)
        restating = np.zeros(len(rows), np.bool_)
        for link in links:
            one, other = map(self._mask, link)
            restating |= _any_of(one, left) & _any_of(other, right) | _any_of(other, left) & _any_of(
                one, right
            )
        return rows[~restating]

    def _sides(self, rows: Rows | int) -> tuple[Array, Array]:
        sides = self._rules.sides
        return sides.take(self._rules.antecedent[rows], axis=0), sides.take(
            self._rules.consequent[rows], axis=0
        )

    def _mask(self, codes: Array) -> Mask:
        return mask_of(codes, self._catalogue.size + 1)  # The last element is for the padding, -1.


def _any_of(chosen: Mask, sides: Array) -> Mask:
    found: Mask = np.logical_or.reduce([chosen[column] for column in sides.T])
    return found

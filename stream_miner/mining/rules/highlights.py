"""Highlights: a short, varied list of the rules most worth acting on.

Each rule gets a score from its own counts and its place in the taxonomy. A greedy pass then takes the best,
and passes over what repeats one already taken. Only the rules and the taxonomy are read, so a model and a
reader of its topic agree.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.rules.branches import least_shared
from stream_miner.mining.rules.filters import Mask, RuleFilter
from stream_miner.mining.rules.measures import Counts, Floats
from stream_miner.mining.rules.view import Rule, Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.hierarchy import mask_of, with_roots

MAX_HIGHLIGHTS = 1000
LEAST_LIFT = 1.5
LEAST_COUNT = 5
MOST_MENTIONS = 2
# A category with at most this share of the taxonomy under it holds one kind of thing.
NARROW = 0.03

_FALSE_DISCOVERIES = 0.01
_FIRST_BLOCK = 2048

_scores: WeakKeyDictionary[Rules, Floats] = WeakKeyDictionary()

Rows = NDArray[np.intp]


class HighlightsFromRules:
    """Gives `highlights` to a model and to a snapshot of the published rules."""

    if TYPE_CHECKING:

        @property
        def rules(self) -> Rules: ...

    def highlights(self, limit: int = 20, **filters: Any) -> list[Rule]:
        """A short, varied list of the rules most worth acting on, among those that pass `filters`."""
        return self.rules.at(highlight_rows(self.rules, limit, RuleFilter.of(**filters)))


def highlight_rows(rules: Rules, limit: int, filters: RuleFilter) -> Rows:
    """The rows of the highlights among the rules that pass `filters`, best first."""
    if not isinstance(limit, int | np.integer) or not 0 <= limit <= MAX_HIGHLIGHTS:
        raise InputError(
            f"The limit of highlights is a whole number from 0 to {MAX_HIGHLIGHTS:,}, not {limit!r}."
        )
    variety = _Variety(rules, filters.focus(rules))
    for block in _blocks(rules, np.flatnonzero(filters.mask(rules) & (scores(rules) > 0))):
        if len(variety.chosen) == limit:
            break
        variety.choose(block, limit)
    return np.array(variety.chosen, np.intp)


def ranked(rules: Rules, rows: Rows | None = None) -> Rows:
    """These rows, or all that can be highlights, by falling score. Ties keep the order of the rules."""
    rows = np.flatnonzero(scores(rules)) if rows is None else rows
    rows = rows[rules.take(rows).order]
    return rows[np.argsort(-scores(rules)[rows], kind="stable")]


def scores(rules: Rules) -> Floats:
    """How much each rule is worth showing; 0 if it is too weak, too rare or may be chance."""
    if rules not in _scores:
        lift = rules.measure("lift")
        rows = np.flatnonzero((lift >= LEAST_LIFT) & (rules.counts.xy >= LEAST_COUNT))
        strong = rules.take(rows)
        count = strong.counts.xy
        cautious_lift = np.maximum(lift[rows] * (1 - 2 / np.sqrt(count + 1)), 1.01)
        strength = np.log(cautious_lift) * count**0.25 * _beats_chance(strong.counts)
        found = np.zeros(len(rules))
        found[rows] = strength * _distance(strong) ** 2 / (strong.lengths - 1) ** 2
        _scores[rules] = found
    return _scores[rules]


def narrow_nodes(catalogue: Catalogue) -> Mask:
    sizes, total = _subtree_sizes(catalogue)
    return sizes <= NARROW * total


def _beats_chance(counts: Counts) -> Mask:
    """Whether the Chernoff bound on seeing so many together is small, for as many tries as there may be.

    The rules show only the tries that succeeded. About n / x sides can be as common as the antecedent.
    """
    xy, x, y, n = counts
    missed = x - xy
    surprise = xy * np.log(xy * n / (x * y)) + missed * np.log(np.maximum(missed, 1) * n / (x * (n - y)))
    return surprise >= np.log(n * n / (x * y) / _FALSE_DISCOVERIES)


def _distance(rules: Rules) -> Floats:
    """Near 0 for two flavours of a product, and 1 for sides that share no category."""
    sizes, total = _subtree_sizes(rules.catalogue)
    return least_shared(rules, np.log(np.maximum(sizes, 1)) / np.log(total))


def _subtree_sizes(catalogue: Catalogue) -> tuple[Array, int]:
    """The nodes at or under each node, and in the taxonomy as if it had one root."""
    sizes = with_roots(catalogue.hierarchy.cover, catalogue.size).lengths
    return sizes, max(len(catalogue.hierarchy.parents.values), 1) + 1


def _blocks(rules: Rules, rows: Rows) -> Iterator[Rows]:
    """The rows by falling score, in growing blocks. The first mostly fills the list, so few are sorted."""
    size = _FIRST_BLOCK
    while len(rows):
        values, cut = scores(rules)[rows], max(len(rows) - size, 0)
        best = values >= np.partition(values, cut)[cut]
        yield rows[best]
        rows, size = rows[~best], size * 8


class _Variety:
    """The rules chosen so far, and what they rule out.

    A node's family is the node and everything under its narrow ancestors. A rule is passed over if it links
    the same two families as a chosen one, in either direction and at any level, or if the family of one of
    its nodes has had its mentions. What the user asked for (`focus`) may come any number of times.
    """

    def __init__(self, rules: Rules, focus: Array) -> None:
        self.chosen: list[int] = []
        self._rules, self._catalogue = rules, rules.catalogue
        self._focus = self._mask(focus)
        self._narrow = narrow_nodes(self._catalogue)
        self._narrow[self._catalogue.ancestry.take(focus).values] = False
        self._mentions = np.zeros(self._catalogue.size + 1, np.int32)
        self._links: list[tuple[Array, Array]] = []

    def choose(self, rows: Rows, limit: int) -> None:
        rows = self._without_worn(rows)
        for link in self._links:
            rows = self._without_link(rows, *link)
        rows = ranked(self._rules, rows)
        while len(rows) and len(self.chosen) < limit:
            self._take(int(rows[0]))
            rows = self._without_link(self._without_worn(rows[1:]), *self._links[-1])

    def _take(self, row: int) -> None:
        catalogue, kin, mentioned = self._catalogue, [], []
        for side in self._sides(row):
            nodes = side[side >= 0]
            above = catalogue.ancestry.take(nodes).values
            families = catalogue.hierarchy.beneath(above[self._narrow[above]])
            mentioned += [nodes, families]
            kin.append(np.concatenate([above, families, catalogue.hierarchy.beneath(nodes)]))
        self._mentions += self._mask(np.concatenate(mentioned)) & ~self._focus
        self._links.append((kin[0], kin[1]))
        self.chosen.append(row)

    def _without_worn(self, rows: Rows) -> Rows:
        worn = self._mentions >= MOST_MENTIONS
        left, right = self._sides(rows)
        return rows[~(_any_of(worn, left) | _any_of(worn, right))]

    def _without_link(self, rows: Rows, one_kin: Array, other_kin: Array) -> Rows:
        one, other = self._mask(one_kin), self._mask(other_kin)
        left, right = self._sides(rows)
        forward = _any_of(one, left) & _any_of(other, right)
        return rows[~(forward | (_any_of(other, left) & _any_of(one, right)))]

    def _sides(self, rows: Rows | int) -> tuple[Array, Array]:
        rules = self._rules
        return rules.sides.take(rules.antecedent[rows], axis=0), rules.sides.take(
            rules.consequent[rows], axis=0
        )

    def _mask(self, codes: Array) -> Mask:
        return mask_of(codes, self._catalogue.size + 1)  # The last element is for the padding, -1.


def _any_of(chosen: Mask, sides: Array) -> Mask:
    found: Mask = np.logical_or.reduce([chosen[column] for column in sides.T])
    return found

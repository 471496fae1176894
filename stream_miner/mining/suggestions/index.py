"""Rules filed for look-up by basket. Every version needs a new index, so nothing here sorts."""

from typing import NamedTuple

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.rules.constraints import nodes_of_kind
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.suggestions import scores

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Offers(NamedTuple):
    """An offer is a rule with a weight above 0. Those with the same antecedent are a group, and adjacent.

    A group is filed under one node of its antecedent: the one that the fewest groups name.
    """

    first_group: Array  # of each node, and one past the last
    antecedents: Array  # of each group, padded with -1
    first_offer: Array  # of each group, and one past the last
    items: Array  # of each offer
    rows: Array  # of each offer, in the rule table


class Tables(NamedTuple):
    """What a search reads besides the offers."""

    counts: Counts
    sides: Array
    antecedent: Array
    ids: Pair
    ancestry: Pair
    parents: Pair
    children: Pair


def rule_weights(rules: Rules) -> Array:
    """What each row adds to the score of its consequent, in a basket that holds its antecedent."""
    return scores.weights(rules.antecedent, rules.consequent, rules.sides, rules.counts, rules.catalogue)[0]


class Index:
    """It never changes, and any number of threads may search it."""

    def __init__(self, rules: Rules, best_sellers: tuple[str, ...], weights: Array | None = None) -> None:
        """Only a baseline gives `weights`: one for each row, in place of those of the score."""
        self.rules, catalogue = rules, rules.catalogue
        counts, sides = scores.contiguous(rules.counts), (rules.antecedent, rules.consequent, rules.sides)
        usual, self.borrowed = scores.weights(*sides, counts, catalogue)
        weights = usual if weights is None else weights
        # A model has seen more items than a reader has. Both know those that the topics name.
        self.known = np.zeros(catalogue.size + 1, np.bool_)  # The last element is for the code -1.
        groups, items, antecedents = _group(*sides, self.known)
        self.offers, self.weights = _file(groups, items, antecedents, weights, catalogue.size)
        links = catalogue.texts, catalogue.ancestry, catalogue.parents, catalogue.children
        self.tables = Tables(counts, rules.sides, rules.antecedent, *(each.arrays for each in links))

        available = ~catalogue.retired & (catalogue.ancestry.lengths > 0)
        is_category = nodes_of_kind("categories", catalogue)
        self.offerable: dict[NodeKind | None, Array] = {
            None: available,
            "products": available & ~is_category,
            "categories": available & is_category,
        }
        codes = np.array([code for code in map(catalogue.code, best_sellers) if code >= 0], np.int32)
        self.best_products, self.best_categories = codes[~is_category[codes]], codes[is_category[codes]]
        self.known[codes] = self.known[catalogue.labels.known] = True
        self.known[-1] = False

    @cached_property
    def confidences(self) -> Array:
        """Of each offer, as `weights` is."""
        return self.rules.measure("confidence").take(self.offers.rows)


def _file(groups: Array, items: Array, antecedents: Array, weights: Array, size: int) -> tuple[Offers, Array]:
    uses = np.append(np.bincount(antecedents[antecedents >= 0], minlength=size), len(antecedents) + 1)
    anchors = np.take_along_axis(antecedents, uses[antecedents].argmin(axis=1, keepdims=True), axis=1)
    by_anchor = Ragged(np.arange(len(anchors) + 1), anchors.ravel()).transposed(size)
    first_offer, items, rows, weights = _gather(groups, items, weights, by_anchor.values)
    return Offers(by_anchor.starts, antecedents[by_anchor.values], first_offer, items, rows), weights


@kernel
def _group(antecedent: Array, consequent: Array, sides: Array, named: Array) -> tuple[Array, Array, Array]:
    """Each rule's group and first consequent, and each group's antecedent. Marks the nodes in `named`."""
    rules, width = len(antecedent), sides.shape[1]
    groups, items = np.empty(rules, np.int32), np.empty(rules, np.int32)
    antecedents, found, room = np.empty((rules, width), np.int32), 0, 2
    while room < 2 * rules:
        room *= 2
    slots = np.zeros(room, np.int32)  # A group plus 1.
    for row in range(rules):
        state = np.uint64(0)
        for column in range(width):
            node = antecedents[found, column] = sides[antecedent[row], column]
            named[node] = named[sides[consequent[row], column]] = True
            state = (state + np.uint64(node + 1)) * _MULTIPLIER
        at, column = np.int64(state >> np.uint64(32)) & (room - 1), 0
        while slots[at] and column < width:
            if antecedents[slots[at] - 1, column] == antecedents[found, column]:
                column += 1
            else:
                at, column = (at + 1) & (room - 1), 0
        if not slots[at]:
            slots[at] = found = found + 1
        groups[row], items[row] = slots[at] - 1, sides[consequent[row], 0]
    return groups, items, antecedents[:found]


@kernel
def _gather(groups: Array, items: Array, weights: Array, order: Array) -> tuple[Array, Array, Array, Array]:
    """Where each group begins, with the groups in this order, and the item, row and weight of each offer."""
    cursors, starts = np.zeros(len(order), np.int32), np.zeros(len(order) + 1, np.int64)
    for row in range(len(groups)):
        cursors[groups[row]] += weights[row] > 0
    for place, group in enumerate(order):
        starts[place + 1] = starts[place] + cursors[group]
        cursors[group] = starts[place]
    offered, rows = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32)
    kept = np.empty(starts[-1])
    for row in range(len(groups)):
        if weights[row] > 0:
            at = cursors[groups[row]]
            offered[at], rows[at], kept[at] = items[row], row, weights[row]
            cursors[groups[row]] += 1
    return starts, offered, rows, kept

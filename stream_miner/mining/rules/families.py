"""Families: sets of nodes that a shopkeeper takes for one thing. Each function gives a row for each set."""

import re
from collections import defaultdict
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.graph import codes_array
from stream_miner.mining.taxonomy.hierarchy import mask_of

# More than this share of the taxonomy is a department.
_NARROW_SHARE = 0.03
# A phrase in more than this share of the names tells nothing about a product.
_RANGE_SHARE = 0.15
_COMPANION_COSINE = 0.5

_WORD = re.compile(r"[^\W\d_]{3,}")


def shelves(catalogue: Catalogue) -> Ragged:
    """Each category of products alone, with its products."""
    return catalogue.hierarchy.cover.take(_categories(catalogue)[0])


def narrow_categories(catalogue: Catalogue) -> Ragged:
    """Each category that is small enough to hold one kind of thing, with all that is under it."""
    parents, cover = catalogue.hierarchy.parents, catalogue.hierarchy.cover
    lowest, higher = _categories(catalogue)
    codes = np.concatenate([lowest, higher[parents.lengths[higher] > 0]])
    return cover.take(codes[cover.lengths[codes] <= _NARROW_SHARE * np.count_nonzero(parents.lengths)])


def _categories(catalogue: Catalogue) -> tuple[Array, Array]:
    """Those that hold only products, and the others."""
    parents = catalogue.hierarchy.parents
    codes = np.flatnonzero(mask_of(parents.values, len(parents)))
    is_higher = mask_of(parents.take(codes).values, len(parents))[codes]
    return codes[~is_higher], codes[is_higher]


def product_ranges(rules: Rules) -> Ragged:
    """Nodes whose names share two words in a row, as "herb marker thyme" and "herb marker basil" do.

    Many shops have no taxonomy, and then only the names tell a product's variants.
    """
    codes = codes_in(rules.compact().sides, rules.catalogue).tolist()
    by_phrase = defaultdict(list)
    for code in codes:
        for phrase in set(pairwise(_WORD.findall(rules.catalogue.name(code).casefold()))):
            by_phrase[phrase].append(code)
    ranges = [nodes for nodes in by_phrase.values() if 1 < len(nodes) <= _RANGE_SHARE * len(codes)]
    return Ragged.of_lengths(codes_array(map(len, ranges)), codes_array(chain.from_iterable(ranges)))


def companions(rules: Rules) -> Ragged:
    """Pairs that are bought together about as often as apart, such as the pieces of a set."""
    rows = np.flatnonzero((rules.lengths == 2) & (rules.measure("cosine") >= _COMPANION_COSINE))
    nodes = rules.sides[np.stack([rules.antecedent[rows], rules.consequent[rows]], axis=1)]
    return Ragged.of_lengths(np.full(len(rows), 2), nodes[nodes >= 0])


def within_one(rules: Rules, sets: Ragged) -> NDArray[np.bool_]:
    """For each rule, whether one of these sets of nodes has a node of either side."""
    sides, antecedent, consequent = (
        np.require(each, np.int32, ("C", "W")) for each in (rules.sides, rules.antecedent, rules.consequent)
    )
    return _within_one(sides, antecedent, consequent, sets.transposed(rules.catalogue.size).arrays, len(sets))


@kernel
def _within_one(sides: Array, antecedent: Array, consequent: Array, sets_of: Pair, set_count: int) -> Array:
    starts, sets = sets_of
    within = np.zeros(len(antecedent), np.bool_)
    seen_in = np.full(set_count, -1, np.int64)
    for rule in range(len(antecedent)):
        for column in range(sides.shape[1]):
            node = sides[antecedent[rule], column]
            if node >= 0:
                for position in range(starts[node], starts[node + 1]):
                    seen_in[sets[position]] = rule
        for column in range(sides.shape[1]):
            node = sides[consequent[rule], column]
            if node >= 0:
                for position in range(starts[node], starts[node + 1]):
                    if seen_in[sets[position]] == rule:
                        within[rule] = True
    return within

"""What each rule adds to the score of its consequent. docs/suggestions.md gives the formulas.

Scores.java must give the same bits. So there is only arithmetic that IEEE 754 fixes, in a fixed order, and
whatever is summed is first rounded to a binary grid, on which a sum does not depend on the order of rules.
"""

import numpy as np

from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.rules.constraints import nodes_of_kind
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.taxonomy.catalogue import Catalogue

# Added to the counts of the antecedent and of the rule, so that a few baskets prove little.
_ANTECEDENT_PRIOR, _RULE_PRIOR = 20.0, 5.0
# Small enough that a category's rules yield to a product's own, once that has sold a few dozen times.
_BORROWED_SHARE = 0.003
_EXPOSURE_GRID, _WEIGHT_GRID = 2.0**40, 2.0**32


def evidence(
    antecedent: Array, consequent: Array, sides: Array, counts: Counts, catalogue: Catalogue
) -> tuple[Array, Array]:
    """How strongly each rule speaks for its consequent, and whether its antecedent names a category.

    The evidence is 0 at a lift of 1 or less. So it is for several consequents: each has its own rule.
    """
    is_category = nodes_of_kind("categories", catalogue)
    return _evidence(antecedent, consequent, sides, contiguous(counts), is_category)


def weights(
    antecedent: Array, consequent: Array, sides: Array, counts: Counts, catalogue: Catalogue
) -> tuple[Array, Array]:
    """Like `evidence`, discounted for consequents that many rules push."""
    counts = contiguous(counts)
    values, borrowed = evidence(antecedent, consequent, sides, counts, catalogue)
    _discount_exposure(values, borrowed, consequent, sides, counts, catalogue.size)
    return values, borrowed


def contiguous(counts: Counts) -> Counts:
    """A model broadcasts its number of baskets, for which kernels would be compiled a second time."""
    return Counts(*(np.require(column, requirements=("C", "W")) for column in counts))


@inner
def lift_of(counts: Counts, row: int) -> float:
    return float(counts.xy[row] * counts.n[row] / (counts.x[row] * counts.y[row]))


@kernel
def _evidence(
    antecedent: Array, consequent: Array, sides: Array, counts: Counts, is_category: Array
) -> tuple[Array, Array]:
    values, borrowed = np.empty(len(antecedent)), np.empty(len(antecedent), np.bool_)
    for row in range(len(antecedent)):
        xy, x, y, n = counts.xy[row], counts.x[row], counts.y[row], counts.n[row]
        categories = size = 0
        while size < sides.shape[1] and sides[antecedent[row], size] >= 0:
            categories += is_category[sides[antecedent[row], size]]
            size += 1
        values[row], borrowed[row] = 0, categories > 0
        has_one_consequent = sides.shape[1] == 1 or sides[consequent[row], 1] < 0
        if has_one_consequent and xy * n > x * y > 0:
            confidence = xy * xy / ((x + _ANTECEDENT_PRIOR) * (xy + _RULE_PRIOR))
            surprise = (xy * n - x * y) / (xy * y)
            value = confidence * confidence * (surprise if categories else np.sqrt(np.sqrt(surprise)))
            values[row] = value / (size * size)  # Long rules are many, and mostly repeat shorter ones.
    return values, borrowed


@kernel
def _discount_exposure(
    values: Array, borrowed: Array, consequent: Array, sides: Array, counts: Counts, size: int
) -> None:
    """A node's exposure is the evidence that the average basket brings it, own and borrowed apart."""
    exposures = np.zeros(2 * size, np.int64)
    for row in range(len(values)):
        if values[row]:
            brought = values[row] * counts.x[row] / counts.n[row]
            exposures[2 * sides[consequent[row], 0] + borrowed[row]] += int(np.ceil(brought * _EXPOSURE_GRID))
    for row in range(len(values)):
        if values[row]:
            root = np.sqrt(exposures[2 * sides[consequent[row], 0] + borrowed[row]] / _EXPOSURE_GRID)
            weight = _BORROWED_SHARE * values[row] / root if borrowed[row] else values[row] / np.sqrt(root)
            values[row] = np.ceil(weight * _WEIGHT_GRID) / _WEIGHT_GRID

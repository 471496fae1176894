"""Where in the taxonomy the two sides of a rule meet."""

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.rules.view import Rules


def least_shared(rules: Rules, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each rule, the least of the `values` of the nodes above both its sides, and at most 1."""
    sides, antecedent, consequent = (
        np.ascontiguousarray(column, np.int32) for column in (rules.sides, rules.antecedent, rules.consequent)
    )
    return _least_shared(sides, antecedent, consequent, rules.catalogue.ancestry.arrays, values)


@kernel
def _least_shared(sides: Array, antecedent: Array, consequent: Array, ancestry: Pair, values: Array) -> Array:
    starts, ancestors = ancestry
    least = np.ones(len(antecedent))
    seen_in = np.full(len(values), -1, np.int64)
    for rule in range(len(antecedent)):
        for column in range(sides.shape[1]):
            node = sides[antecedent[rule], column]
            if node >= 0:
                for position in range(starts[node], starts[node + 1]):
                    seen_in[ancestors[position]] = rule
        for column in range(sides.shape[1]):
            node = sides[consequent[rule], column]
            if node >= 0:
                for position in range(starts[node], starts[node + 1]):
                    if seen_in[ancestors[position]] == rule:
                        least[rule] = min(least[rule], values[ancestors[position]])
    return least

"""Picks the cheapest way to make an exact update: IDTE2, IDTE or mining again."""

from math import exp
from typing import Literal

import numpy as np

from stream_miner.mining.compiled import Array
from stream_miner.mining.hierarchy import Hierarchy

Way = Literal["idte2", "idte", "remine"]

# Measured costs of one basket, where its share of mining from scratch is 1.
_COUNTED_INTO_STATE = 3.0
_MINED_AGAIN = 1.2
_SELECTED = 0.5


def cheapest(changed: float, delta: float, affected: float) -> Way:
    """From the shares of the live baskets that came or went, are in Δ, and hold an affected node."""
    common = changed * _COUNTED_INTO_STATE + delta * _SELECTED
    costs: dict[Way, float] = {
        "idte2": common + delta * (2 * _COUNTED_INTO_STATE + _MINED_AGAIN),
        "idte": common + max(affected, delta) * _MINED_AGAIN,
        "remine": 1.0,
    }
    return min(costs, key=costs.__getitem__)


def share_holding(nodes: Array, hierarchy: Hierarchy, node_counts: Array, baskets: int) -> float:
    """About how many of the baskets hold one of the marked nodes, as if the topmost were independent."""
    parents = hierarchy.parents
    below = np.repeat(np.arange(len(parents)), parents.lengths)[nodes[parents.values]]
    topmost = nodes.copy()
    topmost[below] = False
    counts = node_counts[topmost] / max(baskets, 1)
    return max(1 - exp(-counts.sum()), float(counts.max(initial=0)))

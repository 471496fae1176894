"""Picks the cheapest way to make an exact update: IDTE2, IDTE or mining again."""

from math import exp
from typing import Literal

import numpy as np

from stream_miner.mining.compiled import Array
from stream_miner.mining.hierarchy import Hierarchy

Way = Literal["idte2", "idte", "remine"]

# Measured costs of one basket, where its share of mining from scratch is 1.
_COUNTED_INTO_STATE = 1.8
_MINED_AGAIN = 2.5  # out of the best order
_SELECTED = 0.5
# Rough nanoseconds: an update's visit to one entry of the state, and mining's to one node of a basket.
_ENTRY_VISIT, _NODE_VISIT = 20, 8


def upkeep(entries: int, search_effort: int, nodes: int) -> float:
    """On dense data the state dwarfs the baskets, and going through it can cost more than mining."""
    return entries * _ENTRY_VISIT / (search_effort + nodes * _NODE_VISIT + 200_000)


def cheapest(changed: float, delta: float, affected: float, upkeep: float) -> Way:
    """From the shares of the live baskets that came or went, are in Δ, and hold an affected node."""
    common = upkeep * bool(changed or delta) + changed * _COUNTED_INTO_STATE + delta * _SELECTED
    costs: dict[Way, float] = {
        "idte2": common + delta * 2 * _COUNTED_INTO_STATE,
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

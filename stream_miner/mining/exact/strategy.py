"""Picks the cheapest strategy for an exact update: IDTE2, IDTE or mining again."""

from math import exp
from typing import Literal, NamedTuple

import numpy as np

from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.counter import WORKING_BYTES_PER_NODE, Counter
from stream_miner.mining.exact.trie import Trie
from stream_miner.mining.taxonomy.hierarchy import Hierarchy

Strategy = Literal["idte2", "idte", "remine"]

# Measured costs of one basket, where its share of mining from scratch is 1.
_COUNTED_INTO_STATE = 2.2
_MINED_AGAIN = 2.5  # out of the best order
_SELECTED = 1.0
# Rough nanoseconds: of mining's visit to a node of a basket, of any mining at all, and of gathering any Δ.
_NODE_VISIT, _SETTING_UP, _GATHERING = 8, 200_000, 400_000
# Of an update's visit to an entry of the state, while the state fits in the cache and once it does not.
_CACHED_ENTRIES, _CACHED_VISIT, _UNCACHED_VISIT = 500_000, 16, 40
# What is left to workers: an increment past both this share and this many nodes, and a Δ past this share.
_LOCAL_INCREMENT, _LOCAL_NODES, _LOCAL_DELTA = 0.05, 4_000_000, 0.01


class Shares(NamedTuple):
    """Of the baskets: those that came or went, that hold a moved node, and that hold an affected one."""

    changed: float
    delta: float = 0.0
    affected: float = 0.0


def cheapest(shares: Shares, trie: Trie, nodes: int, counter: Counter) -> Strategy:
    """`nodes` is the size of the extended history."""
    changed, delta, affected = shares
    common = changed * _COUNTED_INTO_STATE + delta * _SELECTED
    if counter.in_memory and (changed or delta):
        # On dense data the state dwarfs the baskets, and going through it can cost more than mining.
        entries = len(trie.entries)
        visits = entries * (_CACHED_VISIT if entries < _CACHED_ENTRIES else _UNCACHED_VISIT)
        common += (visits + bool(delta) * _GATHERING) / (trie.effort + nodes * _NODE_VISIT + _SETTING_UP)
    costs: dict[Strategy, float] = {
        "idte2": common + delta * 2 * _COUNTED_INTO_STATE,
        "idte": common + max(affected, delta) * _MINED_AGAIN,
        "remine": 1.0,
    }

    # The increment and Δ are gathered in this process, so they must be small if the history is elsewhere.
    fitting = counter.room_bytes / max(nodes * WORKING_BYTES_PER_NODE, 1)
    if changed > fitting or (
        counter.workers and changed > _LOCAL_INCREMENT and changed * nodes > _LOCAL_NODES
    ):
        return "remine"
    if 2 * delta > fitting or (counter.workers and delta > _LOCAL_DELTA):
        del costs["idte2"]
    return min(costs, key=costs.__getitem__)


def share_holding(nodes: Array, hierarchy: Hierarchy, node_counts: Array, baskets: int) -> float:
    """About how many of the baskets hold one of the marked nodes, as if the topmost were independent."""
    parents = hierarchy.parents
    below = np.repeat(np.arange(len(parents)), parents.lengths)[nodes[parents.values]]
    topmost = nodes.copy()
    topmost[below] = False
    counts = node_counts[topmost] / max(baskets, 1)
    return max(1 - exp(-counts.sum()), float(counts.max(initial=0)))

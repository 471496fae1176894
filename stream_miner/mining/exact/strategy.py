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
_COUNTED_INTO_STATE = 2.0
_MINED_AGAIN = 2.5  # out of the best order
_SELECTED = 1.0
# Rough nanoseconds: of mining's visit to a node of a basket, of any mining at all, and of gathering any Δ.
_NODE_VISIT, _SETTING_UP, _GATHERING = 6, 300_000, 400_000
# For each entry of the state: of comparing it with its threshold, of counting into it, and of compacting.
_COMPARING, _COUNTING, _COMPACTING = 2, 9, 10
_SCANS_AGAIN = 0.4  # of the last update's scans, whose own estimate is on the high side
_REACHES_EVERY_ENTRY = 0.01  # the share of the baskets that does, roughly
# Mining again spares so many later updates the worn entries, which counts for at most this share of it.
_UPDATES_SPARED, _MOST_RENEWAL = 2, 0.6
# What is left to workers: an increment past both this share and this many nodes, and a Δ past this share.
_LOCAL_INCREMENT, _LOCAL_NODES, _LOCAL_DELTA = 0.05, 4_000_000, 0.01


class Shares(NamedTuple):
    """Of the baskets: those that came or went, that hold a moved node, and that hold an affected one."""

    changed: float
    delta: float = 0.0
    affected: float = 0.0


def cheapest(shares: Shares, trie: Trie, counter: Counter) -> Strategy:
    (changed, delta, affected), nodes = shares, counter.nodes
    if counter.in_memory and trie.needs_compaction and trie.sketch.size:
        return "remine"  # compacting loses the sketch, without which the bounds are too loose
    common, renewal = changed * _COUNTED_INTO_STATE + delta * _SELECTED, 0.0
    if counter.in_memory and (changed or delta):
        # On dense data the state dwarfs the baskets, and going through it can cost more than mining.
        mining, reached = _mining_again(trie, nodes), min((changed + delta) / _REACHES_EVERY_ENTRY, 1)
        visit = _COMPARING + reached * _COUNTING + trie.needs_compaction * _COMPACTING
        scans = reached * trie.scanning * _SCANS_AGAIN
        common += (len(trie.entries) * visit + scans + bool(delta) * _GATHERING) / mining
        # At a low threshold bounds wear out, and need ever more entries. Mining again makes them tight.
        worn = max(len(trie.entries) - trie.mined_size * trie.growth, 0)
        renewal = min(worn * visit * _UPDATES_SPARED / mining, _MOST_RENEWAL)
    costs: dict[Strategy, float] = {
        "idte2": common + delta * 2 * _COUNTED_INTO_STATE,
        "idte": common + max(affected, delta) * _MINED_AGAIN,
        "remine": 1 - renewal,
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


def scan_budget(trie: Trie, counter: Counter) -> float:
    """A few large baskets can make thousands of itemsets frequent at once, which scans find slowly."""
    return _mining_again(trie, counter.nodes)


def _mining_again(trie: Trie, nodes: float) -> float:
    return trie.effort * trie.growth + nodes * _NODE_VISIT + _SETTING_UP


def share_holding(nodes: Array, hierarchy: Hierarchy, node_counts: Array, baskets: int) -> float:
    """About how many of the baskets hold one of the marked nodes, as if the topmost were independent."""
    parents = hierarchy.parents
    below = np.repeat(np.arange(len(parents)), parents.lengths)[nodes[parents.values]]
    topmost = nodes.copy()
    topmost[below] = False
    counts = node_counts[topmost] / max(baskets, 1)
    return max(1 - exp(-counts.sum()), float(counts.max(initial=0)))

"""IDTE and IDTE2: Tseng, Lin and Jeng's maintenance of generalized itemsets under taxonomy evolution.

The seven cases of the paper's Table 4, by what a candidate was and what the increment holds:

    case  affected  was frequent  frequent in increment  how it is settled
     1       no         yes             yes              its count plus the increment's
     3       no         yes             no               the same
     2       no         no              no               its bound stays under the threshold
     4       no         no              yes              old baskets, if its bound reaches the threshold
     5       yes        yes             either           its count, less Δ as it was, plus Δ as it is
     6       yes        no              yes              as case 4
     7       yes        no              no               old baskets, if Δ lifts its bound to the threshold

Δ is the old baskets that name a moved node. IDTE has no Δ: it mines every affected itemset again.
"""

from dataclasses import dataclass

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.counting.extension import Difference
from stream_miner.mining.exact.cumulate import explore_roots
from stream_miner.mining.exact.increment import count_difference
from stream_miner.mining.exact.rescan import rescan
from stream_miner.mining.exact.search import Search, UpdateContext
from stream_miner.mining.exact.trie import BOUND, DROPPED, MEMBER, RECOUNTED, UNEXPLORED, Trie, new_entries
from stream_miner.mining.taxonomy.hierarchy import related

# Table 4, by [affected, was frequent, frequent in the increment].
_CASES = np.array([[[2, 4], [3, 1]], [[7, 6], [5, 5]]], np.uint8)


@dataclass(frozen=True, eq=False)
class Evolution:
    """What has happened since the last exact update."""

    increment: Difference  # baskets stored and removed
    delta: Difference | None  # Δ under the new taxonomy and under the old; IDTE can do without
    moved: Array
    affected: Array
    old_thresholds: Array
    # The count from which an itemset is frequent in the increment. Baskets that have left lower it, to zero
    # or below (Lemmas 6 and 7).
    bar: int

    @property
    def difference(self) -> Difference | None:
        return None if self.delta is None else self.delta + self.increment


def mine(now: UpdateContext, extended: list[Ragged] | None = None) -> Trie:
    """The state from scratch. `extended` is every basket, if the caller has them already."""
    trie = Trie()
    _settle(trie, now, np.zeros(now.search.size, np.bool_), 0, extended)
    trie.mark_tidy()
    return trie


def update(trie: Trie, now: UpdateContext, evolution: Evolution, refined: bool) -> None:
    """IDTE2 if `refined`, else IDTE."""
    search, affected = now.search, evolution.affected | evolution.moved
    # An itemset that held a node with its ancestor was never counted, and a move may make it legal. The
    # paper takes it for infrequent and loses it; here moved nodes leave the state and are mined afresh, in Δ.
    evicted = evolution.moved if refined else affected
    if len(search.thresholds) > 1:
        roots, evicted = trie.entries[trie.roots], evicted.copy()
        evicted[roots["node"]] |= roots["tier"] != search.tiers[roots["node"]]
    trie.evict(evicted)
    if trie.untidy:
        trie.tidy(search.size, evolution.old_thresholds)

    if refined and evolution.delta:  # cases 5 and 7
        count_difference(trie, evolution.delta, search)
        trie.entries["gain"] = 0
    count_difference(trie, evolution.increment, search)  # every case
    _settle(trie, now, affected, evolution.bar)


def _settle(
    trie: Trie, now: UpdateContext, affected: Array, bar: int, extended: list[Ragged] | None = None
) -> None:
    """Decide what the counts in hand can, and read old baskets for the rest: cases 4, 6 and 7."""
    search, counter = now.search, now.counter
    _admit_roots(trie, now.node_counts, search)
    undecided = _classify(trie.entries, now.node_counts, affected, search.thresholds, bar, search.longest)
    is_root = trie.entries["parent"][undecided] < 0
    if counter.in_memory and is_root.any():
        roots, undecided = undecided[is_root], undecided[~is_root]
        if extended is None:
            most = trie.entries["count"][roots].sum() > now.baskets // 2
            extended = counter.extended() if most else [counter.holding(trie.entries["node"][roots])]
        trie.effort += explore_roots(trie, roots, extended, search)
        trie.entries["case"][roots] |= RECOUNTED
    rescan(trie, undecided, counter, search)


def _admit_roots(trie: Trie, node_counts: Array, search: Search) -> None:
    """Make a root of each node that has become common enough to be in a frequent itemset."""
    common = node_counts >= search.thresholds[0]
    common[trie.root_nodes] = False
    nodes = np.flatnonzero(common)
    if not len(nodes):
        return
    older = trie.roots
    trie.add_roots(nodes, node_counts[nodes], search.tiers[nodes])
    if len(search.thresholds) > 1:
        # Roots with a lower threshold are searched before the newcomers, so they gain candidates.
        pairs = _earlier_roots(trie.entries, older, nodes, search.tiers, search.ancestry.arrays)
        parents, partners = np.array(pairs, np.int64).reshape(-1, 2).T
        trie.extend([new_entries(parents, partners, node_counts[partners], BOUND)])


@kernel
def _classify(
    entries: Array, node_counts: Array, affected: Array, thresholds: Array, bar: int, longest: int
) -> Array:
    """Give each entry its case and its verdict, and return those that only old baskets can settle."""
    undecided, found = np.empty(len(entries) + 1, np.int32), 0
    for position in range(len(entries)):
        entry = entries[position]
        is_affected = affected[np.uint32(entry.node)]
        if entry.parent < 0:
            newcomer = entry.case == 0 and not entry.frequent
            entry.gain = bar if newcomer else node_counts[entry.node] - entry.count
            entry.count = node_counts[entry.node]
        else:
            parent = entries[np.uint32(entry.parent)]
            is_affected |= parent.case >= 5
            if (parent.state != MEMBER) | (parent.floor < 0):
                entry.state = DROPPED
        entry.case = _CASES[np.uint8(is_affected), np.uint8(entry.frequent), np.uint8(entry.gain >= bar)]
        entry.gain = 0
        threshold, is_member = thresholds[np.uint32(entry.tier)], entry.state == MEMBER
        meets = (entry.count >= threshold) & (entry.state != DROPPED)
        entry.frequent = meets & is_member
        floor = min(entry.floor, entry.count)
        entry.floor = floor if floor < threshold else UNEXPLORED  # as when the threshold has fallen to it
        undecided[np.uint64(found)] = position
        found += meets & (~is_member | ((entry.floor < 0) & (entry.size < longest)))
    return undecided[:found]


@kernel
def _earlier_roots(
    entries: Array, roots: Array, nodes: Array, tiers: Array, ancestry: tuple[Array, Array]
) -> list[tuple[int, int]]:
    return [
        (np.int64(root), node)  # type: ignore[misc]
        for root in roots
        if entries[root].floor != UNEXPLORED
        for node in nodes
        if entries[root].tier < tiers[node] and not related(ancestry, entries[root].node, node)
    ]

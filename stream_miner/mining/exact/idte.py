"""Exact updates: the Δ step of Tseng, Lin and Jeng's IDTE2, with upper bounds on a negative border.

The trie holds each frequent itemset with its count, and each infrequent candidate with a count or an upper
bound. An update has three steps:

1. Subtract Δ, the old baskets that name a moved node, as they were, and add them as they are now. IDTE skips
   this step, and instead drops every affected itemset: one with a node that gained or lost a descendant.
2. Add the increment, and subtract the baskets that have left.
3. Count in the old baskets only the candidates whose bound has reached the threshold, and those of itemsets
   that have just become frequent.

No step asks which case of the paper's Table 4 an itemset is in. Each case follows from them:

    case  affected  was frequent  frequent in increment  what the steps do
    1, 3     no         yes           yes, no            step 2 leaves its count exact
     2       no         no              no               its bound was under the threshold, and grows by less
                                                         than the threshold does: step 3 skips it
     4       no         no              yes              step 3, if its bound has reached the threshold
     5       yes        yes             either           steps 1 and 2 leave its count exact
     6       yes        no              yes              as case 4
     7       yes        no              no               as case 2, unless step 1 raises its bound (Lemma 4)

So the bounds prune what cases 2 and 7 do, and also those of cases 4 and 6 that stay under the threshold, for
which the paper reads the old baskets. The candidates of a new frequent itemset have no bound yet, and are all
counted in one scan. `cases.py` labels the itemsets afterwards, for the report.
"""

from dataclasses import dataclass

import numpy as np

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.counting.extension import Difference
from stream_miner.mining.exact.cumulate import explore_roots
from stream_miner.mining.exact.increment import count_difference
from stream_miner.mining.exact.listing import Listing, compare, undecided_in
from stream_miner.mining.exact.rescan import rescan
from stream_miner.mining.exact.search import Search, UpdateContext
from stream_miner.mining.exact.trie import BOUND, UNEXPLORED, Trie, new_entries
from stream_miner.mining.taxonomy.hierarchy import related

_SMALL_STATE, _MOST_NEAR = 30_000, 400  # entries
_FEW_PAIRS = 20_000
_JUST_FREQUENT = 1.25  # times the threshold


@dataclass(frozen=True, eq=False)
class Evolution:
    """What has happened since the last exact update."""

    increment: Difference  # baskets stored and removed
    delta: Difference | None  # Δ under the new taxonomy and under the old; IDTE can do without
    same_taxonomy: bool
    moved: Array
    affected: Array
    old_thresholds: Array
    increment_threshold: int  # for the report. Baskets that have left lower it, to zero or below


def follow_taxonomy(trie: Trie, evolution: Evolution, search: Search, use_delta: bool) -> None:
    """Step 1: IDTE2 with `use_delta`, else IDTE."""
    # An itemset that held a node with its ancestor was never counted, and a move may make it legal. The
    # paper takes it for infrequent and loses it; here moved nodes leave the trie and are mined afresh, in Δ.
    if evolution.same_taxonomy and len(search.thresholds) == 1:
        return
    evicted = evolution.moved if use_delta else evolution.moved | evolution.affected
    if len(search.thresholds) > 1:
        roots, evicted = trie.entries[trie.roots], evicted.copy()
        evicted[roots["node"]] |= roots["tier"] != search.tiers[roots["node"]]
    if evicted.any():
        trie.evict(evicted)
    if use_delta and evolution.delta:
        count_difference(trie, evolution.delta, search)


def compare_with_thresholds(trie: Trie, now: UpdateContext, near: Array) -> list[Listing]:
    """List the frequent entries, and find those that need step 3 or will once they pass `near`."""
    _renew_roots(trie, now.node_counts, now.search, near[0])
    return compare(trie, now, near)


def read_history(trie: Trie, now: UpdateContext, extended: list[Ragged] | None = None) -> list[Listing]:
    """Step 3, which on an empty trie mines from scratch. `extended` is every basket, if at hand.

    An itemset that it finds frequent gets a new entry, so the later listings only add to the earlier.
    """
    thresholds = near = now.search.thresholds
    # Most of a small scan's cost is fixed. So it also takes what is nearly frequent, and spares later ones.
    if len(trie.entries) < _SMALL_STATE:
        near = now.search.near
    old = compare_with_thresholds(trie, now, near)
    if not any(listing.due for listing in old):
        return old
    undecided, compared = undecided_in(old), len(trie.entries)
    entries = trie.entries.take(undecided)
    is_due, is_root = entries["count"] >= thresholds[entries["tier"]], entries["parent"] < 0
    roots, others = undecided[is_root], undecided[~is_root]
    if np.count_nonzero(~is_due & ~is_root) > _MOST_NEAR:
        near, others = thresholds, undecided[is_due & ~is_root]
    if now.counter.in_memory and len(roots) and (extended or not _are_marginal(trie, roots, now.search)):
        explore_roots(trie, roots, extended or _holding(trie, roots, now), now.search)
        roots = roots[:0]
    rescan(trie, np.concatenate([roots, others]), now, near)
    return old + compare(trie, now, thresholds, compared)


def _holding(trie: Trie, roots: Array, now: UpdateContext) -> list[Ragged]:
    """Extended baskets, among which are all that hold one of the roots."""
    if trie.entries["count"][roots].sum() > now.baskets // 2:
        return now.counter.extended()
    return [now.counter.holding(trie.entries["node"][roots])]


def _are_marginal(trie: Trie, roots: Array, search: Search) -> bool:
    """A few nodes that are only just frequent are in few frequent itemsets, which a scan finds sooner."""
    few = len(roots) * len(trie.roots) <= _FEW_PAIRS
    return few and bool(trie.entries["count"][roots].max() <= search.thresholds[0] * _JUST_FREQUENT)


def _renew_roots(trie: Trie, node_counts: Array, search: Search, near: int) -> None:
    """Once a new node is common enough to be in a frequent itemset, make a root of each that is near it."""
    rank_of = trie.ranking(search.size)[1]
    if _count_roots(trie.entries, trie.roots, rank_of, node_counts) < search.thresholds[0]:
        return
    (nodes,) = ((node_counts >= near) & (rank_of < 0)).nonzero()
    older = trie.roots
    trie.add_roots(nodes, node_counts[nodes], search.tiers[nodes])
    if len(search.thresholds) > 1:
        # Roots with a lower threshold are searched before the new ones, so they gain candidates.
        pairs = _earlier_roots(trie.entries, older, nodes, search.tiers, search.ancestry.arrays)
        parents, later = np.array(pairs, np.int64).reshape(-1, 2).T
        trie.extend([new_entries(parents, later, node_counts[later], BOUND)])


@kernel
def _count_roots(entries: Array, roots: Array, rank_of: Array, node_counts: Array) -> int:
    """Give the roots their counts. Returns the highest count of another node."""
    for root in roots:
        entries[root].count = node_counts[entries[root].node]
    highest = np.int32(0)
    for node in range(len(node_counts)):
        highest = max(highest, np.int32(np.int32(node_counts[node]) & rank_of[node] >> 31))
    return int(highest)


@kernel
def _earlier_roots(
    entries: Array, roots: Array, nodes: Array, tiers: Array, ancestry: Pair
) -> list[tuple[int, int]]:
    return [
        (np.int64(root), node)  # type: ignore[misc]
        for root in roots
        if entries[root].border_bound != UNEXPLORED
        for node in nodes
        if entries[root].tier < tiers[node] and not related(ancestry, entries[root].node, node)
    ]

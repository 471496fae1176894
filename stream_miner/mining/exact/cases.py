"""Sorts the trie's itemsets into the seven cases of the IDTE paper's Table 4. Only the report uses them."""

import numpy as np

from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.bitmaps import net_counts
from stream_miner.mining.exact.idte import Evolution
from stream_miner.mining.exact.listing import FREQUENT, Listing, table_of, undecided_in
from stream_miner.mining.exact.trie import BOUND, DROPPED
from stream_miner.mining.report import CaseCost

# [affected, was frequent, frequent in the increment]
_TABLE_4 = np.array([[[2, 4], [3, 1]], [[7, 6], [5, 5]]])


def count_cases(
    entries: Array,
    were_frequent: list[Array],
    after: list[Listing],
    settled: list[Array],
    first_new: int,
    evolution: Evolution,
) -> dict[int, CaseCost]:
    """`were_frequent` are runs of positions, and `settled` the states that the undecided entries came to.

    The entries from `first_new` on were made by reading the history.
    """
    states, undecided = np.concatenate([listing.states for listing in after]), undecided_in(after)
    recounted = entries["recounted"] & (np.arange(len(states)) >= first_new)
    recounted[undecided], states[undecided] = states[undecided] == BOUND, np.concatenate(settled)
    kept = np.flatnonzero(states != DROPPED)
    run = np.rec.fromarrays([kept, *(entries[name][kept] for name in ("parent", "node", "count"))], FREQUENT)
    longest = int(entries["size"][kept].max(initial=1))
    itemsets = table_of([Listing(states, np.asarray(run, FREQUENT), longest, undecided, 0)], 0).nodes

    affected = np.append(evolution.affected | evolution.moved, False)[itemsets].any(axis=1)
    was_frequent = np.isin(kept, np.concatenate(were_frequent))
    in_increment = net_counts(itemsets, evolution.increment) >= evolution.increment_threshold
    cases = _TABLE_4[affected.astype(int), was_frequent.astype(int), in_increment.astype(int)]
    held, scanned = (np.bincount(some, minlength=8) for some in (cases, cases[recounted[kept]]))
    return {case: CaseCost(int(held[case]), int(scanned[case])) for case in range(1, 8)}

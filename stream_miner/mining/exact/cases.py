"""Sorts the trie's itemsets into the seven cases of the IDTE paper's Table 4. Only the report uses them."""

import numpy as np

from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.counting.bitmaps import net_counts
from stream_miner.mining.exact.idte import Evolution
from stream_miner.mining.exact.trie import TrieState, itemsets_at
from stream_miner.mining.report import CaseCost

_TABLE_4 = np.array(
    [[[2, 4], [3, 1]], [[7, 6], [5, 5]]]
)  # [affected, was frequent, frequent in the increment]


def count_cases(
    entries: Array, before: TrieState, after: TrieState, evolution: Evolution
) -> dict[int, CaseCost]:
    """`before` is the state between Δ and the increment."""
    known, gains = len(before.counts), after.counts.copy()
    gains[:known] -= before.counts
    # A count that is new, or has replaced a bound, does not show what the increment added.
    unknown = np.flatnonzero(after.kept & (after.recounted | (np.arange(len(gains)) >= known)))
    gains[unknown] = net_counts(itemsets_at(entries, unknown), evolution.increment)
    node_gains = np.zeros(len(evolution.moved), np.int64)
    evolution.increment.apply_to(node_gains)
    least, affected = evolution.increment_threshold, evolution.affected | evolution.moved
    totals = _count(entries, before.frequent, after, (gains >= least, node_gains >= least), affected)
    return {case: CaseCost(*totals[case].tolist()) for case in range(1, 8)}


@kernel
def _count(
    entries: Array, was_frequent: Array, after: TrieState, in_increment: tuple[Array, Array], affected: Array
) -> Array:
    totals, is_affected = np.zeros((8, 2), np.int64), np.empty(len(entries), np.uint8)
    for position in range(len(entries)):
        node, parent = entries[position].node, entries[position].parent
        is_affected[position] = affected[node] or (parent >= 0 and is_affected[parent])
        was = position < len(was_frequent) and was_frequent[position]
        now = in_increment[0][position] if parent >= 0 else in_increment[1][node]
        case = _TABLE_4[is_affected[position], np.uint8(was), np.uint8(now)]
        totals[case, 0] += after.kept[position]
        totals[case, 1] += after.kept[position] & after.recounted[position]
    return totals

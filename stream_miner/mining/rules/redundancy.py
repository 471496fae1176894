"""Finds the rules that are no more confident than one with the same consequent and less antecedent."""

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.compiler.kernels import inner, kernel
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.splits import Splits


def redundant(splits: Splits, table: ItemsetTable) -> NDArray[np.bool_]:
    """A mask over the splits.

    A shorter split that is at least as confident meets the confidence threshold and the constraints
    too, so it is a rule just when its itemset is frequent. The table alone tells; no rules are paired.
    """
    return _has_simpler_rule(
        splits.itemset, splits.antecedent, table.nodes, table.subsets, table.counts, table.frequent
    )


@kernel
def _has_simpler_rule(
    itemsets: NDArray[np.int32],
    antecedents: NDArray[np.int32],
    nodes: NDArray[np.int32],
    subsets: NDArray[np.int32],
    counts: NDArray[np.int64],
    frequent: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    width = nodes.shape[1]
    verdicts = np.zeros(len(itemsets), np.bool_)
    stack = np.empty((width * width + 1, 3), np.int64)
    for rule in range(len(itemsets)):
        both, leading = counts[itemsets[rule]], counts[antecedents[rule]]
        stack[0, 0], stack[0, 1], stack[0, 2] = itemsets[rule], antecedents[rule], width
        top = 1
        while top and not verdicts[rule]:
            top -= 1
            itemset, antecedent, end = stack[top, 0], stack[top, 1], stack[top, 2]
            in_itemset = 0
            for position in range(end):  # only left of the last node dropped, to reach each part once
                part = subsets[antecedent, position]
                if part < 0:
                    break
                while nodes[itemset, in_itemset] != nodes[antecedent, position]:
                    in_itemset += 1
                shorter = subsets[itemset, in_itemset]
                if frequent[shorter] and _fraction_at_least(counts[shorter], counts[part], both, leading):
                    verdicts[rule] = True
                    break
                stack[top, 0], stack[top, 1], stack[top, 2] = shorter, part, position
                top += 1
    return verdicts


@inner
def _fraction_at_least(a: int, b: int, c: int, d: int) -> bool:
    """Whether a/b >= c/d. Floats decide a wide gap, and wrapping integers hold a narrow one exactly."""
    gap = float(a) * d - float(c) * b
    if abs(gap) > 2.0**62:
        return gap > 0
    return bool(np.int64(np.uint64(a) * np.uint64(d) - np.uint64(c) * np.uint64(b)) >= 0)

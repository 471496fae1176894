"""Derives rules, as splits of the frequent itemsets into an antecedent and a consequent."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.compiler.kernels import inner, kernel
from stream_miner.mining.itemsets import ItemsetTable, TooManyItemsetsError
from stream_miner.mining.rules.constraints import allowed_nodes
from stream_miner.mining.rules.settings import RuleSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.thresholds import least_count


class TooManyRulesError(TooManyItemsetsError):
    """Handled like too many itemsets: nothing is truncated, and other settings recover."""


@dataclass(frozen=True, eq=False)
class Splits:
    """For each rule, the rows of an ItemsetTable that hold its whole itemset and its two sides."""

    itemset: NDArray[np.int32]
    antecedent: NDArray[np.int32]
    consequent: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.itemset)

    def take(self, index_or_mask: NDArray[Any]) -> "Splits":
        return Splits(
            self.itemset[index_or_mask], self.antecedent[index_or_mask], self.consequent[index_or_mask]
        )


def derive_splits(
    table: ItemsetTable, catalogue: Catalogue, settings: RuleSettings, min_confidence: Fraction
) -> Splits:
    """The confident splits that the constraints and `retired` allow, in ascending order of itemset row."""
    itemsets = np.flatnonzero(table.frequent & (table.sizes > 1))
    needed = least_count(min_confidence, table.counts)
    may_lead = allowed_nodes(settings.antecedent, catalogue)
    may_follow = allowed_nodes(settings.consequent, catalogue)
    width = table.nodes.shape[1]
    longest = min(settings.max_consequent or width, width)

    # One split per node is room enough for single consequents; larger ones may take a few tries.
    room = len(itemsets) * width
    while True:
        room = min(room, settings.max_rules)
        out = np.empty((3, room), np.int32)
        found = _split_itemsets(
            itemsets, table.nodes, table.subsets, table.counts, needed, may_lead, may_follow, longest, out
        )
        if found <= room:
            return Splits(*out[:, :found].copy())
        if room == settings.max_rules:
            raise TooManyRulesError(
                f"There are more than {settings.max_rules:,} rules. Raise min_confidence or min_support, "
                "set a lower max_consequent or max_length, or raise max_rules."
            )
        room *= 4


@kernel
def _split_itemsets(
    itemsets: NDArray[np.int64],
    nodes: NDArray[np.int32],
    subsets: NDArray[np.int32],
    counts: NDArray[np.int64],
    needed: NDArray[np.int64],
    may_lead: NDArray[np.bool_],
    may_follow: NDArray[np.bool_],
    longest: int,
    out: NDArray[np.int32],
) -> int:
    """Fills `out` and returns the number of splits, or one more than fits.

    A consequent is a bit mask of positions in the itemset. Moving a node into it cannot raise the
    confidence, so only confident consequents grow, and the work follows the number of rules.
    """
    width = nodes.shape[1]
    stack = np.empty((width * width + 1, 2), np.int64)
    found = 0
    for itemset in itemsets:
        size = forced = forced_size = movable = 0
        while size < width and nodes[itemset, size] >= 0:
            if not may_lead[nodes[itemset, size]]:
                forced |= 1 << size
                forced_size += 1
            if may_follow[nodes[itemset, size]]:
                movable |= 1 << size
            size += 1
        most = min(longest, size - 1)
        if forced & ~movable or forced_size > most:
            continue
        free = movable & ~forced
        stack[0, 0], stack[0, 1] = forced, forced_size
        top = 1
        while top:
            top -= 1
            consequent, length = stack[top, 0], stack[top, 1]
            if consequent:
                antecedent = _without(subsets, itemset, size, consequent)
                if counts[itemset] < needed[antecedent]:
                    continue
                if found == out.shape[1]:
                    return found + 1
                out[0, found] = itemset
                out[1, found] = antecedent
                out[2, found] = _without(subsets, itemset, size, ~consequent)
                found += 1
            if length < most:
                for position in range(size):
                    bit = 1 << position
                    if bit & free and bit > consequent & free:  # ascending, to reach each mask once
                        stack[top, 0], stack[top, 1] = consequent | bit, length + 1
                        top += 1
    return found


@inner
def _without(subsets: NDArray[np.int32], row: int, size: int, positions: int) -> int:
    # From the right, so that the positions still to drop do not shift.
    for position in range(size - 1, -1, -1):
        if positions >> position & 1:
            row = subsets[row, position]
    return row

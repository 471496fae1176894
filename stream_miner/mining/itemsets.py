"""Itemsets and their counts in arrays, with look-up by content."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_miner.errors import RefusedError
from stream_miner.mining.compiler.kernels import Array, in_threads, inner, kernel
from stream_miner.mining.compiler.lazy import cached_property

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ROWS_PER_JOB = 1 << 15


class TooManyItemsetsError(RefusedError):
    @classmethod
    def past(cls, limit: int) -> "TooManyItemsetsError":
        return cls(
            f"there are more than {limit:,} itemsets, the limit set by max_itemsets: "
            "raise min_support or min_count, lower max_length, or raise max_itemsets"
        )


@dataclass(frozen=True, eq=False)
class ItemsetTable:
    """Each row of `nodes` ascends by code and is padded with -1.

    `frequent` is false for a subset that is counted only for the confidence and lift of rules.
    """

    nodes: Array
    counts: Array
    baskets: int
    frequent: Array
    exact: Array

    @classmethod
    def of(cls, nodes: Array, counts: Array, baskets: int) -> "ItemsetTable":
        """A table of frequent itemsets with exact counts."""
        every = np.ones(len(counts), np.bool_)
        return cls(nodes, counts, baskets, every, every)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def sizes(self) -> Array:
        return np.asarray((self.nodes >= 0).sum(axis=1, dtype=np.int32))

    @cached_property
    def _slots(self) -> Array:
        return _index(self.nodes, 2 << len(self).bit_length())

    def find(self, rows: Array) -> Array:
        """The position of each given itemset, or -1. The rows may be of any width."""
        return _find_rows(self.nodes, self._slots, np.ascontiguousarray(rows, np.int32))

    @cached_property
    def subsets(self) -> Array:
        """For each itemset and each of its nodes, the position of the itemset without that node, or -1."""
        subsets, slots = np.full(self.nodes.shape, -1, np.int32), self._slots
        firsts = range(0, len(self), _ROWS_PER_JOB)
        in_threads(
            lambda first: _find_subsets(self.nodes, slots, first, subsets[first:][:_ROWS_PER_JOB]), firsts
        )
        return subsets

    def take(self, rows: Array) -> "ItemsetTable":
        return ItemsetTable(
            self.nodes[rows], self.counts[rows], self.baskets, self.frequent[rows], self.exact[rows]
        )

    def recounted(self, counts: Array, baskets: int, frequent: Array, exact: Array) -> "ItemsetTable":
        """The same itemsets with other counts, sharing whatever look-ups have been built."""
        table = ItemsetTable(self.nodes, counts, baskets, frequent, exact)
        vars(table).update(
            {name: vars(self)[name] for name in ("sizes", "_slots", "subsets") if name in vars(self)}
        )
        return table

    def closed(self) -> "ItemsetTable":
        """The itemsets that have no superset here with the same count."""
        return self._without(column[self.counts[column] == self.counts] for column in self.subsets.T)

    def maximal(self) -> "ItemsetTable":
        """The itemsets that have no superset here."""
        return self._without(self.subsets.T)

    def _without(self, row_lists: Iterable[Array]) -> "ItemsetTable":
        kept = np.ones(len(self) + 1, np.bool_)  # the extra element takes the -1s
        for rows in row_lists:
            kept[rows] = False
        return self.take(kept[:-1])

    def has_longer_candidate(self) -> bool:
        """Whether some itemset one node wider than the table, of three at least, has all its subsets here."""
        longest = np.flatnonzero(self.nodes[:, -1] >= 0)
        prefixes = self.nodes[longest, :-1]
        groups = ItemsetTable.of(prefixes, longest, 0).find(prefixes)
        order = np.argsort(groups, kind="stable")
        return _any_join(self.nodes, self._slots, longest[order], groups[order])


@inner
def _hash(rows: Array, row: int, skipped: int) -> Any:
    state = np.uint64(0)
    for column in range(rows.shape[1]):
        if column != skipped and rows[row, column] >= 0:
            state = (state + np.uint64(rows[row, column] + 1)) * _MULTIPLIER
            state ^= state >> np.uint64(29)
    return np.int64((state * _MULTIPLIER) >> np.uint64(32))


@inner
def _find(nodes: Array, slots: Array, rows: Array, row: int, skipped: int) -> int:
    """The position in `nodes` of `rows[row]` without the column `skipped`."""
    at = _hash(rows, row, skipped) & (len(slots) - 1)
    while slots[at] >= 0:
        for column in range(max(nodes.shape[1], rows.shape[1])):
            source = column + (column >= skipped)
            held = nodes[slots[at], column] if column < nodes.shape[1] else -1
            if held != (rows[row, source] if source < rows.shape[1] else -1):
                break
        else:
            break
        at = (at + 1) & (len(slots) - 1)
    position: int = slots[at]
    return position


@kernel
def _index(nodes: Array, size: int) -> Array:
    slots = np.full(size, -1, np.int32)
    for row in range(len(nodes)):
        at = _hash(nodes, row, nodes.shape[1]) & (size - 1)
        while slots[at] >= 0:
            at = (at + 1) & (size - 1)
        slots[at] = row
    return slots


@kernel
def _find_rows(nodes: Array, slots: Array, rows: Array) -> Array:
    found = np.empty(len(rows), np.int32)
    for row in range(len(rows)):
        found[row] = _find(nodes, slots, rows, row, rows.shape[1])
    return found


@kernel
def _find_subsets(nodes: Array, slots: Array, first: int, subsets: Array) -> None:
    for row in range(len(subsets)):
        for column in range(nodes.shape[1]):
            if nodes[first + row, column] >= 0:
                subsets[row, column] = _find(nodes, slots, nodes, first + row, column)


@kernel
def _any_join(nodes: Array, slots: Array, longest: Array, prefixes: Array) -> bool:
    size = nodes.shape[1]
    joined = np.empty((1, size + 1), np.int32)
    for left in range(len(longest)):
        for column in range(size - 1):
            joined[0, column] = nodes[longest[left], column]
        for right in range(left + 1, len(longest)):
            if prefixes[right] != prefixes[left]:
                break
            one, other = nodes[longest[left], size - 1], nodes[longest[right], size - 1]
            joined[0, size - 1], joined[0, size] = min(one, other), max(one, other)
            for skipped in range(size - 1):
                if _find(nodes, slots, joined, 0, skipped) < 0:
                    break
            else:
                return True
    return False

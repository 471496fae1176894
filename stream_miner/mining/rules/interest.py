"""R-interesting rules (Srikant and Agrawal, VLDB 1995).

An ancestor of a rule is a rule with some of its nodes replaced by their ancestors, one for one. A rule
is kept if its support or its confidence is R times what each of its closest kept ancestors predicts.
Rules are judged in rounds, the most general first, so that every ancestor already has its verdict.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.compiler.kernels import inner, kernel
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.comparisons import product_at_least
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.taxonomy.catalogue import Catalogue

Ints = NDArray[np.int64]


class _PairMap(NamedTuple):
    """Maps two numbers to a value. The entries of a first number are a run, sorted by the second."""

    starts: Ints
    seconds: Ints
    values: Ints


class _Lattice(NamedTuple):
    """What it takes to find the itemsets above an itemset."""

    nodes: NDArray[np.int32]
    ancestry_starts: Ints
    ancestry: NDArray[np.int32]
    extensions: _PairMap  # (1 + a row, or 0 for the empty set; a node) -> the row with that node too


class _Judged(NamedTuple):
    """The kept rules so far. Those closest above a kept rule are `closest[first[rule]:end[rule]]`."""

    kept: NDArray[np.bool_]
    is_antecedent: NDArray[np.bool_]
    is_consequent: NDArray[np.bool_]
    first: Ints
    end: Ints
    closest: Ints


def interesting(
    splits: Splits, table: ItemsetTable, catalogue: Catalogue, ratio: Fraction
) -> NDArray[np.bool_]:
    """A mask over the splits."""
    rows, total = len(table.counts), len(splits)
    rule_of = _pair_map(splits.antecedent, splits.consequent, np.arange(total), rows)
    ancestry = catalogue.ancestry
    lattice = _Lattice(table.nodes, ancestry.starts, ancestry.values, _extensions(splits, table))
    node_counts = _node_counts(table, catalogue)
    kept, first, end = np.zeros(total, np.bool_), np.zeros(total, np.int64), np.zeros(total, np.int64)
    judged = _Judged(kept, np.zeros(rows, np.bool_), np.zeros(rows, np.bool_), first, end, first[:0])

    # A node has more ancestors than any node above it, so an ancestor rule has a smaller depth.
    row_depths = np.append(ancestry.lengths, 0)[table.nodes].sum(axis=1)
    depths = row_depths[splits.itemset[rule_of.values]]
    for depth in np.flatnonzero(np.bincount(depths)):
        rules = rule_of.values[depths == depth]
        sides = splits.antecedent[rules], splits.consequent[rules]
        lengths, closest = _closest_kept_ancestors(*sides, lattice, rule_of, judged)
        below = np.repeat(rules, lengths)
        kept[rules] = True
        surprising = _surprising(splits.take(below), splits.take(closest), table, node_counts, ratio)
        kept[below[~surprising]] = False

        rules, lengths = rules[kept[rules]], lengths[kept[rules]]
        judged.is_antecedent[splits.antecedent[rules]] = True
        judged.is_consequent[splits.consequent[rules]] = True
        end[rules] = len(judged.closest) + np.cumsum(lengths)
        first[rules] = end[rules] - lengths
        judged = judged._replace(closest=np.append(judged.closest, closest[kept[below]]))
    return kept


def _surprising(
    rules: Splits, ancestors: Splits, table: ItemsetTable, node_counts: Ints, ratio: Fraction
) -> NDArray[np.bool_]:
    """Whether each rule's support or confidence is `ratio` times what the ancestor beside it predicts.

    Nodes that were not replaced stand on both sides of the inequality and cancel.
    """

    def factors(one: Splits, other: Splits) -> tuple[list[Ints], list[Ints]]:
        count = table.counts[one.itemset]
        of_support = [count, *node_counts[:, other.itemset]]
        return of_support, [count, table.counts[other.antecedent], *node_counts[:, other.consequent]]

    support, confidence = factors(rules, ancestors)
    expected_support, expected_confidence = factors(ancestors, rules)
    by_support = product_at_least(support, ratio, expected_support)
    return by_support | product_at_least(confidence, ratio, expected_confidence)


def _node_counts(table: ItemsetTable, catalogue: Catalogue) -> Ints:
    """At [j, row], the count of the row's j-th node; 1 for padding."""
    singles = table.sizes == 1
    by_code = np.ones(catalogue.size + 1, np.int64)
    by_code[table.nodes[singles, 0]] = table.counts[singles]
    return np.ascontiguousarray(by_code[table.nodes.T])


def _extensions(splits: Splits, table: ItemsetTable) -> _PairMap:
    longest_side = max(table.sizes[side].max(initial=0) for side in (splits.antecedent, splits.consequent))
    rows, positions = np.nonzero((table.nodes >= 0) & (table.sizes <= longest_side)[:, None])
    shorter = table.subsets[rows, positions] + 1
    return _pair_map(shorter, table.nodes[rows, positions], rows, len(table.counts) + 1)


def _pair_map(firsts: NDArray[np.int32], seconds: NDArray[np.int32], values: Ints, size: int) -> _PairMap:
    order = np.argsort(firsts.astype(np.int64) << 32 | seconds)
    starts = np.append(0, np.cumsum(np.bincount(firsts, minlength=size)))
    return _PairMap(starts, seconds[order].astype(np.int64), values[order])


@kernel
def _closest_kept_ancestors(
    antecedents: NDArray[np.int32],
    consequents: NDArray[np.int32],
    lattice: _Lattice,
    rule_of: _PairMap,
    judged: _Judged,
) -> tuple[Ints, Ints]:
    """How many each rule has, and all of them end to end. Equal antecedents should be adjacent."""
    rows = len(lattice.nodes)
    leading, following = np.empty(rows + 1, np.int64), np.empty(rows + 1, np.int64)
    seen = np.zeros(rows, np.bool_)
    ancestors = np.empty(len(judged.kept), np.int64)
    shadowed_for = np.full(len(judged.kept), -1, np.int32)
    lengths = np.zeros(len(antecedents), np.int64)
    closest = np.empty(len(antecedents), np.int64)
    total = leading_end = 0
    for i in range(len(antecedents)):
        if i == 0 or antecedents[i] != antecedents[i - 1]:
            leading_end = _generalise(antecedents[i], lattice, judged.is_antecedent, seen, leading)
        following_end = _generalise(consequents[i], lattice, judged.is_consequent, seen, following)
        found = 0
        for x in range(leading_end):
            for y in range(following_end):
                ancestor = _look_up(rule_of, leading[x], following[y])
                if ancestor >= 0 and judged.kept[ancestor]:
                    ancestors[found] = ancestor
                    found += 1
                    # Any kept ancestor that is not closest here is closest to another kept ancestor.
                    for above in range(judged.first[ancestor], judged.end[ancestor]):
                        shadowed_for[judged.closest[above]] = i
        if total + found > len(closest):
            closest = np.concatenate((closest, np.empty(total + found, np.int64)))
        for k in range(found):
            if shadowed_for[ancestors[k]] != i:
                closest[total] = ancestors[k]
                total += 1
                lengths[i] += 1
    return lengths, closest[:total]


@inner
def _generalise(
    row: int, lattice: _Lattice, wanted: NDArray[np.bool_], seen: NDArray[np.bool_], out: Ints
) -> int:
    """Puts in `out` the wanted rows that replace each node of `row` by itself or an ancestor; counts them."""
    out[0] = -1
    start, end, total = 0, 1, 1
    for position in range(lattice.nodes.shape[1]):
        node = lattice.nodes[row, position]
        if node < 0:
            break
        for partial in range(start, end):
            for k in range(lattice.ancestry_starts[node], lattice.ancestry_starts[node + 1]):
                longer = _look_up(lattice.extensions, out[partial] + 1, lattice.ancestry[k])
                if longer >= 0 and not seen[longer]:
                    seen[longer] = True
                    out[total] = longer
                    total += 1
        start, end = end, total
    found = 0
    for k in range(1, total):
        seen[out[k]] = False
        if k >= start and wanted[out[k]]:
            out[found] = out[k]
            found += 1
    return found


@inner
def _look_up(pairs: _PairMap, first: int, second: int) -> int:
    low, high = pairs.starts[first], pairs.starts[first + 1]
    while low < high:
        middle = (low + high) >> 1
        if pairs.seconds[middle] == second:
            return int(pairs.values[middle])
        if pairs.seconds[middle] < second:
            low = middle + 1
        else:
            high = middle
    return -1

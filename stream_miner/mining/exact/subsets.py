"""With per-node supports a frequent itemset can have subsets that are not. Rules need their counts too."""

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.bitmaps import net_counts
from stream_miner.mining.counting.counter import Counter
from stream_miner.mining.counting.extension import Difference
from stream_miner.mining.itemsets import ItemsetTable


def with_subsets(
    frequent: ItemsetTable, node_counts: Array, counter: Counter, last: tuple[ItemsetTable, Difference] | None
) -> ItemsetTable:
    """Add the missing subsets. Those in the `last` table need only the difference since, not history."""
    missing = _missing_subsets(frequent)
    counts = node_counts[missing[:, 0]]
    unknown = (missing >= 0).sum(axis=1) > 1
    if last:
        table, difference = last
        rows = table.find(missing)
        kept = unknown & (rows >= 0)
        counts[kept] = table.counts[rows[kept]] + net_counts(missing[kept], difference)
        unknown &= ~kept
    held = missing[unknown] >= 0
    itemsets = Ragged.of_lengths(held.sum(axis=1), missing[unknown][held])
    counts[unknown], _ = counter.count(itemsets, Ragged.blank(len(itemsets)))
    listed = np.arange(len(frequent) + len(missing)) < len(frequent)
    nodes, counts = np.concatenate([frequent.nodes, missing]), np.concatenate([frequent.counts, counts])
    return ItemsetTable(nodes, counts, frequent.baskets, listed, np.ones_like(listed))


def _missing_subsets(table: ItemsetTable) -> Array:
    width = table.nodes.shape[1]
    found = [table.nodes[:0]]
    for size in range(width, 1, -1):
        supersets = np.concatenate([table.nodes[table.sizes == size], found[-1]])
        subsets = np.full((size, len(supersets), width), -1, np.int32)
        for column in range(size):
            subsets[column, :, :-1] = np.delete(supersets, column, axis=1)
        rows = subsets.reshape(-1, width)
        rows = rows[table.find(rows) < 0]
        first_of_its_kind = ItemsetTable.of(rows, rows[:, 0], 0).find(rows) == np.arange(len(rows))
        found.append(rows[first_of_its_kind])
    return np.concatenate(found)

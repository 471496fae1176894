"""The maximal itemsets that ZigZag's search has found, and look-ups of those that hold its current head.

The look-ups use GenMax's progressive focusing: each depth of the search narrows the list of the depth above.
"""

from typing import Any

import numpy as np

from stream_miner.mining.compiler.kernels import Array, inner

NONE = -1

# An itemset's nodes are the cells start..end.
ITEMSET = np.dtype([("start", np.int64), ("end", np.int64), ("count", np.int64)])
# `previous` chains the cells that have the same node.
CELL = np.dtype([("node", np.int32), ("itemset", np.int32), ("previous", np.int64)])
# Itemsets, cells, the last cell of each node, and the focus: the itemsets that hold the head's first node,
# arranged so that those which hold more of the head come later.
Found = tuple[Array, Array, Array, Array]


@inner
def add(found: Found, at: Any, path: Array, count: int) -> None:
    """List the head as a maximal itemset."""
    itemsets, cells, last_cell, focus = found
    itemset = itemsets[at.itemsets]
    itemset.start, itemset.end, itemset.count = at.cells, at.cells + at.depth, count
    for depth in range(1, at.depth + 1):
        cell, node = cells[at.cells], path[depth].node
        cell.node, cell.itemset, cell.previous = node, at.itemsets, last_cell[node]
        last_cell[node] = at.cells
        at.cells += 1
    if at.focused:
        focus[at.focus_end] = at.itemsets
        at.focus_end += 1
    at.itemsets += 1


@inner
def best_cover(found: Found, at: Any, path: Array, level: Array) -> tuple[int, int]:
    """Of the itemsets that hold the head, the one with most of its combine set, and how much of it."""
    itemsets, focus, untried = found[0], found[3], path[at.depth].untried
    # On dense data the last one found is often the answer, which spares narrowing a long list.
    covers = at.itemsets > 0 and _overlap(found, at.itemsets - 1, level, at.depth) == untried
    for depth in range(at.depth, 0, -1):
        covers = covers and holds(found, at.itemsets - 1, path[depth].node)
    if covers:
        return at.itemsets - 1, untried
    _narrow(found, at, path)
    best, most = NONE, -1
    for itemset in focus[path[at.depth].focus_start : at.focus_end]:
        if itemsets[itemset].end - itemsets[itemset].start - at.depth > most:
            covered = _overlap(found, itemset, level, at.depth)
            best, most = (itemset, covered) if covered > most else (best, most)
            if covered == untried:
                break
    return best, most


@inner
def _overlap(found: Found, itemset: int, level: Array, depth: int) -> int:
    covered = 0
    for cell in range(np.uint64(found[0][itemset].start), np.uint64(found[0][itemset].end)):
        covered += level[np.uint32(found[1][cell].node)] == depth
    return covered


@inner
def _narrow(found: Found, at: Any, path: Array) -> None:
    """Bring the focus from depth `at.focused` to the whole head."""
    _, cells, last_cell, focus = found
    if at.focused == 0:
        at.focused, at.focus_end, cell = 1, 0, last_cell[path[1].node]
        while cell != NONE:
            focus[at.focus_end], cell = cells[cell].itemset, cells[cell].previous
            at.focus_end += 1
    while at.focused < at.depth:
        start = at.focus_end
        for position in range(at.focus_end - 1, path[at.focused].focus_start - 1, -1):
            if holds(found, focus[position], path[at.focused + 1].node):
                start -= 1
                focus[position], focus[start] = focus[start], focus[position]
        at.focused += 1
        path[at.focused].focus_start = start


@inner
def holds(found: Found, itemset: int, node: int) -> bool:
    held = False
    for cell in range(np.uint64(found[0][itemset].start), np.uint64(found[0][itemset].end)):
        held |= found[1][cell].node == node
    return held

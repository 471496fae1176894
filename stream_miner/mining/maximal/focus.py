"""How ZigZag's search uses the maximal itemsets it has found: look-ahead and progressive focusing."""

from stream_miner.mining.compiler.kernels import inner
from stream_miner.mining.maximal.state import NONE, Found, Search


@inner
def look_ahead(search: Search, found: Found) -> bool:
    """Whether the head with its whole combine set lies in an itemset found before.

    If not, a new maximal itemset must hold a node outside the nearest one, so such a node goes next.
    Without that, a node and its ancestor in the combine set would defeat every look-ahead.
    """
    at, tree, step = search.at, search.tree, search.path[search.at.depth]
    untried = tree[step.entry].combined - step.next
    if at.depth == 0 or at.depth + untried >= at.max_length:
        return False
    if step.extensible:
        return True
    cover, covered = best_cover(search, found)
    if cover != NONE and covered < untried and not step.ordered:
        for index in range(step.next, step.stop):
            if _cell_of(found, cover, tree[index].node) == NONE:
                for ahead in range(index, step.next, -1):
                    tree[ahead].node, tree[ahead - 1].node = tree[ahead - 1].node, tree[ahead].node
                    tree[ahead].count, tree[ahead - 1].count = tree[ahead - 1].count, tree[ahead].count
                break
    return bool(covered == untried)


@inner
def best_cover(search: Search, found: Found) -> tuple[int, int]:
    """Of the found itemsets that hold the head, the one with most of its combine set, and how much."""
    _focus(search, found)
    depth, step = search.at.depth, search.path[search.at.depth]
    untried = search.tree[step.entry].combined - step.next
    best, most = NONE, -1
    for position in range(step.focus_start, found.at.focus_end):
        itemset = found.focus[position]
        if found.starts[itemset + 1] - found.starts[itemset] - depth > most:
            covered = 0
            for cell in range(found.starts[itemset], found.starts[itemset + 1]):
                covered += search.level[found.nodes[cell]] == depth
            if covered > most:
                best, most = itemset, covered
            if covered == untried:
                break
    return best, most


@inner
def _focus(search: Search, found: Found) -> None:
    """Progressive focusing: narrow the found itemsets, a node at a time, to those that hold the head."""
    at, focus = found.at, found.focus
    if at.focused == 0:
        at.focused, at.focus_end, itemset = 1, 0, found.last[search.head[0]]
        while itemset != NONE:
            focus[at.focus_end] = itemset
            at.focus_end += 1
            itemset = found.previous[_cell_of(found, itemset, search.head[0])]
    while at.focused < search.at.depth:
        start = at.focus_end
        for position in range(at.focus_end - 1, search.path[at.focused].focus_start - 1, -1):
            if _cell_of(found, focus[position], search.head[at.focused]) != NONE:
                start -= 1
                focus[position], focus[start] = focus[start], focus[position]
        at.focused += 1
        search.path[at.focused].focus_start = start


@inner
def record(search: Search, found: Found) -> None:
    """List the head as a maximal itemset, its nodes in ascending order."""
    at, depth = found.at, search.at.depth
    start = found.starts[at.itemsets]
    for size, node in enumerate(search.head[:depth]):
        cell = start + size
        while cell > start and found.nodes[cell - 1] > node:
            found.nodes[cell], found.previous[cell] = found.nodes[cell - 1], found.previous[cell - 1]
            cell -= 1
        found.nodes[cell], found.previous[cell] = node, found.last[node]
        found.last[node] = at.itemsets
    found.counts[at.itemsets] = search.tree[search.path[depth].entry].count
    if at.focused > 0:
        found.focus[at.focus_end] = at.itemsets
        at.focus_end += 1
    at.itemsets += 1
    found.starts[at.itemsets] = start + depth


@inner
def _cell_of(found: Found, itemset: int, node: int) -> int:
    for cell in range(found.starts[itemset], found.starts[itemset + 1]):
        if found.nodes[cell] == node:
            return cell
    return NONE

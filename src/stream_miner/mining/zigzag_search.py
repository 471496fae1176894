"""ZigZag's backtracking search for maximal itemsets, guided by the tree that the last search left.

The search is a loop over explicit state, so that it can pause when an array is full.
"""

import numpy as np

from stream_miner.mining.compiled import Array, inner, kernel, popcount, related
from stream_miner.mining.zigzag_state import NONE, Found, Projection, Record, Search

MAX_KEPT_COUNTS = 2_000_000
# A candidate gets an entry from this share of the threshold up. Rarer ones share an upper bound.
KEPT_SHARE = 0.4
# Projecting on a head's first node costs about as much as this many projections on longer heads.
NARROW_PROJECTIONS = 8

_AS_BEFORE, _OUTSIDE = 1 << 32, 2 << 32


@kernel
def backtrack(search: Search, found: Found, kept: Record, changes: Projection, history: Projection) -> bool:
    """Search on. Returns True when done, and False when `search.tree` or `found` needs more room."""
    at, tree, path = search.at, search.tree, search.path
    while at.depth >= 0:
        if (
            at.end + len(search.candidates) > len(tree)
            or found.at.itemsets == len(found.counts)
            or found.starts[found.at.itemsets] + len(search.head) > len(found.nodes)
        ):
            return False
        parent = path[at.depth]
        if parent.next == parent.stop or _look_ahead(search, found):
            _retreat(search)
            continue

        entry = tree[parent.next]
        search.head[at.depth] = entry.node
        search.level[entry.node] = at.depth - 1
        changes.at.ready = min(changes.at.ready, at.depth)
        history.at.ready = min(history.at.ready, at.depth)
        found.at.focused = min(found.at.focused, at.depth)
        at.depth += 1
        step = path[at.depth]
        step.entry, step.extensible = parent.next, parent.extensible
        parent.next += 1

        _count_candidates(search, kept, changes, history)
        if not _combine(search):
            _sort(tree[entry.first : entry.end], search.places)
        _choose_branches(search)
        if at.depth == at.max_length:
            at.cut_short |= entry.combined > entry.first
            step.stop = step.next
            _record(search, found)
        elif entry.combined == entry.first and not step.extensible and _best_cover(search, found)[0] == NONE:
            _record(search, found)
    return True


@inner
def _retreat(search: Search) -> None:
    at, step = search.at, search.path[search.at.depth]
    entry = search.tree[step.entry]
    for untried in range(step.next, entry.combined):
        search.level[search.tree[untried].node] = at.depth - 1
        search.tree[untried].first = NONE
    if at.depth > 0 and (at.end > MAX_KEPT_COUNTS or entry.others == NONE):
        at.end, entry.first = entry.first, NONE
    at.depth -= 1


@inner
def _count_candidates(search: Search, kept: Record, changes: Projection, history: Projection) -> None:
    """Give the head's candidates their entries, reading history only for what the last search left open."""
    at, tally, step = search.at, search.tally, search.path[search.at.depth]
    entry, first, step.ordered = search.tree[step.entry], at.end, 0
    if at.depth == at.max_length and at.cut_short:
        entry.others = NONE
    else:
        if entry.first != NONE:
            counted = search.candidates[: _count(changes, search)]
            for index in range(entry.first, entry.end):
                node = kept[index].node
                if search.level[node] == at.depth - 1:
                    search.tree[at.end] = kept[index]
                    search.tree[at.end].count += tally[node]
                    tally[node] = 0
                    at.end += 1
                    step.ordered += index < entry.combined
            at.reused += at.end - first
            entry.others += _take_largest(tally, counted)
        if entry.first == NONE or entry.others >= at.threshold:
            counted = search.candidates[: _count(history, search)]
            at.recounted += len(counted)
            for index in range(first, at.end):
                tally[search.tree[index].node] = 0
            for node in counted:
                if tally[node] >= KEPT_SHARE * at.threshold:
                    new = search.tree[at.end]
                    new.node, new.count, new.first = node, tally[node], NONE
                    tally[node] = 0
                    at.end += 1
            entry.others = _take_largest(tally, counted)
    entry.first, entry.end = first, at.end


@inner
def _take_largest(tally: Array, nodes: Array) -> int:
    largest = 0
    for node in nodes:
        largest = max(largest, tally[node])
        tally[node] = 0
    return largest


@inner
def _combine(search: Search) -> bool:
    """Form the head's combine set and give each candidate a place. Returns whether they are in order.

    Newcomers go first, rarest first. The others keep their order, so that no branch of the last search
    meets a candidate that it did not count.
    """
    at, step, places = search.at, search.path[search.at.depth], search.places
    entry = search.tree[step.entry]
    candidates = search.tree[entry.first : entry.end]
    size, step.implied = 0, NONE
    for index, candidate in enumerate(candidates):
        if candidate.count < at.threshold or related(search.ancestry, candidate.node, entry.node):
            places[index], candidate.first = _OUTSIDE, NONE
            continue
        places[index] = _AS_BEFORE + index if index < step.ordered else candidate.count
        search.level[candidate.node] = at.depth
        size += 1
        if step.implied == NONE and candidate.count == entry.count:
            step.implied = candidate.node
    entry.combined = entry.first + size
    if at.depth + size > at.max_length:
        step.implied = NONE
    in_order = True
    for index, candidate in enumerate(candidates):
        is_newcomer = places[index] < _AS_BEFORE
        if is_newcomer and step.implied != NONE and related(search.ancestry, candidate.node, step.implied):
            places[index] = 0
        in_order &= index == 0 or places[index - 1] <= places[index]
    return in_order


@kernel
def _sort(entries: Record, places: Array) -> None:
    unsorted = entries.copy()
    for index, source in enumerate(np.argsort(places[: len(entries)])):
        entries[index] = unsorted[source]


@inner
def _choose_branches(search: Search) -> None:
    """Spare the branches that an implied node, one that every basket of the head holds, makes pointless.

    Short of `max_length`, a maximal itemset that holds the head also holds that node or a relative of it.
    """
    tree, step, parent = search.tree, search.path[search.at.depth], search.path[search.at.depth - 1]
    entry, above = tree[step.entry], tree[parent.entry]
    step.next, step.stop = entry.first, entry.combined
    while step.implied != NONE and not related(search.ancestry, tree[step.stop - 1].node, step.implied):
        step.stop -= 1
    if entry.count == above.count and entry.combined - entry.first == above.combined - parent.next:
        parent.extensible = True


@inner
def _cell_of(found: Found, itemset: int, node: int) -> int:
    for cell in range(found.starts[itemset], found.starts[itemset + 1]):
        if found.nodes[cell] == node:
            return cell
    return NONE


@inner
def _look_ahead(search: Search, found: Found) -> bool:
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
    cover, covered = _best_cover(search, found)
    if cover != NONE and covered < untried and not step.ordered:
        for index in range(step.next, step.stop):
            if _cell_of(found, cover, tree[index].node) == NONE:
                for ahead in range(index, step.next, -1):
                    tree[ahead].node, tree[ahead - 1].node = tree[ahead - 1].node, tree[ahead].node
                    tree[ahead].count, tree[ahead - 1].count = tree[ahead - 1].count, tree[ahead].count
                break
    return bool(covered == untried)


@inner
def _best_cover(search: Search, found: Found) -> tuple[int, int]:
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
def _record(search: Search, found: Found) -> None:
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
def _count(projection: Projection, search: Search) -> int:
    """Tally the head with each node left in its parent's combine set.

    Returns how many nodes it listed in `search.candidates`. The tally of any other is zero.
    """
    at, depth, parent = projection.at, search.at.depth, search.path[search.at.depth - 1]
    if at.ready < at.depth:
        at.narrow = at.narrow + 1 if at.root == search.head[0] else 1
        _project(projection, search, depth if at.narrow <= NARROW_PROJECTIONS else 1)
    words = at.words
    while at.ready < depth:
        above, below = projection.prefixes[at.ready * words :], projection.prefixes[(at.ready + 1) * words :]
        bitmap = projection.bitmaps[projection.column[search.head[at.ready]] * words :]
        for word in range(words):
            below[word] = above[word] & bitmap[word]
        at.ready += 1
    prefix = projection.prefixes[depth * words :]
    listed: int = at.columns if at.depth == depth else search.tree[parent.entry].combined - parent.next
    for index in range(listed):
        node = projection.nodes[index] if at.depth == depth else search.tree[parent.next + index].node
        bitmap = projection.bitmaps[projection.column[node] * words :]
        search.candidates[index] = node
        search.tally[node] = _shared(prefix, bitmap, 0, at.split) - _shared(prefix, bitmap, at.split, words)
    return listed


@inner
def _shared(left: Array, right: Array, first: int, end: int) -> int:
    count = 0
    for word in range(np.uint64(first), np.uint64(end)):
        count += popcount(left[word] & right[word])
    return count


@inner
def _project(projection: Projection, search: Search, depth: int) -> None:
    at, (starts, nodes) = projection.at, projection.tidlists.rows
    column, bitmaps = projection.column, projection.bitmaps
    rows = projection.rows[: _intersect_tidlists(projection, search.head[:depth])]
    for node in projection.nodes[: at.columns]:
        column[node] = 0
    words, columns, added = len(rows) // 64 + 2, 0, 0
    bitmaps[:words] = 0
    for seen, row in enumerate(rows):
        position = 64 * words - 1 - (seen - added) if projection.tidlists.removed[row] else added
        added += not projection.tidlists.removed[row]
        for node in nodes[starts[row] : starts[row + 1]]:
            if search.level[node] >= depth - 1:
                if column[node] == 0:
                    projection.nodes[columns] = node
                    columns += 1
                    column[node] = columns
                    bitmaps[columns * words : (columns + 1) * words] = 0
                bitmaps[column[node] * words + (position >> 6)] |= np.uint64(1) << np.uint64(position & 63)
    projection.prefixes[depth * words : (depth + 1) * words] = ~np.uint64(0)
    at.root, at.depth, at.ready = search.head[0], depth, depth
    at.words, at.split, at.columns = words, (added + 63) // 64, columns


@inner
def _intersect_tidlists(projection: Projection, itemset: Array) -> int:
    """List the rows that hold the itemset in `projection.rows`, and return their number."""
    (starts, tids), marked = projection.tidlists.holders, projection.marked
    size = 0
    for row in tids[starts[itemset[0]] : starts[itemset[0] + 1]]:
        projection.rows[size] = row
        size += 1
    for node in itemset[1:]:
        holders = tids[starts[node] : starts[node + 1]]
        for row in holders:
            marked[row] = True
        rows, size = projection.rows[:size], 0
        for row in rows:
            projection.rows[size] = row
            size += marked[row]
        for row in holders:
            marked[row] = False
    return size

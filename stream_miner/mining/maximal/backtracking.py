"""ZigZag's backtracking search for maximal itemsets, guided by the tree that the last search left.

The search is a loop over explicit state, so that it can pause when an array is full.
"""

import numpy as np

from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.maximal.focus import best_cover, look_ahead, record
from stream_miner.mining.maximal.state import NONE, Found, Projection, Record, Search
from stream_miner.mining.maximal.tallies import count_extensions
from stream_miner.mining.taxonomy.hierarchy import related

MAX_KEPT_COUNTS = 2_000_000
# A candidate gets an entry from this share of the threshold up. Rarer ones share an upper bound.
KEPT_SHARE = 0.4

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
        if parent.next == parent.stop or look_ahead(search, found):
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
            record(search, found)
        elif entry.combined == entry.first and not step.extensible and best_cover(search, found)[0] == NONE:
            record(search, found)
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
            counted = search.candidates[: count_extensions(changes, search)]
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
            counted = search.candidates[: count_extensions(history, search)]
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

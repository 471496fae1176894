"""ZigZag's backtracking search for maximal itemsets, over the counts in the trie.

The *head* is the itemset being extended. Its *combine set* is its frequent children that have not been tried
yet. The search is a loop over explicit state, so that it can pause for more room or for counts from history.
"""

from typing import Any

import numpy as np

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.compiler.bits import common_bits, intersect, new_bitmaps
from stream_miner.mining.compiler.kernels import Array, inner, kernel
from stream_miner.mining.counting.projection import (
    GAINED,
    Projection,
    Scratch,
    bitmaps_of,
    count_pairs,
    new_scratch,
)
from stream_miner.mining.exact.trie import COUNTED, MEMBER, UNEXPLORED, highest_first_bound, link, write
from stream_miner.mining.maximal.found import NONE, Found, add, best_cover, holds
from stream_miner.mining.taxonomy.hierarchy import related

DONE, NEEDS_ROOM, NEEDS_HISTORY = range(3)

STEP = np.dtype(  # one depth of the search
    [
        ("entry", np.int32),  # the head
        ("node", np.int32),  # its last node
        ("untried", np.int32),  # the size of its combine set, or NONE on arrival
        ("next", np.int32),  # the entry at which that set begins
        ("implied", np.int32),  # a node of that set which every basket of the head holds
        ("trie_size", np.int32),  # before this search counted the head's candidates, if it did
        ("focus_start", np.int32),
    ]
)
_LIMITS = "threshold", "max_length", "kept_length", "kept_entries"  # counts past the last two are not kept
_PROGRESS = "depth", "size", "itemsets", "cells", "focused", "focus_end", "effort"
STATE = np.dtype([(name, np.int64) for name in _LIMITS + _PROGRESS])

# Entries with room to grow, the roots' positions, nodes by rank, ranks by node, and the ancestry.
Tree = tuple[Array, Array, Array, Array, Pair]


@kernel
def backtrack(tree: Tree, history: Projection, found: Found, state: Array, path: Array, level: Array) -> int:
    """`level` has, for each node, the greatest depth at which it is in the combine set."""
    (entries, roots, _, rank_of, ancestry), at, scratch = tree, state[0], new_scratch(len(tree[1]))
    # The bitmaps of the root's members, then one for the head at each depth up to `intersected`.
    bitmaps, row_of, first_head_row, intersected = new_bitmaps(0, 0), np.empty(len(roots), np.int32), 0, 0
    while at.depth or path[0].untried:
        step = path[at.depth]
        head = entries[step.entry]
        if step.untried == NONE:
            if at.size + len(roots) > len(entries) or _is_full(found, at):
                return NEEDS_ROOM
            if head.border_bound == UNEXPLORED and at.depth < at.max_length and path[at.depth - 1].untried:
                if not len(history[3]):
                    return NEEDS_HISTORY
                step.trie_size = at.size
                if not intersected:
                    bitmaps, first_head_row = _project(tree, history, at, path[1].entry, scratch, row_of)
                    intersected = 1
                for depth in range(intersected + 1, at.depth + 1):
                    row = row_of[rank_of[path[depth].node]]
                    intersect(
                        bitmaps, row, first_head_row + depth - 1 if depth > 2 else row, first_head_row + depth
                    )
                intersected = at.depth
                if at.depth > 1:
                    _count_candidates(tree, at, step.entry, bitmaps, first_head_row + at.depth, row_of)
            _form_combine_set(entries, at, step, level)
            if not step.untried and (
                at.depth == at.max_length or best_cover(found, at, path, level)[0] == NONE
            ):
                add(found, at, path, head.count)

        if at.depth == 0:
            branch = roots[len(roots) - step.untried]
        elif step.untried and _choose_branch(entries, ancestry, found, at, path, level):
            branch, step.next = step.next, entries[step.next].sibling
        else:
            _retreat(entries, at, step, level)
            continue
        step.untried -= 1
        if _is_frequent(entries[branch], at):
            level[entries[branch].node] = at.depth - 1
            intersected, at.focused = min(intersected, at.depth), min(at.focused, at.depth)
            at.depth += 1
            step = path[at.depth]
            step.entry, step.node, step.untried, step.trie_size = branch, entries[branch].node, NONE, NONE
    return DONE


@inner
def _is_frequent(entry: Any, at: Any) -> bool:
    return bool(entry.state == MEMBER and entry.count >= at.threshold)


@inner
def _is_full(found: Found, at: Any) -> bool:
    return bool(at.itemsets == len(found[0]) or at.cells + at.depth > len(found[1]))


@kernel
def _project(
    tree: Tree, history: Projection, at: Any, root: int, scratch: Scratch, row_of: Array
) -> tuple[Array, int]:
    """Count the root's pairs if they are unknown. Returns its members' bitmaps, and their number."""
    (entries, _, nodes, rank_of, _), (counts, seen, _, _) = tree, scratch
    rank, unexplored = rank_of[entries[root].node], entries[root].border_bound == UNEXPLORED
    pairs, masked = count_pairs(history, rank, GAINED, scratch, 0)
    entries[root].border_bound = max(entries[root].border_bound, 0)
    for later in seen[:pairs]:
        if unexplored:
            _add_candidate(tree, at, root, nodes[later], counts[later])
        counts[later] = 0
    members, child = 0, entries[root].child
    while child != NONE:
        if entries[child].state == MEMBER:
            members += 1
            seen[members], row_of[rank_of[entries[child].node]] = rank_of[entries[child].node], members
        child = entries[child].sibling
    rows = members + min(members, at.max_length) + 2
    return bitmaps_of(history, rank, GAINED, scratch, masked, seen[: members + 1], rows), members


@inner
def _count_candidates(tree: Tree, at: Any, head: int, bitmaps: Array, head_row: int, row_of: Array) -> None:
    entries, rank_of = tree[0], tree[3]
    entries[head].border_bound, older = 0, entries[head].sibling
    while older != NONE:
        other = entries[older]
        if other.state == MEMBER:
            _add_candidate(
                tree, at, head, other.node, common_bits(bitmaps, head_row, row_of[rank_of[other.node]])
            )
            at.effort += 1 + bitmaps.shape[1] // 16
        older = other.sibling


@inner
def _add_candidate(tree: Tree, at: Any, parent: int, node: int, count: int) -> None:
    entries, ancestry = tree[0], tree[4]
    if count > entries[parent].border_bound and not related(ancestry, entries[parent].node, node):
        if count > highest_first_bound(at.threshold):
            write(entries[at.size], parent, node, count, MEMBER if count >= at.threshold else COUNTED)
            link(entries, at.size)
            at.size += 1
        else:
            entries[parent].border_bound = count


@inner
def _form_combine_set(entries: Array, at: Any, step: Any, level: Array) -> None:
    head = entries[step.entry]
    step.untried, step.next, step.implied, position = 0, head.child, NONE, head.child
    while position != NONE:
        child = entries[position]
        if _is_frequent(child, at):
            level[child.node] = at.depth
            step.untried += 1
            if child.count == head.count:
                step.implied = child.node
        position = child.sibling
    if at.depth + step.untried > at.max_length:  # an itemset may then be maximal for want of room
        step.implied = NONE


@inner
def _choose_branch(entries: Array, ancestry: Pair, found: Found, at: Any, path: Array, level: Array) -> bool:
    """Point `next` at the entry to try. False if no maximal itemset remains to be found under the head.

    One that remains holds the implied node or a relative of it, and a node outside the nearest itemset found.
    Such nodes go first, and otherwise the rarest. But an entry with counted candidates keeps its position.
    """
    step, cover = path[at.depth], NONE
    while not _is_frequent(entries[step.next], at):
        step.next = entries[step.next].sibling
    if at.depth + step.untried < at.max_length:
        cover, covered = best_cover(found, at, path, level)
        if covered == step.untried:  # the look-ahead
            return False
    elif at.depth + 1 == at.max_length:
        return True
    best, lowest, movable, needed, position = step.next, 1 << 34, True, False, step.next
    while position != NONE and (movable or not needed):
        entry = entries[position]
        movable &= entry.state != MEMBER or entry.border_bound == UNEXPLORED
        if _is_frequent(entry, at):
            relative = step.implied == NONE or entry.node == step.implied
            relative = relative or related(ancestry, entry.node, step.implied)
            needed |= relative
            key = entry.count + ((not relative) << 33)
            if movable and key < lowest:
                key += (cover != NONE and holds(found, cover, entry.node)) << 32
                best, lowest = (position, key) if key < lowest else (best, lowest)
        position = entry.sibling
    first, chosen = entries[step.next], entries[best]
    first.node, first.count, chosen.node, chosen.count = chosen.node, chosen.count, first.node, first.count
    return needed


@inner
def _retreat(entries: Array, at: Any, step: Any, level: Array) -> None:
    while step.untried:
        if _is_frequent(entries[step.next], at):
            level[entries[step.next].node] = at.depth - 1
            step.untried -= 1
        step.next = entries[step.next].sibling
    if step.trie_size != NONE and (at.size > at.kept_entries or at.depth >= at.kept_length):
        at.size, entries[step.entry].child, entries[step.entry].border_bound = (
            step.trie_size,
            NONE,
            UNEXPLORED,
        )
    at.depth -= 1

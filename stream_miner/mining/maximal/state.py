"""The arrays that ZigZag's search works in.

The *head* is the itemset being extended, and its *combine set* holds the nodes that extend it to a
frequent, legal itemset and have not been tried yet.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array

Record = Any  # One element, or an array, of a structured dtype: kernels read and write its fields by name.
NONE = -1


def _fields(names: str, kind: type = np.int32) -> np.dtype[np.void]:
    return np.dtype((np.record, [(name, kind) for name in names.split()]))


# A counted candidate: its parent's itemset plus `node`. Its own candidates are the entries first..end
# (`first` is NONE if they are unknown), of which first..combined are its combine set, in the order tried.
# `others` is an upper bound on the counts of the candidates that were too rare to get an entry.
ENTRY = _fields("node count first combined end others")
# One depth of the search. The head has `entry`, and the entries next..stop still need a branch. Its first
# `ordered` candidates were in its last combine set. `implied` is a node that all its baskets hold, and it is
# `extensible` once a node already tried would fit every itemset still to come below it.
STEP = _fields("entry next stop ordered implied extensible focus_start")
# The scalars that kernels update. Numba keeps every dtype object that it sees, so each is made only once.
_SEARCH_AT = _fields("threshold max_length end depth reused recounted cut_short", np.int64)
_PROJECTION_AT = _fields("depth ready words split columns root narrow", np.int64)
_FOUND_AT = _fields("itemsets focused focus_end", np.int64)


def records(length: int, dtype: np.dtype[np.void]) -> Record:
    return np.zeros(length, dtype)


def grown(array: Array, length: int) -> Array:
    """The array, or a copy with room to spare if it is shorter than `length`."""
    if len(array) >= length:
        return array
    larger = np.empty(max(2 * length, 1024), array.dtype)
    larger[: len(array)] = array
    return larger


class Tidlists(NamedTuple):
    """Extended baskets, by row and by node. They only grow: a basket leaves as a row that counts -1."""

    rows: tuple[Array, Array]
    holders: tuple[Array, Array]
    removed: Array
    counts: Array

    @classmethod
    def of(cls, rows: Ragged, added: int, node_count: int) -> Self:
        """Index rows of which the first `added` count +1, and the others -1."""
        holders = rows.transposed(node_count)
        counts = holders.lengths - 2 * np.bincount(rows.values[rows.starts[added] :], minlength=node_count)
        return cls(rows.arrays, holders.arrays, np.arange(len(rows)) >= added, counts)

    def followed_by(self, later: Self) -> Self:
        """These rows and then those of `later`, which may know more nodes."""
        new_nodes = (0, len(later.counts) - len(self.counts))
        starts, newer = np.pad(self.holders[0], new_nodes, "edge"), Ragged(*later.holders)
        tids = np.insert(
            self.holders[1], np.repeat(starts[1:], newer.lengths), newer.values + len(self.removed)
        )
        return type(self)(
            Ragged.join([Ragged(*self.rows), Ragged(*later.rows)]).arrays,
            (starts + newer.starts, tids),
            np.concatenate((self.removed, later.removed)),
            np.pad(self.counts, new_nodes) + later.counts,
        )


class Search(NamedTuple):
    """Where the search stands in the tree of candidates that it is building."""

    tree: Record
    path: Record
    head: Array
    level: Array  # By node: the greatest depth at which it is in the combine set.
    tally: Array  # By node: the count of the head with it. Zero between counts.
    candidates: Array
    places: Array
    ancestry: tuple[Array, Array]
    at: Record

    @classmethod
    def of(cls, roots: Record, ancestry: Ragged, deepest: int, threshold: int, max_length: int) -> Self:
        """Start from the empty head, with the frequent nodes as its combine set."""
        end = 1 + len(roots)
        tree = np.concatenate((np.array([(NONE, 0, 1, end, end, 0)], ENTRY), roots), dtype=ENTRY)
        path = records(deepest + 1, STEP)
        path[0].next, path[0].stop = 1, end
        level = np.full(len(ancestry), NONE, np.int32)
        level[roots["node"]] = 0
        at = records(1, _SEARCH_AT)[0]
        at.threshold, at.max_length, at.end = threshold, max_length or len(level) + 1, end
        head, candidates = np.empty(deepest, np.int32), np.empty(len(roots), np.int32)
        tally, places = np.zeros_like(level), np.empty(len(roots), np.int64)
        return cls(tree, path, head, level, tally, candidates, places, ancestry.arrays, at)


class Projection(NamedTuple):
    """Bitmaps over just the rows that hold the first `at.depth` nodes of the head.

    Added rows lie in the words before `at.split`, removed ones after. `prefixes` has a bitmap for each
    depth up to `at.ready`, of the rows that hold that much of the head. `at.narrow` counts the projections
    made in a row for heads that begin with `at.root`.
    """

    tidlists: Tidlists
    bitmaps: Array
    prefixes: Array
    column: Array  # By node: which bitmap is its own. Bitmap 0 is empty.
    nodes: Array  # The node of each bitmap after that one.
    rows: Array
    marked: Array
    at: Record

    @classmethod
    def of(cls, tidlists: Tidlists, order: Array, deepest: int) -> Self:
        words = _words_by_root(tidlists, order)
        return cls(
            tidlists,
            np.empty(bitmap_words(tidlists, order), np.uint64),
            np.empty(int(words.max(initial=0)) * (deepest + 1), np.uint64),
            np.zeros(len(tidlists.counts), np.int32),
            np.empty(len(order), np.int32),
            np.empty(len(tidlists.removed), np.int32),
            np.zeros(len(tidlists.removed), np.bool_),
            np.array([(1, 0, 0, 0, 0, 0, 0)], _PROJECTION_AT)[0],
        )


def bitmap_words(tidlists: Tidlists, order: Array) -> int:
    """The size of the largest projection when the frequent nodes are tried in this order."""
    return int((_words_by_root(tidlists, order) * np.arange(len(order), 0, -1)).max(initial=0))


def _words_by_root(tidlists: Tidlists, order: Array) -> Array:
    return np.asarray(Ragged(*tidlists.holders).lengths[order] // 64 + 2)


class Found(NamedTuple):
    """The maximal itemsets found so far.

    `last` and `previous` chain the itemsets that hold each node. `focus` lists those that hold the first
    node of the head, arranged so that the ones which hold more of it, down to `at.focused`, come last.
    """

    starts: Array
    nodes: Array
    counts: Array
    last: Array
    previous: Array
    focus: Array
    at: Record

    @classmethod
    def empty(cls, node_count: int) -> Self:
        none = np.empty(0, np.int32)
        at = records(1, _FOUND_AT)[0]
        last = np.full(node_count, NONE, np.int32)
        return cls(np.zeros(1, np.int64), none, np.empty(0, np.int64), last, none, none, at)

    def with_room(self, longest: int, most: int) -> Self:
        """The same, with room for another itemset, but not for more than `most` in all."""
        itemsets, cells = self.at.itemsets + 1, self.starts[self.at.itemsets] + longest
        counts = grown(self.counts, itemsets)[:most]
        return self._replace(
            starts=grown(self.starts, len(counts) + 1),
            nodes=grown(self.nodes, cells),
            counts=counts,
            previous=grown(self.previous, cells),
            focus=grown(self.focus, len(counts)),
        )

    def padded(self) -> Array:
        """A row for each itemset, padded with NONE."""
        sizes = np.diff(self.starts[: self.at.itemsets + 1])
        rows = np.full((len(sizes), sizes.max(initial=1)), NONE, np.int32)
        rows[np.arange(rows.shape[1]) < sizes[:, None]] = self.nodes[: sizes.sum()]
        return rows

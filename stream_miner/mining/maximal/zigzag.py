"""ZigZag: keeps the maximal itemsets current without listing the frequent ones.

Each update is a backtracking search. It leaves the candidates it counted as a tree, and the next search
takes a candidate's count from that tree plus the baskets that came and went, so that it reads history only
for candidates that are new. As in the paper, history is read from tidlists that each update extends.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.extension import Difference, extend
from stream_miner.mining.history.history import Snapshot
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.maximal.backtracking import backtrack
from stream_miner.mining.maximal.state import (
    ENTRY,
    NONE,
    Found,
    Projection,
    Record,
    Search,
    Tidlists,
    bitmap_words,
    grown,
    records,
)
from stream_miner.mining.taxonomy.catalogue import Catalogue

# The tidlists are rebuilt once this share of their rows are removals, so that a window's memory is steady.
MAX_REMOVED_SHARE = 0.04
# The search starts afresh once the rows that came and went pass this share: its order has grown stale.
MAX_TURNOVER = 0.5
# It also starts afresh when the kept order would need this many times the memory of the best one.
MAX_BITMAP_GROWTH = 8


class ZigZag:
    """After an update, `reused` and `recounted` say how many candidates were counted each way."""

    def __init__(self, max_length: int, max_itemsets: int) -> None:
        self.max_length, self.max_itemsets = max_length, max_itemsets
        self.cut_short = False
        self.reused = self.recounted = 0
        self._forget()

    def _forget(self) -> None:
        self._kept = records(1, ENTRY)
        self._tidlists: Tidlists | None = None
        self._searched_rows = self._turnover = 0  # rows at the last fresh search, and changed since

    def update(
        self,
        history: Snapshot,
        difference: Difference | None,
        catalogue: Catalogue,
        threshold: int,
        extended: list[Ragged] | None = None,
    ) -> tuple[Array, Array]:
        """The nodes and counts of the maximal itemsets that `threshold` baskets or more hold.

        `difference` is what changed since the last update, or None to search from scratch. `extended` is
        every basket, if the caller has them already.
        """
        rows, added = (difference.rows, difference.added) if difference else (Ragged.blank(), 0)
        changes = Tidlists.of(rows, added, catalogue.size)
        self._turnover += len(rows)
        if difference is None or self._turnover > MAX_TURNOVER * self._searched_rows:
            self._forget()
        self._tidlists = self._continued(changes) or _tidlists_of(history, catalogue, extended)
        try:
            found = self._search(self._tidlists, changes, catalogue.ancestry, threshold)
        except BaseException:
            self._forget()  # the tidlists have moved on and the kept counts have not
            raise
        return found.padded(), found.counts[: found.at.itemsets].copy()

    def to_arrays(self) -> dict[str, Array]:
        return {"tree": self._kept.view(np.int32), "rows": np.array([self._searched_rows, self._turnover])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], max_length: int, max_itemsets: int) -> Self:
        zigzag = cls(max_length, max_itemsets)
        zigzag._kept = arrays["tree"].copy().view(ENTRY)
        zigzag._searched_rows, zigzag._turnover = arrays["rows"].tolist()
        return zigzag

    def _continued(self, changes: Tidlists) -> Tidlists | None:
        if (last := self._tidlists) is None:
            return None
        removals = np.count_nonzero(last.removed) + np.count_nonzero(changes.removed)
        return last.followed_by(changes) if removals <= MAX_REMOVED_SHARE * len(last.removed) else None

    def _search(self, tidlists: Tidlists, changes: Tidlists, ancestry: Ragged, threshold: int) -> Found:
        self._searched_rows = self._searched_rows or len(tidlists.removed)
        roots = _roots(self._kept, tidlists, threshold)
        longest = int(Ragged(*tidlists.rows).lengths.max(initial=0))
        deepest = min(self.max_length or longest, longest)
        search = Search.of(roots, ancestry, deepest, threshold, self.max_length)
        in_changes, in_history = (Projection.of(rows, roots["node"], deepest) for rows in (changes, tidlists))
        found, done = Found.empty(len(ancestry)), False
        while not done:
            entries = max(search.at.end + len(roots), len(self._kept))
            search = search._replace(tree=grown(search.tree, entries))
            found = found.with_room(deepest, self.max_itemsets + 1)
            done = backtrack(search, found, self._kept, in_changes, in_history)
            if found.at.itemsets > self.max_itemsets:
                raise TooManyItemsetsError.past(self.max_itemsets)
        self._kept = search.tree[: search.at.end].copy()
        self.reused, self.recounted = int(search.at.reused), int(search.at.recounted)
        self.cut_short = bool(search.at.cut_short)
        return found


def _tidlists_of(history: Snapshot, catalogue: Catalogue, extended: list[Ragged] | None) -> Tidlists:
    starts, nodes = Ragged.join(extended or [extend(history.rows(), catalogue.ancestry)]).arrays
    rows = Ragged(starts, nodes.copy())  # lets go of the spare room behind them
    return Tidlists.of(rows, len(rows), catalogue.size)


def _roots(kept: Record, tidlists: Tidlists, threshold: int) -> Record:
    """Entries for the frequent nodes: newcomers first, rarest first, then the others in their last order."""
    counts = tidlists.counts
    frequent = np.flatnonzero(counts >= threshold)
    fresh = records(len(frequent), ENTRY)
    fresh["node"], fresh["first"] = frequent[np.argsort(counts[frequent], kind="stable")], NONE
    known = kept[kept[0].first : kept[0].combined]
    known = known[counts[known["node"]] >= threshold]
    roots = np.concatenate((fresh[~np.isin(fresh["node"], known["node"])], known), dtype=ENTRY)
    if bitmap_words(tidlists, roots["node"]) > MAX_BITMAP_GROWTH * bitmap_words(tidlists, fresh["node"]):
        roots = fresh
    roots["count"] = counts[roots["node"]]
    return roots

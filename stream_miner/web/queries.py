"""Filtering, sorting and paging the rules and nodes of one snapshot, over arrays."""

from functools import cached_property
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.view import SIDES
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.web.schemas import NodeQuery, RuleQuery

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]


class Queries:
    """Rules are given as rows of the snapshot's rule table."""

    # Keeps what has been sorted for as long as the reader keeps the snapshot, and no longer.
    _of_snapshot: ClassVar[WeakKeyDictionary[Snapshot, "Queries"]] = WeakKeyDictionary()

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Queries":
        return cls._of_snapshot.setdefault(snapshot, cls(snapshot))

    def __init__(self, snapshot: Snapshot) -> None:
        self._previous_confidence = snapshot.previous_confidence
        self._rules, self._catalogue = snapshot.rules, snapshot.rules.catalogue
        self._orders: dict[tuple[str, str], Positions] = {}

    def rules(self, query: RuleQuery) -> tuple[int, Positions]:
        """How many rules match, and the page of them."""
        found = self._order(query.sort, query.order)
        if conditions := self._conditions(query):
            found = found[np.logical_and.reduce(conditions)[found]]
        rest = found[query.offset :]
        if query.spread and len(rest) > query.limit:
            return len(found), rest[np.arange(query.limit) * len(rest) // max(query.limit, 1)]
        return len(found), rest[: query.limit]

    def nodes(self, query: NodeQuery) -> tuple[int, list[int]]:
        """How many nodes match, and the codes of the page: categories by name, then products by rules."""
        catalogue = self._catalogue
        if query.parent is not None:
            parent = catalogue.code(query.parent)
            codes = catalogue.children.row(parent) if parent >= 0 else np.empty(0, np.intp)
        else:
            codes = np.flatnonzero((catalogue.parents.lengths == 0) | bool(query.search))
        codes = codes[self._listed[codes]]
        for word in query.search.casefold().split():
            codes = self._containing(word, codes)
        names = np.array([catalogue.name(code).casefold() for code in codes.tolist()], object)
        is_product = catalogue.children.lengths[codes] == 0
        order = np.lexsort((names, -self.rules_naming[codes] * is_product, is_product))
        return len(codes), codes[order[query.offset :][: query.limit]].tolist()

    def entered(self, limit: int) -> Positions:
        return self._order("since", "desc")[:limit]

    def moved(self, limit: int) -> Positions:
        """The rules sent again most recently, and among those the ones whose confidence moved most."""
        rules = self._rules
        again = rules.order[(rules.version > rules.since)[rules.order]]
        steps = np.abs(rules.measure("confidence") - self._previous_confidence)[again]
        return again[np.lexsort((-steps, -rules.version[again]))[:limit]]

    @cached_property
    def rules_naming(self) -> NDArray[np.intp]:
        """For each node, the number of rules that name it."""
        nodes = self._rules.sides[np.concatenate([self._rules.antecedent, self._rules.consequent])]
        return np.bincount(nodes[nodes >= 0], minlength=self._catalogue.size)

    @cached_property
    def _listed(self) -> Mask:
        """The same nodes on every instance, though the miner's catalogue also has each item ever seen."""
        catalogue = self._catalogue
        listed: Mask = self.rules_naming > 0
        listed[catalogue.labels.known] = True
        return listed & ((catalogue.ancestry.lengths > 0) | (catalogue.children.lengths > 0))

    def _order(self, sort: str, direction: str) -> Positions:
        """Ties keep the rules' own order, so that pages do not overlap."""
        if (sort, direction) not in self._orders:
            best_first = self._rules.order
            values = self._column(sort)[best_first]
            ranks = np.argsort(values if direction == "asc" else -values, kind="stable")
            self._orders[sort, direction] = best_first[ranks]
        return self._orders[sort, direction]

    def _column(self, name: str) -> NDArray[Any]:
        rules = self._rules
        columns: dict[str, NDArray[Any]] = {
            "count": rules.counts.xy,
            "version": rules.version,
            "since": rules.since,
        }
        return columns[name] if name in columns else rules.measure(name)

    def _conditions(self, query: RuleQuery) -> list[Mask]:
        node_sets = [self._codes(node) for node in query.node]
        node_sets += [self._catalogue.hierarchy.beneath(self._codes(top)) for top in query.subtree]
        for word in set(query.search.casefold().split()):
            node_sets.append(self._containing(word, np.flatnonzero(self.rules_naming)))
        conditions = [
            self._rules.naming(codes, (query.side,) if query.side else SIDES) for codes in node_sets
        ]
        minimums = {"support": query.min_support, "confidence": query.min_confidence, "lift": query.min_lift}
        return conditions + [self._rules.measure(name) >= least for name, least in minimums.items() if least]

    def _codes(self, node_id: str) -> NDArray[Any]:
        code = self._catalogue.code(node_id)
        return np.array([code] if code >= 0 else [], np.intp)

    def _containing(self, word: str, codes: NDArray[Any]) -> NDArray[Any]:
        ids, name = self._catalogue.ids, self._catalogue.name
        found = [code for code in codes.tolist() if word in f"{ids[code]} {name(code)}".casefold()]
        return np.array(found, np.intp)

"""Recommends items for a basket from the rules whose antecedents it holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.mining.batch import Batch
from stream_miner.mining.compiler.kernels import inner, kernel
from stream_miner.mining.rules.constraints import nodes_of_kind
from stream_miner.mining.rules.ranking import node_ranks
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import Rule, Rules


@dataclass(frozen=True, slots=True)
class Recommendation:
    item: str
    name: str
    rule: Rule
    index: int = field(repr=False, compare=False)  # The rule's row in its table.


class _Offers(NamedTuple):
    """One offer for each node of each consequent, filed under the rarest node of the rule's antecedent.

    The offers filed under a node are `starts[node]` up to `starts[node + 1]`, best first.
    """

    starts: NDArray[np.int64]
    ranks: NDArray[np.int32]
    items: NDArray[np.int32]
    antecedents: NDArray[np.int32]


class Recommender:
    """An index over rules, built once. Any number of threads may ask it."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        catalogue = rules.catalogue
        available = ~(catalogue.retired | catalogue.deleted)
        self._offerable = {kind: available & nodes_of_kind(kind, catalogue) for kind in get_args(NodeKind)}
        self._offerable[None] = available

        consequents = rules.sides.take(rules.consequent[rules.order], axis=0)
        rule_ranks, positions = np.nonzero(consequents >= 0)
        items = consequents[rule_ranks, positions]
        items = items[np.argsort(rule_ranks * catalogue.size + node_ranks(items, catalogue))]
        self._rule_of_rank = rules.order[rule_ranks]
        self._item_of_rank = items

        antecedents = rules.sides.take(rules.antecedent[self._rule_of_rank], axis=0)
        uses = np.bincount(antecedents[antecedents >= 0], minlength=catalogue.size)
        rarest_first = np.append(np.argsort(uses), -1).astype(np.int32)  # The padding comes last.
        rarity = np.empty_like(rarest_first)
        rarity[rarest_first] = np.arange(len(rarity))
        antecedents = rarest_first[np.sort(rarity[antecedents], axis=1)]
        anchors = antecedents[:, :1].ravel()
        ranks = np.argsort(anchors, kind="stable").astype(np.int32)
        starts = np.append(0, np.cumsum(np.bincount(anchors, minlength=catalogue.size)))
        self._offers = _Offers(starts, ranks, items[ranks], antecedents[ranks])

    def recommend(
        self, basket: Iterable[str | int | None], limit: int = 5, only: NodeKind | None = None
    ) -> list[Recommendation]:
        """Up to `limit` items that the basket lacks, each with its best rule, by confidence and then lift."""
        if limit < 0:
            raise InputError(f"limit must be 0 or more, not {limit}.")
        if only not in self._offerable:
            raise InputError(f"only must be 'products' or 'categories', not {only!r}.")
        catalogue = self._rules.catalogue
        codes = np.array([*map(catalogue.code, Batch.of([basket]).names.tolist())], np.int64)
        ancestry = catalogue.ancestry
        limit = min(limit, catalogue.size)
        ranks = _best_offers(
            codes[codes >= 0], ancestry.starts, ancestry.values, self._offers, self._offerable[only], limit
        )
        items, indexes = self._item_of_rank[ranks].tolist(), self._rule_of_rank[ranks]
        return [
            Recommendation(catalogue.ids[item], catalogue.name(item), rule, index)
            for item, rule, index in zip(items, self._rules.at(indexes), indexes.tolist(), strict=True)
        ]


class RecommendsFromRules:
    """Gives `recommend` to a model and to a snapshot of the published rules."""

    if TYPE_CHECKING:

        @property
        def rules(self) -> Rules: ...

    @cached_property
    def _recommender(self) -> Recommender:
        return Recommender(self.rules)

    @property
    def is_indexed(self) -> bool:
        """Whether `recommend` answers at once. Its first call sorts and indexes the rules."""
        return "_recommender" in vars(self)

    def recommend(
        self, basket: Iterable[str | int | None], limit: int = 5, only: NodeKind | None = None
    ) -> list[Recommendation]:
        """Nodes to offer beside a basket, by confidence and then lift, each with the rule behind it."""
        return self._recommender.recommend(basket, limit, only)


@kernel
def _best_offers(
    basket: NDArray[np.int64],
    ancestry_starts: NDArray[np.int64],
    ancestry: NDArray[np.int32],
    offers: _Offers,
    offerable: NDArray[np.bool_],
    limit: int,
) -> NDArray[np.int32]:
    """The ascending ranks of the best offers that apply, one for each item."""
    held = np.zeros(len(offerable) + 1, np.bool_)
    held[-1] = True  # the padding of antecedents
    nodes = []
    for item in basket:
        for node in ancestry[ancestry_starts[item] : ancestry_starts[item + 1]]:
            if not held[node]:
                held[node] = True
                nodes.append(node)

    ranks, items = np.empty(limit, np.int32), np.empty(limit, np.int32)
    found = 0
    worst = len(offers.ranks) if limit else 0
    for node in nodes:
        for offer in range(offers.starts[node], offers.starts[node + 1]):
            rank, item = offers.ranks[offer], offers.items[offer]
            if rank >= worst:
                break
            if held[item] or not offerable[item]:
                continue
            applies = True
            for position in range(1, offers.antecedents.shape[1]):
                applies &= held[offers.antecedents[offer, position]]
            if applies:
                found = _insert(ranks, items, found, rank, item)
                if found == limit:
                    worst = ranks[-1]
    return ranks[:found]


@inner
def _insert(ranks: NDArray[np.int32], items: NDArray[np.int32], found: int, rank: int, item: int) -> int:
    """Sorts an offer in, in place of a worse one of its item or else the last. Returns how many there are."""
    place = 0
    while place < found and items[place] != item:
        place += 1
    if place < found and ranks[place] < rank:
        return found
    place = min(place, len(ranks) - 1)
    found = max(found, place + 1)
    while place and ranks[place - 1] > rank:
        ranks[place], items[place] = ranks[place - 1], items[place - 1]
        place -= 1
    ranks[place], items[place] = rank, item
    return found

"""The methods by which a model and a snapshot suggest items. `mining.suggestions` does the work."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.suggestions.index import Index
from stream_miner.mining.suggestions.recommender import (
    Ids,
    Options,
    Recommendation,
    Recommendations,
    Recommender,
)

if TYPE_CHECKING:
    import pyarrow

__all__ = ["Ids", "Options", "Recommendation", "Recommendations", "RecommendsFromRules"]


class RecommendsFromRules:
    if TYPE_CHECKING:

        @property
        def rules(self) -> Rules: ...
        @property
        def best_sellers(self) -> tuple[str, ...]: ...

    @cached_property
    def _index(self) -> Index:
        return Index(self.rules, self.best_sellers)

    @property
    def is_indexed(self) -> bool:
        """Whether `recommend` answers at once. Its first call indexes the rules."""
        return "_index" in vars(self)

    def recommend(
        self, basket: Ids, limit: int = 5, only: NodeKind | None = None, **options: Unpack[Options]
    ) -> Recommendations:
        """Up to `limit` nodes to offer beside a basket, best first. None has a lift of 1 or less.

        rank: "score" sums the weights of all matching rules; "confidence" goes by the best rule alone.
        exclude: ids that are never offered, nor is anything beneath them.
        fill: completes a short list with best sellers, whose `rule` is None.
        min_lift: rules with a lower lift are passed over.
        max_per_category: at most so many suggestions have the same parent.
        weights: a factor on the score by id, such as a margin. With 0 or less, the item is not offered.
        """
        return self.recommender(limit, only, **options).recommend(basket)

    def recommend_many(
        self, baskets: Iterable[Ids], limit: int = 5, only: NodeKind | None = None, **options: Unpack[Options]
    ) -> list[Recommendations]:
        """What `recommend` gives for each basket."""
        return self.recommender(limit, only, **options).recommend_many(baskets)

    def recommendation_table(
        self,
        baskets: Iterable[Ids] | None = None,
        limit: int = 5,
        only: NodeKind | None = None,
        **options: Unpack[Options],
    ) -> "pyarrow.Table":
        """A row for each suggestion: for every product by itself, or else for these baskets."""
        from stream_miner.mining.suggestions.tables import basket_table, product_table  # Arrow loads slowly.

        recommender = self.recommender(limit, only, **options)
        return product_table(recommender) if baskets is None else basket_table(recommender, baskets)

    def recommender(
        self, limit: int = 5, only: NodeKind | None = None, **options: Unpack[Options]
    ) -> Recommender:
        """An object with `recommend` and `recommend_many`, which reads long options only once."""
        return Recommender(self._index, limit, only, **options)

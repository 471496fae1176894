"""One whole version of the published rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.recommend import Recommendation, Recommender
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import Rules


class Departure(NamedTuple):
    """A rule that stopped holding, and the version in which it did."""

    antecedent: list[str]
    consequent: list[str]
    version: int


@dataclass(frozen=True, eq=False)
class Snapshot:
    """It never changes, and any thread may read it. Each rule has the counts with which it was last sent."""

    version: int
    baskets: int
    exact: bool
    max_length: int | None
    shortened: bool
    rules: Rules
    previous_confidence: NDArray[np.float64]  # Of each row of `rules`; NaN if no earlier record was seen.
    departures: list[Departure]  # The last rules that left, newest first.

    @cached_property
    def _recommender(self) -> Recommender:
        recommender = Recommender(self.rules)
        recommender.recommend([])  # Loads or compiles the kernels.
        return recommender

    @property
    def is_indexed(self) -> bool:
        """Whether `recommend` answers at once. Its first call sorts and indexes the rules."""
        return "_recommender" in vars(self)

    def recommend(
        self, basket: Iterable[str | int | None], limit: int = 5, only: NodeKind | None = None
    ) -> list[Recommendation]:
        return self._recommender.recommend(basket, limit, only)

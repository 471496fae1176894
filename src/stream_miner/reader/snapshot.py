"""One whole version of the published rules."""

from collections.abc import Iterable
from dataclasses import dataclass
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


class History(NamedTuple):
    """What happened lately. The arrays go by the order of `Rules.splits`."""

    sent: NDArray[np.int64]
    since: NDArray[np.int64]
    previous_confidence: NDArray[np.float64]  # NaN where this reader never saw the rule otherwise
    departures: list[Departure]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """It never changes, and any thread may read it. Each rule has the counts with which it was last sent."""

    version: int
    baskets: int
    exact: bool
    rules: Rules
    history: History
    recommender: Recommender

    def recommend(
        self, basket: Iterable[str | int | None], limit: int = 5, only: NodeKind | None = None
    ) -> list[Recommendation]:
        return self.recommender.recommend(basket, limit, only)

"""One whole version of the published rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.recommend import Recommendation, Recommender
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.records import RECORDED_COUNTS, read_key
from stream_miner.publishing.sent import SentRules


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


class _PublishedRules(Rules):
    """Under a tolerance, rules were sent at different times, so each has counts and an N of its own."""

    def __init__(self, sent: SentRules) -> None:
        super().__init__(sent.splits, sent.table, sent.catalogue)
        self.counts = Counts(*(sent.rows[name].copy() for name in RECORDED_COUNTS))
        self.exact = sent.rows["exact"].copy()


@dataclass(frozen=True, eq=False)
class Snapshot:
    """It never changes, and any thread may read it. Each rule has the counts with which it was last sent."""

    version: int
    baskets: int
    exact: bool
    rules: Rules
    history: History
    recommender: Recommender

    @classmethod
    def of(cls, sent: SentRules) -> Self:
        marker, rows, rules = sent.marker, sent.rows, _PublishedRules(sent)
        departures = [
            Departure(*sides, version) for key, version in sent.departed.items() if (sides := read_key(key))
        ]
        history = History(rows["version"], rows["since"], rows["previous_confidence"], departures)
        snapshot = cls(marker.version, marker.baskets, marker.exact, rules, history, Recommender(rules))
        snapshot.recommend([])  # Compiles or loads the kernels here, where nobody waits on an event loop.
        return snapshot

    def recommend(
        self, basket: Iterable[str | int | None], limit: int = 5, only: NodeKind | None = None
    ) -> list[Recommendation]:
        return self.recommender.recommend(basket, limit, only)

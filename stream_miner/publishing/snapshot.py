"""One whole version of the published rules."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.highlights import HighlightsFromRules
from stream_miner.mining.rules.recommend import RecommendsFromRules
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.departures import Departures


@dataclass(frozen=True, eq=False)
class Snapshot(RecommendsFromRules, HighlightsFromRules):
    """It never changes, and any thread may read it. Each rule has the counts with which it was last sent."""

    version: int
    baskets: int
    exact: bool
    max_length: int | None
    shortened: bool
    rules: Rules
    previous_confidence: NDArray[np.float64]  # Of each row of `rules`; NaN if no earlier record was seen.
    departures: tuple[Departures, ...]  # Newest first. A rule in them may hold again.
    best_sellers: tuple[str, ...] = ()

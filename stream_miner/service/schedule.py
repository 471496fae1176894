"""Exact update, estimate or wait: the one place that decides.

In order, the first that applies:

1. Wait while a backfill is under way, or there are fewer than `base_length` baskets.
2. Update exactly when anything has been waiting for `max_age_seconds`, or it is time to try a longer model.
   With `auto`, anything waits only until the miner has rested for twice what an exact update costs.
3. Wait if mining failed.
4. Update exactly when the engine may not estimate (`Engine.needs_exact_update`).
5. Estimate when another bin has filled, unless the miner is behind. With `auto`, nor while publishing is most
   of an update's cost: an estimate would save little, and each rule that it sent would be sent again.
6. Wait.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from stream_miner.mining.settings import WaveSettings

# With `auto`: exact updates take about a third of a core, and nothing waits for longer than the longest rest.
REST_PER_SECOND_OF_WORK = 2
SHORTEST_REST_SECONDS = 0.1
LONGEST_REST_SECONDS = 30.0


class Action(Enum):
    EXACT = auto()
    ESTIMATE = auto()
    WAIT = auto()


class Cost(NamedTuple):
    """Of an exact update."""

    mining_seconds: float = 0.0
    publishing_seconds: float = 0.0


@dataclass(frozen=True)
class Facts:
    backfilled: bool
    baskets_seen: int  # Over the deployment's life, so that a small window does not hold the model back.
    failed: bool
    needs_exact_update: bool
    may_lengthen: bool  # The model is shortened, and the configured `max_length` is due another try.
    pending_baskets: int  # Since the last exact update.
    estimated_baskets: int  # Those of them that the last estimate covered.
    unmined_seconds: float | None  # The age of the oldest input that no exact update has been tried on.
    behind: bool
    rested_seconds: float  # Since the last exact update was published.
    cost: Cost


def awaited(facts: Facts, wave: WaveSettings) -> str | None:
    """What must come before there can be a model."""
    if not facts.backfilled:
        return "Waiting until the input topics are read up to where they ended at the start."
    if facts.baskets_seen < wave.base_length:
        return (
            f"Waiting for the first {wave.base_length} baskets (wave.base_length): "
            f"{facts.baskets_seen} so far."
        )
    return None


def decide(facts: Facts, wave: WaveSettings) -> Action:
    if awaited(facts, wave):
        return Action.WAIT
    if _is_overdue(facts, wave) or facts.may_lengthen:
        return Action.EXACT
    if facts.failed:
        return Action.WAIT
    if facts.needs_exact_update:
        return Action.EXACT
    has_new_bin = facts.pending_baskets // wave.bin_size > facts.estimated_baskets // wave.bin_size
    pays = wave.max_age_seconds != "auto" or facts.cost.mining_seconds >= facts.cost.publishing_seconds
    return Action.ESTIMATE if has_new_bin and pays and not facts.behind else Action.WAIT


def _is_overdue(facts: Facts, wave: WaveSettings) -> bool:
    if facts.unmined_seconds is None:
        return False
    if wave.max_age_seconds != "auto":
        return facts.unmined_seconds >= wave.max_age_seconds
    rest = max(REST_PER_SECOND_OF_WORK * sum(facts.cost), SHORTEST_REST_SECONDS)
    return facts.rested_seconds >= min(rest, LONGEST_REST_SECONDS)

from dataclasses import replace

import pytest

from stream_miner.mining.settings import WaveSettings
from stream_miner.service.schedule import Action, Cost, Facts, decide

QUIET = Facts(
    backfilled=True,
    baskets_seen=1_000,
    failed=False,
    needs_exact_update=False,
    may_lengthen=False,
    pending_baskets=0,
    estimated_baskets=0,
    unmined_seconds=None,
    behind=False,
    rested_seconds=0,
    cost=Cost(),
)


@pytest.mark.parametrize(
    ("facts", "action"),
    [
        ({}, Action.WAIT),
        ({"needs_exact_update": True}, Action.EXACT),
        ({"needs_exact_update": True, "backfilled": False}, Action.WAIT),
        ({"needs_exact_update": True, "baskets_seen": 999, "unmined_seconds": 99}, Action.WAIT),
        ({"needs_exact_update": True, "behind": True}, Action.EXACT),
        ({"may_lengthen": True, "failed": True}, Action.EXACT),
        ({"pending_baskets": 999, "unmined_seconds": 29}, Action.WAIT),
        ({"pending_baskets": 1, "unmined_seconds": 30}, Action.EXACT),
        ({"pending_baskets": 1_000}, Action.ESTIMATE),
        ({"pending_baskets": 1_000, "behind": True}, Action.WAIT),
        ({"pending_baskets": 1_999, "estimated_baskets": 1_400}, Action.WAIT),
        ({"pending_baskets": 2_000, "estimated_baskets": 1_400}, Action.ESTIMATE),
        ({"failed": True, "needs_exact_update": True, "pending_baskets": 100_000}, Action.WAIT),
        ({"failed": True, "unmined_seconds": 30}, Action.EXACT),
    ],
)
def test_exact_estimate_or_wait(facts, action):
    assert decide(replace(QUIET, **facts), WaveSettings(max_age_seconds=30)) is action


@pytest.mark.parametrize(
    ("update_seconds", "rested_seconds", "action"),
    [
        (0.001, 0.05, Action.ESTIMATE),
        (0.001, 0.1, Action.EXACT),
        (2, 3.9, Action.ESTIMATE),
        (2, 4, Action.EXACT),
        (100, 30, Action.EXACT),
    ],
)
def test_by_default_the_boundary_follows_the_cost(update_seconds, rested_seconds, action):
    idle = replace(
        QUIET, cost=Cost(0.6 * update_seconds, 0.4 * update_seconds), rested_seconds=rested_seconds
    )
    assert decide(idle, WaveSettings()) is Action.WAIT
    assert decide(replace(idle, unmined_seconds=0, pending_baskets=1_000), WaveSettings()) is action


def test_by_default_nothing_is_estimated_while_publishing_is_most_of_the_cost():
    facts = replace(QUIET, cost=Cost(1, 2), unmined_seconds=0, pending_baskets=1_000)
    assert decide(facts, WaveSettings()) is Action.WAIT
    assert decide(facts, WaveSettings(max_age_seconds=30)) is Action.ESTIMATE

"""All four questions equal the oracle throughout histories with labels, times, corrections and windows."""

from dataclasses import replace
from random import Random

import pytest

from stream_miner.mining.history import history
from tests.histories import CORRECTED, random_history
from tests.questions.checks import ask_throughout

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown")

LABELLED = replace(
    CORRECTED, labels=True, timed=True, seconds_apart=40_000, first_baskets=60, rounds=5, lengths=(2, 3, 4)
)
SHAPES = {
    "corrected": LABELLED,
    "no times": replace(LABELLED, timed=False),
    "count window": replace(
        LABELLED, window="baskets", revisions=True, max_basket_size=True, rare_items=True
    ),
    "time window": replace(LABELLED, window="seconds", node_support=True, ignore=True),
}


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr(history, "MAX_ROWS", 16)


@pytest.mark.parametrize("shape", SHAPES)
def test_answers_equal_the_oracle(shape):
    for seed in range(3):
        ask_throughout(random_history(seed, SHAPES[shape]), Random(seed))


@pytest.mark.parametrize("shape", ["count window", "time window"])
def test_answers_past_the_memory_limit(shape):
    ask_throughout(random_history(7, SHAPES[shape]), Random(7), every=2, memory_limit=1)

from contextlib import suppress

import pytest

from stream_miner.errors import RefusedError
from stream_miner.service import journal_follower
from stream_miner.service.tasks import RETRIABLE_ERRORS
from tests.service.stepping import Stepped


@pytest.fixture
def start_instance(redis_server, monkeypatch):
    """Starts instances of a deployment in this process, and stops them when the test ends."""
    instances = []
    monkeypatch.setattr(journal_follower, "SHORTEST_PAUSE_SECONDS", 0)  # Tests wait for checkpoints.

    def start(deployment, role="all"):
        instances.append(Stepped(deployment, role))
        return instances[-1]

    yield start
    for instance in instances:
        with suppress(RefusedError, *RETRIABLE_ERRORS):
            instance.stop()

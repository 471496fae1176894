from contextlib import suppress

import pytest

from stream_miner.service.duties import PASSING
from tests.service.stepping import Stepped


@pytest.fixture
def start_copy(redis_server):
    """Starts copies of a deployment in this process, and stops them when the test ends."""
    copies = []

    def start(deployment, role="all"):
        copies.append(Stepped(deployment, role))
        return copies[-1]

    yield start
    for copy in copies:
        with suppress(ValueError, *PASSING):
            copy.stop()

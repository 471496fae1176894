import pytest

from stream_miner.mining.history import history
from tests.cluster.servers import DaskCluster


@pytest.fixture
def cluster(tmp_path):
    """A cluster of the test's own, with nothing started."""
    with DaskCluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def short_segments(monkeypatch):
    """So that a history which the oracle can mine spreads over several workers."""
    monkeypatch.setattr(history, "MAX_ROWS", 8)

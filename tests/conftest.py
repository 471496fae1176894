"""Real servers for the tests. Each fixture gives a test servers, or at least names, of its own."""

import os

import pytest

from stream_miner.local.redis_server import LocalRedis
from tests.apache_kafka import running_apache_kafka
from tests.deployment import Deployment
from tests.faulty_broker import FaultyBroker


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    """CI must have all that the tests need, but for the data that lies outside the repository."""
    if os.environ.get("CI") and report.skipped and "../shared/" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"No test may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def local_broker():
    """librdkafka's mock broker, which can be made to fail."""
    with FaultyBroker() as broker:
        yield broker


@pytest.fixture(scope="session")
def apache_kafka():
    """Apache Kafka, one for each test process. Tests keep apart by their names."""
    with running_apache_kafka() as broker:
        yield broker


@pytest.fixture(params=["local_broker", "apache_kafka"])
def broker(request):
    """Each broker in turn. Both have `address` and `create_topic`."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def redis_server():
    with LocalRedis() as server:
        yield server


@pytest.fixture
def deployment(broker, redis_server, tmp_path):
    """A deployment on each broker in turn."""
    with Deployment(broker, redis_server.url, tmp_path) as deployment:
        yield deployment


@pytest.fixture
def apache_deployment(apache_kafka, redis_server, tmp_path):
    """A deployment on Apache Kafka alone."""
    with Deployment(apache_kafka, redis_server.url, tmp_path) as deployment:
        yield deployment


@pytest.fixture
def local_deployment(local_broker, redis_server, tmp_path):
    """A deployment on the local broker alone, for tests that use its fault controls."""
    with Deployment(local_broker, redis_server.url, tmp_path) as deployment:
        yield deployment

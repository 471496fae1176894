import pytest

from tests.deployment import Deployment
from tests.events.schema_registry import SchemaRegistry


@pytest.fixture
def registry():
    server = SchemaRegistry()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def kafka_deployment(apache_kafka, redis_server, tmp_path):
    with Deployment(apache_kafka, redis_server.url, tmp_path) as deployment:
        yield deployment

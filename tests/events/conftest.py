import pytest

from tests.events.schema_registry import SchemaRegistry


@pytest.fixture
def registry():
    server = SchemaRegistry()
    server.start()
    yield server
    server.stop()

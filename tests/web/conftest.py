import pytest

from tests.web.browsers import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running

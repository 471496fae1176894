"""The slow tests of `make integration`. Each module overrides `broker` with the servers that it is about."""

import pytest

from tests.random_shop import RandomShop


@pytest.fixture
def broker(apache_kafka):
    return apache_kafka


@pytest.fixture
def shop(deployment):
    return RandomShop(deployment)

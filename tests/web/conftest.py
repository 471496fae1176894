import pytest

pytest.register_assert_rewrite("tests.web.browsers")

from tests.web.browsers import chromium  # noqa: E402


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running

"""The page's tests again, in Debian's Firefox, which Playwright drives over WebDriver BiDi."""

import pytest

from tests.web.browsers import launched
from tests.web.test_live_page import *  # noqa: F403
from tests.web.test_page import *  # noqa: F403
from tests.web.test_report import *  # noqa: F403
from tests.web.test_same_answers import *  # noqa: F403


@pytest.fixture(scope="module")
def browser():
    with launched("firefox-esr", "firefox", channel="moz-firefox") as running:
        yield running

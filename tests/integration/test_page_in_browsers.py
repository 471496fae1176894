"""All the page's tests, on the live page and on a report, in Chromium and in Debian's Firefox."""

import pytest

from tests.web.browsers import chromium, launched
from tests.web.test_history_page import *  # noqa: F403
from tests.web.test_live_page import *  # noqa: F403
from tests.web.test_page import *  # noqa: F403
from tests.web.test_report import *  # noqa: F403
from tests.web.test_same_answers import *  # noqa: F403


def firefox():
    """Over WebDriver BiDi. From 1.65, Playwright sends a command that Firefox 153 does not have."""
    return launched("firefox-esr", "firefox", channel="moz-firefox")


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    with request.param() as running:
        yield running


@pytest.fixture(scope="module", params=["live", "report"])
def kind(request):
    return request.param

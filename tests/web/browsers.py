"""Opens the page or a report in a browser, and reads it."""

import shutil
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MILLISECONDS = 60_000
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
AXE = Path(__file__).resolve().parents[2] / "node_modules" / "axe-core" / "axe.min.js"

_OFF_SCREEN = """() => [...document.querySelectorAll("#page *:not(svg *, .chart *)")]
  .filter((each) => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth + 1)
  .map((each) => each.outerHTML.slice(0, 100))"""


@contextmanager
def launched(program, engine, **options):
    path = shutil.which(program)
    if not path:
        pytest.skip(f"The page's tests need `{program}` on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright, TemporaryDirectory() as downloads:
        browser = playwright[engine].launch(executable_path=path, downloads_path=downloads, **options)
        browser.downloads = Path(downloads)
        yield browser
        browser.close()


def chromium():
    """Debian's headless shell takes a third of the processor time, as it draws no window around the page."""
    program = shutil.which("chromium-headless-shell") or "chromium"
    return launched(program, "chromium", args=["--disable-gpu", "--disable-quic"])


@contextmanager
def opened(browser, url, view="", **options):
    """Fails if the page throws, opens a dialog, breaks its policy or asks for anything from elsewhere."""
    faults, ours = [], (url, "data:", "blob:")
    with browser.new_context(**{"viewport": LAPTOP} | options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda line: "Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
        page.goto(f"{url}#{view}")
        yield page
    assert faults == []


def settle(page):
    expect(page.locator("#page")).to_have_attribute("data-loading", "false")


def visit(page, view):
    page.evaluate(
        """(view) => location.hash.slice(1) === view || new Promise((resolve) => {
          addEventListener("hashchange", () => resolve(), { once: true });
          location.hash = view;
        })""",
        view,
    )
    settle(page)


def enter(page, box, text):
    page.fill(box, text)
    page.press(box, "Enter")


def take_download(page):
    """From the browser's folder, since Playwright hears of no download in Firefox."""
    for _ in range(PATIENCE_MILLISECONDS // 100):
        for path in page.context.browser.downloads.iterdir():
            if path.suffix in ("", ".csv") and (content := path.read_bytes()):
                path.unlink()
                return content.decode("utf-8-sig")
        page.wait_for_timeout(100)
    raise TimeoutError("Nothing was downloaded")


def names_of(rules):
    sides = (sorted(side) for rule in rules for side in (rule.antecedent, rule.consequent))
    names = {node: name for rule in rules for node, name in rule.names.items()}
    return [names[node] for side in sides for node in side]


def by_lift(rules):
    return sorted(rules, key=lambda rule: -rule.lift)


def expect_table(page, rules, first=0):
    """The table shows the page of these rules that begins at `first`."""
    shown = rules[first : first + 25]
    expect(page.locator(".range")).to_have_text(
        f"{first + 1}\N{EN DASH}{first + len(shown)} of {len(rules):,}"
    )
    expect(page.locator("tbody .node")).to_have_text(names_of(shown))


def expect_usable(page):
    """Nothing is off the screen's side, and axe-core finds no fault."""
    if not AXE.exists():
        pytest.skip("The check of accessibility needs `npm install`")
    settle(page)
    assert page.evaluate(_OFF_SCREEN) == []
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {AXE.read_text(encoding='utf-8')} }}")
    violations = page.evaluate("async () => (await axe.run({ resultTypes: ['violations'] })).violations")
    assert [
        (each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"]) for each in violations
    ] == []


def now():
    return int(time.time() * 1000)


@contextmanager
def versions_arriving(service, *snapshots):
    """Publishes these by turns, ten times a second."""
    stop = threading.Event()

    def publish():
        turn = 0
        while not stop.wait(0.1):
            turn += 1
            service.publish(replace(snapshots[turn % len(snapshots)], version=now()))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()

"""The live page and the report, in Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from stream_miner import Miner
from stream_miner.web.report import write_report
from tests.publishing.shops import Publisher
from tests.web.servers import serving

PATIENCE_MILLISECONDS = 90_000
IMAGE = "<img src=x onerror=alert(1)>"
SCRIPT = "</script><!--<script>"
LINK = '<a href="x">&amp;</a>'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("The page's tests need `chromium` on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def opened(browser, url, **options):
    """Fails if the page throws, opens a dialog, breaks its policy or asks for anything from elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 1000}, **options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        yield page
    assert faults == []


def odd_shop():
    """Names that look like markup, and ids that JavaScript's objects treat specially."""
    miner = Miner(
        [("__proto__", "drinks"), ("tea", "drinks"), (SCRIPT, "food")], min_support=0.1, min_confidence=0.3
    )
    miner.change(
        [{"op": "rename", "id": "drinks", "name": IMAGE}, {"op": "rename", "id": "tea", "name": LINK}]
    )
    miner.add(
        [["tea", SCRIPT]] * 5 + [["__proto__", SCRIPT, "cup"]] * 3 + [["tea"], ["cup"], ["cup", "food"]]
    )
    return miner


@pytest.fixture(params=["live", "report"])
def page_and_model(request, browser, tmp_path):
    model = odd_shop().update()
    if request.param == "report":
        write_report(model, tmp_path / "report.html")
        with opened(browser, (tmp_path / "report.html").as_uri()) as page:
            yield page, model
    else:
        credentials = {"username": "anyone", "password": "s3cret"}
        with (
            serving(Publisher().snapshot(model), token="s3cret") as service,
            opened(browser, service.url, http_credentials=credentials) as page,
        ):
            yield page, model


def expect_rules(page, rules, first=0):
    """The table shows the page of these rules that begins at `first`."""
    shown = rules[first : first + 10]
    expect(page.locator("#range")).to_have_text(f"{first + 1}\N{EN DASH}{first + len(shown)} of {len(rules)}")
    names = [
        rule.names[node]
        for rule in shown
        for side in (rule.antecedent, rule.consequent)
        for node in sorted(side)
    ]
    expect(page.locator("#rule-rows .chip")).to_have_text(names)


def add_to_basket(page, text):
    page.fill("#basket-input", text)
    page.press("#basket-input", "Enter")


def test_every_panel_shows_the_model_with_names_as_text(page_and_model):
    page, model = page_and_model
    rules = list(model.rules)

    expect_rules(page, rules)
    expect(page.locator("#scatter .point")).to_have_count(len(rules))
    page.click("#next")
    expect_rules(page, rules, first=10)
    page.click("th[data-sort=lift]")
    rules.sort(key=lambda rule: -rule.lift)
    expect_rules(page, rules)

    page.fill("#search", "ONERROR cup")
    expect_rules(page, [rule for rule in rules if {"drinks", "cup"} <= rule.names.keys()])
    page.fill("#search", "")

    page.get_by_label(f"Open or close {IMAGE}").click()
    expect(page.locator("#tree ul .node span")).to_have_text(["__proto__", LINK])
    page.click("#tree .node[title=food]")
    expect_rules(page, [rule for rule in rules if {"food", SCRIPT} & rule.names.keys()])
    page.uncheck("#with-subtree")
    expect_rules(page, [rule for rule in rules if "food" in rule.names])
    page.click("#unselect")

    page.locator("#rule-rows .chip", has_text=SCRIPT).first.click()
    expect(page.locator("#graph-name")).to_have_text(SCRIPT)
    expect(page.locator("#graph .textpoint", has_text=LINK)).to_have_count(1)
    page.locator("#scatter .point").first.hover(force=True)
    expect(page.locator("#scatter .hovertext")).to_contain_text(SCRIPT)

    add_to_basket(page, LINK)
    expect(page.locator("#basket .chip")).to_have_attribute("title", "Remove")
    add_to_basket(page, "cup")
    for only in ("", "categories"):
        page.select_option("#only", only)
        offers = model.recommend(["tea", "cup"], only=only or None)
        expect(page.locator("#recommendations .chip")).to_have_text([offer.name for offer in offers])
    expect(page.locator("main img, main a, main script")).to_have_count(0)
    expect(page.locator("#notices")).to_be_empty()


def test_the_live_page_follows_the_service(browser):
    miner, publisher = odd_shop(), Publisher()
    with serving() as service, opened(browser, service.url) as page:
        service.status |= {"model": None, "awaiting": "Waiting for <b>1,000</b> baskets.", "lag": 1234}
        expect(page.locator("#notices")).to_have_text("Waiting for <b>1,000</b> baskets.")
        expect(page.locator("#figures dd")).to_have_text(
            ["none yet", "0", "0", "\N{EN DASH}", "1,234 records"]
        )

        publisher.snapshot(miner.update())
        miner.change({"op": "retire", "id": "__proto__"})
        publisher.snapshot(miner.update())
        miner.add([["tea", SCRIPT]])
        model = miner.estimate()
        service.snapshot = publisher.snapshot(model)
        service.status |= {"awaiting": None}

        expect(page.locator("#figures .badge")).to_have_text("estimated")
        badges = ["exact" if rule.exact else "estimated" for rule in model.rules[:10]]
        expect(page.locator("#rule-rows .badge")).to_have_text(badges)
        expect(page.locator("#changes li", has=page.locator(".left")).first).to_contain_text("__proto__")
        expect(page.locator("#changes .moved").first).to_be_visible()
        expect(page.locator("#notices")).to_be_empty()

        service.server.stop()
        expect(page.locator("#notices")).to_have_text("The service does not answer.")
        expect_rules(page, list(model.rules))


def test_a_report_of_no_rules_says_so(browser, tmp_path):
    write_report(Miner().update(), tmp_path / "empty.html")

    with opened(browser, (tmp_path / "empty.html").as_uri()) as page:
        expect(page.locator("#range")).to_have_text("No rules")
        expect(page.locator("#graph .main-svg").first).to_be_visible()
        expect(page.locator("#notices")).to_be_empty()

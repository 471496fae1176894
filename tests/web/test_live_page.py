"""The live page, while the model changes and the service fails."""

import re
from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from stream_miner.reader.client import StillReadingError
from tests.publishing.shops import Publisher
from tests.web.browsers import (
    by_lift,
    enter,
    expect_table,
    expect_usable,
    now,
    opened,
    settle,
    versions_arriving,
    visit,
)
from tests.web.servers import serving
from tests.web.shop import baskets, grocer


@contextmanager
def running(browser, view="", tolerance=0, **options):
    """A grocer's service, with `page`, `miner`, and `update()` to publish the miner's next model."""
    with serving(**options) as service:
        service.miner, publisher = grocer(), Publisher(tolerance)

        def update():
            service.model = service.miner.update()
            service.publish(publisher.snapshot(service.model, now()))
            return service.snapshot

        service.update = update
        update()
        credentials = {"http_credentials": {"username": "anyone", "password": "s3cret"}} if options else {}
        with opened(browser, service.url, view, **credentials) as service.page:
            settle(service.page)
            yield service


def expect_a_new_version(page):
    before = page.locator("#freshness").inner_text().partition(" baskets")[0]
    expect(page.locator("#freshness")).not_to_contain_text(before)


def test_new_versions_disturb_no_focus_selection_click_or_zoom(browser):
    with running(browser, "tab=rules") as service:
        page, snapshots = service.page, []
        for seed in range(1, 8):
            service.miner.add(baskets(150, seed))
            snapshots.append(service.update())
        with versions_arriving(service, *snapshots):
            toggle = page.get_by_role("button", name="What is in Pantry")
            toggle.press("Enter")
            expect(page.locator("#tree a", has_text="Sauces")).to_be_visible()
            expect_a_new_version(page)
            expect(toggle).to_be_focused()

            page.locator("#tree a", has_text="Sauces").hover()
            page.mouse.down()
            with page.expect_response(re.compile("rules.*places")):
                pass
            page.mouse.up()
            expect(page.locator("#selection strong")).to_have_text("Sauces")
            settle(page)

            text = page.locator("tbody tr").first.evaluate(
                "(row) => (getSelection().selectAllChildren(row), String(getSelection()))"
            )
            for _ in range(2):
                with page.expect_response(re.compile("status")):
                    pass
            expect(page.locator("#freshness")).to_contain_text("Paused while text is selected")
            assert page.evaluate("String(getSelection())") == text
            page.evaluate("getSelection().empty()")

            visit(page, "tab=charts&node=Sauces")
            page.locator("#plot .nsewdrag").drag_to(
                page.locator("#plot .nsewdrag"),
                source_position={"x": 50, "y": 50},
                target_position={"x": 300, "y": 200},
                force=True,
                steps=4,
            )
            expect(page).to_have_url(re.compile("zoom="))
            ranges = (
                "['xaxis', 'yaxis'].flatMap((axis) => document.querySelector('.chart').layout[axis].range)"
            )
            zoomed = page.evaluate(ranges)
            expect_a_new_version(page)
            assert page.evaluate(ranges) == pytest.approx(zoomed, abs=1e-4)
            page.get_by_role("link", name="Zoom out").click()
            page.wait_for_function("() => document.querySelector('.chart').layout.xaxis.autorange")


def test_a_row_keeps_the_focus_as_it_moves_and_hands_it_on_when_it_leaves(browser):
    with running(browser, "tab=rules&node=Tea&level=products&length=2&side=antecedent") as service:
        page, rows = service.page, service.page.locator("tbody .consequent")
        last = rows.last.inner_text()
        rows.last.focus()

        service.miner.add([["Tea", last]] * 30)
        service.update()
        expect(rows.first).to_have_text(last)
        expect(rows.first).to_be_focused()

        service.miner.change({"op": "retire", "id": last})
        service.update()
        expect(rows.first).not_to_have_text(last)
        expect(page.locator("tbody :focus")).to_have_count(1)


def test_a_frozen_service_gets_a_warning_and_no_old_result_passes_for_new(browser):
    with running(browser, "tab=rules") as service:
        page = service.page
        expect(page.locator("#health")).to_have_text("Service healthy")

        service.thawed.clear()
        try:
            page.get_by_role("combobox", name="Length").select_option("2")
            expect(page.locator("#health")).to_have_text("Not answering")
            expect(page.locator("#panel")).to_have_text(
                "The service does not answer, so this cannot be shown."
            )
            enter(page, "#search", "tea")
            expect(page.locator("#chooser [role=status]")).to_contain_text("does not answer")
            expect(page.locator("#notices")).to_contain_text("may be out of date")
        finally:
            service.thawed.set()

        expect(page.locator("#notices")).to_be_empty()
        expect_table(page, by_lift(service.model.rules.where(length=2)))
        expect(page.locator("#page")).not_to_contain_text("does not answer")


def test_the_view_follows_a_rename_and_explains_a_deletion_with_its_totals(browser):
    with running(browser, "tab=rules&node=Dairy") as service:
        page, before = service.page, service.model.rules
        service.miner.change({"op": "rename", "id": "Dairy", "name": "Milk and more"})
        service.update()
        expect(page.locator("#selection strong")).to_have_text("Milk and more")

        service.miner.change({"op": "delete", "id": "Dairy"})
        service.update()
        expect(page.locator("#selection")).to_contain_text("deleted from the catalogue")
        expect(page.locator("#selection strong")).to_have_text("Milk and more")
        service.miner.add(baskets(5, seed=1))
        service.update()

        left = len(before.where(node="Dairy"))
        page.locator("#news").get_by_role("link", name=f"{left} rules left").click()
        expect(page.locator("#largest")).to_contain_text(
            f"{left} rules left. All of those that left name Dairy, which was deleted."
        )
        expect(page.locator(".range")).to_contain_text(f"of {left}")
        expect_usable(page)


def test_it_says_how_old_the_figures_are_and_which_baskets_they_cover(browser):
    with running(browser, "tab=rules", tolerance=0.2) as service:
        page = service.page
        page.clock.set_system_time("2001-01-01")
        service.miner.add(baskets(4, seed=1))
        service.update()
        service.status |= {"awaiting": "Waiting for <b>1,000</b> baskets."}

        expect(page.locator("#freshness")).to_contain_text(
            re.compile(r"904 baskets, counted \d+ seconds? ago")
        )
        expect(page.locator("tbody td[data-title=Baskets]").first).to_contain_text("of 900")
        expect(page.locator("#notices")).to_have_text("Waiting for <b>1,000</b> baskets.")

        service.publish(replace(service.snapshot, version=now() - 3 * 3600 * 1000 - 60_000))
        service.status |= {"awaiting": None, "problems": ["Redis does not answer."]}
        expect(page.locator("#freshness")).to_contain_text("3 hours ago")
        expect(page.locator("#health")).to_have_text("Needs attention")


def test_before_the_first_model_it_says_what_it_waits_for(browser):
    with serving(StillReadingError()) as service, opened(browser, service.url, "open=Pantry") as page:
        for _ in range(3):
            with page.expect_response(re.compile("status")):
                pass
        expect(page.locator("#freshness")).to_have_text("Reading the rules…")
        assert "does not answer" not in page.locator("#page").inner_text()

        service.snapshot = None
        expect(page.locator("#panel")).to_contain_text("has not published its first model")

        service.publish(Publisher().snapshot(grocer().update(), now()))
        expect(page.locator(".sentence").first).to_be_visible()


def test_a_refused_token_is_explained_and_not_asked_for_again(browser):
    with running(browser, token="s3cret") as service:
        page, asked = service.page, []
        refusal = service.client.get("/", headers={"Accept": "text/html"})
        assert (refusal.status_code, "needs a password" in refusal.text) == (401, True)

        page.route("**/status", lambda route: route.fulfill(status=401, json={"detail": "Send http.token"}))
        expect(page.locator("#health")).to_have_text("Signed out")
        page.on("request", lambda request: asked.append(request.url))
        visit(page, "tab=rules")
        page.wait_for_timeout(2000)

        expect(page.locator("#panel")).to_have_text("Sign in to see this.")
        assert asked == []
        page.unroute("**/status")
        page.get_by_role("button", name="Sign in").click()
        expect_table(page, by_lift(service.model.rules))

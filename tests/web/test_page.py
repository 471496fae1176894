"""What the live page and the report share. The live page is tried while versions arrive."""

import csv
import io
import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from stream_miner.web.report import write_report
from tests.publishing.shops import Publisher
from tests.web.browsers import (
    LAPTOP,
    PHONE,
    by_lift,
    enter,
    expect_table,
    expect_usable,
    names_of,
    opened,
    settle,
    take_download,
    versions_arriving,
    visit,
)
from tests.web.servers import serving
from tests.web.shop import IMAGE, NAMES, SCRIPT, grocer


@pytest.fixture(scope="module")
def model():
    return grocer(min_confidence=0.2, min_support=0.012).update()


@pytest.fixture(scope="module")
def kind():
    """`make integration` runs these on a report too."""
    return "live"


@pytest.fixture(scope="module")
def tab(kind, browser, model, tmp_path_factory):
    with ExitStack() as stack:
        if kind == "report":
            path = tmp_path_factory.mktemp("report") / "report.html"
            write_report(model, path)
            url = path.as_uri()
        else:
            snapshot = Publisher().snapshot(model)
            service = stack.enter_context(serving(snapshot))
            stack.enter_context(versions_arriving(service, snapshot))
            url = service.url
        yield stack.enter_context(opened(browser, url))


@pytest.fixture
def page(tab):
    """Loading costs more than most of these tests do, so they share a tab."""
    tab.set_viewport_size(LAPTOP)
    visit(tab, "")
    return tab


def test_it_opens_on_the_highlights_as_sentences(page, model):
    expect(page.locator(".sentence")).to_have_text([rule.sentence for rule in model.highlights()])
    expect(page.locator("#freshness")).to_contain_text(f"{len(model.rules):,} rules from 900 baskets")

    page.get_by_role("link", name=f"See all {len(model.rules):,} rules").click()
    expect_table(page, by_lift(model.rules))
    expect(page.locator("#page img, #page script")).to_have_count(0)


def test_a_search_picks_one_node_and_borrows_from_its_categories(page, model):
    visit(page, "tab=rules")
    for text, node in {"butter milk": "butter milk", " CREME fraiche": "creme", "</script": SCRIPT}.items():
        enter(page, "#search", text)
        expect_table(page, by_lift(model.rules.where(node=node)))
    expect(page.locator("tbody li", has_text=SCRIPT).first).to_contain_text(f"Drinks \u203a {IMAGE}")

    enter(page, "#search", "granola")
    expect(page.locator("#selection")).to_contain_text("these are its categories' rules")
    expect_table(page, by_lift([rule for rule in model.rules if {"Cereal", "Pantry"} & rule.names.keys()]))

    enter(page, "#search", "butter milk chocolate")
    expect(page.locator("#chooser [role=status]")).to_contain_text("Unknown")
    expect(page.locator("#selection strong")).to_have_text("Granola")
    enter(page, "#search", "milk whole")
    expect(page.get_by_role("listbox").get_by_role("option", selected=True)).to_contain_text("whole milk")
    expect(page.locator("#selection strong")).to_have_text("Granola")
    page.fill("#search", "olive oil")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(2)
    page.get_by_role("option", name=NAMES["oil-5"]).click()
    expect(page.locator("#selection strong")).to_have_text(NAMES["oil-5"])


def test_every_panel_follows_the_view_and_back_retraces_it(page, model):
    page.locator("#tree a", has_text="Pantry").click()
    page.get_by_role("combobox", name="Length").select_option("2")
    page.get_by_role("combobox", name="Reach").select_option("0")
    filters = {"subtree": "Pantry", "length": 2, "across": 0}
    rules = model.rules.where(**filters)
    expect(page.locator(".sentence")).to_have_text([rule.sentence for rule in model.highlights(**filters)])
    expect(page.locator("#tree [aria-current=true] .count")).to_have_text(str(len(rules)))

    page.get_by_role("link", name="All rules").click()
    page.get_by_role("link", name="Confidence").click()
    expect_table(page, list(rules))
    page.get_by_role("link", name="Charts").click()
    expect(page.locator("#plot .point")).to_have_count(len(rules))
    settle(page)
    lines = [title.partition(", lift")[0] for title in page.locator("#graph title").all_text_contents()]
    assert sorted(lines) == sorted(" → ".join(names_of([rule])) for rule in rules[:12])

    page.go_back()
    expect_table(page, list(rules))
    page.reload()
    expect_table(page, list(rules))
    page.go_back()
    expect_table(page, by_lift(rules))


def test_next_stays_in_place_and_a_page_can_be_jumped_to(page, model):
    visit(page, "tab=rules&lift=banana&sort=price")
    button = page.get_by_role("button", name="Next")
    place = button.bounding_box()

    button.click()
    expect_table(page, by_lift(model.rules), first=25)
    assert button.bounding_box() == place
    expect(button).to_be_focused()
    page.press(".pager input", "ControlOrMeta+a")
    page.keyboard.type("9\n")
    expect_table(page, by_lift(model.rules), first=200)


def test_the_basket_takes_a_product_or_says_that_it_is_unknown(page, model):
    visit(page, "tab=basket")
    box, remark = "#basket-picker", page.locator("#basket-list [role=status]")
    enter(page, box, "Spaghetti ")
    expect(page.locator(".chip")).to_have_text([re.compile("^Spaghetti")])
    enter(page, box, "spagetti")
    expect(remark).to_contain_text("Unknown")
    enter(page, box, "spag")
    expect(remark).to_contain_text("12 of 25 matches")
    page.fill(box, "coff")
    expect(remark).to_have_text("1 match.")
    page.press(box, "ArrowDown")
    page.press(box, "Enter")

    expect(page.locator(".chip")).to_have_count(2)
    offers = model.recommend(["Spaghetti", "Coffee"], limit=10)
    expect(page.locator("#offers b")).to_have_text([offer.name for offer in offers])


def test_the_plot_has_the_strongest_rules_and_a_dot_opens_its_own(page, model):
    visit(page, "tab=charts")
    expect(page.locator("#plot .note")).to_contain_text(f"of {len(model.rules):,} rules")
    lifts = [rule.lift for rule in by_lift(model.rules)[:100]]
    plotted = "document.querySelector('.chart').data?.[0].y.toSorted((a, b) => b - a).slice(0, 100)"
    page.wait_for_function(f"(top) => String({plotted}) === String(top)", arg=lifts)

    visit(page, "tab=charts&node=oil-5&level=products&side=antecedent&lift=3&length=2")
    [rule] = model.rules.where(node="oil-5", only="products", side="antecedent", min_lift=3, length=2)
    expect(page.locator("#plot .point")).to_have_count(1)
    page.locator("#plot .point").hover(force=True)
    expect(page.locator(".caption")).to_contain_text(NAMES["oil-5"])
    page.locator("#plot .point").click(force=True)
    expect(page.locator(".sentence")).to_have_text(rule.sentence)


def test_the_download_and_the_print_have_every_matching_rule(page, model):
    visit(page, "tab=rules&node=Pantry")
    rules = by_lift(model.rules.where(subtree="Pantry"))

    page.get_by_role("button", name=f"Download {len(rules):,} rules").click()
    rows = csv.DictReader(io.StringIO(take_download(page), newline=""))
    assert [float(row["lift"]) for row in rows] == [rule.lift for rule in rules]

    printed = page.evaluate("""() => {
      dispatchEvent(new Event("beforeprint"));
      const names = [...document.querySelectorAll("tbody .node")].map((node) => node.textContent);
      dispatchEvent(new Event("afterprint"));
      return names;
    }""")
    assert printed == names_of(rules)
    expect_table(page, rules)


def test_on_a_phone_a_rule_has_its_figures_and_charts_let_a_swipe_pass(page):
    page.set_viewport_size(PHONE)
    visit(page, "tab=rules")
    expect(page.locator("#catalogue summary")).to_be_in_viewport()
    expect(page.locator("tbody tr").first.locator("td.number").last).to_be_in_viewport(ratio=1)

    visit(page, "tab=charts&node=Weißkäse")
    page.wait_for_function("() => document.querySelector('.chart').layout?.dragmode === false")
    touch = "(area) => area.dispatchEvent(new MouseEvent('touchstart', { cancelable: true }))"
    assert page.locator("#plot .nsewdrag").evaluate(touch), "The chart cancelled the touch"
    labels = page.locator("#graph li span").evaluate_all(
        "(all) => all.map((each) => each.getBoundingClientRect())"
    )
    for one in labels:
        beside = [
            other
            for other in labels
            if other is not one and other["left"] < one["right"] and one["left"] < other["right"]
        ]
        assert all(other["bottom"] <= one["top"] or other["top"] >= one["bottom"] for other in beside)
    expect(page.locator("#graph")).to_contain_text(NAMES["oil-1"])


@pytest.mark.parametrize(
    ("size", "scheme", "view"),
    [
        (LAPTOP, "light", "node=oil-5"),
        (LAPTOP, "dark", "tab=rules&node=oil-5&length=2"),
        (PHONE, "light", "tab=rules&node=oil-5&length=2"),
        (PHONE, "dark", "tab=charts&node=oil-5&length=2"),
    ],
)
def test_it_fits_and_is_accessible(page, size, scheme, view):
    page.set_viewport_size(size)
    visit(page, view)
    page.emulate_media(color_scheme=scheme)
    page.fill("#search", "olive")
    expect(page.get_by_role("listbox")).to_be_visible()
    settle(page)

    expect_usable(page)
    page.fill("#search", "")

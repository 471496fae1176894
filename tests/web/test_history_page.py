"""The live page's questions to the history: a store or period, two compared, trends, and one rule."""

from dataclasses import replace
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from stream_miner.questions.view import HistoryView
from stream_miner.settings import QuestionSettings
from stream_miner.web.desk import Versioned
from tests.publishing.shops import Publisher
from tests.web.browsers import PHONE, by_lift, enter, expect_table, expect_usable, now, opened, visit
from tests.web.servers import serving
from tests.web.shop import IMAGE, baskets, grocer


@pytest.fixture(scope="module")
def miner():
    """From 1 October to 30 November. In November, Granola takes off with Tea in the store called north."""
    shop = grocer(0, labels=["store"], max_length=2)
    for number, items in enumerate(baskets(1220)):
        day, store = date(2026, 10, 1) + timedelta(number // 20), ["north", IMAGE][number % 2]
        is_new = day.month == 11 and number % 10 == 0
        shop.add(
            [{"items": ["Granola", "Tea"] if is_new else items, "ts": f"{day}T12:00:00Z", "store": store}]
        )
    return shop


@pytest.fixture(scope="module")
def phone(browser, miner):
    snapshot = Publisher().snapshot(miner.update(), now())
    with serving(history=Versioned(snapshot.version, HistoryView.of(miner.engine))) as service:
        service.publish(snapshot)
        with opened(browser, service.url, viewport=PHONE) as tab:
            yield tab


def test_a_store_and_a_period_have_their_own_rules(phone, miner):
    visit(phone, "tab=rules")
    phone.locator("#filters summary").click()
    phone.get_by_role("combobox", name="store").select_option(f"store={IMAGE}")
    phone.get_by_label("From").fill("2026-11-01")
    phone.get_by_label("To", exact=True).fill("2026-11-15")

    model = miner.mine(where={"store": IMAGE}, since="2026-11-01", until="2026-11-16")
    expect(phone.locator("#slice")).to_contain_text(
        f"store {IMAGE}, from 2026-11-01 to 2026-11-15. 150 baskets"
    )
    expect_table(phone, by_lift(model.rules))
    phone.get_by_role("link", name="Highlights").click()
    expect(phone.locator(".sentence")).to_have_text([rule.sentence for rule in model.highlights()])


def test_what_is_new_is_rising_and_differs_between_stores(phone):
    visit(phone, "tab=trends&level=products")
    phone.get_by_role("combobox", name="Period").select_option(label="The last month")
    rising = phone.get_by_role("table", name="Rising").locator("tbody tr").first
    expect(rising).to_contain_text("Granola")
    expect(rising).to_contain_text("beyond chance")

    phone.get_by_role("link", name="Compare").click()
    expect(phone.locator("#panel")).to_contain_text("Choose different baskets")
    phone.get_by_role("group", name="A", exact=True).get_by_role("combobox", name="store").select_option(
        f"store={IMAGE}"
    )
    phone.get_by_role("group", name="B", exact=True).get_by_role("combobox", name="store").select_option(
        "store=north"
    )
    phone.get_by_label("Only differences beyond chance").check()
    expect(phone.locator("tbody tr")).to_have_count(2)
    expect(phone.locator("tbody td[data-title='In B']").first).to_contain_text("60 baskets")
    expect(phone.locator("tbody td[data-title=Change]").first).to_have_text("New beyond chance")
    expect_usable(phone)
    for order, first in {"confidence": "Granola", "confidence&order=asc": "Tea"}.items():
        visit(
            phone, f"tab=compare&other_to=2026-10-31&from=2026-11-01&node=Granola&level=products&sort={order}"
        )
        expect(phone.locator("tbody .antecedent").first).to_have_text(first)


def test_a_rule_has_its_course_and_an_absent_one_its_reason(phone, miner):
    visit(phone, "tab=rule")
    enter(phone, "#antecedent-picker", "granola")
    enter(phone, "#consequent-picker", "tea")
    expect(phone.locator(".verdict")).to_have_text("This is one of the rules.")
    phone.get_by_role("combobox", name="By").select_option("month")
    phone.wait_for_function("() => String(document.querySelector('.chart')?.data?.[1].y) === ',1'")
    phone.get_by_role("combobox", name="By").select_option("store")
    expect(phone.locator("#course tbody tr", has_text="north")).to_contain_text("60 of 610")

    visit(phone, "tab=rule&antecedent=Tea&consequent=Pesto")
    absent = miner.explain(["Tea"], ["Pesto"])
    expect(phone.locator(".verdict")).to_contain_text(f"This is not one of the rules. {absent.reason}")
    expect(phone.locator(".measures")).to_contain_text(f"{absent.count} baskets with both sides")


def test_a_slice_with_too_many_long_itemsets_shows_its_pairs(browser):
    shop = grocer(0, labels=["store"], max_length=4)
    shop.add([{"items": items, "store": "north"} for items in baskets(300)])
    pairs = shop.mine(where={"store": "north"}, max_length=2)
    limits = QuestionSettings(max_itemsets=len(shop.update().itemsets) - 1)

    with (
        serving(
            history=Versioned(1, replace(HistoryView.of(shop.engine), max_itemsets=limits.max_itemsets)),
            questions=limits,
        ) as service,
        opened(browser, service.url, "tab=rules&where=store%3Dnorth") as page,
    ):
        expect_table(page, by_lift(pairs.rules))
        expect(page.locator("#slice")).to_contain_text("Pairs only")

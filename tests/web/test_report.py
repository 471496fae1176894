"""What a report says of itself, with and without scripts."""

import pytest
from playwright.sync_api import expect

from stream_miner import Miner
from stream_miner.mining.rules.diagnosis import why_no_rules
from stream_miner.web.report import write_report
from tests.web.browsers import by_lift, expect_table, opened, settle, visit
from tests.web.shop import IMAGE, baskets, grocer


@pytest.fixture
def report(tmp_path):
    def write(model, **about):
        write_report(model, tmp_path / "report.html", **about)
        return (tmp_path / "report.html").as_uri()

    return write


@pytest.mark.parametrize("scripts", [True, False])
def test_it_names_its_data_period_thresholds_filters_and_a_search_cut_short(browser, report, scripts):
    model, filters = grocer(min_lift=1.2).update(), {"antecedent": "Drinks", "across": 0}
    url = report(model, source=IMAGE, period=(1_320_105_600_000, 1_322_611_200_000), filters=filters)

    with opened(browser, url, java_script_enabled=scripts) as page:
        for fact in (
            f"900 baskets from {IMAGE}",
            "1 November 2011 to 30 November 2011",
            "Support at least 2%, confidence at least 30%, at most 3 items in a rule",
            "min_lift: 1.2",
            "antecedent: Drinks; across: 0",
            "cut short at 3 items",
            *(rule.sentence for rule in model.highlights(**filters)),
        ):
            expect(page.locator("#page")).to_contain_text(fact)
        if scripts:
            visit(page, "tab=rules")
            expect_table(page, by_lift(model.rules.where(**filters)))
            visit(page, "tab=charts")
            expect(page.locator("#plot .point")).to_have_count(len(model.rules.where(**filters)))


@pytest.mark.parametrize(("count", "scripts"), [(0, True), (900, True), (900, False)])
def test_without_rules_it_gives_the_commands_reason(browser, report, count, scripts):
    model = grocer(count, min_lift=50).update()

    with opened(browser, report(model), "tab=charts", java_script_enabled=scripts) as page:
        expect(page.locator("main")).to_contain_text(
            why_no_rules(model.table, model.catalogue, model.settings)
        )
        expect(page.locator(".chart, input")).to_have_count(0)


def test_without_a_taxonomy_it_does_not_talk_of_categories(browser, report):
    miner = Miner(min_support=0.02, min_confidence=0.3)
    miner.add(baskets(900))

    with opened(browser, report(miner.update()), "node=Tea") as page:
        settle(page)
        for view in ("node=Tea", "tab=basket&basket=Tea"):
            visit(page, view)
            text = page.locator("#page").text_content().lower()
            assert [word for word in ("butter", "categor", "department", "catalogue") if word in text] == [
                "butter"
            ]

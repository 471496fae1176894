"""Half a million rules, on the live page and in a report. `python -m benchmarks page` times the same."""

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.service.page import as_published, large_model
from stream_miner.web.report import write_report
from tests.web.browsers import chromium, names_of, opened, take_download, visit
from tests.web.servers import serving


@pytest.mark.parametrize("kind", ["live", "report"])
def test_the_last_page_the_plot_and_the_download_are_whole(kind, tmp_path):
    model, path = large_model(), tmp_path / "report.html"
    rules = model.rules
    weakest = rules.order[np.argsort(-rules.column("lift"), kind="stable")][(len(rules) - 1) // 25 * 25 :]
    write_report(model, path)

    with (
        serving(as_published(model)) as service,
        chromium() as browser,
        opened(browser, service.url if kind == "live" else path.as_uri()) as page,
    ):
        expect(page.locator(".sentence")).to_have_text([rule.sentence for rule in model.highlights()])
        visit(page, f"tab=rules&page={(len(rules) + 24) // 25}")
        expect(page.locator("tbody .node")).to_have_text(names_of(rules.at(weakest)))

        visit(page, "tab=charts")
        strongest = "(lift) => Math.max(...(document.querySelector('.chart').data?.[0].y ?? [])) === lift"
        page.wait_for_function(strongest, arg=rules.measure("lift").max())

        page.get_by_role("button", name="Download").click()
        assert take_download(page).count("\r\n") - 1 == len(rules) > 450_000

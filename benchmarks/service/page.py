"""How long the live page and a report take to show each view of half a million rules, in Chromium."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness.report import Table, duration
from stream_miner import Miner
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.web.report import write_report
from tests import data
from tests.web.browsers import chromium, now, opened, settle, visit
from tests.web.servers import serving

VIEWS = {
    "The table, by lift": "tab=rules",
    "Its 10,000th page": "tab=rules&page=10000",
    "Pairs across departments": "tab=rules&length=2&across=0",
    "A product's highlights": "node=yogurt",
    "A category's table, by baskets": "tab=rules&node=dairy+produce&sort=count",
    "The charts": "tab=charts",
    "Offers for a basket": "tab=basket&basket=flour&basket=butter",
}


def large_model(min_support: float = 0.0018):
    miner = Miner(data.edges("groceries/taxonomy.csv"), min_support=min_support, min_confidence=0.1)
    miner.add(data.baskets("groceries"))
    return miner.update()


def as_published(model) -> Snapshot:
    """A new table of rules each time, so that nothing sorted or counted for an earlier one is of use."""
    rules = replace(model.rules)
    return Snapshot(now(), model.baskets, True, 4, False, rules, rules.measure("confidence"), ())


def seconds_to_show(browser, url: str, before_each=lambda: None) -> list[float]:
    before_each()
    started = time.perf_counter()
    with opened(browser, url) as page:
        page.locator(".sentence").first.wait_for()
        settle(page)
        seconds = [time.perf_counter() - started]
        for view in VIEWS.values():
            before_each()
            started = time.perf_counter()
            visit(page, view)
            if "charts" in view:
                page.locator(".point").first.wait_for()
            seconds.append(time.perf_counter() - started)
    return seconds


def run(quick: bool) -> None:
    model = large_model(0.02) if quick else large_model()
    with TemporaryDirectory() as folder, chromium() as browser, serving() as service:
        path = Path(folder, "report.html")
        write_report(model, path)
        print(
            f"Groceries, with {len(model.rules):,} rules. The report has {path.stat().st_size / 1e6:.1f} MB. "
            "The live page meets a new version at each step, on a server that does not mine meanwhile."
        )
        seconds_to_show(
            browser, service.url, lambda: service.publish(as_published(large_model(0.02)))
        )  # Compiles.
        live = seconds_to_show(browser, service.url, lambda: service.publish(as_published(model)))
        report = seconds_to_show(browser, path.as_uri())
    table = Table("Until it is on the screen", "Live page", "Report")
    for name, *seconds in zip(["Opening, on the highlights", *VIEWS], live, report, strict=True):
        table.row(name, *map(duration, seconds))


if __name__ == "__main__":
    run(quick=False)

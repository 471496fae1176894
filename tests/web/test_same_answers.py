"""One set of cases for the server and for the JavaScript that stands in for it in a report."""

import csv
import io
import json
from itertools import product
from types import SimpleNamespace

import pytest

from stream_miner.web.report import write_report
from tests.publishing.shops import Publisher
from tests.web.browsers import opened
from tests.web.servers import serving
from tests.web.shop import SCRIPT, baskets, grocer

FILTERS = [
    {},
    {"length": [2], "min_lift": 2},
    {"length": [3, 4], "only": "products"},
    {"only": "categories", "across": 0},
    {"level": 1},
    {"across": 1, "side": "consequent"},
]
SELECTIONS = [
    {},
    {"node": "Dairy"},
    {"node": ["Tea", "butter"]},
    {"subtree": "Pantry"},
    {"subtree": "Sauces"},
    {"subtree": "yogurt", "through_categories": True},
    {"node": "Granola", "through_categories": True},
    {"subtree": "__proto__"},
    {"subtree": "nothing"},
]
PAGES = [
    {"limit": 8},
    {"sort": "lift", "offset": 3, "limit": 8},
    {"sort": "count", "order": "asc", "limit": 7, "spread": True},
]
SEARCHES = ["butter", " CRÈME   fraiche", "WEISSKASE", "smor", "spag", "oil 5", "<", "e", "\u0301", "nothing"]
LEVELS = [{}, {"parent": "Pantry"}, {"parent": "Cereal", "below": False}, {"id": ["Sauces", "Beer", "x"]}]
BASKETS = [
    ["Spaghetti"],
    ["Granola"],
    ["Tea", "yogurt", "x"],
    ["Pesto", "Parmesan", SCRIPT],
    ["Dairy"],
    ["Beer"],
]

CASES = {
    "rules": [
        each | one | other | {"places": True} for each, one, other in product(FILTERS, SELECTIONS, PAGES)
    ][::2],
    "highlights": [each | one | {"limit": 20, "places": True} for each, one in product(FILTERS, SELECTIONS)],
    "nodes": [each | one for each, one in product(FILTERS, LEVELS)]
    + [{"search": text, "limit": 12} for text in SEARCHES],
    "recommend": [
        {"items": items, "limit": 10} | only
        for items, only in product(BASKETS, [{}, {"only": "products"}, {"only": "categories"}])
    ],
}
# What the page does not read, or words itself.
SERVER_ONLY = {
    "version",
    "since",
    "leverage",
    "conviction",
    "sentence",
    "score",
    "because",
    "borrowed",
    "unknown",
}


@pytest.fixture(scope="module")
def both(browser, tmp_path_factory):
    miner = grocer(max_consequent=2)
    miner.add([[*basket, "\U0001f95d", "\uff2b"] for basket in baskets(60, seed=1)])
    miner.change([{"op": "delete", "id": "Sauces"}, {"op": "retire", "id": "Beer"}])
    model, path = miner.update(), tmp_path_factory.mktemp("report") / "report.html"
    write_report(model, path)
    with serving(Publisher().snapshot(model)) as service, opened(browser, path.as_uri()) as page:
        yield SimpleNamespace(service=service, page=page)


def comparable(value):
    if isinstance(value, list):
        return list(map(comparable, value))
    if not isinstance(value, dict):
        return value
    unread = SERVER_ONLY | {"why_no_rules"} | ({"rules"} if "matching" in value else set())
    return {name: comparable(each) for name, each in value.items() if name not in unread}


@pytest.mark.parametrize("path", CASES)
def test_a_report_answers_as_the_server_does(both, path):
    # As JSON text, since Playwright drops a key called __proto__.
    script = """async ([path, queries]) => {
      const { source } = await import("report/source.js");
      return JSON.stringify(queries.map((query) => source.get(path, query)));
    }"""
    answers = json.loads(both.page.evaluate(script, [path, CASES[path]]))

    for query, answer in zip(CASES[path], answers, strict=True):
        assert comparable(answer) == comparable(both.service.get(f"/{path}", **query)), query
    assert len(set(map(str, answers))) > len(answers) / 2


def test_a_report_writes_the_servers_csv(both):
    def cells(text):
        rows = csv.reader(io.StringIO(text, newline=""))
        return [[float(cell) if cell[0].isdigit() else cell for cell in row] for row in rows]

    script = """async () => {
      const [{ csvLines }, { matching }] = [await import("report/csv.js"), await import("report/rules.js")];
      return csvLines(matching({ sort: "lift" })).join("");
    }"""
    expected = both.service.client.get("/export", params={"sort": "lift"}).content.decode()

    assert cells(both.page.evaluate(script)) == cells(expected)

"""The paths that the page reads: highlights, nodes, the download, and changes by version."""

import csv
import io
import json

import pytest

from tests.publishing.shops import Publisher
from tests.web.servers import serving
from tests.web.shop import baskets, grocer


@pytest.fixture(scope="module")
def shop():
    model = grocer().update()
    with serving(Publisher().snapshot(model)) as service:
        service.model = model
        yield service


def sides(rules):
    return [(frozenset(rule["antecedent"]), frozenset(rule["consequent"])) for rule in rules]


@pytest.mark.parametrize("filters", [{}, {"across": 0, "only": "products"}, {"subtree": "Dairy"}])
def test_highlights_are_the_models_with_their_sentences(shop, filters):
    expected = shop.model.highlights(7, **filters)

    answer = shop.get("/highlights", limit=7, places=True, **filters)

    assert [rule["sentence"] for rule in answer["highlights"]] == [rule.sentence for rule in expected] != []
    assert answer["places"].keys() == {node for rule in expected for node in rule.names}


@pytest.mark.parametrize(
    ("text", "first", "exact", "total"),
    [
        ("butter milk", "butter milk", 1, 1),
        ("  CREME FRAICHE ", "creme", 1, 1),
        ("weisskase", "Weißkäse", 1, 1),
        ("smor", "Smør", 1, 1),
        ("Spaghetti ", "Spaghetti", 1, 25),
        ("spag", "Spaghetti", 0, 25),
        ("five oil", "oil-5", 0, 1),
        ("NAPKINS", "napkins", 1, 1),
    ],
)
def test_a_search_ignores_case_accents_and_spaces_and_puts_whole_names_first(shop, text, first, exact, total):
    answer = shop.get("/nodes", search=text, limit=1)

    assert (answer["nodes"][0]["id"], answer["exact_matches"], answer["total"]) == (first, exact, total)


@pytest.mark.parametrize("filters", [{}, {"min_lift": 3, "length": 2}, {"side": "consequent", "across": 0}])
def test_a_nodes_count_is_the_total_of_its_rules(shop, filters):
    ids = ["Pantry", "Cereal", "Dairy", "yogurt", "Granola", "napkins"]
    for name, below in (("subtree", True), ("node", False)):
        nodes = shop.get("/nodes", id=ids, below=below, **filters)["nodes"]

        totals = {node: shop.get("/rules", limit=0, **{name: node}, **filters)["total"] for node in ids}
        assert {node["id"]: node["matching"] for node in nodes} == totals
        assert totals["napkins"] > totals["Granola"] == 0


@pytest.mark.parametrize(
    ("sort", "order"), [("confidence", "desc"), ("odds_ratio", "asc"), ("since", "desc")]
)
def test_a_short_page_is_the_start_of_the_whole_order(shop, sort, order):
    whole = shop.client.get("/export", params={"format": "jsonl", "sort": sort, "order": order}).iter_lines()

    assert (
        shop.get("/rules", sort=sort, order=order, offset=5, limit=9)["rules"]
        == [*map(json.loads, whole)][5:14]
    )


def test_the_download_has_every_matching_rule_and_no_formula(shop):
    response = shop.client.get("/export", params={"subtree": "Pantry", "sort": "lift"})

    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))
    lifts = sorted(shop.model.rules.where(subtree="Pantry").measure("lift"), reverse=True)
    assert [float(row["lift"]) for row in rows] == lifts
    assert response.content.startswith(b"\xef\xbb\xbf")
    assert "HYPERLINK" in response.text
    assert ";=" not in response.text


def test_a_deleted_category_is_named_with_all_its_rules_long_after():
    miner, publisher = grocer(), Publisher()
    before = miner.update()
    publisher.snapshot(before)
    miner.change({"op": "delete", "id": "Dairy"})
    after = miner.update()
    publisher.snapshot(after)
    for seed in range(1, 8):
        miner.add(baskets(10, seed))
        snapshot = publisher.snapshot(miner.update())
    left = {(rule.antecedent, rule.consequent) for rule in before.rules}
    left -= {(rule.antecedent, rule.consequent) for rule in after.rules}

    with serving(snapshot) as service:
        [totals] = [each for each in service.get("/changes/versions")["largest"] if each["version"] == 2]
        listed = service.get("/changes/rules", kind="left", version=2, limit=1000, min_lift=9)["rules"]
        of_tea = service.get("/changes/rules", kind="left", version=2, node="Tea")["rules"]
        moved = service.get("/changes/rules", kind="moved", limit=1000)["rules"]

    naming = sum("Dairy" in antecedent | consequent for antecedent, consequent in left)
    assert totals["cause"] == {"id": "Dairy", "name": "Dairy", "rules": naming, "state": "deleted"}
    assert totals["left"] == len(left) > 100
    assert set(sides(listed)) == left
    assert set(sides(of_tea)) == {rule for rule in left if "Tea" in rule[0] | rule[1]} != set()
    assert min(abs(rule["confidence"] - rule["previous_confidence"]) for rule in moved) >= 0.005


def test_a_rule_that_holds_again_is_not_listed_as_gone():
    miner, publisher = grocer(), Publisher()
    publisher.snapshot(miner.update())
    miner.change({"op": "retire", "id": "Tea"})
    publisher.snapshot(miner.update())
    miner.change([{"op": "insert", "id": "Tea", "parent": "Hot"}, {"op": "retire", "id": "Coffee"}])

    with serving(publisher.snapshot(miner.update())) as service:
        left = service.get("/changes", limit=100)["left"]

    assert 0 < len(left) < 100
    assert all("Coffee" in rule["names"] for rule in left)

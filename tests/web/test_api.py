import json
from types import SimpleNamespace

import jsonschema
import pytest

from stream_miner import Miner
from tests.publishing.shops import Publisher, clothes_shop, key_of
from tests.web.servers import serving


@pytest.fixture(scope="module")
def shop():
    miner, publisher = clothes_shop(min_support=0.1, min_confidence=0.2), Publisher()
    miner.add([["jacket", "shoes", "7"], ["shirt", "shoes", "7"]])
    miner.change([{"op": "rename", "id": "boots", "name": "Große Stiefel"}, {"op": "insert", "id": "hat"}])
    miner.change([{"op": "retire", "id": "hat"}, {"op": "delete", "id": "bag"}])
    model = miner.update()
    with serving(publisher.snapshot(model)) as service:
        yield SimpleNamespace(
            client=service.client,
            model=model,
            rules=[
                json.loads(publisher.topic[key_of(rule.antecedent, rule.consequent)]) for rule in model.rules
            ],
            get=lambda path, **query: service.client.get(path, params=query).raise_for_status().json(),
        )


def named(rule):
    return rule["names"].keys()


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"node": "outerwear"}, lambda rule: "outerwear" in named(rule)),
        ({"node": ["shoes", "7"]}, lambda rule: {"shoes", "7"} <= named(rule)),
        ({"node": "shoes", "side": "consequent"}, lambda rule: "shoes" in rule["consequent"]),
        ({"subtree": "outerwear"}, lambda rule: {"outerwear", "jacket", "ski pants"} & named(rule)),
        ({"subtree": "7", "side": "antecedent"}, lambda rule: "7" in rule["antecedent"]),
        ({"search": "GROSSE jack"}, lambda rule: {"boots", "jacket"} <= named(rule)),
        (
            {"min_confidence": 0.5, "min_lift": 1.1},
            lambda rule: rule["confidence"] >= 0.5 and rule["lift"] >= 1.1,
        ),
        ({"min_support": 0.25}, lambda rule: rule["count"] >= 2),
    ],
)
def test_filters_give_the_topics_own_records(shop, query, wanted):
    expected = list(filter(wanted, shop.rules))
    assert 0 < len(expected) < len(shop.rules)

    answer = shop.get("/rules", limit=1000, **query)

    assert answer == {"version": 1, "baskets": 8, "exact": True, "total": len(expected), "rules": expected}


def test_an_unknown_node_matches_nothing(shop):
    assert shop.get("/rules", node="yak")["total"] == shop.get("/rules", subtree="yak")["total"] == 0
    assert shop.get("/nodes", parent="yak")["nodes"] == []


@pytest.mark.parametrize(("sort", "order"), [("lift", "desc"), ("count", "asc")])
def test_pages_in_any_order_add_up_to_all_rules(shop, sort, order):
    pages = [shop.get("/rules", sort=sort, order=order, offset=at, limit=25) for at in range(0, 200, 25)]

    found = [rule for page in pages for rule in page["rules"]]
    assert found == sorted(shop.rules, key=lambda rule: rule[sort], reverse=order == "desc")


def test_further_measures_come_when_asked_for_or_sorted_by(shop):
    [best] = shop.get("/rules", sort="jaccard", measures="cosine", limit=1)["rules"]

    assert best["jaccard"] == shop.model.rules.measure("jaccard").max()
    assert best["cosine"] == pytest.approx(
        best["count"] / (best["antecedent_count"] * best["consequent_count"]) ** 0.5
    )


def test_a_spread_samples_all_matches(shop):
    half = len(shop.rules) // 2
    assert shop.get("/rules", spread=True, limit=2)["rules"] == [shop.rules[0], shop.rules[half]]


@pytest.mark.parametrize("only", [{}, {"only": "products"}, {"only": "categories"}])
def test_recommendations_are_the_models(shop, only):
    expected = [
        (offer.item, offer.name, offer.rule.confidence)
        for offer in shop.model.recommend(["shoes", 7], 3, **only)
    ]

    by_query = shop.get("/recommend", items=["shoes", "7", "yak"], limit=3, **only)
    by_body = shop.client.post(
        "/recommend", json={"items": ["shoes", 7, None, "yak"], "limit": 3, **only}
    ).json()

    assert by_query == by_body
    assert (
        [(each["item"], each["name"], each["rule"]["confidence"]) for each in by_body["recommendations"]]
        == expected
        != []
    )


def test_nodes_are_listed_a_level_at_a_time_or_searched(shop):
    assert [node["id"] for node in shop.get("/nodes")["nodes"]] == ["clothes", "footwear", "7", "hat"]
    assert [node["id"] for node in shop.get("/nodes", parent="clothes")["nodes"]] == ["outerwear", "shirt"]
    rules = sum("boots" in named(rule) for rule in shop.rules)
    boots = {"id": "boots", "name": "Große Stiefel", "children": 0, "rules": rules, "matching": rules}
    boots |= {"retired": False, "deleted": False, "path": [{"id": "footwear", "name": "footwear"}]}
    assert shop.get("/nodes", search="stief")["nodes"] == [boots]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/rules?sort=price", "sort"),
        ("/rules?limit=1001", "limit"),
        ("/rules?offset=-1", "offset"),
        ("/rules?min_lift=nan", "min_lift"),
        ("/rules?nodes=shoes", "nodes"),
        ("/recommend", "items"),
        ("/recommend?items=shoes&only=toys", "only"),
        (f"/recommend?items={'x' * 2000}", "1,024"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_query_is_refused_with_its_cause(shop, path, cause):
    response = shop.client.get(path)

    assert response.status_code == 422
    assert cause in response.text


@pytest.mark.parametrize(
    "items", ['"shoes"', "[1.5]", "[true]", "[NaN]", '["\\ud83d"]', '[["\\ud83d"]]', "["]
)
def test_a_bad_basket_is_refused(shop, items):
    headers = {"Content-Type": "application/json"}
    assert shop.client.post("/recommend", content=f'{{"items": {items}}}', headers=headers).status_code == 422


def test_changes_tell_what_entered_moved_and_left():
    miner, publisher = Miner(min_support=0.1, min_confidence=0.7), Publisher()
    miner.change({"op": "insert", "id": "p", "name": "Pears"})
    miner.add([["p", "q"]] * 3 + [["q"]] * 2 + [["a", "b"]] * 4 + [["b"]] * 4)
    publisher.snapshot(miner.update())
    miner.add([["p"]] * 2 + [["a"]] + [["x", "y"]] * 5 + [["y"]] * 3)

    with serving(publisher.snapshot(miner.update())) as service:
        changes = service.client.get("/changes", params={"limit": 1}).json()

    [entered], [moved] = changes["entered"], changes["moved"]
    assert (entered["antecedent"], entered["since"]) == (["x"], 2)
    assert (moved["rule"]["antecedent"], moved["previous_confidence"], moved["rule"]["confidence"]) == (
        ["a"],
        1,
        0.8,
    )
    assert changes["left"] == [
        {"antecedent": ["p"], "consequent": ["q"], "names": {"p": "Pears", "q": "q"}, "version": 2}
    ]


def test_before_the_first_model_and_with_no_rules_the_answers_are_empty():
    for snapshot, version in ((None, None), (Publisher().snapshot(Miner().update()), 1)):
        with serving(snapshot) as service:
            for path, field in {
                "/rules?search=a": "rules",
                "/recommend?items=a": "recommendations",
                "/nodes": "nodes",
                "/highlights": "highlights",
                "/changes": "moved",
                "/changes/versions": "latest",
                "/changes/rules?kind=left": "rules",
            }.items():
                answer = service.client.get(path).json()
                assert (answer["version"], answer[field]) == (version, [])


def test_answers_fit_the_openapi_description(shop):
    description = shop.get("/openapi.json")
    queries = {"/recommend": {"items": "shoes"}, "/changes/rules": {"kind": "entered"}}
    queries |= {path: {} for path in ("/rules", "/highlights", "/nodes", "/changes", "/changes/versions")}
    for path, query in queries.items():
        schema = description["paths"][path]["get"]["responses"]["200"]["content"]["application/json"][
            "schema"
        ]
        jsonschema.validate(shop.get(path, **query), schema | {"components": description["components"]})
    assert (
        "confidence"
        in description["components"]["schemas"]["RulePage"]["properties"]["rules"]["items"]["required"]
    )

"""Pipelines' events through a broker: to `peek`, and through the service to rules and recommendations."""

import json
import re
import tomllib

from tests.events.samples import (
    CATEGORIES_TOPIC,
    PRODUCTS_TOPIC,
    debezium,
    ga4,
    ga4_item,
    ga4_purchase,
    segment,
    shopify,
)
from tests.events.test_registry import PATHS, avro_order

KETTLE, ASSAM, SENCHA = 42, 2**53 + 1, 7


def test_the_documented_shopify_and_debezium_settings_lead_to_a_recommendation(
    apache_deployment, pytestconfig
):
    deployment = apache_deployment
    manual = (pytestconfig.rootpath / "docs" / "events.md").read_text(encoding="utf-8")
    example = re.search(r"```toml(.*?)```", manual, re.DOTALL)[1]
    own_topics = example.replace('topics = ["', f'topics = ["{deployment.name}-')
    deployment.configure(events=tomllib.loads(own_topics)["events"])
    orders_topic, categories_topic, products_topic = topics = [
        f"{deployment.name}-{topic}" for topic in ("shopify-orders", CATEGORIES_TOPIC, PRODUCTS_TOPIC)
    ]
    for topic in topics:
        deployment.broker.create_topic(topic, 1)
    products = [(KETTLE, None, "Kettle"), (ASSAM, 42, "Assam"), (SENCHA, 42, "Sencha"), (8, 42, "Unsold")]
    rows = [{"id": id_, "category_id": category, "name": name} for id_, category, name in products]
    deployment.produce(products_topic, [debezium("r", row, wrapped=True) for row in rows])
    deployment.produce(categories_topic, [debezium("r", {"id": 42, "parent_id": None, "name": "Tea"})])
    orders = [shopify(1, [ASSAM, KETTLE]), shopify(2, [SENCHA, KETTLE, None]), shopify(3, [9])]
    deployment.produce(orders_topic, [*orders, orders[0]])

    instance = deployment.start()
    instance.wait_exact(3)
    tea_to_kettle = (frozenset(["category:42"]), frozenset(["42"]))
    assert deployment.rules()[tea_to_kettle]["names"] == {"category:42": "Tea", "42": "Kettle"}
    offers = instance.wait_for(
        lambda: instance.get("/recommend?items=8").json()["recommendations"], "an offer"
    )
    assert [offer["name"] for offer in offers] == ["Kettle"]

    deployment.produce(products_topic, [debezium("d", {"id": ASSAM}), None])
    instance.wait_for(lambda: not any(str(ASSAM) in x | y for x, y in deployment.rules()), "the retirement")
    assert deployment.rule_counts()[tea_to_kettle] == 2
    assert deployment.dead_letters() == []


def test_ga4_categories_count_and_a_registry_is_waited_for(apache_deployment, registry):
    deployment = apache_deployment
    tills = f"{deployment.name}-tills"
    sources = {"web": {"preset": "ga4"}, "tills": PATHS | {"format": "avro", "topics": [tills]}}
    deployment.configure(events={"baskets": sources, "registry": {"url": registry.url}})
    deployment.broker.create_topic(tills, 1)
    purchases = [
        ga4_purchase(tea, ga4_item(tea, "Drinks", "Tea"), ga4_item("kettle")) for tea in ("assam", "sencha")
    ]
    deployment.produce(deployment.transactions_topic, [ga4(*purchases), ga4({"name": "page_view"})])
    instance = deployment.start()
    instance.wait_exact(2)
    assert deployment.rule_counts()[frozenset(["category:Drinks > Tea"]), frozenset(["kettle"])] == 2

    registry.failure = (503, "")
    deployment.produce(tills, [avro_order(registry)])
    instance.wait_for(
        lambda: "Schema Registry" in json.dumps(instance.status()), "status to name the registry"
    )
    registry.failure = None
    instance.wait_exact(3)
    assert deployment.dead_letters() == []


def test_a_purchase_brings_back_no_retired_or_deleted_node_and_its_other_items_are_placed(apache_deployment):
    deployment = apache_deployment
    deployment.configure(events={"baskets": {"web": {"preset": "ga4"}}})
    deployment.change([{"op": "delete", "id": "bag"}, {"op": "retire", "id": "kettle"}])
    instance = deployment.start().wait_ready()
    purchase = ga4_purchase("t", ga4_item("bag", "Packing"), ga4_item("kettle", "Tools"), ga4_item("tea"))
    deployment.produce(deployment.transactions_topic, [ga4(purchase)])
    instance.wait_exact(1)
    assert {node for x, y in deployment.rules() for node in x | y} == {"category:Tools", "tea"}
    (letter,) = instance.wait_for(deployment.dead_letters, "a dead letter")
    assert "cannot move 'bag'" in letter["error"]


def test_peek_shows_what_the_service_would_read_next_and_moves_nothing(apache_deployment):
    deployment = apache_deployment
    deployment.partitions = 1
    deployment.configure(events={"baskets": {"orders": {"preset": "segment"}}})
    events = [segment("Order Completed", "o1", ["[red]\x1b"]), segment("Page Viewed", None), b"\xff", None]
    deployment.produce(deployment.transactions_topic, events)

    def peek(*options):
        run = deployment.command("peek", "--format", "jsonl", *options)
        assert run.returncode == 0, run.stderr
        return [json.loads(line) for line in run.stdout.splitlines()], run.stderr

    readings, remarks = peek("--limit", 3)
    assert [(r["offset"], r["baskets"], r["filtered"], bool(r["error"])) for r in readings] == [
        (0, [{"id": "o1", "ts": "2026-05-01T09:30:00+00:00", "items": ["[red]\x1b"]}], 0, False),
        (1, [], 1, False),
        (2, [], 0, True),
    ]
    assert f"{deployment.taxonomy_topic} is empty" in remarks
    table = deployment.command("peek").stdout
    assert re.findall(r"0:\d +(basket|filtered|dead letter|skipped)", table) == [
        "basket",
        "filtered",
        "dead letter",
        "skipped",
    ]
    assert "[red]\\u001b" in table

    instance = deployment.start()
    instance.wait_exact(1)
    assert instance.stop() == 0
    deployment.produce(deployment.transactions_topic, [segment("Order Refunded", "o1")])
    readings, remarks = peek()
    assert [reading["offset"] for reading in readings] == [4]
    assert "matched nothing" in remarks
    assert [reading["offset"] for reading in peek("--last", "--limit", 2)[0]] == [3, 4]

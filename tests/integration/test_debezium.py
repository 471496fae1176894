"""SQL on a shop's tables changes the rules, through Debezium and config/debezium.toml."""

import json
import random
import tomllib

import pytest

from stream_miner.local.processes import wait_for
from tests.deployment import Deployment
from tests.integration.debezium import debezium, running_postgres
from tests.oracle import Oracle
from tests.random_shop import MINING, assert_rules_published

# Both tables count from 1, and a child comes before its parent.
TABLES = """
CREATE TABLE categories (id serial PRIMARY KEY, parent_id integer REFERENCES categories, name text);
CREATE TABLE products (id bigserial PRIMARY KEY, category_id integer REFERENCES categories, name text);
INSERT INTO categories VALUES (1, 3, 'Dairy'), (2, 3, 'Bakery'), (3, NULL, 'Food'), (4, NULL, 'Drinks');
INSERT INTO products VALUES (1, 1, 'Milk'), (2, 1, 'Brie'), (3, 2, 'Rye'), (4, 4, 'Tea'), (5, 4, 'Cola');
"""
SNAPSHOT = [
    {"op": "insert", "id": "category:3", "children": ["category:1", "category:2"]},
    {"op": "insert", "id": "category:1", "children": ["1", "2"]},
    {"op": "insert", "id": "category:2", "children": ["3"]},
    {"op": "insert", "id": "category:4", "children": ["4", "5"]},
]
# Each statement, and the change that it means.
EDITS = [
    ("UPDATE products SET category_id = 4 WHERE id = 1", {"op": "move", "id": "1", "parent": "category:4"}),
    (
        "UPDATE categories SET parent_id = NULL WHERE id = 2",
        {"op": "move", "id": "category:2", "parent": None},
    ),
    (
        "INSERT INTO categories VALUES (5, 3, 'Sweets'); INSERT INTO products VALUES (6, 5, 'Fudge')",
        {"op": "insert", "id": "category:5", "parent": "category:3", "children": ["6"]},
    ),
    ("DELETE FROM products WHERE id = 5", {"op": "retire", "id": "5"}),
    # The retired product still names category 4, so only the delete itself takes that out of the rules.
    (
        "UPDATE products SET category_id = 2 WHERE category_id = 4; DELETE FROM categories WHERE id = 4",
        [{"op": "insert", "id": "category:2", "children": ["1", "4"]}, {"op": "delete", "id": "category:4"}],
    ),
]
COMPACT_SOON = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}


@pytest.fixture
def postgres():
    with running_postgres() as postgres:
        yield postgres


@pytest.fixture
def paused(broker, redis_server, tmp_path):
    """A second deployment on the same tables."""
    with Deployment(broker, redis_server.url, tmp_path) as deployment:
        yield deployment


def test_sql_changes_the_rules_even_if_compaction_leaves_only_tombstones(
    broker, deployment, paused, postgres, pytestconfig
):
    chance, oracle, prefix = random.Random(0), Oracle(**MINING), deployment.name
    baskets = [chance.sample("1234567", chance.randint(1, 4)) for _ in range(300)]
    example = (pytestconfig.rootpath / "config/debezium.toml").read_text()
    events = tomllib.loads(example.replace("shop.public", f"{prefix}.public"))["events"]
    categories, products = (f"{prefix}.public.{table}" for table in ("categories", "products"))
    for topic in (categories, products):
        broker.create_topic(topic, config={"retention.ms": "-1"})
    for each in (deployment, paused):
        each.configure(events=events, mining=MINING)
        each.send(baskets)
    instance, stopping = deployment.start(), paused.start()

    postgres.run(TABLES)
    with debezium(broker, postgres, prefix):
        oracle.add(baskets)
        oracle.change(SNAPSHOT)
        assert_rules_published(deployment, instance, oracle)
        assert_rules_published(paused, stopping, oracle)
        assert stopping.stop() == 0

        for sql, change in EDITS:
            before = oracle.rules()
            oracle.change(change)
            assert oracle.rules() != before
            postgres.run(sql)
            assert_rules_published(deployment, instance, oracle)
        postgres.run("UPDATE categories SET name = 'Crèmerie' WHERE id = 1")
        instance.wait_for(lambda: names(deployment)["category:1"] == "Crèmerie", "the new name")

        def only_tombstones_are_left():
            # The cleaner leaves the newest segment alone, and only a write starts another.
            for table in ("categories", "products"):
                postgres.run(f"UPDATE {table} SET name = name WHERE id = 3")
            return history(deployment, categories, 4) == history(deployment, products, 5) == [None]

        for topic in (categories, products):
            broker.alter_topic(topic, COMPACT_SOON)
        wait_for(only_tombstones_are_left, "compaction")

    assert_rules_published(paused, paused.start(), oracle)
    assert_rules_published(deployment, instance, oracle)
    assert deployment.dead_letters() == paused.dead_letters() == []


def names(deployment):
    return {node: name for rule in deployment.rules().values() for node, name in rule["names"].items()}


def history(deployment, topic, row_id):
    """The values that a topic holds for one row."""
    records = deployment.records(topic)
    return [record.value() for record in records if json.loads(record.key())["payload"]["id"] == row_id]

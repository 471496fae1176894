"""Compaction leaves only the tombstone of a deleted row, so that must be read as the delete."""

import pytest

from tests.events.records import baskets_of, changes_of, decode
from tests.events.samples import debezium, debezium_key

PRESETS = [("debezium-categories", "delete", "category:0"), ("debezium-products", "retire", 0)]


def read(values, key, preset="debezium-products", **source):
    return decode(values, "taxonomy", key, taxonomy={"rows": {"preset": preset, **source}})


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(("preset", "op", "node"), PRESETS)
def test_a_tombstone_gives_the_same_change_as_the_delete_before_it(preset, op, node, wrapped):
    values = [debezium("d", {"id": 0}, wrapped), None, {"schema": None, "payload": None}]
    decoded = read(values, debezium_key(0, wrapped), preset)
    assert [(change["op"], change["id"]) for change in changes_of(decoded)] == [(op, node)] * 3
    assert (decoded.nulls, decoded.filtered, decoded.refused) == (0, 0, [])


def test_a_null_value_is_skipped_without_a_key_or_a_path_for_tombstones():
    key = debezium_key(1)
    for decoded in read([None], None), read([None], key, tombstone=""), decode([None], "taxonomy", key):
        assert (decoded.nulls, decoded.changes, decoded.refused) == (1, [], [])


@pytest.mark.parametrize("key", [b"Struct{id=1}", b'{"sku": 1}', b'{"id": ', b"\0\0\0\0\1\2", b"\xff", b""])
def test_a_tombstone_whose_key_gives_no_id_is_refused_with_the_settings_to_check(key):
    decoded = read([None, debezium("c", {"id": 2})], key)
    [(index, sentence)] = decoded.refused
    assert (index, [change["id"] for change in changes_of(decoded)]) == (0, [2])
    assert "`events.taxonomy.rows.key_format` and `events.taxonomy.rows.tombstone`" in sentence


def test_a_key_that_is_only_the_id_takes_one_line():
    decoded = read([None], b"42", tombstone="{op: 'd', before: {id: @}}")
    assert [(change["op"], change["id"]) for change in changes_of(decoded)] == [("retire", "42")]


def test_a_tombstone_removes_a_basket_where_a_source_says_so():
    source = {"tombstone": "{id: @, deleted: `true`}"}
    decoded = decode([{"id": "o", "items": ["a"]}, None], key=b"o", baskets={"orders": source})
    assert baskets_of(decoded.batch) == [("put", "o", ["a"]), ("delete", "o", [])]
    assert decoded.positions.tolist() == [0, 1]


def test_the_rules_are_the_same_from_a_delete_its_tombstone_or_both(apache_deployment):
    deployment = apache_deployment
    topics = {table: f"{deployment.name}-{table}" for table in ("categories", "products")}
    sources = {table: {"preset": f"debezium-{table}", "topics": [topic]} for table, topic in topics.items()}
    deployment.configure(events={"taxonomy": sources})
    for topic in topics.values():
        deployment.broker.create_topic(topic, 1)
    ids = [1, 2, 3, 4]
    keys = [debezium_key(each, wrapped=each % 2) for each in ids]
    deployment.produce(topics["categories"], [debezium("r", {"id": each}) for each in ids], keys)
    rows = [{"id": each, "category_id": each} for each in ids]
    deployment.produce(topics["products"], [debezium("r", row) for row in rows], keys)
    deployment.send([[*ids, "tea"]])
    instance = deployment.start()
    instance.wait_exact(1)

    def nodes():
        return {node for x, y in deployment.rules() for node in x | y}

    assert len(nodes()) == 9
    for topic in topics.values():
        values = [debezium("d", {"id": 1}), debezium("d", {"id": 2}), None, None]
        deployment.produce(topic, values, [keys[0], keys[1], keys[1], keys[2]])
    instance.wait_for(lambda: nodes() == {"4", "category:4", "tea"}, "three rows of each table to go")
    assert deployment.dead_letters() == []

"""A taxonomy that takes several records is applied whole or not at all."""

import json
from contextlib import contextmanager

import pytest

from stream_miner.kafka.loads import new_load_keys
from stream_miner.local.processes import wait_for
from tests.deployment import PATIENCE_SECONDS, Deployment
from tests.oracle import Oracle
from tests.service.stepping import Stepped

BASKETS = [["milk", "rye"], ["kefir", "rye"], ["tea"]]
PARTS = [
    [{"op": "insert", "id": "milk", "parent": "Dairy"}],
    [{"op": "insert", "id": "kefir", "parent": "Dairy"}],
    [{"op": "insert", "id": "rye", "parent": "Bakery"}, {"op": "move", "id": "milk", "parent": "Drinks"}],
]
OTHER = [{"op": "insert", "id": "rye", "parent": "Grain"}]


@contextmanager
def running(deployment):
    instance = Stepped(deployment, "all")
    try:
        yield instance
    finally:
        instance.stop()


def rules_after(*records):
    oracle = Oracle()
    oracle.add(BASKETS)
    for changes in records:
        oracle.change(changes)
    return oracle.rules()


def settled_rules(instance, deployment):
    instance.until_exact(len(BASKETS))
    return deployment.rule_counts()


def test_a_load_applies_at_its_last_part_across_a_restart_and_holds_up_nothing(deployment):
    topic, keys = deployment.taxonomy_topic, new_load_keys(3)
    deployment.send(BASKETS)
    deployment.produce(topic, PARTS[:2], keys[:2])
    with running(deployment) as instance:
        assert settled_rules(instance, deployment) == rules_after()
        deployment.change(*[OTHER] * 5)
        assert settled_rules(instance, deployment) == rules_after(OTHER)
    deployment.produce(topic, PARTS[2:], keys[2:])
    with running(deployment) as instance:
        assert settled_rules(instance, deployment) == rules_after(OTHER, *PARTS)
    assert deployment.dead_letters() == []


def test_loads_may_interleave_and_one_that_is_cut_off_or_refused_changes_nothing(apache_deployment):
    deployment, cycle = apache_deployment, [{"op": "move", "id": "Drinks", "parent": "milk"}]
    whole, second, dead, holed, refused = map(new_load_keys, (3, 2, 2, 3, 2))
    retire = [{"op": "retire", "id": "rye"}]
    records = {
        dead[0]: retire,
        whole[0]: PARTS[0],
        second[0]: OTHER,
        whole[1]: PARTS[1],
        whole[2]: PARTS[2],
        second[1]: [],
        holed[0]: retire,
        holed[1]: b"[{",
        holed[2]: retire,
        refused[0]: retire,
        refused[1]: cycle,
    }
    deployment.send(BASKETS)
    deployment.produce(deployment.taxonomy_topic, list(records.values()), list(records))
    with running(deployment) as instance:
        assert settled_rules(instance, deployment) == rules_after(*PARTS, OTHER)
    errors = {letter["key"]: letter["error"] for letter in deployment.dead_letters()}
    assert list(errors) == [holed[1], holed[2], refused[1]]
    assert "Only 2 of this load's 3 parts" in errors[holed[2]]
    assert "makes a cycle" in errors[refused[1]]


def test_resending_the_dead_letter_of_a_refused_load_applies_all_its_parts(run, apache_deployment):
    deployment, move = apache_deployment, [{"op": "move", "id": "kefir", "parent": "Dairy"}]
    deployment.send(BASKETS)
    deployment.change({"op": "delete", "id": "kefir"})
    deployment.produce(deployment.taxonomy_topic, [move, OTHER], new_load_keys(2))
    with running(deployment) as instance:
        assert settled_rules(instance, deployment) == rules_after({"op": "delete", "id": "kefir"})
        deployment.change({"op": "insert", "id": "kefir"})
        run("dead-letters", "--resend", "--config", deployment.config)
        assert settled_rules(instance, deployment) == rules_after(move, OTHER)


def test_sync_passes_over_a_load_whose_sender_died(run, apache_deployment, file):
    deployment = apache_deployment
    deployment.produce(deployment.taxonomy_topic, PARTS[:2], new_load_keys(3)[:2])
    taxonomy = file("taxonomy.csv", "child,parent\nmilk,Dairy\nkefir,Dairy\n")
    result = run("send", "--taxonomy", taxonomy, "--sync", "--config", deployment.config)
    assert "(3 insert)" in result.stderr


@pytest.fixture
def compacted(apache_kafka, redis_server, tmp_path):
    with Deployment(apache_kafka, redis_server.url, tmp_path) as deployment:
        config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
        for topic in deployment.transactions_topic, deployment.taxonomy_topic:
            apache_kafka.create_topic(topic, config=config)
        deployment.create_topics = lambda: None
        yield deployment


def test_compaction_keeps_every_record_that_send_gave_the_taxonomy_topic(run, compacted, file):
    topic = compacted.taxonomy_topic
    for changes in PARTS:
        run("send", "--taxonomy", file("changes.json", json.dumps(changes)), "--config", compacted.config)

    def is_compacted():
        compacted.produce(topic, [[]], ["repeated"])
        return compacted.records(topic)[len(PARTS)].offset() > len(PARTS)

    wait_for(is_compacted, "compaction", PATIENCE_SECONDS)
    assert [json.loads(record.value()) for record in compacted.records(topic)[: len(PARTS)]] == PARTS


def test_a_compacted_topic_takes_baskets_with_ids_and_the_refusal_of_others_is_explained(
    run, compacted, file
):
    run("send", file("named.jsonl", '{"id": 1, "items": ["tea"]}'), "--config", compacted.config)
    result = run("send", file("plain.csv", "tea,milk\n"), "--config", compacted.config, status=1)
    assert "as a compacted topic does. Give each basket an id" in result.stderr

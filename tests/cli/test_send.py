import json
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from confluent_kafka import KafkaError

from stream_miner.kafka.reading import Commit, GroupReader
from stream_miner.kafka.sending import MAX_RECORD_BYTES
from stream_miner.local import throttle
from stream_miner.local.processes import wait_for
from stream_miner.local.throttle import new_sender
from stream_miner.mining.batch import Batch
from stream_miner.settings import load_settings
from tests.cli.test_loads import running
from tests.deployment import PATIENCE_SECONDS, PROGRAM, environment
from tests.faulty_broker import Request
from tests.oracle import Oracle, Taxonomy

BEFORE = "child,parent\nmilk,Dairy\ncheese,Dairy\nrye,Bakery\nDairy,Food\nBakery,Food\n"
AFTER = "child,parent\nmilk,Dairy\nrye,Food\nFood,Dairy\n"


@pytest.fixture
def send(run):
    def send(deployment, *arguments, status=0):
        deployment.create_topics()
        return run("send", *arguments, "--config", deployment.config, status=status)

    return send


def values(deployment, topic):
    return [json.loads(record.value()) for record in deployment.records(topic)]


def test_messages_arrive_as_written_and_are_partitioned_by_id_as_java_does(send, deployment, file):
    messages = [{"id": str(number), "items": ["é", "007"], "ts": 1_777_000_000_123} for number in range(20)]
    messages += [
        {"id": "3", "items": ["x"], "ts": 1.5, "append": True},
        {"id": "4", "items": [], "deleted": True},
    ]
    result = send(deployment, file("baskets.jsonl", "\n".join(map(json.dumps, messages))))
    assert result.stdout == ""
    assert result.stderr.splitlines()[1:] == [f"Sent 22 baskets to {deployment.transactions_topic}."]
    deployment.send(messages)  # The same again, from a producer set to Java's partitioner.
    records = deployment.records(deployment.transactions_topic)
    for partition in (0, 1):
        held = [
            (record.key(), json.loads(record.value()))
            for record in records
            if record.partition() == partition
        ]
        assert held == held[: len(held) // 2] * 2 != []


def test_nothing_is_sent_if_any_input_is_at_fault(send, apache_deployment, file):
    taxonomy = ["--taxonomy", file("taxonomy.csv", BEFORE)]
    good = json.dumps({"items": ["x" * 1000]}) + "\n"
    for last, cause in (
        ("{", "line 5001"),
        (json.dumps({"items": ["x" * 1000] * 1000}), "over Kafka's limit"),
    ):
        assert (
            cause
            in send(apache_deployment, file("baskets.jsonl", good * 5000 + last), *taxonomy, status=1).stderr
        )
    assert not apache_deployment.records(apache_deployment.transactions_topic)
    assert not apache_deployment.records(apache_deployment.taxonomy_topic)


def test_a_full_queue_is_waited_for_and_a_refused_record_is_an_error(send, local_deployment, file):
    local_deployment.configure(kafka={"client": {"queue.buffering.max.messages": 10}})
    path = file("baskets.csv", "a,b\n" * 95)
    send(local_deployment, path)
    assert values(local_deployment, local_deployment.transactions_topic) == [{"items": ["a", "b"]}] * 95
    local_deployment.broker.fail_next(Request.PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    assert "authorization failed" in send(local_deployment, path, status=1).stderr


def test_a_taxonomy_topic_with_several_partitions_is_refused(send, apache_deployment, file):
    topic = f"{apache_deployment.name}-split"
    apache_deployment.broker.create_topic(topic, 2)
    apache_deployment.configure(kafka={"taxonomy_topic": topic})
    assert "2 partitions" in send(apache_deployment, "--taxonomy", file("edges.csv", BEFORE), status=1).stderr


def test_a_large_taxonomy_goes_in_several_records(send, deployment, file):
    edges = {f"product {number:0200}": f"aisle {number % 7}" for number in range(6000)}
    text = "child,parent\n" + "".join(f"{child},{parent}\n" for child, parent in edges.items())
    send(deployment, "--taxonomy", file("taxonomy.csv", text))
    records, taxonomy = deployment.records(deployment.taxonomy_topic), Taxonomy()
    assert len(records) == 2
    assert max(len(record.value()) for record in records) <= MAX_RECORD_BYTES
    for change in (change for record in records for change in json.loads(record.value())):
        taxonomy.apply(change)
    assert {node: next(iter(above)) for node, above in taxonomy.parents.items() if above} == edges


def incompressible_baskets(count):
    chance = random.Random(1)
    return Batch.of([[chance.randbytes(500).hex()] for _ in range(count)], ["same key"] * count)


def test_the_local_broker_is_not_overrun(local_deployment, monkeypatch):
    local_deployment.create_topics()
    settings, topic = load_settings(local_deployment.config), local_deployment.transactions_topic
    with monkeypatch.context() as patch:
        patch.setattr(throttle, "PATIENCE_SECONDS", 0.2)
        with pytest.raises(OSError, match=r"no room.*the first [\d,]+ of 12,000 records are sent") as stall:
            new_sender(settings).send_baskets([incompressible_baskets(12_000)])
    held = local_deployment.records(topic)
    assert held[0].offset() == 0
    assert f"first {len(held):,} of" in str(stall.value)

    offsets, partition = [], (topic, held[0].partition())
    with closing(GroupReader(settings)) as reader, ThreadPoolExecutor() as pool:
        sending = pool.submit(new_sender(settings).send_baskets, [incompressible_baskets(12_000)])
        reader.read_from({partition: 0})

        def read_all():
            offsets.extend(record.offset() for record in reader.poll(0.1).records.get(topic, ()))
            reader.commit({partition: Commit(len(offsets), "")}, wait=True)
            return sending.done() and len(offsets) >= len(held) + sending.result()

        wait_for(read_all, "every record", PATIENCE_SECONDS)
    assert offsets == list(range(len(held) + 12_000))


def test_sync_counts_changes_that_no_service_has_read(send, apache_deployment, file):
    def difference(text):
        result = send(apache_deployment, "--taxonomy", file("next.csv", text), "--sync", "--dry-run")
        return sorted((change["op"], change["id"]) for change in map(json.loads, result.stdout.splitlines()))

    send(apache_deployment, "--taxonomy", file("taxonomy.csv", BEFORE))
    apache_deployment.change({"op": "move", "id": "Food", "parent": "milk"}, b"junk")
    assert difference(BEFORE) == []
    moves = [("move", "Dairy"), ("move", "Food"), ("move", "rye")]
    assert difference(AFTER) == [("delete", "Bakery"), *moves, ("retire", "cheese")]
    assert len(apache_deployment.records(apache_deployment.taxonomy_topic)) == 3


def test_files_become_rules_and_sync_needs_no_more_than_redis_holds(send, apache_deployment, file):
    deployment, baskets = apache_deployment, [["milk", "rye"], ["cheese", "rye"], ["milk", "tea"]]
    instance = deployment.start()
    path = file("baskets.csv", "\n".join(map(",".join, baskets)))
    send(deployment, path, "--layout", "rows", "--taxonomy", file("taxonomy.csv", BEFORE))
    instance.wait_exact(3)
    oracle = Oracle()
    oracle.add(baskets)
    oracle.change(*values(deployment, deployment.taxonomy_topic))
    instance.wait_for(lambda: deployment.rule_counts() == oracle.rules(), "the rules of the first taxonomy")
    deployment.broker.delete_records(deployment.taxonomy_topic, 0, 1)

    sync = ["--taxonomy", file("taxonomy.csv", AFTER), "--sync", "--yes"]
    assert "5 taxonomy changes (3 move, 1 retire, 1 delete)" in send(deployment, *sync).stderr
    assert "Sent 0 taxonomy changes" in send(deployment, *sync).stderr
    oracle.change(*values(deployment, deployment.taxonomy_topic))
    instance.wait_for(lambda: deployment.rule_counts() == oracle.rules(), "the rules of the second taxonomy")
    assert deployment.dead_letters() == []


def test_what_earlier_senders_left_unread_is_weighed(local_deployment, monkeypatch):
    local_deployment.configure(kafka={"client": {"compression.type": "none"}})
    local_deployment.create_topics()
    monkeypatch.setattr(throttle, "PATIENCE_SECONDS", 0.2)
    settings = load_settings(local_deployment.config)
    new_sender(settings).send_baskets([incompressible_baskets(3_500)])
    with pytest.raises(OSError, match="no room"):  # noqa: PT012
        for _ in range(10):
            new_sender(settings).send_baskets([incompressible_baskets(400)])
    assert local_deployment.records(local_deployment.transactions_topic)[0].offset() == 0


def test_a_sync_that_removes_over_a_tenth_needs_confirming(send, apache_deployment, file):
    deployment, rows = apache_deployment, [f"p{number},c{number // 10}\n" for number in range(50)]

    def sync(kept):
        return ["--taxonomy", file("taxonomy.csv", "".join(["child,parent\n", *rows[:kept]])), "--sync"]

    def answer(text):
        keyboard, terminal = os.openpty()
        with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
            keys.write(text)
            command = [*PROGRAM, "send", *sync(20), "--config", deployment.config]
            return subprocess.run(command, stdin=stdin, env=environment(), capture_output=True).returncode

    send(deployment, *sync(50))
    assert "5 retire" in send(deployment, *sync(45)).stderr
    numbers = "retires 25 of 45 products and deletes 3 of 5 categories"
    assert numbers in send(deployment, file("baskets.csv", "a,b\n"), *sync(20), status=1).stderr
    assert numbers in send(deployment, *sync(20), "--dry-run").stderr
    assert answer(b"n\n") == 1
    assert len(deployment.records(deployment.taxonomy_topic)) == 2
    assert not deployment.records(deployment.transactions_topic)
    assert answer(b"y\n") == 0
    assert "(10 retire, 1 delete)" in send(deployment, *sync(10), "--yes").stderr


def test_a_plain_send_keeps_the_ids_that_the_deployment_has(send, apache_deployment, file):
    header, first, second = "department,category,product\n", "Shop,Spirits,gin\n", "Bar,Spirits,rum\n"
    send(apache_deployment, "--taxonomy", file("taxonomy.csv", header + first))
    send(apache_deployment, "--taxonomy", file("taxonomy.csv", header + second + first))
    parents = {
        each["id"]: each["parent"] for each in values(apache_deployment, apache_deployment.taxonomy_topic)[1]
    }
    assert (parents["gin"], parents["rum"]) == (["Spirits"], ["Bar > Spirits"])


def test_status_warns_of_a_setting_until_a_category_has_its_name(send, apache_deployment, file):
    deployment = apache_deployment
    deployment.configure(mining={"ignore": ["bag"], "consequent": {"exclude_subtrees": ["Spirits"]}})
    send(deployment, file("baskets.jsonl", '{"items": ["gin", "nuts", "bag"]}'))
    with running(deployment) as instance:
        assert "exclude_subtrees lists 'Spirits'" in instance.until_problem("Spirits")
        assert "'bag'" not in str(instance.status()["problems"])
        deployment.change({"op": "insert", "id": "7", "name": "Spirits", "children": ["gin"]})
        instance.until_exact(1)
        instance.until(lambda: not instance.status()["problems"])
    assert {node for _, consequent in deployment.rules() for node in consequent} == {"nuts"}

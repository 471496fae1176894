"""The oldest Kafka that the docs promise, with ZooKeeper."""

from contextlib import suppress

import pytest
from confluent_kafka import KafkaException

from stream_miner import RuleReader
from stream_miner.local.apache_kafka import ONE_BROKER, kafka_jars
from stream_miner.local.java import JavaServer, java_command
from stream_miner.local.processes import free_port, wait_for
from tests.apache_kafka import KafkaCluster
from tests.integration.checks import assert_reader_agrees, succeeds

OLDEST_KAFKA = "2.8.2"


@pytest.fixture(scope="module")
def broker():
    jars, zookeeper_port, address = kafka_jars(OLDEST_KAFKA), free_port(), f"127.0.0.1:{free_port()}"
    zookeeper = {
        "dataDir": "data",
        "clientPortAddress": "127.0.0.1",
        "clientPort": zookeeper_port,
        "admin.enableServer": "false",
    }
    kafka = ONE_BROKER | {
        "listeners": f"PLAINTEXT://{address}",
        "auto.create.topics.enable": "false",
        "zookeeper.connect": f"127.0.0.1:{zookeeper_port}",
    }

    def server(name, main, properties, started):
        command = java_command(jars, main, "./server.properties")
        return JavaServer(name, command, {"server.properties": properties}, started)

    with (
        server("ZooKeeper", "org.apache.zookeeper.server.ZooKeeperServerMain", zookeeper, "binding to port"),
        server("Kafka", "kafka.Kafka", kafka, "] started"),
    ):
        yield KafkaCluster(address)


def could_create(broker, topic):
    with suppress(KafkaException):
        broker.create_topic(topic)
        return True


def test_a_takeover_the_commands_and_a_reader(broker, deployment, shop):
    first = deployment.start()
    shop.move_an_item()
    shop.send_baskets(200)
    shop.assert_published(first)
    second = deployment.start()
    with shop.streaming():
        second.wait_ready()
        first.kill()
        second.wait_for(lambda: second.status()["mining"], "the takeover")
    deployment.produce(deployment.transactions_topic, [b"junk"])
    shop.assert_published(second)
    second.wait_for(deployment.dead_letters, "a dead letter")

    succeeds(deployment.command("check", "--verify"))
    assert "junk" in succeeds(deployment.command("dead-letters", "--format", "jsonl")).stdout
    with RuleReader(broker.address, deployment.rules_topic) as reader:
        assert_reader_agrees(reader, shop.oracle)


def test_a_recreated_input_that_is_longer_than_before_is_a_gap(broker, deployment, shop):
    """Only topic ids show this, and they are why the docs ask for this version."""
    topic, deployment.partitions = deployment.transactions_topic, 1
    shop.send_baskets(50)
    instance = deployment.start()
    shop.assert_published(instance)
    assert instance.stop() == 0

    broker.delete_topic(topic)
    wait_for(lambda: could_create(broker, topic), "ZooKeeper to forget the topic")
    baskets = shop.baskets(80)
    deployment.send(baskets)
    instance = deployment.start()
    instance.wait_for(lambda: "re-created" in str(instance.status()), "the gap")
    assert instance.status()["baskets_ingested"] == 50

    succeeds(deployment.command("accept-gap"))
    shop.oracle.add(baskets)
    shop.assert_published(instance)

"""What only Apache Kafka does: fencing, aborted transactions, admin calls and limits of size."""

import random

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import ConfigResource, NewPartitions

from stream_miner.kafka.clients import new_producer
from stream_miner.kafka.wanted import WantedTopic
from stream_miner.kafka.writing import Transactions
from tests.deployment import Deployment
from tests.service.stepping import BASKETS, rules_of


@pytest.fixture
def deployment(apache_kafka, redis_server, tmp_path):
    with Deployment(apache_kafka, redis_server.url, tmp_path) as deployment:
        yield deployment


def test_a_takeover_fences_the_last_miner_and_aborts_its_version(deployment, start_instance):
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    instance.stop()
    stale = Transactions(instance.settings)
    stale.fence()
    stale.begin(version=1)
    stale.send(deployment.rules_topic, [(b'[["ghost"],["tea"]]', b"{}")])

    start_instance(deployment).until_exact(len(BASKETS))
    with pytest.raises(KafkaException):
        stale.commit()
    assert deployment.rule_counts() == rules_of(BASKETS)


def test_aborted_baskets_do_not_count_and_a_closing_marker_does_not_delay_readiness(
    deployment, start_instance
):
    instance = start_instance(deployment)
    producer = new_producer(instance.settings, transactional_id=f"{deployment.name}-shop")
    producer.init_transactions(60)
    for end in (producer.commit_transaction, producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(deployment.transactions_topic, b'{"items": ["tea", "milk"]}')
        producer.flush()
        end(60)
    instance.until_exact(1)


def test_output_topics_are_created_compacted(deployment, start_instance):
    instance = start_instance(deployment)
    instance.until(instance.instance.ready)
    for topic in (deployment.rules_topic, deployment.model_topic):
        [answer] = instance.context.topics.admin.describe_configs([ConfigResource("topic", topic)]).values()
        assert answer.result()["cleanup.policy"].value == "compact"


def test_an_added_partition_is_read_from_its_start(deployment, start_instance):
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    topic = deployment.transactions_topic
    instance.context.topics.admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
    instance.until(lambda: instance.context.topics.describe([topic])[topic].partitions == 3)
    deployment.send(BASKETS, partition=2)
    instance.until_exact(2 * len(BASKETS))


def test_a_dead_letter_that_the_broker_finds_too_large_is_cut(deployment, start_instance):
    value = random.Random(0).randbytes(50_000)
    deployment.produce(deployment.transactions_topic, [value, b"small", {"items": ["tea"]}])
    instance = start_instance(deployment)
    narrow = WantedTopic(deployment.dead_letter_topic, config={"max.message.bytes": "10000"})
    assert not instance.context.topics.ensure([narrow])
    instance.until_exact(1)
    small, cut = sorted((letter["value"] for letter in deployment.dead_letters()), key=len)
    assert small == b"small"
    assert cut == value[:6_250]

"""What only Apache Kafka does: fencing, aborted transactions, admin calls and limits of size."""

import random
from contextlib import closing

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import NewPartitions
from msgspec.structs import replace

from stream_miner.kafka.clients import new_producer
from stream_miner.kafka.wanted import WantedTopic
from stream_miner.kafka.writing import Transactions
from stream_miner.service import lag
from tests.operations.scene import operate
from tests.service.stepping import BASKETS, rules_of


@pytest.fixture
def deployment(apache_deployment):
    return apache_deployment


def test_a_takeover_fences_the_last_miner_and_aborts_its_version(deployment, start_instance):
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    instance.stop()
    stale = Transactions(instance.settings)
    stale.fence()
    stale.begin(version=1)
    stale.send(deployment.rules_topic, [(b'[["ghost"],["tea"]]', b"{}", 0)])

    start_instance(deployment).until_exact(len(BASKETS))
    with pytest.raises(KafkaException):
        stale.commit()
    assert deployment.rule_counts() == rules_of(BASKETS)


@pytest.mark.parametrize("records", [1, 20_000])
def test_a_producer_that_is_fenced_while_it_sends_raises_kafkas_error(deployment, start_instance, records):
    instance = start_instance(deployment)
    instance.until(instance.instance.ready)
    instance.stop()
    with closing(Transactions(instance.settings)) as stale, closing(Transactions(instance.settings)) as new:
        stale.fence()
        stale.begin(version=1)
        stale.send(deployment.rules_topic, [(b"key", b"{}", 0)])
        new.fence()

        with pytest.raises(KafkaException, match="fenced"):
            stale.send(deployment.model_topic, [(b"key", b"{}", 0)] * records)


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


def test_output_topics_are_created_so_that_check_is_content_and_it_judges_others(deployment, start_instance):
    instance = start_instance(deployment)
    instance.until(instance.instance.ready)
    for topic in (deployment.rules_topic, deployment.model_topic):
        config = instance.context.topics.config(topic)
        assert (config["cleanup.policy"], int(config["segment.bytes"])) == ("compact", 2**20)
        assert f"Topic {topic} is in order" in operate(deployment, "check").stdout
    deployment.broker.alter_topic(
        deployment.rules_topic, {"segment.bytes": str(2**30), "segment.ms": "604800000"}
    )
    instance.until(
        lambda: "Set segment.bytes=1048576, segment.ms=60000" in operate(deployment, "check").stdout
    )


def test_a_cursor_of_a_leader_epoch_that_the_log_lacks_is_a_gap(deployment, start_instance):
    """That is what an unclean election leaves. The integration suite holds a real one."""
    deployment.partitions = 1
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    instance.stop()
    state, at = instance.store.state(), (deployment.transactions_topic, 0)
    assert state.cursors[at].leader_epoch == 0
    instance.store.amend(state, {at: replace(state.cursors[at], leader_epoch=7)})
    deployment.send(BASKETS)

    instance = start_instance(deployment)
    assert "it was truncated" in instance.until_problem("accept-gap")
    assert "truncated" in operate(deployment, "check").stdout
    operate(deployment, "accept-gap")
    instance.until_exact(2 * len(BASKETS))


def test_a_partition_that_nobody_reads_shows_as_stalled(deployment, start_instance, monkeypatch):
    monkeypatch.setattr(lag, "STALLED_SECONDS", 0.1)
    deployment.send(BASKETS)
    first = start_instance(deployment)
    first.until_exact(len(BASKETS))
    first.stop()
    miner = start_instance(deployment, "miner")
    miner.until(miner.instance.ready)
    deployment.send(BASKETS, partition=1)
    assert "partition 1 has stalled" in miner.until_problem("stalled")
    assert (miner.metric("stalled_partitions"), miner.instance.ready()) == (1, True)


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

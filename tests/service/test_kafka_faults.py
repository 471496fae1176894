"""Kafka loses records, fails, or is not as the service needs it."""

import json
from contextlib import closing

import pytest
from confluent_kafka import KafkaError

from stream_miner.kafka.reading import Reader
from stream_miner.kafka.wanted import input_names
from stream_miner.service.gaps import accept_gaps
from tests.deployment import Deployment
from tests.faulty_broker import Request
from tests.service.stepping import BASKETS, rules_of


@pytest.fixture
def deployment(local_deployment):
    local_deployment.partitions = 1
    return local_deployment


def accept(instance):
    return accept_gaps(instance.store, instance.context.topics, input_names(instance.settings))


def mined_and_stopped(deployment, start_instance):
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    instance.stop()
    return instance


def test_retention_that_overtakes_ingest_stops_it_until_the_gap_is_accepted(deployment, start_instance):
    mined_and_stopped(deployment, start_instance)
    deployment.send([["lost"]] * 4)
    deployment.send(BASKETS)
    deployment.broker.delete_records(deployment.transactions_topic, 0, len(BASKETS) + 4)

    instance = start_instance(deployment)
    problem = instance.until_problem("accept-gap")
    assert f"{deployment.transactions_topic} partition 0 has a gap: 4 records are lost" in problem
    assert (
        instance.status()["baskets_ingested"],
        instance.instance.ready(),
        instance.metric("input_gaps"),
    ) == (6, False, 1)
    assert [gap.lost for gap in accept(instance)] == [4]
    instance.until_exact(2 * len(BASKETS))
    assert deployment.rule_counts() == rules_of(2 * BASKETS)


def test_a_topic_re_created_under_a_running_instance_is_a_gap_however_long_it_is(deployment, start_instance):
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    deployment.broker.delete_topic(deployment.transactions_topic)
    deployment.broker.create_topic(deployment.transactions_topic, 1)
    deployment.send(2 * BASKETS)

    assert "re-created" in instance.until_problem("accept-gap")
    assert instance.status()["baskets_ingested"] == len(BASKETS)
    accept(instance)
    instance.until_exact(3 * len(BASKETS))


def test_a_first_start_reads_from_wherever_the_topic_begins_and_so_does_a_recovery(
    deployment, start_instance, redis_server
):
    deployment.send([["old"]] * 3)
    deployment.broker.delete_records(deployment.transactions_topic, 0, 3)
    mined_and_stopped(deployment, start_instance)
    redis_server.client.flushall()
    start_instance(deployment).until_exact(len(BASKETS))


def test_an_emptied_redis_is_a_gap_if_kafka_has_dropped_history(deployment, start_instance, redis_server):
    mined_and_stopped(deployment, start_instance)
    redis_server.client.flushall()
    deployment.broker.delete_records(deployment.transactions_topic, 0, 2)
    instance = start_instance(deployment)
    assert "2 records are lost" in instance.until_problem("accept-gap")
    assert deployment.rule_counts() == rules_of(BASKETS)


@pytest.mark.parametrize("code", [KafkaError.NOT_COORDINATOR, KafkaError.COORDINATOR_NOT_AVAILABLE])
def test_commits_are_read_once_the_groups_coordinator_has_settled(deployment, start_instance, code):
    instance = mined_and_stopped(deployment, start_instance)
    partition = deployment.transactions_topic, 0
    deployment.broker.fail_next(Request.OFFSET_FETCH, code, code)

    with closing(Reader(instance.settings)) as reader:
        assert reader.committed([partition])[partition].offset == len(BASKETS)


def test_errors_an_outage_and_a_slow_broker_lose_and_repeat_nothing(deployment, start_instance):
    broker = deployment.broker
    instance = start_instance(deployment)
    instance.until(instance.instance.ready)
    deployment.produce(deployment.transactions_topic, [b"bad"])
    deployment.send(BASKETS)
    broker.fail_next(Request.FETCH, KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.UNKNOWN)
    broker.fail_next(Request.PRODUCE, *[KafkaError.TOPIC_AUTHORIZATION_FAILED] * 3)
    broker.fail_next(Request.END_TXN, KafkaError.PRODUCER_FENCED)
    instance.until_exact(len(BASKETS))
    assert instance.metric("errors_total", duty="publish") > 0
    assert [letter["value"] for letter in deployment.dead_letters()] == [b"bad"]

    deployment.send(BASKETS)
    broker.set_down()
    [watch, _] = instance.instance.threads["watch-kafka"].tasks
    while not watch.problem:
        watch.attempt()
    assert broker.address in watch.problem
    broker.set_up()
    broker.set_latency(30)
    instance.until_exact(2 * len(BASKETS))
    assert deployment.rule_counts() == rules_of(2 * BASKETS)


def test_late_records_and_retention_on_the_rules_topic_are_repaired(deployment, start_instance):
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    first, *_ = records = deployment.records(deployment.rules_topic)
    late = json.loads(first.value()) | {"count": 99}
    keys = [first.key(), records[-1].key(), b'[["ghost"],["tea"]]']
    deployment.produce(deployment.rules_topic, [late, None, late], keys, headers=first.headers())
    instance.until(lambda: instance.metric("repairs_total") and deployment.rule_counts() == rules_of(BASKETS))

    for (topic, number), extent in instance.context.topics.extents([deployment.rules_topic]).items():
        deployment.broker.delete_records(topic, number, extent.end)
    assert not deployment.rules()
    instance.until(lambda: deployment.rule_counts() == rules_of(BASKETS))


def test_a_topic_with_another_deployments_rules_is_refused(
    deployment, start_instance, redis_server, tmp_path
):
    mined_and_stopped(deployment, start_instance)
    other = Deployment(deployment.broker, redis_server.url, tmp_path)
    other.configure(kafka={"rules_topic": deployment.rules_topic})
    other.send([["a", "b"]])
    with pytest.raises(ValueError, match=f"another deployment, '{deployment.name}'"):
        start_instance(other).until_exact(1)
    assert deployment.rule_counts() == rules_of(BASKETS)


def test_a_cluster_that_answers_no_admin_call_is_no_obstacle(deployment, start_instance):
    deployment.broker._control("set_controller_id", -1)
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    assert {cursor.topic_id for cursor in instance.store.state().cursors.values()} == {""}


def test_the_leases_holder_reads_while_a_rebalance_drags_on(deployment, start_instance):
    deployment.broker.delay_first_rebalance(600_000)
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    assert not instance.instance.ingest._reader.assigned


def test_a_taxonomy_topic_with_several_partitions_is_refused(deployment, start_instance):
    deployment.broker.create_topic("wide", 2)
    deployment.configure(kafka={"taxonomy_topic": "wide"})
    with pytest.raises(ValueError, match="wide has several partitions"):
        start_instance(deployment).until_exact(0)


def test_missing_topics_are_named_and_only_the_model_topic_can_be_done_without(deployment, start_instance):
    deployment.configure(kafka={"rules_topic": "later", "dead_letter_topic": "refused"})
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_problem("Topic refused is missing")
    deployment.broker.create_topic("refused")
    assert "cleanup.policy=compact" in instance.until_problem("Topic later is missing")
    assert not instance.instance.ready()
    deployment.broker.create_topic("later")
    instance.until_exact(len(BASKETS))
    instance.until_problem("Topic later-model is missing")
    deployment.broker.create_topic("later-model")
    instance.until(lambda: not instance.status()["problems"] and deployment.records("later-model"))

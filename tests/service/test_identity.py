"""Instances and commands whose settings would mix or delete data refuse, unless they are adopted."""

import json

import pytest

from stream_miner.errors import SettingsError
from stream_miner.local.redis_server import LocalRedis
from stream_miner.service import instance as instance_module
from stream_miner.store.records import FORMAT_VERSION
from tests.deployment import Deployment
from tests.operations.scene import operate
from tests.service.stepping import BASKETS, Stepped, rules_of

OTHERS = [["saw", "nails"]] * 4


@pytest.fixture
def deployment(apache_deployment):
    apache_deployment.partitions = 1
    return apache_deployment


@pytest.fixture
def running(deployment, start_instance):
    deployment.send(100 * BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(600)
    return instance


def namesake(deployment, broker, redis_url, tmp_path):
    other = Deployment(broker, redis_url, tmp_path)
    other.settings["name"] = deployment.name
    other.configure()
    return other


def as_in_format_1(redis):
    [key] = redis.keys("*:state")
    redis.hset(key, "format", 1)
    redis.hdel(key, "identity")
    for field, text in redis.hgetall(key).items():
        if b" " in field:
            redis.hset(key, field, json.dumps(json.loads(text)[:4], separators=(",", ":")))


def assert_refused(other, running, start_instance, difference):
    before = running.store.state()
    with pytest.raises(SettingsError, match=difference):
        start_instance(other).until(lambda: False)
    check = operate(other, "check")
    assert (check.exit_code, "stream-miner adopt" in check.stdout) == (1, True)
    assert running.store.state() == before


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_second_shop_with_the_same_name_is_refused(
    deployment, running, start_instance, redis_server, tmp_path, is_format_1
):
    if is_format_1:
        as_in_format_1(redis_server.client)
    other = namesake(deployment, deployment.broker, redis_server.url, tmp_path)
    other.send(OTHERS)
    assert_refused(other, running, start_instance, f"input topics are {other.taxonomy_topic}")
    assert operate(other, "reset", "--yes").exit_code == 1
    assert not running.context.topics.describe([other.rules_topic, other.dead_letter_topic])

    deployment.send(BASKETS)
    running.until_exact(606)
    assert deployment.rule_counts() == rules_of(101 * BASKETS)
    assert running.store.state().format == FORMAT_VERSION


@pytest.mark.parametrize("is_format_1", [False, True])
def test_another_cluster_is_refused_until_it_is_adopted(
    deployment, running, start_instance, redis_server, local_broker, is_format_1
):
    if is_format_1:
        as_in_format_1(redis_server.client)
    for topic in (
        deployment.transactions_topic,
        deployment.taxonomy_topic,
        deployment.rules_topic,
        deployment.dead_letter_topic,
    ):
        local_broker.create_topic(topic)
    deployment.broker = local_broker
    deployment.configure(kafka={"bootstrap_servers": local_broker.address})
    deployment.send(OTHERS)
    assert_refused(deployment, running, start_instance, "the Kafka cluster is")
    assert operate(deployment, "accept-gap").exit_code == 1
    running.until_exact(600)

    assert "up to 4 records" in operate(deployment, "adopt", "--yes").stderr
    with pytest.raises(SettingsError, match="the Kafka cluster is"):
        running.until(lambda: False)
    running.instance.miner.lease.resign()
    start_instance(deployment).until_exact(604)
    assert deployment.rule_counts() == rules_of(100 * BASKETS + OTHERS)


def test_a_narrower_window_deletes_nothing_until_it_is_adopted(deployment, running, start_instance, tmp_path):
    deployment.configure(mining={"window_baskets": 60})
    assert_refused(deployment, running, start_instance, "mining.window_baskets is 60 here, and not set there")
    declined = operate(deployment, "adopt", input="n\n")
    assert (declined.exit_code, "540 of the 600 stored baskets are deleted" in declined.stderr) == (1, True)
    running.until_exact(600)

    assert operate(deployment, "adopt", input="y\n").exit_code == 0
    running.until_exact(60, ingested=600)
    assert deployment.rule_counts() == rules_of(10 * BASKETS)
    assert "already has" in operate(deployment, "adopt").stderr


def test_a_wider_window_needs_only_a_restart_and_a_narrower_standby_keeps_to_it(deployment, start_instance):
    deployment.configure(mining={"window_baskets": 60})
    deployment.send(20 * BASKETS)
    first, standby = start_instance(deployment), start_instance(deployment, "miner")
    first.until_exact(60, ingested=120)
    standby.until(standby.instance.ready)
    first.stop()
    deployment.configure(mining={"window_baskets": 600})
    wider = start_instance(deployment)
    deployment.send(20 * BASKETS)
    wider.until(lambda: wider.store.state().identity.window.baskets == 600)
    wider.until_exact(180, ingested=240)
    version = wider.status()["model"]["version"]
    wider.stop()
    standby.until(lambda: standby.status()["model"]["version"] > version)
    assert standby.status()["model"]["baskets"] == 180


def test_other_topics_are_adopted_with_the_history_kept(deployment, running, start_instance):
    running.stop()
    deployment.transactions_topic += "-2"
    deployment.broker.create_topic(deployment.transactions_topic, 2)
    deployment.configure(kafka={"transactions_topic": deployment.transactions_topic})
    deployment.send(OTHERS)
    assert "up to 4 records" in operate(deployment, "adopt", "--yes").stderr
    start_instance(deployment).until_exact(604)


def test_an_instance_with_another_redis_stays_out_of_the_group(deployment, running):
    with LocalRedis() as mistaken:
        deployment.configure(redis={"url": mistaken.url})
        other = Stepped(deployment, "all")
        other.until_problem("this Redis holds nothing of it")
        other.stop()
        assert mistaken.client.keys() == []
    deployment.send(BASKETS)
    running.until_exact(606)


def test_thresholds_change_by_a_rolling_restart_and_status_shows_who_disagrees(
    deployment, running, start_instance, monkeypatch
):
    deployment.configure(mining={"min_support": 0.4})
    monkeypatch.setattr(instance_module, "instance_name", lambda: "newer")
    newer = start_instance(deployment, "miner")
    problem = newer.until_problem("Instances disagree on mining.min_support")
    assert "0.4 on newer" in problem
    assert problem in operate(deployment, "status").stdout
    running.stop()
    newer.until(lambda: not newer.status()["problems"] and newer.status()["mining"])
    newer.until(lambda: deployment.rule_counts() == rules_of(100 * BASKETS, min_support=0.4))

"""Redis restarts, loses data, fills up, or holds what cannot be read."""

import pytest

from stream_miner.local.redis_server import LocalRedis
from stream_miner.serialization.arrays import DamagedError, NewerFormatError
from stream_miner.store.records import FORMAT_VERSION
from tests.deployment import Deployment
from tests.operations.scene import operate
from tests.service.stepping import BASKETS, Stepped, rules_of


@pytest.fixture
def deployment(apache_deployment):
    return apache_deployment


@pytest.fixture
def instance(deployment, start_instance):
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    return instance


def finish(deployment, instance, times=2):
    instance.until_exact(times * len(BASKETS))
    assert deployment.rule_counts() == rules_of(times * BASKETS)


def contents(client):
    return {
        key: client.dump(key) for key in client.scan_iter() if not key.endswith((b":lease", b":instances"))
    }


def test_a_restart_and_an_emptying_are_recovered_from(deployment, instance, redis_server):
    redis_server.kill()
    deployment.send(BASKETS)
    assert "redis.sock" in instance.until_problem("Redis at")
    assert (instance.instance.ready(), instance.metric("problems") > 0) == (True, True)
    redis_server.start()
    finish(deployment, instance)
    redis_server.client.flushall()
    finish(deployment, instance)


def test_going_back_on_a_quiet_topic_is_noticed(deployment, instance, redis_server):
    earlier = contents(redis_server.client)
    deployment.send(BASKETS)
    finish(deployment, instance)
    redis_server.client.flushall()
    for key, value in earlier.items():
        redis_server.client.restore(key, 0, value)
    assert instance.status()["baskets_ingested"] == len(BASKETS)
    finish(deployment, instance)


def test_a_read_only_redis_is_waited_for(deployment, instance, redis_server):
    redis_server.client.config_set("min-replicas-to-write", 1)
    deployment.send(BASKETS)
    instance.until_problem("Redis at")
    assert instance.status()["baskets_ingested"] == len(BASKETS)
    redis_server.client.config_set("min-replicas-to-write", 0)
    finish(deployment, instance)


def test_a_full_redis_pauses_ingest_and_keeps_the_lease(deployment, instance, redis_server):
    token = instance.instance.miner.lease.token
    redis_server.client.config_set("maxmemory", 1)
    deployment.send(BASKETS)
    instance.until(lambda: "nearly full" in (instance.status()["awaiting"] or ""))
    assert (instance.status()["baskets_ingested"], instance.metric("ingest_paused")) == (len(BASKETS), 1)
    redis_server.client.config_set("maxmemory", 0)
    finish(deployment, instance)
    assert instance.instance.miner.lease.token == token


@pytest.mark.parametrize("how", ["renamed", "denied"])
def test_a_redis_without_info_and_wait_serves_and_a_full_one_recovers(apache_kafka, tmp_path, how):
    removal = {
        "renamed": ['rename-command INFO ""', 'rename-command WAIT ""'],
        "denied": ["user default on nopass ~* +@all -info -wait"],
    }
    with LocalRedis(*removal[how]) as server, Deployment(apache_kafka, server.url, tmp_path) as deployment:
        deployment.send(BASKETS)
        instance = Stepped(deployment, "all")
        finish(deployment, instance, times=1)
        server.client.config_set("maxmemory", 1)
        deployment.send(BASKETS)
        instance.until_problem("maxmemory")
        server.client.config_set("maxmemory", 0)
        finish(deployment, instance)
        check = operate(deployment, "check")
        assert (check.exit_code, "hides its memory" in check.stdout) == (0, True)
        instance.stop()


def test_a_policy_that_evicts_any_key_is_refused(deployment, start_instance, redis_server):
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(ValueError, match="allkeys-lru"):
        start_instance(deployment).until_exact(0)


def overwrite(client, pattern):
    keys = list(client.scan_iter(pattern))
    assert keys
    for key in keys:
        client.setrange(key, 12, b"damage")


def test_a_restart_resumes_and_a_damaged_checkpoint_is_rebuilt(
    deployment, instance, start_instance, redis_server
):
    instance.stop()
    instance = start_instance(deployment, "miner")
    finish(deployment, instance, times=1)
    assert instance.metric("update_duration_seconds_count", kind="first") is None
    assert (instance.metric("old_baskets_read_total"), instance.metric("rules_sent_total")) == (0, 0)

    instance.stop()
    overwrite(redis_server.client, "*:checkpoint:*")
    instance = start_instance(deployment, "miner")
    finish(deployment, instance, times=1)
    assert instance.metric("update_duration_seconds_count", kind="first") == 1


@pytest.mark.parametrize("pattern", ["*:history:*", "*:manifest"])
def test_damaged_history_is_refused_by_name(deployment, instance, start_instance, redis_server, pattern):
    instance.stop()
    overwrite(redis_server.client, pattern)
    before = contents(redis_server.client)
    with pytest.raises(DamagedError, match=f"{deployment.name}:"):
        start_instance(deployment).until(lambda: False)
    assert contents(redis_server.client) == before


def test_a_newer_format_is_refused_by_name(deployment, instance, start_instance, redis_server):
    instance.stop()
    [state] = redis_server.client.scan_iter("*:state")
    redis_server.client.hset(state, "format", FORMAT_VERSION + 1)
    before = contents(redis_server.client)
    with pytest.raises(NewerFormatError, match=f"has format {FORMAT_VERSION + 1}"):
        start_instance(deployment).step()
    assert contents(redis_server.client) == before


def test_missing_history_is_refused_if_kafka_lacks_it_too(deployment, instance, start_instance, redis_server):
    instance.stop()
    redis_server.client.delete(next(redis_server.client.scan_iter("*:history:*")))
    for (topic, number), extent in instance.context.topics.extents([deployment.transactions_topic]).items():
        deployment.broker.delete_records(topic, number, extent.end)
    with pytest.raises(DamagedError, match="Kafka no longer holds"):
        start_instance(deployment).until(lambda: False)

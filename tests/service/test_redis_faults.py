"""Redis restarts, loses data, fills up, or holds what cannot be read."""

import pytest

from stream_miner.serialization.arrays import DamagedError, NewerFormatError
from tests.service.stepping import BASKETS, rules_of


@pytest.fixture
def deployment(local_deployment):
    return local_deployment


@pytest.fixture
def copy(deployment, start_copy):
    deployment.send(BASKETS)
    copy = start_copy(deployment)
    copy.until_exact(len(BASKETS))
    return copy


def finish(deployment, copy, times=2):
    copy.until_exact(times * len(BASKETS))
    assert deployment.rule_counts() == rules_of(times * BASKETS)


def contents(client):
    return {key: client.dump(key) for key in client.scan_iter() if not key.endswith(b":lease")}


def test_a_restart_and_an_emptying_are_recovered_from(deployment, copy, redis_server):
    redis_server.kill()
    deployment.send(BASKETS)
    assert "redis.sock" in copy.until_problem("Redis at")
    assert not copy.copy.ready()
    redis_server.start()
    finish(deployment, copy)
    redis_server.client.flushall()
    finish(deployment, copy)


def test_going_back_on_a_quiet_topic_is_noticed(deployment, copy, redis_server):
    earlier = contents(redis_server.client)
    deployment.send(BASKETS)
    finish(deployment, copy)
    redis_server.client.flushall()
    for key, value in earlier.items():
        redis_server.client.restore(key, 0, value)
    assert copy.status()["baskets_ingested"] == len(BASKETS)
    finish(deployment, copy)


def test_a_read_only_redis_is_waited_for(deployment, copy, redis_server):
    redis_server.client.config_set("min-replicas-to-write", 1)
    deployment.send(BASKETS)
    copy.until_problem("Redis at")
    assert copy.status()["baskets_ingested"] == len(BASKETS)
    redis_server.client.config_set("min-replicas-to-write", 0)
    finish(deployment, copy)


def test_a_full_redis_pauses_ingest_and_keeps_the_lease(deployment, copy, redis_server):
    token = copy.copy.miner.lease.token
    redis_server.client.config_set("maxmemory", 1)
    deployment.send(BASKETS)
    copy.until(lambda: "nearly full" in (copy.status()["awaiting"] or ""))
    assert (copy.status()["baskets_ingested"], copy.metric("ingest_paused")) == (len(BASKETS), 1)
    redis_server.client.config_set("maxmemory", 0)
    finish(deployment, copy)
    assert copy.copy.miner.lease.token == token


def test_a_policy_that_evicts_any_key_is_refused(deployment, start_copy, redis_server):
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(ValueError, match="allkeys-lru"):
        start_copy(deployment).until_exact(0)


def overwrite(client, pattern):
    keys = list(client.scan_iter(pattern))
    assert keys
    for key in keys:
        client.setrange(key, 12, b"damage")


def test_a_restart_resumes_and_a_damaged_checkpoint_is_rebuilt(deployment, copy, start_copy, redis_server):
    copy.stop()
    copy = start_copy(deployment, "miner")
    finish(deployment, copy, times=1)
    assert copy.metric("update_duration_seconds_count", kind="first") is None
    assert (copy.metric("old_baskets_read_total"), copy.metric("rules_sent_total")) == (0, 0)

    copy.stop()
    overwrite(redis_server.client, "*:checkpoint:*")
    copy = start_copy(deployment, "miner")
    finish(deployment, copy, times=1)
    assert copy.metric("update_duration_seconds_count", kind="first") == 1


@pytest.mark.parametrize("pattern", ["*:history:*", "*:manifest"])
def test_damaged_history_is_refused_by_name(deployment, copy, start_copy, redis_server, pattern):
    copy.stop()
    overwrite(redis_server.client, pattern)
    before = contents(redis_server.client)
    with pytest.raises(DamagedError, match=f"{deployment.name}:"):
        start_copy(deployment).until(lambda: False)
    assert contents(redis_server.client) == before


def test_a_newer_format_is_refused_by_name(deployment, copy, start_copy, redis_server):
    copy.stop()
    [state] = redis_server.client.scan_iter("*:state")
    redis_server.client.hset(state, "format", 2)
    before = contents(redis_server.client)
    with pytest.raises(NewerFormatError, match="has format 2"):
        start_copy(deployment).step()
    assert contents(redis_server.client) == before


def test_missing_history_is_refused_if_kafka_lacks_it_too(deployment, copy, start_copy, redis_server):
    copy.stop()
    redis_server.client.delete(next(redis_server.client.scan_iter("*:history:*")))
    for (topic, number), extent in copy.context.topics.extents([deployment.transactions_topic]).items():
        deployment.broker.delete_records(topic, number, extent.end)
    with pytest.raises(DamagedError, match="Kafka no longer holds"):
        start_copy(deployment).until(lambda: False)

import json

import pytest
from confluent_kafka import KafkaError

from stream_miner.mining.engine import Engine
from stream_miner.operations import servers
from tests.deployment import Deployment
from tests.faulty_broker import Request
from tests.operations.scene import BASKETS, expected_rules, operate, prepare, started


def faults(result):
    assert result.exit_code == 1, result.output
    return "\n".join(line for line in result.stdout.splitlines() if line.startswith("fault"))


def test_status_before_during_and_after_a_run(deployment, redis_server):
    prepare(deployment)
    before = json.loads(operate(deployment, "status", "--json").stdout)
    assert (before["miner"], before["model"], before["baskets_ingested"]) == (None, None, 0)
    assert before["lag"][deployment.transactions_topic] == len(BASKETS)
    assert "Waiting for ingest" in before["awaiting"]

    instance = deployment.start()
    instance.wait_exact(len(BASKETS))
    during = operate(deployment, "status")
    assert during.exit_code == 0
    assert f":{instance.process.pid}\n" in during.stdout
    assert f"{len(expected_rules())} rules from 6 baskets, exact" in during.stdout
    assert f"0 on {deployment.transactions_topic}" in during.stdout
    assert "no maxmemory" in during.stdout

    instance.stop()
    assert "Waiting for a miner" in operate(deployment, "status").stdout
    redis_server.client.config_set("maxmemory", 1)
    assert "Redis is nearly full" in operate(deployment, "status").stdout


def test_verify_finds_a_wrong_topic_and_a_wrong_model(deployment, monkeypatch):
    assert started(deployment).stop() == 0
    sound = operate(deployment, "check", "--verify")
    assert sound.exit_code == 0, sound.output
    assert "equals a mining from scratch" in sound.stdout
    assert f"holds just its {len(expected_rules())} rules" in sound.stdout

    first, second, *_ = deployment.records(deployment.rules_topic)
    miscounted = json.loads(second.value()) | {"count": 1}
    deployment.produce(deployment.rules_topic, [None, miscounted, b"{}"], [first.key(), second.key(), b"[1]"])
    assert "2 rules missing or off, 1 extra" in faults(operate(deployment, "check", "--verify"))

    restore = Engine.restore

    def miscounting(parts, *settings, **options):
        """As if the miner had stored counts that are one too high."""
        if "itemsets" in parts:
            cache = parts["itemsets"]
            raised = {name: array + 1 for name, array in cache.items() if name.endswith("counts")}
            parts = {**{name: parts[name] for name in parts}, "itemsets": cache | raised}
        return restore(parts, *settings, **options)

    monkeypatch.setattr(Engine, "restore", miscounting)
    assert "differs from a mining from scratch" in faults(operate(deployment, "check", "--verify"))


def test_check_names_what_is_wrong_with_redis(local_deployment, redis_server):
    local_deployment.create_topics()
    redis_server.client.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru")
    redis_server.client.execute_command("ACL", "SETUSER", "default", "-ltrim", "-unlink")
    result = operate(local_deployment, "check")
    assert "allkeys-lru would evict" in faults(result)
    assert "these commands: UNLINK, LTRIM." in faults(result)
    assert "Set appendonly yes." in result.stdout
    assert redis_server.client.keys() == []


def test_check_names_what_is_wrong_with_the_topics(local_deployment):
    local_deployment.broker.create_topic(local_deployment.taxonomy_topic, 3)
    result = operate(local_deployment, "check")
    assert f"{local_deployment.taxonomy_topic} has several partitions" in faults(result)
    assert "create it with one partition, cleanup.policy=compact" in result.stdout


def test_check_finds_foreign_rules_and_a_refused_transactional_id(local_deployment):
    deployment = local_deployment
    deployment.produce(deployment.rules_topic, [b"{}"], [b'[["a"],["b"]]'], headers={"name": "other"})
    deployment.broker.fail_next(Request.INIT_PRODUCER_ID, KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED)
    result = operate(deployment, "check")
    assert "another deployment, 'other'" in faults(result)
    assert f"Grant WRITE on transactional id {deployment.name}" in result.stdout


def test_check_reads_a_topics_cleanup_policy(apache_kafka, redis_server, tmp_path):
    with Deployment(apache_kafka, redis_server.url, tmp_path) as deployment:
        apache_kafka.create_topic(deployment.rules_topic)
        assert f"{deployment.rules_topic} has cleanup.policy=delete" in operate(deployment, "check").stdout


@pytest.mark.parametrize("protocol", ["SASL_SSL", "SASL_PLAINTEXT"])
def test_failed_logins_name_the_cause_and_no_secret(local_deployment, redis_server, monkeypatch, protocol):
    monkeypatch.setattr(servers, "REQUEST_SECONDS", 0.5)
    redis_server.client.config_set("requirepass", "right")
    login = {"sasl.mechanism": "PLAIN", "sasl.username": "miner", "sasl.password": "s3cret"}
    local_deployment.configure(
        kafka={"client": {"security.protocol": protocol, **login}},
        redis={"url": f"{redis_server.url}?password=s3cret"},
    )
    result = operate(local_deployment, "check")
    print(result.output)
    assert "invalid username-password pair" in faults(result)
    # The local broker speaks neither, so this shows that the client tried what it was told to.
    assert f"{protocol.lower()}://{local_deployment.broker.address}" in faults(result)
    assert "s3cret" not in result.output + operate(local_deployment, "status").output

"""The service as its users run it: real processes, sockets and signals."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_miner.kafka.reading import GroupReader
from stream_miner.local.processes import free_port, wait_for
from stream_miner.mining.engine import Engine
from stream_miner.service import process
from stream_miner.settings import load_settings
from tests import data
from tests.deployment import PATIENCE_SECONDS, run_program
from tests.oracle import Oracle
from tests.service.stepping import BASKETS, hurry, rules_of
from tests.soak import kill_instances

FOODMART_CHANGES = [
    {"op": "move", "id": "Snack Foods (category)", "parent": "Drink"},
    {"op": "insert", "id": "Chilled", "parent": "Food", "children": ["Frozen Foods", "Deli"]},
    {"op": "delete", "id": "Produce"},
    [{"op": "rename", "id": "Food", "name": "Groceries"}, {"op": "delete", "id": "Household"}],
    {"op": "insert", "id": "Produce", "children": ["Fresh Vegetables", "Fresh Fruit"]},
]


def wait_for_model(instance, baskets):
    def model_if_current():
        model = instance.status()["model"]
        return model and model["baskets"] == baskets and model

    return instance.wait_for(model_if_current, f"a model of {baskets} baskets")


@pytest.mark.slow
def test_all_of_foodmart_with_changes_and_a_kill_equals_the_oracle(deployment):
    messages, edges = data.messages("foodmart"), data.edges("foodmart/taxonomy.csv")
    mining = {"min_support": 0.02, "min_confidence": 0.4}
    wave = {"base_length": 5_000, "longevity": 12_000, "max_age_seconds": 3}
    deployment.partitions = 4
    deployment.configure(mining=mining, wave=wave, lease={"seconds": 3})
    hurry(deployment)
    deployment.change([{"op": "insert", "id": child, "parent": parent} for child, parent in edges])
    oracle, changes = Oracle(edges, **mining), dict(zip([10, 13, 16, 17, 21], FOODMART_CHANGES, strict=True))

    instance, models, values = deployment.start().wait_ready(), [], []
    for number, start in enumerate(range(0, len(messages), 2_500), 1):
        deployment.send(messages[start : start + 2_500])
        if number in changes:
            deployment.change(changes[number])
            oracle.change(changes[number])
        if number == 13:
            instance.kill()
            instance = deployment.start().wait_ready()
        if 1 < number < 10:
            models.append(wait_for_model(instance, start + 2_500))
            if not models[-1]["exact"]:  # Read at once, as compaction soon takes an estimate away.
                values += [record.value() or b"" for record in deployment.records(deployment.rules_topic)]
    assert {model["exact"] for model in models} == {True, False}
    assert any(b'"exact":false' in value for value in values)

    oracle.add(messages)
    instance.wait_exact(oracle.baskets)
    expected = oracle.rules()
    instance.wait_for(lambda: deployment.rule_counts() == expected, "the oracle's rules")
    assert len(expected) > 1_000
    assert {(rule["exact"], rule["baskets"]) for rule in deployment.rules().values()} == {
        (True, oracle.baskets)
    }
    assert instance.status()["baskets_ingested"] == len(messages)
    assert not deployment.dead_letters()
    assert "stream_miner_update_duration_seconds_count" in instance.get("/metrics").text
    assert instance.stop() == 0


def test_sigterm_in_mid_publish_through_a_tiny_queue_delivers_every_change(local_deployment, redis_server):
    deployment, baskets = local_deployment, [list("abcdefghijkl")]
    hurry(deployment, **{"queue.buffering.max.messages": 20})
    deployment.configure(log={"format": "json"})
    deployment.send(baskets)
    deployment.broker.set_latency(10)
    instance = deployment.start()
    instance.wait_for(lambda: deployment.records(deployment.rules_topic), "the first rules")
    assert instance.stop() == 0
    deployment.broker.set_latency(0)
    assert deployment.rule_counts() == rules_of(baskets)
    assert not redis_server.client.keys("*:lease")
    assert json.loads(instance.log().splitlines()[-1])["message"] == "Stopped."


def test_a_frozen_miner_is_replaced_and_does_no_harm_when_it_wakes(deployment):
    deployment.configure(lease={"seconds": 2})
    hurry(deployment)
    deployment.send(BASKETS)
    instances = [deployment.start(), deployment.start()]
    for instance in instances:
        instance.wait_exact(len(BASKETS))
    frozen, other = sorted(instances, key=lambda instance: not instance.status()["mining"])

    deployment.send(BASKETS)
    frozen.process.send_signal(signal.SIGSTOP)
    deployment.send(BASKETS)
    other.wait_exact(3 * len(BASKETS))
    frozen.process.send_signal(signal.SIGCONT)
    deployment.send(BASKETS)
    frozen.wait_exact(4 * len(BASKETS))
    frozen.wait_for(lambda: deployment.rule_counts() == rules_of(4 * BASKETS), "the right rules")
    assert [instance.stop() for instance in instances] == [0, 0]


@pytest.mark.slow
def test_a_few_kills_among_three_instances_count_nothing_twice(local_deployment):
    assert kill_instances(local_deployment, kills=3, seed=0).baskets > 0


def test_an_update_that_outlasts_the_poll_interval_causes_no_rebalance(local_deployment, monkeypatch):
    deployment, update, assignments = local_deployment, Engine.update, []
    hurry(deployment, **{"max.poll.interval.ms": 3000, "session.timeout.ms": 3000})
    deployment.send(BASKETS)
    assign = GroupReader._assign
    monkeypatch.setattr(GroupReader, "_assign", lambda *given: (assignments.append(1), assign(*given)))
    monkeypatch.setattr(Engine, "update", lambda engine: time.sleep(4) or update(engine))

    stop = threading.Event()
    settings = load_settings(deployment.config, http={"port": 0}, lease={"seconds": 3})
    with ThreadPoolExecutor() as pool:
        served = pool.submit(process.serve, settings, "all", stop)
        try:
            wait_for(lambda: deployment.rule_counts() == rules_of(BASKETS), "the rules", PATIENCE_SECONDS)
        finally:
            stop.set()
    assert served.result()
    assert assignments == [1]


def test_unreachable_servers_are_logged_by_address_without_secrets(local_deployment):
    deployment, port = local_deployment, free_port()
    deployment.create_topics()
    deployment.broker.set_down()
    deployment.configure(
        redis={"url": f"redis://user:hunter2@127.0.0.1:{port}"},
        kafka={"client": {"sasl.password": "hunter2"}},
    )
    instance = deployment.start()
    addresses = f"Redis at redis://127.0.0.1:{port}", f"Kafka at {deployment.broker.address}"
    instance.wait_for(lambda: all(address in instance.log() for address in addresses), "both addresses")
    assert (instance.get("/healthz").status_code, instance.get("/readyz").status_code) == (200, 503)
    assert "hunter2" not in instance.log() + instance.get("/status").text
    assert instance.stop() == 0


def test_the_required_settings_are_named():
    result = run_program("run")
    assert result.returncode == 1
    assert "kafka.bootstrap_servers and redis.url" in result.stderr

import os
import subprocess
import sys

import pytest
from confluent_kafka import KafkaError, KafkaException, Producer

from stream_miner.local.processes import free_port, tethered, wait_for
from stream_miner.local.redis_server import LocalRedis
from tests.faulty_broker import Request
from tests.processes import is_running

PARENT = """
import os, signal, time
from stream_miner.local.broker import LocalBroker
from stream_miner.local.redis_server import LocalRedis
with LocalBroker() as broker, LocalRedis() as server:
    os.kill(server.process.pid, signal.SIGSTOP)
    print(broker.process.pid, server.process.pid, flush=True)
    time.sleep(600)
"""


def test_servers_end_when_their_parent_is_killed_even_if_frozen(tmp_path_factory):
    env = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("t"))}
    with tethered([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, env=env) as parent:
        servers = [int(pid) for pid in parent.stdout.readline().split()]
        assert list(map(is_running, servers)) == [True, True]
        parent.kill()
        wait_for(lambda: not any(map(is_running, servers)), "the servers to end")


def test_redis_keeps_its_data_over_a_crash_and_removes_it_at_the_end():
    with LocalRedis() as server:
        server.client.set("key", "value")
        server.kill()
        server.start()
        assert server.client.get("key") == b"value"
    assert not server.folder.exists()


def test_redis_that_cannot_start_says_why():
    with pytest.raises(OSError, match="no-such-setting"), LocalRedis("no-such-setting 1"):
        pass


def test_records_can_be_dropped_and_a_topic_replaced(local_deployment):
    broker, topic = local_deployment.broker, local_deployment.taxonomy_topic
    for value in (b"old", b"new"):
        local_deployment.produce(topic, [value])
    broker.delete_records(topic, 0, 1)
    assert [record.value() for record in local_deployment.records(topic)] == [b"new"]

    broker.delete_topic(topic)
    broker.create_topic(topic)
    assert local_deployment.records(topic) == []
    with pytest.raises(ValueError, match="refused topic_create"):
        broker.create_topic(topic)


def test_the_broker_can_refuse_stall_and_go_down(local_broker):
    local_broker.create_topic("topic")
    errors = []
    producer = Producer({"bootstrap.servers": local_broker.address, "log_level": 0})
    local_broker.fail_next(Request.PRODUCE, KafkaError.MSG_SIZE_TOO_LARGE)
    producer.produce("topic", b"value", on_delivery=lambda error, _: errors.append(error.code()))
    producer.flush(60)
    assert errors == [KafkaError.MSG_SIZE_TOO_LARGE]

    for fault in (lambda: local_broker.set_latency(60_000), local_broker.set_down):
        fault()
        with pytest.raises(KafkaException):
            producer.list_topics(timeout=0.2)
        local_broker.set_latency(0)
    local_broker.set_up()
    assert "topic" in producer.list_topics(timeout=60).topics


def test_a_taken_port_is_passed_over(local_broker):
    taken = int(local_broker.address.rpartition(":")[2])
    assert free_port(taken) != taken

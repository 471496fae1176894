"""The service as its own process on the local broker and a real Redis, driven as the tests drive it."""

import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from confluent_kafka import Producer

from stream_miner.local.broker import LocalBroker
from stream_miner.local.redis_server import LocalRedis
from tests.deployment import PATIENCE_SECONDS, Deployment, Instance

POLL_SECONDS = 0.02
RULE_PARTITIONS = 32  # room for a hundred versions on a broker that does not compact


@contextmanager
def deployed(partitions: int, **tables):
    """A deployment with these settings, and a client of its Redis."""
    with LocalBroker() as broker, LocalRedis() as redis, TemporaryDirectory() as folder:
        deployment = Deployment(broker, redis.url, Path(folder))
        deployment.partitions = partitions
        deployment.configure(**tables)
        deployment.create_topics()
        broker.delete_topic(deployment.rules_topic)
        broker.create_topic(deployment.rules_topic, RULE_PARTITIONS)
        try:
            yield deployment, redis.client
        except Exception:
            print(*(instance.log()[-4000:] for instance in deployment.instances), file=sys.stderr)
            raise
        finally:
            for instance in deployment.instances:
                instance.kill()


@contextmanager
def sender(deployment: Deployment):
    """A connected function that sends messages or changes to a topic, in full batches, and waits for them."""
    settings = {"compression.type": "zstd", "linger.ms": 1_000, "queue.buffering.max.messages": 0}
    settings["sticky.partitioning.linger.ms"] = 0  # or messages without a key would overfill one partition
    with Producer(settings | {"bootstrap.servers": deployment.broker.address}) as producer:
        producer.list_topics()

        def send(topic: str, values: list):
            for value in values:
                key = value.get("id") if isinstance(value, dict) else None
                producer.produce(topic, msgspec.json.encode(value), key)
            producer.flush()

        yield send


def moment_when(instance: Instance, condition) -> float:
    """The clock when the service's status first meets the condition. Polls evenly, unlike the tests."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while not ((status := instance.status()) and condition(status)):
        if instance.process.poll() is not None or time.perf_counter() > deadline:
            raise RuntimeError(f"The service ended or stalled. Its last status was {status}")
        time.sleep(POLL_SECONDS)
    return time.perf_counter()


def exact_for(baskets: int, after_version=0):
    def condition(status: dict) -> bool:
        model = status["model"]
        return model and model["exact"] and model["baskets"] == baskets and model["version"] > after_version

    return condition

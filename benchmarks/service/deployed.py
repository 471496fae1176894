"""The service as its own process on Apache Kafka and Redis, driven as the tests drive it."""

import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from confluent_kafka import Producer

from stream_miner.local.apache_kafka import KAFKA_VERSION, ApacheKafka
from stream_miner.local.redis_server import LocalRedis
from tests.apache_kafka import KafkaCluster
from tests.deployment import PATIENCE_SECONDS, Deployment, Instance

POLL_SECONDS = 0.02
# As Kafka's own start script runs it: the optimizing compiler, G1 and a fixed heap of 1 GiB.
PRODUCTION_JVM = ("-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20")


@contextmanager
def production_kafka():
    print(
        f"Apache Kafka {KAFKA_VERSION} and Redis run on this machine, and share its cores with the service "
        "and the load. It favours the service that there is no network, TLS or replication to wait for, and "
        "that Kafka reads from the page cache."
    )
    with ApacheKafka(jvm_options=PRODUCTION_JVM) as kafka:
        yield KafkaCluster(kafka.address)


@contextmanager
def deployed(broker: KafkaCluster, partitions: int, **tables):
    """A deployment with these settings, and a client of its Redis. The service creates its output topics."""
    with LocalRedis() as redis, TemporaryDirectory() as folder:
        deployment = Deployment(broker, redis.url, Path(folder))
        deployment.partitions = partitions
        deployment.configure(**tables)
        deployment.create_topics()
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
    settings["sticky.partitioning.linger.ms"] = 0  # spreads messages without a key evenly
    with Producer(settings | {"bootstrap.servers": deployment.broker.address}) as producer:
        for topic in (deployment.transactions_topic, deployment.taxonomy_topic):
            producer.list_topics(topic)

        def send(topic: str, values: list):
            for value in values:
                key = value.get("id") if isinstance(value, dict) else None
                producer.produce(topic, msgspec.json.encode(value), key)
            producer.flush()

        yield send


def moment_when(instance: Instance, condition, poll_seconds: float = POLL_SECONDS) -> float:
    """The clock when the service's status first meets the condition. Polls evenly, unlike the tests."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while not ((status := instance.status()) and condition(status)):
        if instance.process.poll() is not None or time.perf_counter() > deadline:
            raise RuntimeError(f"The service ended or stalled. Its last status was {status}")
        time.sleep(poll_seconds)
    return time.perf_counter()


def exact_for(baskets: int, after_version=0):
    def condition(status: dict) -> bool:
        model = status["model"]
        return model and model["exact"] and model["baskets"] == baskets and model["version"] > after_version

    return condition

"""A million rules on their way out and back, each step beside the least that it could cost."""

import gc
import time
import uuid
from contextlib import closing

import msgspec
import numpy as np
from confluent_kafka import Consumer, TopicPartition

from benchmarks.harness import ours
from benchmarks.harness.report import Table, duration, target
from benchmarks.harness.timing import timed
from benchmarks.harness.workloads import Workload
from benchmarks.service.deployed import production_kafka
from stream_miner import RuleReader
from stream_miner.kafka.clients import new_producer
from stream_miner.local.redis_server import LocalRedis
from stream_miner.mining.rules.pruning import select_splits
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.encoding import rule_keys, rule_values
from stream_miner.service.context import Context
from stream_miner.service.publisher import Publisher
from stream_miner.settings import load_settings
from stream_miner.store.connection import connect
from stream_miner.store.lease import Lease

LATER_BASKETS = 20
REPEATS = 3
KAFKA_REPEATS = 5  # Each side's median counts.


def seconds(work, *arguments) -> float:
    """With the garbage collector on, as it is in a service and in a user's program."""
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def derive(model) -> Rules:
    return Rules.of(select_splits(model.table, model.catalogue, model.settings), model.table, model.catalogue)


def difference_seconds(model, later) -> tuple[float, int]:
    """Encoding the few records that differ is included."""
    writer = RuleWriter(tolerance=0.01)
    sum(1 for _ in writer.update(model.rules, 1, True))
    runs = [
        timed(lambda rules=each.rules: sum(1 for _ in writer.update(rules, 2, True)))
        for each in [later, model] * REPEATS
    ]
    return min(timing.seconds for timing, _ in runs), runs[0][1]


def produce_ready_bytes(settings, broker, rules: Rules) -> float:
    """With the service's compression, and no headers, transaction or connecting."""
    topic, producer = uuid.uuid4().hex, new_producer(settings)
    records = list(zip(rule_values(rules), rule_keys(rules), strict=True))
    broker.create_topic(topic, 1)
    producer.list_topics(topic)

    def loop():
        for value, key in records:
            try:
                producer.produce(topic, value, key)
            except BufferError:
                while producer.flush(0.005) > 50_000:
                    pass
                producer.produce(topic, value, key)
        producer.flush()

    return timed(loop)[0].seconds


def consume_and_decode(settings, records: int) -> float:
    topic, decode = settings.kafka.rules_topic, msgspec.json.Decoder().decode
    client = {"bootstrap.servers": settings.kafka.bootstrap_servers, "group.id": "bare"}

    def loop(consumer, left):
        partitions = consumer.list_topics(topic).topics[topic].partitions
        consumer.assign([TopicPartition(topic, number, 0) for number in partitions])
        while left:
            for record in consumer.consume(min(1_000, left), 30):
                decode(record.value())
                left -= 1

    with closing(Consumer(client | {"fetch.queue.backoff.ms": 10, "enable.auto.commit": False})) as consumer:
        return timed(loop, consumer, records)[0].seconds


def read(settings):
    with RuleReader(settings.kafka.bootstrap_servers, settings.kafka.rules_topic) as reader:
        reader.snapshot(600)


def on_kafka(broker, redis, model) -> dict[str, tuple[float, float]]:
    """The seconds of each step and of its bare loop."""
    name = uuid.uuid4().hex
    kafka = {"bootstrap_servers": broker.address, "rules_topic": name}
    settings = load_settings(None, name=name, kafka=kafka, redis={"url": redis.url})
    context = Context.real(settings, connect(settings.redis))
    lease = Lease(context.store.keys, 3600)
    lease.step()
    producing = produce_ready_bytes(settings, broker, model.rules)
    with closing(Publisher(context, lease.token, None)) as publisher:
        publisher.step(None)
        sending = seconds(publisher.step, model)
    consuming = consume_and_decode(settings, len(model.rules))
    reading = seconds(read, settings)
    with closing(Publisher(context, lease.token, None)) as successor:
        taking_over = seconds(successor.step, model)
    return {
        "Sending": (sending, producing),
        "A new reader": (reading, consuming),
        "A takeover": (taking_over, consuming),
    }


def run(quick: bool):
    workload = Workload("supermarket", True, 0.02 if quick else 0.004)
    baskets = workload.baskets()
    miner = ours.mined(workload, baskets[:-LATER_BASKETS], min_confidence=0.1)
    model = miner.update()
    later = ours.update(miner, baskets[-LATER_BASKETS:].lists())
    deriving = min(timed(derive, later)[0].seconds for _ in range(REPEATS))
    differing, changed = difference_seconds(model, later)
    print(f"{workload.name} at confidence 0.1 has {len(model.rules):,} rules.")
    print(f"{LATER_BASKETS} more baskets change {changed:,} of them. The bare loops run with no collector.")
    gc.collect()
    with production_kafka() as broker, LocalRedis() as redis:
        on_kafka(
            broker, redis, ours.mined(Workload("supermarket", True, 0.02), baskets).update()
        )  # Warms up.
        runs = [on_kafka(broker, redis, model) for _ in range(1 if quick else KAFKA_REPEATS)]
    steps = {step: np.median([run[step] for run in runs], axis=0) for step in runs[0]}

    table = Table("Step", "Time", "Rules a second", "Baseline", "Our time over it")
    for step, (spent, least) in {"The difference": (differing, deriving), **steps}.items():
        rate = round(len(model.rules) / spent)
        table.row(step, duration(spent), rate, duration(least), f"{spent / least:.2f}")
    ratio = differing / deriving
    target("Finding the difference over deriving the rules (at most 3)", f"{ratio:.2f}", ratio <= 3)
    for step, (spent, least) in steps.items():
        target(
            f"{step}: share of the bare loop's rate (at least 0.5)",
            f"{least / spent:.2f}",
            least >= spent / 2,
        )

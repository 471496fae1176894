"""The service on a backlog, beside a loop that only consumes and decodes; its restart and its storage."""

import time
from contextlib import closing
from statistics import median
from typing import NamedTuple

import msgspec
from confluent_kafka import Consumer, TopicPartition

from benchmarks.harness.datasets import load
from benchmarks.harness.report import Table, duration, target
from benchmarks.harness.timing import timed
from benchmarks.service.deployed import deployed, exact_for, moment_when, production_kafka, sender

PARTITIONS = 32
REPEATS = 5
SLOW_POLL_SECONDS = 0.1  # Asking for the status takes the GIL from ingest.
SETTINGS = {"mining": {"min_support": 0.0005, "min_confidence": 0.3}, "publish": {"tolerance": 0.01}}


class Message(msgspec.Struct):
    items: list[str]
    id: str | None = None


class Measured(NamedTuple):
    bare_seconds: float
    starting_seconds: float  # from launch until the first basket is stored
    service_seconds: float  # from launch until the exact rules are published
    restart_seconds: float
    redis_bytes: int


def consume_and_decode(consumer: Consumer, topic: str, messages: int):
    consumer.assign([TopicPartition(topic, number, 0) for number in range(PARTITIONS)])
    decode = msgspec.json.Decoder(Message).decode
    while messages:
        records = consumer.consume(min(1_000, messages), 30)
        if not records:
            raise RuntimeError("The broker has stopped answering")
        for record in records:
            decode(record.value())
        messages -= len(records)


def bare_loop_seconds(deployment, messages: int) -> float:
    """Connecting is not timed."""
    settings = {
        "bootstrap.servers": deployment.broker.address,
        "group.id": "bare",
        "enable.auto.commit": False,
    }
    with closing(Consumer(settings | {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 10})) as consumer:
        consumer.list_topics(deployment.transactions_topic)
        return timed(consume_and_decode, consumer, deployment.transactions_topic, messages)[0].seconds


def measure(broker, messages: list[dict]) -> Measured:
    with deployed(broker, PARTITIONS, **SETTINGS) as (deployment, redis):
        with sender(deployment) as send:
            send(deployment.transactions_topic, messages)
        bare = min(bare_loop_seconds(deployment, len(messages)) for _ in range(2))

        launched, instance = time.perf_counter(), deployment.start()
        ingesting = moment_when(instance, lambda status: status["baskets_ingested"]) - launched
        published = moment_when(instance, exact_for(len(messages)), SLOW_POLL_SECONDS) - launched
        instance.stop()
        stored = sum(redis.memory_usage(key, samples=0) or 0 for key in redis.scan_iter())

        launched, instance = time.perf_counter(), deployment.start()
        ready = moment_when(instance, lambda _: instance.get("/readyz").is_success) - launched
        return Measured(bare, ingesting, published, ready, stored)


def run(quick: bool):
    baskets = load("synthetic_100k" if quick else "synthetic_1m")
    print(f"{len(baskets):,} generated baskets wait on {PARTITIONS} partitions. Ids are serial numbers.")
    print("The figures with ids are medians of several runs, which differ by a third.")
    with production_kafka() as broker:
        measure(broker, baskets[:30_000].messages())  # warms the broker, and compiles what the service runs
        runs = [measure(broker, baskets.messages()) for _ in range(1 if quick else REPEATS)]
        with_ids = Measured(*map(median, zip(*runs, strict=True)))
        plain = measure(broker, [{"items": items} for items in baskets.lists()])

    columns = (
        "Bare loop",
        "Service, from launch",
        "Of that, starting",
        "Baskets a second",
        "Restart",
        "In Redis",
    )
    table = Table("Messages", *columns)
    for name, seen in (("With ids", with_ids), ("Without", plain)):
        spans = map(duration, (seen.bare_seconds, seen.service_seconds, seen.starting_seconds))
        rate = round(len(baskets) / seen.service_seconds)
        table.row(name, *spans, rate, duration(seen.restart_seconds), f"{seen.redis_bytes / 2**20:.1f} MiB")

    share = with_ids.bare_seconds / with_ids.service_seconds
    started = with_ids.bare_seconds / (with_ids.service_seconds - with_ids.starting_seconds)
    figure = f"{share:.2f} from launch, {started:.2f} once started"
    target("The service's share of the bare loop's rate (a third, once started)", figure, started >= 1 / 3)
    restart = with_ids.restart_seconds / with_ids.service_seconds
    target("A restart's share of the time of ingesting (at most a third)", f"{restart:.2f}", restart <= 1 / 3)
    per_item = plain.redis_bytes / baskets.matrix.nnz
    per_id = (with_ids.redis_bytes - plain.redis_bytes) / len(baskets)
    figure = f"{per_item:.2f}, and {per_id:.1f} per id"
    target("Bytes per item in Redis, checkpoint included (at most 3)", figure, per_item <= 3)

"""From producing a basket until a `RuleReader` holds an exact version with it, under the default schedule."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import msgspec
import numpy as np
import psutil
from confluent_kafka import Producer

from benchmarks.harness.datasets import is_present, load
from benchmarks.harness.report import Table, duration, target
from benchmarks.service.deployed import deployed, exact_for, moment_when, production_kafka, sender
from stream_miner import RuleReader
from stream_miner.mining.taxonomy.changes import edge_changes

SETTINGS = {
    "mining": {"min_support": 0.004, "min_confidence": 0.25},
    "wave": {"max_age_seconds": "auto"},
    "publish": {"tolerance": 0.01},
}
MOST_SECONDS_BY_RATE = {50: 1, 2_000: 1, 20_000: 2}
TICK_SECONDS = 0.005
PATIENCE_SECONDS = 120


def produce_steadily(deployment, values, rate: int, seconds: float) -> list[float]:
    """When each basket was due. A producer that falls behind therefore counts against us."""
    with Producer({"bootstrap.servers": deployment.broker.address, "compression.type": "zstd"}) as producer:
        producer.list_topics(deployment.transactions_topic)
        due = (time.perf_counter() + np.arange(round(rate * seconds)) / rate).tolist()
        for moment in due:
            if moment > time.perf_counter():
                producer.poll(0)
                time.sleep(max(moment - time.perf_counter(), TICK_SECONDS))
            producer.produce(deployment.transactions_topic, next(values))
    return due


def exact_versions(reader: RuleReader, until_baskets: int) -> dict[int, float]:
    """When the reader first held an exact version of each N."""
    seen, deadline = {}, time.perf_counter() + PATIENCE_SECONDS
    while until_baskets not in seen:
        if time.perf_counter() > deadline:
            raise TimeoutError("The reader never got the last basket")
        if (snapshot := reader.snapshot()).exact:
            seen.setdefault(snapshot.baskets, time.perf_counter())
        time.sleep(TICK_SECONDS)
    return seen


def run(quick: bool):
    if not is_present("foodmart"):
        return
    foodmart, seconds = load("foodmart"), 3 if quick else 20
    messages = [{"items": items} for items in foodmart.lists()]
    values, baskets, tails = cycle(map(msgspec.json.encode, messages)), len(messages), {}
    # One partition, so that a version's N tells which baskets it covers.
    with production_kafka() as broker, deployed(broker, 1, **SETTINGS) as (deployment, _):
        with sender(deployment) as send:
            send(deployment.taxonomy_topic, [edge_changes(foodmart.edges)])
            send(deployment.transactions_topic, messages)
        instance = deployment.start()
        moment_when(instance, exact_for(baskets))
        service = psutil.Process(instance.process.pid)
        with RuleReader(broker.address, deployment.rules_topic) as reader, ThreadPoolExecutor() as pool:
            print(f"FoodMart with its taxonomy and {len(reader.snapshot().rules):,} rules, sent repeatedly.")
            table = Table("Baskets a second", "Median", "99th percentile", "Exact versions", "Cores")
            for rate, length in [(1_000, 4), *((rate, seconds) for rate in MOST_SECONDS_BY_RATE)]:
                service.cpu_percent()
                watching = pool.submit(exact_versions, reader, baskets + rate * length)
                due = produce_steadily(deployment, values, rate, length)
                covered, moments = np.transpose(list(watching.result().items()))
                waits = moments[covered.searchsorted(baskets + 1 + np.arange(len(due)))] - due
                baskets += len(due)
                if rate in MOST_SECONDS_BY_RATE:  # The first round only warms the service.
                    median, tails[rate] = np.percentile(waits, [50, 99])
                    cores = f"{service.cpu_percent() / 100:.2f}"
                    table.row(rate, duration(median), duration(tails[rate]), len(covered) - 1, cores)
    for rate, most in MOST_SECONDS_BY_RATE.items():
        text = f"From a basket to its exact rules at {rate:,} a second, 99th percentile (under {most} s)"
        target(text, duration(tails[rate]), tails[rate] < most)

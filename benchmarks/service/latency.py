"""From sending a boundary's baskets, or a move, until the service has published the exact rules."""

import time

import numpy as np

from benchmarks.harness.datasets import is_present, load
from benchmarks.harness.report import Table, duration, target
from benchmarks.service.deployed import deployed, exact_for, moment_when, production_kafka, sender
from stream_miner.mining.taxonomy.changes import edge_changes

LONGEVITY = 500
SETTINGS = {
    "mining": {"min_support": 0.005, "min_confidence": 0.4},
    "wave": {"longevity": LONGEVITY, "max_age_seconds": 30},
    "publish": {"tolerance": 0.01},
}


def run(quick: bool):
    if not is_present("foodmart"):
        return
    foodmart = load("foodmart")
    messages = foodmart.messages()
    base = len(messages) - (3 if quick else 50) * LONGEVITY
    boundaries, moves = [], []
    with (
        production_kafka() as broker,
        deployed(broker, 2, **SETTINGS) as (deployment, _),
        sender(deployment) as send,
    ):
        send(deployment.taxonomy_topic, [edge_changes(foodmart.edges)])
        send(deployment.transactions_topic, messages[:base])
        instance = deployment.start()
        moment_when(instance, exact_for(base))
        rules = len(deployment.rules())

        def until_published(topic: str, values: list, baskets: int) -> float:
            published = exact_for(baskets, after_version=instance.status()["model"]["version"])
            sent = time.perf_counter()
            send(topic, values)
            return moment_when(instance, published) - sent

        for end in range(base + LONGEVITY, len(messages) + 1, LONGEVITY):
            boundaries.append(
                until_published(deployment.transactions_topic, messages[end - LONGEVITY : end], end)
            )
            foodmart, changes = foodmart.moved(0.01, seed=end)
            moves.append(until_published(deployment.taxonomy_topic, [changes], end))
        print(f"FoodMart with its taxonomy, with {rules:,} rules on the topic at the start.")

    table = Table("Cause", "Trials", "Median", "99th percentile")
    for cause, seconds in (
        (f"A boundary, each {LONGEVITY} baskets", boundaries),
        ("1% of items moved", moves),
    ):
        table.row(cause, len(seconds), *map(duration, np.percentile(seconds, [50, 99])))
    tail = max(np.percentile(seconds, 99) for seconds in (boundaries, moves))
    figure = f"{duration(tail)} with {rules:,} rules"
    text = "From a boundary or a change to its rules, 99th percentile (under 1 s with 10,000 rules or more)"
    target(text, figure, tail < 1 and rules >= 10_000)

"""From producing a basket until a `RuleReader` holds an exact version with it, under the default schedule."""

import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from multiprocessing import get_context

import msgspec
import numpy as np
import psutil
from confluent_kafka import Producer

from benchmarks.harness.datasets import is_present, load
from benchmarks.harness.report import Table, duration, target
from benchmarks.service.asking import A_SECOND, STORES, asking, print_waits
from benchmarks.service.deployed import deployed, exact_for, moment_when, production_kafka, sender
from stream_miner import Miner, RuleReader
from stream_miner.mining.taxonomy.changes import edge_changes
from stream_miner.publishing.encoding import rule_keys

DEFAULTS = {"wave": {"max_age_seconds": "auto"}, "publish": {"tolerance": 0.01}}  # The tests' own differ.
MODEL = {"min_support": 0.0048, "min_confidence": 0.25}
LARGE_MODEL = {"min_support": 0.0008, "min_confidence": 0.22}
LONG_HISTORY = 1_000_000  # The longer it is, the fewer rules a second's baskets move.
TICK_SECONDS = 0.005
PATIENCE_SECONDS = 120
IDLE_SECONDS = 10
MOMENTS = 5


@dataclass
class Round:
    waits: np.ndarray  # Of each basket, in seconds.
    versions: int
    cores: float
    rules: int
    samples: list  # At random moments: how many baskets had been produced, and the reader's snapshot.


def messages(baskets: list) -> list[dict]:
    return [{"items": items, "store": number % STORES} for number, items in enumerate(baskets)]


def produce(address: str, topic: str, values: list[bytes], due: list[float]):
    with Producer({"bootstrap.servers": address, "compression.type": "zstd"}) as producer:
        producer.list_topics(topic)
        for value, moment in zip(values, due, strict=True):
            if moment > time.perf_counter():
                producer.poll(0)
                time.sleep(max(moment - time.perf_counter(), TICK_SECONDS))
            producer.produce(topic, value)


class Shop:
    """A service with FoodMart's baskets, to which more of them are sent in an order drawn at random."""

    def __init__(self, deployment, mining: dict, drawn: int):
        foodmart = load("foodmart")
        self.sent, self._deployment = foodmart.lists(), deployment
        self._coming = cycle(
            self.sent[at] for at in np.random.default_rng(0).integers(len(foodmart), size=10**6)
        )
        self.sent = self.sent + list(islice(self._coming, drawn))
        self._truth, self._known = Miner(foodmart.edges, **mining), 0
        with sender(deployment) as send:
            send(deployment.taxonomy_topic, [edge_changes(foodmart.edges)])
            send(deployment.transactions_topic, messages(self.sent))
        self.instance = deployment.start()
        moment_when(self.instance, exact_for(len(self.sent)))
        self.service = psutil.Process(self.instance.process.pid)

    def stream(self, reader: RuleReader, rate: int, seconds: int) -> Round:
        """A basket's wait begins when it is due, so a producer that falls behind counts against us."""
        before, baskets = len(self.sent), list(islice(self._coming, rate * seconds))
        self.sent += baskets
        values = list(map(msgspec.json.encode, messages(baskets)))
        due = time.perf_counter() + 0.5 + np.arange(len(baskets)) / rate
        where = self._deployment.broker.address, self._deployment.transactions_topic
        # A process of its own, so that it does not take the GIL from the reader.
        producer = get_context("fork").Process(target=produce, args=(*where, values, due.tolist()))
        producer.start()
        self.service.cpu_percent()
        moments = sorted(np.random.default_rng(rate).uniform(due[0], due[-1], MOMENTS))
        seen, samples = {}, []
        while len(self.sent) not in seen:
            snapshot, now = reader.snapshot(), time.perf_counter()
            if now > due[-1] + PATIENCE_SECONDS:
                raise TimeoutError("The reader never got the last basket")
            if snapshot.exact:
                seen.setdefault(snapshot.baskets, now)
            if moments and now >= moments[0]:
                samples.append((before + due.searchsorted(moments.pop(0)), snapshot))
            time.sleep(TICK_SECONDS)
        cores = self.service.cpu_percent() / 100
        producer.join()
        covered, held_at = np.transpose(list(seen.items()))
        waits = held_at[covered.searchsorted(before + 1 + np.arange(len(due)))] - due
        return Round(waits, len(covered) - 1, cores, len(snapshot.rules), samples)

    def true_share(self, samples: list) -> float:
        """The mean share that the reader held of the rules of all the baskets produced by then."""
        shares = []
        for produced, snapshot in samples:
            self._truth.add(self.sent[self._known : produced])
            self._known, true = produced, set(rule_keys(self._truth.update().rules))
            shares.append(len(true.intersection(rule_keys(snapshot.rules))) / len(true))
        return float(np.mean(shares))

    def idle_cores(self) -> float:
        time.sleep(IDLE_SECONDS / 2)
        self.service.cpu_percent()
        time.sleep(IDLE_SECONDS)
        return self.service.cpu_percent() / 100


@contextmanager
def opened(broker, mining: dict, drawn: int = 0):
    # One partition, so that a version's N tells which baskets it covers.
    with deployed(broker, 1, mining=mining, **DEFAULTS) as (deployment, _):
        shop = Shop(deployment, mining, drawn)
        with RuleReader(broker.address, deployment.rules_topic) as reader:
            reader.snapshot(PATIENCE_SECONDS)
            shop.stream(reader, 1_000, 4)  # Warms the service and the broker.
            yield shop, reader


def run(quick: bool):
    if not is_present("foodmart"):
        return
    seconds, tails, shares = 3 if quick else 20, {}, []

    def measure(shop: Shop, reader: RuleReader, rate: int, most_seconds: float, load: str = ""):
        history, seen = len(shop.sent), shop.stream(reader, rate, seconds)
        median, tail = np.percentile(seen.waits, [50, 99])
        shares.append(shop.true_share(seen.samples))
        figures = duration(median), duration(tail), f"{shares[-1]:.2%}", seen.versions, f"{seen.cores:.2f}"
        table.row(f"{rate:,}{load}", seen.rules, history, *figures)
        tails[f"{rate:,} a second{load} with {seen.rules:,} rules of {history:,} baskets", most_seconds] = (
            tail
        )

    with production_kafka() as broker:
        print("FoodMart with its taxonomy, and then its baskets drawn at random.")
        columns = (
            "Rules",
            "History",
            "Median",
            "99th percentile",
            "True rules held",
            "Exact versions",
            "Cores",
        )
        table = Table("Baskets a second", *columns)
        with opened(broker, MODEL) as (shop, reader):
            idle = shop.idle_cores()
            for rate, most_seconds in ((50, 1), (2_000, 1), (20_000, 2)):
                measure(shop, reader, rate, most_seconds)
        with (
            opened(broker, MODEL | {"labels": ["store"]}) as (shop, reader),
            asking(shop.instance.url, seconds) as waits,
        ):
            measure(shop, reader, 2_000, 1, f" and {A_SECOND} questions")
        for drawn in () if quick else (0, LONG_HISTORY):
            with opened(broker, LARGE_MODEL, drawn) as (shop, reader):
                measure(shop, reader, 2_000, 5)
    print_waits(waits)
    for (case, most), tail in tails.items():
        target(
            f"From a basket to its exact rules at {case}, 99th percentile (under {most} s)",
            duration(tail),
            tail < most,
        )
    target(
        "The true rules that a reader holds (at least 99.5%)",
        f"{min(shares):.2%} at worst",
        min(shares) >= 0.995,
    )
    target("An idle service's share of a core (under 2%)", f"{idle:.1%}", idle < 0.02)

"""The rate and latency of /recommend and /rules on loopback, while the same process ingests and mines."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from urllib.parse import urlencode, urlsplit

import msgspec
import numpy as np

from benchmarks.harness.report import Table, duration
from benchmarks.service.deployed import deployed, exact_for, moment_when, production_kafka
from stream_miner.local import shop

CONNECTIONS = 4
FIRST_BASKETS = 20_000
BASKETS_PER_SECOND = 5_000
SETTINGS = {
    "mining": {"min_support": 0.005, "min_confidence": 0.3},
    "wave": {"base_length": 1000, "max_age_seconds": 30},
    "publish": {"tolerance": 0.01},
}


def ask(url: str, paths: list[str], seconds: float) -> list[float]:
    """The latencies of one request after another on one connection."""
    latencies, deadline = [], time.perf_counter() + seconds
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        for path in cycle(paths):
            if (started := time.perf_counter()) > deadline:
                break
            connection.request("GET", path)
            response = connection.getresponse()
            body = response.read()
            if response.status != 200:
                raise RuntimeError(f"{path} gave {response.status}: {body!r}")
            latencies.append(time.perf_counter() - started)
    return latencies


@contextmanager
def feeding(deployment, baskets: list[list[str]]):
    values = cycle([msgspec.json.encode({"items": items}) for items in baskets])
    stop, producer = threading.Event(), deployment.new_producer()

    def feed():
        due = time.perf_counter()
        while not stop.wait(max(due - time.perf_counter(), 0)):
            batch = islice(values, BASKETS_PER_SECOND // 4)
            deployment.produce(deployment.transactions_topic, batch, producer=producer)
            due += 1 / 4

    with ThreadPoolExecutor(1) as pool:
        feeder = pool.submit(feed)
        try:
            yield
        finally:
            stop.set()
            feeder.result()


def measure(instance, paths: list[str], seconds: float) -> tuple:
    before, started = instance.status()["baskets_ingested"], time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        shares = [paths[first::CONNECTIONS] for first in range(CONNECTIONS)]
        latencies = np.concatenate(list(pool.map(lambda share: ask(instance.url, share, seconds), shares)))
    elapsed = time.perf_counter() - started
    status, shown = instance.status(), instance.get("/rules?limit=0").json()
    return (
        round(len(latencies) / elapsed),
        *map(duration, np.percentile(latencies, [50, 99])),
        round((status["baskets_ingested"] - before) / elapsed),
        # Versions are the miner's clock in milliseconds.
        duration(max(status["model"]["version"] - shown["version"], 0) / 1000),
    )


def run(quick: bool) -> None:
    seconds, draw = 0.5 if quick else 4, random.Random(0)
    baskets = [message["items"] for message in islice(shop.baskets(), FIRST_BASKETS)]
    queries = {
        "/recommend": [{"items": items} for items in baskets[:1000]],
        "/rules": [{"node": draw.choice(shop.PRODUCTS), "sort": "lift", "limit": 20} for _ in range(1000)],
    }
    with production_kafka() as broker, deployed(broker, 2, **SETTINGS) as (deployment, _):
        deployment.change(shop.catalogue())
        deployment.send(baskets)
        instance = deployment.start()
        moment_when(instance, exact_for(FIRST_BASKETS))
        instance.wait_ready()
        rules = instance.wait_for(lambda: instance.get("/rules?limit=0").json().get("total"), "the rules")
        print(f"The sample shop, with {rules:,} rules, asked without pause on {CONNECTIONS} connections.")
        columns = ("Requests a second", "Median", "99th percentile", "Baskets a second", "Behind the topic")
        table = Table("Path", *columns)

        def rows(state: str):
            for path, each in queries.items():
                paths = [f"{path}?{urlencode(query, doseq=True)}" for query in each]
                table.row(f"`{path}`, {state}", *measure(instance, paths, seconds))

        rows("at rest")
        with feeding(deployment, baskets):
            rows("ingesting")


if __name__ == "__main__":
    run(quick=False)

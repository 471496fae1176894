"""A steady load of questions to a running service, of all four kinds, about FoodMart's stores."""

import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from multiprocessing import get_context

import httpx
import numpy as np

from benchmarks.harness.report import Table, duration

STORES = 24
A_SECOND = 10
QUESTIONS = {
    "A count in a store": "/count?item=Produce&item=Drink&where=store={}",
    "A count by store": "/count?item=Produce&item=Drink&by=store",
    "An explanation": "/explain?antecedent=Produce&consequent=Drink&where=store={}",
    "A store's rules": "/slice/rules?where=store={}&limit=20",
    "Two stores compared": "/compare?before=store={}&after=store={}&limit=20",
}


@contextmanager
def asking(url: str, seconds: int):
    """Asks from a process of its own meanwhile. The dictionary then has how long each kind of answer took."""
    waits = {}
    with ProcessPoolExecutor(1, get_context("fork")) as process:
        asked = process.submit(_ask, url, seconds)
        yield waits
        for kind, wait in asked.result():
            waits.setdefault(kind, []).append(wait)


def print_waits(waits: dict):
    table = Table("Question", "Median", "Slowest")
    for kind, seconds in waits.items():
        table.row(kind, duration(np.median(seconds)), duration(max(seconds)))


def _ask(url: str, seconds: int) -> list[tuple[str, float]]:
    def ask(kind: str) -> tuple[str, float]:
        started = time.perf_counter()
        client.get(QUESTIONS[kind].format(*random.sample(range(STORES), 2))).raise_for_status()
        return kind, time.perf_counter() - started

    with (
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor(100) as threads,
    ):
        answers, started = [], time.perf_counter()
        for number, kind in enumerate(islice(cycle(QUESTIONS), seconds * A_SECOND)):
            time.sleep(max(started + number / A_SECOND - time.perf_counter(), 0))
            answers.append(threads.submit(ask, kind))
        return [answer.result() for answer in answers]

"""Seeded baskets and taxonomy changes, sent to a deployment and to the oracle alike."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.oracle import Oracle

MINING = {"min_support": 0.02, "min_confidence": 0.4, "max_length": 3}
ITEMS = [f"item{number}" for number in range(30)]
WEIGHTS = [1 / rank for rank in range(1, len(ITEMS) + 1)]


class RandomShop:
    """Its baskets have no ids, so one that is lost or read twice changes the counts."""

    def __init__(self, deployment, seed=0):
        deployment.configure(mining=MINING)
        self.deployment, self.oracle = deployment, Oracle(**MINING)
        self._chance = random.Random(seed)
        self._producer = deployment.new_producer(enable_idempotence=True)

    def baskets(self, count, items=ITEMS):
        """Baskets that are neither sent nor counted."""
        return [self._chance.choices(items, WEIGHTS, k=self._chance.randint(1, 6)) for _ in range(count)]

    def send_baskets(self, count, **options):
        baskets = self.baskets(count)
        self.deployment.send(baskets, producer=self._producer, **options)
        self.oracle.add(baskets)

    def move_an_item(self):
        item, group = self._chance.choice(ITEMS), f"group{self._chance.randrange(4)}"
        change = {"op": "move", "id": item, "parent": group}
        self.deployment.change(change, producer=self._producer)
        self.oracle.change(change)

    def send(self):
        """A few baskets, and now and then a change."""
        self.send_baskets(self._chance.randint(1, 80))
        if self._chance.random() < 0.1:
            self.move_an_item()

    @contextmanager
    def streaming(self):
        """Keep sending from another thread until the block ends."""
        stop = threading.Event()

        def stream():
            while not stop.wait(0.1):
                self.send()

        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(stream)
            try:
                yield
            finally:
                stop.set()
                sending.result()

    def assert_published(self, instance):
        """Each basket comes to count once, and the rules topic to hold the oracle's rules."""
        baskets = self.oracle.baskets
        assert instance.wait_exact(baskets)["baskets_ingested"] == baskets
        assert_rules_published(self.deployment, instance, self.oracle)


def assert_rules_published(deployment, instance, oracle):
    expected = {sides: (count, oracle.baskets) for sides, count in oracle.rules().items()}
    assert expected

    def published():
        return {sides: (rule["count"], rule["baskets"]) for sides, rule in deployment.rules().items()}

    instance.wait_for(lambda: published() == expected, "the oracle's rules")

"""An instance of the service on real servers, which takes its steps only while a test waits for something.

That spares a process's start, and lets a test act between two steps.
"""

import time
from contextlib import ExitStack

from stream_miner.local.broker import LocalBroker
from stream_miner.service.context import Context
from stream_miner.service.instance import Instance
from stream_miner.settings import load_settings
from stream_miner.store.connection import connect
from tests.deployment import PATIENCE_SECONDS
from tests.oracle import Oracle

BASKETS = [["tea", "milk"]] * 3 + [["tea"], ["jam", "bread"], ["jam", "bread", "milk"]]


def rules_of(baskets, **settings):
    oracle = Oracle(**settings)
    oracle.add(baskets)
    assert oracle.rules()
    return oracle.rules()


def hurry(deployment, **client):
    """The local broker takes nearly a session's time-out over each rebalance but the first."""
    session = {"session.timeout.ms": 2000} if isinstance(deployment.broker, LocalBroker) else {}
    deployment.configure(kafka={"client": session | {"fetch.wait.max.ms": 10} | client})


class Stepped:
    def __init__(self, deployment, role):
        deployment.create_topics()
        if "client" not in deployment.settings["kafka"]:
            hurry(deployment)
        self.settings = load_settings(deployment.config, lease={"seconds": PATIENCE_SECONDS})
        self.context = Context.real(self.settings, connect(self.settings.redis))
        self.store = self.context.store
        self.instance = Instance(self.context, role)
        self.instance.export_gauges()
        self.status = self.instance.status
        self._running = ExitStack()
        self._running.callback(self.instance.leave_roster)
        for part in filter(None, (self.instance.miner, self.instance.ingest)):
            self._running.callback(part.close)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, self.status()
            self.step()
        return value

    def step(self):
        if not [task for loop in self.instance.threads.values() for task in loop.tasks if task.attempt()]:
            time.sleep(0.02)

    def until_exact(self, baskets, ingested=None):
        """Until that many are in an exact model on the topic, and all that was sent is in a checkpoint."""
        names = [self.settings.kafka.transactions_topic, self.settings.kafka.taxonomy_topic]

        def is_exact():
            status, state = self.status(), self.store.state()
            model = status["model"]
            return (
                model
                and (model["exact"], model["baskets"], state.backlog_bytes) == (True, baskets, 0)
                and status["baskets_ingested"] == (baskets if ingested is None else ingested)
                and all(
                    at in state.cursors and state.cursors[at].offset >= extent.end
                    for at, extent in self.context.topics.extents(names).items()
                )
            )

        self.until(lambda: self.instance.ready() and not self.instance.problems() and is_exact())

    def until_problem(self, words):
        return self.until(lambda: next((text for text in self.status()["problems"] if words in text), None))

    def metric(self, name, **labels):
        return self.context.metrics.registry.get_sample_value(f"stream_miner_{name}", labels)

    def stop(self):
        self._running.close()

"""Thousands of versions on Apache Kafka while its cleaner runs: then a takeover, and a new reader."""

import random

import pytest

from stream_miner import Miner, RuleReader
from stream_miner.kafka.wanted import SHORT_REPLAY
from stream_miner.local.processes import wait_for
from stream_miner.service.context import Context
from stream_miner.service.publisher import Publisher
from stream_miner.settings import load_settings
from stream_miner.store.connection import connect
from stream_miner.store.lease import Lease
from tests.deployment import PATIENCE_SECONDS
from tests.oracle import Oracle

VERSIONS = 2400
WINDOW = 400
MINING = {"min_support": 0, "min_count": 1, "min_confidence": 0.01, "max_length": 2, "window_baskets": WINDOW}


def baskets(count, seed=0):
    """Each has items that no other has, so the window's step makes rules enter and leave for good."""
    chance = random.Random(seed)
    return [[f"{chance.getrandbits(48):x}" for _ in range(8)] for _ in range(count)]


def counts(rules):
    return {(rule.antecedent, rule.consequent): rule.count for rule in rules}


@pytest.mark.timeout(1200)
def test_a_takeover_and_a_new_reader_replay_a_small_multiple_of_the_model(deployment):
    deployment.configure(publish={"tolerance": 0.01})
    settings = load_settings(deployment.config, lease={"seconds": 1200})
    context = Context.real(settings, connect(settings.redis))
    lease = Lease(context.store.keys, settings.lease.seconds)
    lease.step()
    publisher, miner = Publisher(context, lease.token, None), Miner(**MINING)
    stream = baskets(WINDOW + VERSIONS)
    miner.add(stream[:WINDOW])
    publisher.step(miner.update())
    for topic in (deployment.rules_topic, deployment.model_topic):
        assert context.topics.config(topic).items() >= SHORT_REPLAY.items()
        # The test has no time to wait for the retention of tombstones.
        deployment.broker.alter_topic(topic, {"delete.retention.ms": "2000"})

    with RuleReader(deployment.broker.address, deployment.rules_topic) as follower:
        follower.snapshot()
        for basket in stream[WINDOW:]:
            miner.add([basket])
            publisher.step(model := miner.update())
        oracle = Oracle(**MINING)
        oracle.add(stream)
        wait_for(lambda: follower.snapshot().version == publisher.published.version, "the last version")
        assert counts(follower.snapshot().rules) == oracle.rules()
    assert metric(context, "repairs") == 0

    # The cleaner leaves the active segment, up to 62,000 records, and the 31,000 tombstones of its last pass.
    sent, most = metric(context, "rules_sent") + metric(context, "rules_removed"), 6 * len(model.rules)
    assert sent > 2 * most
    wait_for(lambda: len(deployment.records(deployment.rules_topic)) < most, "compaction", PATIENCE_SECONDS)

    successor = Publisher(context, lease.token, publisher.published)
    successor.step(model)
    assert metric(context, "rules_sent") + metric(context, "rules_removed") == sent
    with RuleReader(deployment.broker.address, deployment.rules_topic) as reader:
        assert counts(reader.snapshot().rules) == deployment.rule_counts() == oracle.rules()
    publisher.close()
    successor.close()


def metric(context, name):
    return context.metrics.registry.get_sample_value(f"stream_miner_{name}_total")

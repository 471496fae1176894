"""What the publisher knows of the rules topic without reading all of it."""

import random
from itertools import islice
from types import SimpleNamespace

import pytest

from stream_miner import Miner
from stream_miner.kafka.reading import Reader
from stream_miner.local.processes import wait_for
from stream_miner.publishing.difference import RuleWriter
from stream_miner.service.context import Context
from stream_miner.service.following import OutputFollower
from stream_miner.service.publisher import Publisher
from stream_miner.settings import load_settings
from stream_miner.store.connection import connect
from stream_miner.store.lease import Lease
from tests.simulation import kafka

TOPIC, NAME = "rules", "ours"


def pairs_model(items):
    miner = Miner(min_support=1, max_length=2)
    miner.add([list(range(items))])
    return miner.update()


class Scene:
    """A writer and its follower, on the simulation's broker with no faults."""

    def __init__(self, seed=0):
        self.broker = broker = kafka.Broker(random.Random(seed), strict=False)
        broker.create(TOPIC, 2)
        caller = SimpleNamespace(name=NAME.encode(), call=lambda effect, _: effect())
        self.transactions = kafka.Transactions(broker, caller)
        self._context = SimpleNamespace(
            settings=SimpleNamespace(name=NAME),
            topics=kafka.Topics(broker, caller),
            new_reader=lambda: kafka.Reader(broker, caller),
        )
        self.model, self.version = pairs_model(30), 0
        self.take_over()

    def take_over(self):
        self.writer = RuleWriter(0, partitioner=lambda key: sum(key) % 2)
        self.follower = OutputFollower(self._context, {TOPIC: self.writer})
        self.read()

    def publish(self, meddle=lambda records: records):
        self.version += 1
        records = list(self.writer.update(self.model.rules, self.version, True))
        self.follower.note_sent(TOPIC, self.transactions.send(TOPIC, meddle(records)))
        return records

    def read(self):
        self.follower.survey()
        self.follower.read_to_end(lambda: 0)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("at", [0, 1, 500, 870])
def test_a_strangers_record_before_among_or_after_a_versions_own_is_noticed(seed, at):
    scene, ghost = Scene(seed), b'[["ghost"],["tea"]]'
    scene.publish(lambda records: [*records[:at], (ghost, b"{}", 0), *records[at:]])
    scene.read()

    assert scene.writer.disturbed
    assert scene.publish() == [(ghost, None, 0)]


@pytest.mark.parametrize("seed", range(6))
def test_of_a_stale_record_before_a_version_and_one_after_it_only_the_second_is_repaired(seed):
    scene = Scene(seed)
    (early, _, one), (late, _, other) = islice(
        RuleWriter(0, (), lambda key: sum(key) % 2).update(scene.model.rules, 1, True), 2
    )
    scene.broker.store(TOPIC, early, b"{}", number=one)
    scene.publish()
    scene.broker.store(TOPIC, late, b"{}", number=other)
    scene.read()

    assert [key for key, *_ in scene.publish()] == [late]


def test_retention_within_a_version_that_was_not_read_back_brings_just_the_dropped_rules_again():
    scene = Scene()
    sent = scene.publish()
    scene.read()
    assert not scene.writer.disturbed

    scene.broker.logs[TOPIC, 1].start = 300
    scene.read()

    assert [key for key, *_ in scene.publish()] == [key for key, _, number in sent if number == 1][:300]


def test_another_deployments_version_between_two_of_ours_is_found():
    scene = Scene()
    sent = scene.publish()
    theirs = list(RuleWriter(0).update(scene.model.rules, 2, True))[:9]
    for key, value, _ in theirs:
        scene.broker.store(TOPIC, key.replace(b'[["', b'[["their '), value, b"theirs", number=0)
    for key, value, number in sent:
        scene.broker.store(TOPIC, key, value, NAME.encode(), number=number)
    scene.take_over()

    assert list(scene.follower.foreign.values()) == [b"theirs"] * 9


def test_on_apache_kafka_most_of_a_large_version_is_not_read_back(apache_deployment, monkeypatch):
    deployment, model, read, poll = apache_deployment, pairs_model(150), [], Reader.poll

    def counting(*arguments):
        polled = poll(*arguments)
        read.extend(polled.records.get(deployment.rules_topic, ()))
        return polled

    monkeypatch.setattr(Reader, "poll", counting)
    settings = load_settings(deployment.config, lease={"seconds": 300})
    context = Context.real(settings, connect(settings.redis))
    lease = Lease(context.store.keys, settings.lease.seconds)
    lease.step()
    publisher = Publisher(context, lease.token, None)
    try:
        publisher.step(model)
        first = publisher.published.version
        deployment.produce(deployment.rules_topic, [b"{}"], [b'[["1"],["2"]]'])
        wait_for(lambda: publisher.step(model) or publisher.published.version > first, "the repair")
    finally:
        publisher.close()

    assert 0 < len(read) < len(model.rules) / 4
    assert int((publisher.snapshot.rules.version > first).sum()) == 1

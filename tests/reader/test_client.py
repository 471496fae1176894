"""The reader on a real broker and Redis, with the test as the publisher."""

import threading
import uuid

import pytest
from confluent_kafka import Producer

from stream_miner import RuleReader
from stream_miner.local.processes import wait_for
from stream_miner.reader.model_copy import ModelCopy
from stream_miner.settings import Settings
from tests.publishing.shops import Publisher, clothes_shop


class Topics:
    def __init__(self, broker, with_model_topic=True):
        self.address, self.rules = broker.address, f"rules-{uuid.uuid4().hex[:8]}"
        broker.create_topic(self.rules, 3)
        if with_model_topic:
            broker.create_topic(f"{self.rules}-model", 2)

    def send(self, topic, records, version):
        producer = Producer({"bootstrap.servers": self.address})
        for key, value in records:
            producer.produce(topic, value, key, headers={"version": str(version.marker.version)})
        assert producer.flush(60) == 0

    def send_rules(self, version):
        self.send(self.rules, version.rule_records, version)

    def send_all(self, version):
        self.send_rules(version)
        self.send(f"{self.rules}-model", version.model_records, version)

    def service_reader(self, instance, **options):
        settings = Settings(kafka={"bootstrap_servers": self.address, "rules_topic": self.rules})
        return RuleReader.for_service(settings, instance, **options)


def offered(reader, *basket):
    return [offer.item for offer in reader.recommend(basket)]


def wait_for_version(reader, version):
    wait_for(lambda: (snapshot := reader.snapshot()) and snapshot.version == version, f"version {version}")


def test_a_reader_follows_rules_and_taxonomy_and_shows_no_unfinished_version(broker):
    topics, miner, publisher = Topics(broker), clothes_shop(), Publisher()
    with RuleReader(topics.address, topics.rules) as reader:
        assert reader.snapshot() is None
        assert offered(reader, "jacket") == []

        topics.send_all(publisher.publish(miner.update()))
        wait_for_version(reader, 1)
        assert offered(reader, "jacket") == ["boots", "footwear"]
        assert offered(reader, "parka") == []

        miner.change(
            [{"op": "insert", "id": "parka", "parent": "outerwear"}, {"op": "retire", "id": "boots"}]
        )
        second = publisher.publish(miner.update())
        topics.send_rules(second)
        topics.send(topics.rules, [(b"probe", b"no rule"), (None, b"no key")], second)
        with RuleReader(topics.address, topics.rules) as latecomer:
            assert (latecomer.snapshot().version, len(latecomer.snapshot().rules)) == (1, 4)

        topics.send(f"{topics.rules}-model", second.model_records, second)
        wait_for_version(reader, 2)
        assert offered(reader, "parka") == ["footwear"]


def test_a_missing_model_topic_is_named_and_waited_for(local_broker):
    topics = Topics(local_broker, with_model_topic=False)

    def names_the_topic():
        with pytest.raises(TimeoutError) as refusal:
            reader.snapshot(timeout=0)
        return f"{topics.rules}-model cannot be read" in str(refusal.value)

    with RuleReader(topics.address, topics.rules) as reader:
        wait_for(names_the_topic, "the reason")
        local_broker.create_topic(f"{topics.rules}-model")
        topics.send_all(Publisher().publish(clothes_shop().update()))
        wait_for_version(reader, 1)


def test_a_reader_starts_afresh_when_the_rules_topic_is_made_again(local_broker, monkeypatch):
    monkeypatch.setattr("stream_miner.reader.client.STUCK_SECONDS", 0.5)
    topics, miner = Topics(local_broker), clothes_shop()
    topics.send_all(Publisher().publish(miner.update()))

    with RuleReader(topics.address, topics.rules) as reader:
        wait_for_version(reader, 1)
        local_broker.delete_topic(topics.rules)
        local_broker.create_topic(topics.rules, 3)
        miner.change({"op": "retire", "id": "boots"})
        topics.send_all(Publisher().publish(miner.update(), version=2))

        wait_for_version(reader, 2)
        assert offered(reader, "jacket") == ["footwear"]


def test_the_services_reader_needs_no_model_topic_and_outlasts_redis(local_broker, redis_server, caplog):
    topics, instance = Topics(local_broker, with_model_topic=False), ModelCopy(redis_server.client, "model")
    version = Publisher().publish(clothes_shop().update())
    topics.send_rules(version)
    instance.write(version.marker, version.catalogue)

    with topics.service_reader(instance) as reader:
        assert offered(reader, "jacket") == ["boots", "footwear"]
        redis_server.kill()
        wait_for(lambda: "Cannot follow the rules" in caplog.text, "the warning")
        assert offered(reader, "jacket") == ["boots", "footwear"]


def test_the_services_reader_runs_only_while_asked_and_never_wakes_with_old_rules(local_broker, redis_server):
    topics, instance = Topics(local_broker), ModelCopy(redis_server.client, "model")
    miner, publisher = clothes_shop(), Publisher()

    def is_running():
        return any(thread.name == "rule-reader" for thread in threading.enumerate())

    with topics.service_reader(instance, idle_seconds=0.1) as reader:
        for number in (1, 2):
            wait_for(lambda: not is_running(), "the reader to rest")
            miner.add([["jacket", "boots"]])
            version = publisher.publish(miner.update())
            topics.send_rules(version)
            instance.write(version.marker, version.catalogue)
            assert reader.snapshot().version == number


def test_the_copy_in_redis_never_goes_back_and_is_written_whole_after_a_loss(redis_server):
    miner, publisher = clothes_shop(), Publisher()
    first = publisher.publish(miner.update())
    miner.change({"op": "rename", "id": "boots", "name": "Hiking boots"})
    second = publisher.publish(miner.update())
    active, stale, standby = (ModelCopy(redis_server.client, "model") for _ in range(3))
    assert (standby.marker(), standby.newest()) == (None, None)

    active.write(second.marker, second.catalogue)
    stale.write(first.marker, first.catalogue)
    assert standby.marker() == second.marker

    redis_server.client.flushall()
    active.write(second.marker, second.catalogue)
    marker, catalogue = standby.newest()
    assert (marker, catalogue.name(catalogue.code("boots"))) == (second.marker, "Hiking boots")


def test_the_miners_instance_needs_no_topic_and_turns_to_it_when_another_takes_over(
    local_broker, redis_server
):
    topics, instance = Topics(local_broker), ModelCopy(redis_server.client, "model")
    miner, publisher = clothes_shop(), Publisher()
    own = publisher.publish(miner.update()).sent

    with topics.service_reader(instance, own=lambda: own) as reader:
        assert offered(reader, "jacket") == ["boots", "footwear"]
        own = publisher.publish(miner.update()).sent
        wait_for_version(reader, 2)

        miner.change({"op": "retire", "id": "boots"})
        successors = Publisher().publish(miner.update(), version=3)
        topics.send_rules(successors)
        instance.write(successors.marker, successors.catalogue)
        own = None
        wait_for_version(reader, 3)
        assert offered(reader, "jacket") == ["footwear"]

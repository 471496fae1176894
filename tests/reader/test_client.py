"""The reader on a real broker and Redis, with the test as the publisher."""

import time
import uuid
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer

from stream_miner import RuleReader
from stream_miner.kafka.following import TopicFollower
from stream_miner.kafka.topics import Topics as KafkaTopics
from stream_miner.local.processes import wait_for
from stream_miner.settings import Settings
from stream_miner.store.keyspace import Keyspace
from stream_miner.store.model_copy import ModelCopy
from tests.publishing.shops import Publisher, clothes_shop


class Topics:
    def __init__(self, broker, with_model_topic=True):
        self.address, self.rules = broker.address, f"rules-{uuid.uuid4().hex[:8]}"
        self.settings = Settings(kafka={"bootstrap_servers": self.address, "rules_topic": self.rules})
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

    def service_reader(self, copy, **options):
        return RuleReader.for_service(self.settings, copy, **options)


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
        assert offered(reader, "jacket") == ["boots"]
        assert offered(reader, "parka") == []

        miner.change(
            [{"op": "insert", "id": "parka", "parent": "outerwear"}, {"op": "retire", "id": "clothes"}]
        )
        second = publisher.publish(miner.update())
        topics.send_rules(second)
        topics.send(topics.rules, [(b"probe", b"no rule"), (None, b"no key")], second)
        with RuleReader(topics.address, topics.rules) as latecomer:
            assert (latecomer.snapshot().version, len(latecomer.snapshot().rules)) == (1, 4)

        topics.send(f"{topics.rules}-model", second.model_records, second)
        wait_for_version(reader, 2)
        assert offered(reader, "parka") == ["boots"]
        assert offered(reader, "boots") == ["outerwear"]
        filled = reader.recommend_many([["parka"], ["yak"]], 2, exclude=["jacket"], fill=True)
        assert [[offer.item for offer in offers] for offers in filled] == 2 * [["boots", "shoes"]]
        assert filled[1].unknown == ("yak",)


def test_a_missing_model_topic_is_named_and_waited_for(apache_kafka):
    topics = Topics(apache_kafka, with_model_topic=False)

    def names_the_topic():
        with pytest.raises(TimeoutError) as refusal:
            reader.snapshot(timeout=0)
        return f"{topics.rules}-model cannot be read" in str(refusal.value)

    with RuleReader(topics.address, topics.rules) as reader:
        wait_for(names_the_topic, "the reason")
        apache_kafka.create_topic(f"{topics.rules}-model")
        topics.send_all(Publisher().publish(clothes_shop().update()))
        wait_for_version(reader, 1)


def test_a_reader_starts_afresh_when_the_rules_topic_is_made_again(apache_kafka, monkeypatch):
    monkeypatch.setattr("stream_miner.reader.versions.SURVEY_SECONDS", 0.05)
    topics, miner = Topics(apache_kafka), clothes_shop()
    topics.send_all(Publisher().publish(miner.update()))

    with RuleReader(topics.address, topics.rules) as reader:
        wait_for_version(reader, 1)
        apache_kafka.delete_topic(topics.rules)
        apache_kafka.create_topic(topics.rules, 3)
        miner.change({"op": "retire", "id": "boots"})
        topics.send_all(Publisher().publish(miner.update(), version=2))

        wait_for_version(reader, 2)
        assert offered(reader, "jacket") == []


@pytest.mark.parametrize("as_argument", [True, False])
def test_a_reader_asks_its_oauth_callback_for_a_token(local_broker, as_argument):
    asked = []

    def token(config):
        asked.append(config)
        return "token", time.time() + 3600

    client = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER"}
    client |= {"sasl.oauthbearer.config": "shop"} | ({} if as_argument else {"oauth_cb": token})
    with RuleReader(local_broker.address, client=client, oauth_cb=token if as_argument else None) as reader:
        with pytest.raises(
            TimeoutError
        ):  # This broker takes no login; the integration tests have one that does.
            reader.snapshot(timeout=0)
        assert wait_for(lambda: asked, "the callback")[0] == "shop"


def test_the_services_reader_can_answer_only_with_a_whole_version_and_says_when_it_stalls(
    apache_kafka, redis_server, monkeypatch
):
    monkeypatch.setattr("stream_miner.reader.versions.SURVEY_SECONDS", 0.02)
    monkeypatch.setattr("stream_miner.reader.client._STALLED_SECONDS", 0.1)
    topics, copy = Topics(apache_kafka), ModelCopy(Keyspace(redis_server.client, "shop"))
    miner, publisher = clothes_shop(), Publisher()
    first = publisher.publish(miner.update())
    topics.send(topics.rules, first.rule_records[1:], first)
    copy.write(first.marker, first.nodes)

    with topics.service_reader(copy) as reader:
        assert "lacks part of the last version" in wait_for(lambda: reader.stalled, "the stall")
        assert reader.stalled_seconds > 0
        assert not reader.can_answer
        topics.send_rules(first)
        wait_for(lambda: reader.can_answer, "the version")
        wait_for(lambda: not reader.stalled, "the stall to end")


def test_the_services_reader_follows_without_indexing_while_nobody_asks(
    apache_kafka, redis_server, monkeypatch
):
    monkeypatch.setattr("stream_miner.reader.client._REST_AFTER_SECONDS", -60)
    topics, copy = Topics(apache_kafka), ModelCopy(Keyspace(redis_server.client, "shop"))
    miner, publisher = clothes_shop(), Publisher()

    with topics.service_reader(copy) as reader:
        for number in (1, 2, 3):
            miner.add([["jacket", "boots"]])
            version = publisher.publish(miner.update())
            topics.send_rules(version)
            copy.write(version.marker, version.nodes)
            wait_for(lambda n=number: (shown := reader.snapshot()) and shown.version == n, "the version")
            assert not reader.snapshot().is_indexed


def test_the_services_reader_needs_no_model_topic_and_outlasts_redis(apache_kafka, redis_server, caplog):
    topics, copy = (
        Topics(apache_kafka, with_model_topic=False),
        ModelCopy(Keyspace(redis_server.client, "shop")),
    )
    version = Publisher().publish(clothes_shop().update())
    topics.send_rules(version)
    copy.write(version.marker, version.nodes)

    with topics.service_reader(copy) as reader:
        assert offered(reader, "jacket") == ["boots"]
        redis_server.kill()
        wait_for(lambda: "Cannot follow the rules" in caplog.text, "the warning")
        assert offered(reader, "jacket") == ["boots"]


def test_a_reader_that_missed_a_tombstone_reads_the_topic_afresh(apache_kafka, monkeypatch):
    monkeypatch.setattr("stream_miner.reader.versions.SURVEY_SECONDS", 0.02)
    topics, miner, publisher = Topics(apache_kafka), clothes_shop(), Publisher()
    first = publisher.publish(miner.update())
    topics.send_all(first)

    with RuleReader(topics.address, topics.rules) as reader:
        wait_for_version(reader, 1)
        for (topic, number), extent in KafkaTopics(topics.settings).extents([topics.rules]).items():
            apache_kafka.delete_records(topic, number, extent.end)
        miner.change({"op": "retire", "id": "boots"})
        topics.send_all(Publisher().publish(miner.update(), version=2))  # It has no tombstones.

        wait_for_version(reader, 2)
        assert offered(reader, "jacket") == []


def test_the_copy_in_redis_is_mended_after_a_stale_miner_or_a_loss_and_in_a_full_redis(redis_server):
    miner, publisher, client = clothes_shop(), Publisher(), redis_server.client
    first = publisher.publish(miner.update())
    miner.change({"op": "rename", "id": "boots", "name": "Hiking boots"})
    second = publisher.publish(miner.update())
    active, stale, standby = (ModelCopy(Keyspace(client, "shop")) for _ in range(3))
    assert standby.newest() == (None, None)

    def fill():
        client.flushall()
        client.config_set("maxmemory", 1)

    for mishap in (lambda: stale.write(first.marker, first.nodes), client.flushall, fill):
        mishap()
        standby.newest()
        active.write(second.marker, second.nodes)
        marker, catalogue = standby.newest()
        assert (marker, catalogue.name(catalogue.code("boots"))) == (second.marker, "Hiking boots")


def test_a_takeover_keeps_the_rules_held_and_lets_go_of_the_topic(apache_kafka, redis_server, monkeypatch):
    topics, copy, leads, closed = (
        Topics(apache_kafka),
        ModelCopy(Keyspace(redis_server.client, "shop")),
        [],
        [],
    )
    version, close = Publisher().publish(clothes_shop().update()), TopicFollower.close
    monkeypatch.setattr(TopicFollower, "close", lambda follower: closed.append(close(follower)))
    topics.send_rules(version)
    copy.write(version.marker, version.nodes)

    with topics.service_reader(copy, publisher=lambda: leads and leads[0]) as reader:
        wait_for(lambda: reader.can_answer, "the version")
        leads.append(SimpleNamespace(snapshot=None))
        wait_for(lambda: closed, "the follower to close")
        assert offered(reader, "jacket") == ["boots"]


def test_the_miners_instance_needs_no_topic_and_turns_to_it_when_another_takes_over(
    apache_kafka, redis_server
):
    topics, copy = Topics(apache_kafka), ModelCopy(Keyspace(redis_server.client, "shop"))
    miner, publisher = clothes_shop(), Publisher()
    own = publisher.publish(miner.update())

    with topics.service_reader(copy, publisher=lambda: own) as reader:
        assert offered(reader, "jacket") == ["boots"]
        own = publisher.publish(miner.update())
        wait_for_version(reader, 2)

        miner.change({"op": "retire", "id": "boots"})
        successors = Publisher().publish(miner.update(), version=3)
        topics.send_rules(successors)
        copy.write(successors.marker, successors.nodes)
        own = None
        wait_for_version(reader, 3)
        assert offered(reader, "jacket") == []

"""Both readers give the oracle's answers on the recorded topics, replayed into Apache Kafka."""

import time

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from stream_miner.local.processes import wait_for
from tests.clients import bakery
from tests.clients.record import PARTITIONS
from tests.clients.recordings import (
    COMPACTED,
    EXPECTED,
    FIRST,
    FULL,
    LAST,
    SECOND,
    THIRD,
    VERSIONS,
    ReplayTopics,
    assert_comes_to_show,
    assert_shows,
    between,
)

# Longer than either reader waits for the rest of a version.
SETTLING_SECONDS = 1.5
END_OFFSET = -1


@pytest.fixture
def topics(apache_kafka):
    return ReplayTopics(apache_kafka).create()


def test_the_expected_answers_are_the_oracles():
    assert (EXPECTED["baskets"], EXPECTED["nodes"]) == (bakery.BASKETS, bakery.NODES)
    for expected, oracle in zip(EXPECTED["versions"], bakery.oracle_after_each_step(), strict=True):
        answers = bakery.answers(oracle)
        assert expected == {"version": expected["version"]} | answers


def test_the_recordings_hold_the_hard_cases():
    every_partition = {(topic, str(number)) for topic, count in PARTITIONS.items() for number in range(count)}
    assert {(record.topic, record.partition) for record in FULL} == every_partition
    last_of_each_key = {record.key: record for record in FULL}
    assert {record for record in COMPACTED if record.version} == {
        record for record in last_of_each_key.values() if record.value
    }
    assert any(not last_of_each_key[record.key].value for record in between(0, FIRST))
    assert any(record.key.startswith(f'[["{bakery.MILK}","{bakery.CAKE}"]') for record in COMPACTED)
    assert any('"conviction":null' in record.value for record in COMPACTED)
    assert any(not record.key.startswith("[") for record in COMPACTED)


def test_each_version_is_shown_in_turn_until_a_reset(topics, open_reader):
    with open_reader(topics.broker.address, topics.rules) as reader:
        assert reader.version() is None
        for previous, version in zip([0, *VERSIONS], VERSIONS, strict=False):
            topics.replay(between(previous, version))
            assert_comes_to_show(reader, version)
        topics.replay(record._replace(version=str(LAST + 1), value="") for record in COMPACTED)
        reader.wait_for_version(None)


@pytest.mark.parametrize("records", [FULL, COMPACTED], ids=["full", "compacted"])
def test_a_new_reader_shows_the_last_version_first(topics, open_reader, records):
    topics.replay(records)
    with open_reader(topics.broker.address, topics.rules) as reader:
        assert_shows(reader, LAST)


def test_a_version_that_is_aborted_or_cut_short_is_not_shown(topics, open_reader):
    second = between(FIRST, SECOND)
    early = [record for record in second if (record.topic, record.partition) == ("rules", "0")]
    *middle, late = sorted(set(second) - set(early), key=lambda record: (record.topic, record.partition))
    topics.replay(between(0, FIRST))
    topics.replay(second, abort=True)
    topics.replay(early)
    with open_reader(topics.broker.address, topics.rules) as reader:
        assert_shows(reader, FIRST)

        topics.replay(middle)  # The marker is here, and one rule is not.
        time.sleep(SETTLING_SECONDS)
        assert_shows(reader, FIRST)

        topics.replay([late])
        assert_comes_to_show(reader, SECOND)


def test_a_reader_that_missed_tombstones_starts_afresh(topics, open_reader):
    topics.replay(between(0, FIRST))
    with open_reader(topics.broker.address, topics.rules) as reader:
        assert_shows(reader, FIRST)
        # As after the cleaner's work: the first version's records are gone, and no tombstone says so.
        everything = [
            TopicPartition(topics.names[topic], number, END_OFFSET)
            for topic, count in PARTITIONS.items()
            for number in range(count)
        ]
        time.sleep(0.3)  # For the reader to pass the commit markers, so that its offsets stay in range.
        for deleted in topics.broker.admin.delete_records(everything).values():
            deleted.result()
        topics.replay(COMPACTED)
        assert_comes_to_show(reader, LAST)


def test_topics_that_are_made_again_are_read_afresh(topics, open_reader):
    admin, names = topics.broker.admin, list(topics.names.values())
    topics.replay(between(0, FIRST))
    with open_reader(topics.broker.address, topics.rules) as reader:
        assert_shows(reader, FIRST)
        for deleted in admin.delete_topics(names).values():
            deleted.result()
        wait_for(lambda: admin.list_topics(timeout=30).topics.keys().isdisjoint(names), "the topics to go")
        topics.create().replay(COMPACTED)
        assert_comes_to_show(reader, LAST)


def test_an_added_partition_is_read(topics, open_reader):
    admin, added = topics.broker.admin, PARTITIONS["rules"]
    old_keys = {record.key for record in between(0, THIRD)}
    last = [
        record if record.key in old_keys else record._replace(partition=str(added))
        for record in between(THIRD, LAST)
    ]
    assert last != between(THIRD, LAST)
    topics.replay(between(0, THIRD))
    with open_reader(topics.broker.address, topics.rules) as reader:
        assert_shows(reader, THIRD)
        admin.create_partitions([NewPartitions(topics.rules, added + 1)])[topics.rules].result()
        wait_for(
            lambda: added in admin.list_topics(timeout=30).topics[topics.rules].partitions, "the partition"
        )
        topics.replay(last)
        assert_comes_to_show(reader, LAST)

"""Output topics that gain partitions, and keys that are in several."""

import random
from itertools import permutations

import pytest
from confluent_kafka import murmur2
from confluent_kafka.admin import NewPartitions

from stream_miner import Miner, RuleReader
from stream_miner.local.processes import wait_for
from stream_miner.publishing.difference import RuleWriter
from tests.histories import CORRECTED
from tests.operations.scene import BASKETS, expected_rules, operate, prepare
from tests.publishing.shops import as_read, clothes_shop, key_of, models_of_history
from tests.service.conftest import start_instance as start_instance


def dictionaries(partitions):
    """What a plain reader ends up with, for each order in which it may read the partitions."""
    latest = (
        dict(record for partition in order for record in partition) for order in permutations(partitions)
    )
    return [{key: value for key, value in each.items() if value} for each in latest]


def take_over(partitions):
    count = len(partitions)
    writer = RuleWriter(0, partitioner=lambda key: murmur2(key, count))
    for number, records in enumerate(partitions):
        writer.read(number, as_read(records))
    return writer


@pytest.mark.parametrize("seed", range(10))
def test_a_dictionary_is_right_in_any_order_of_partitions_as_they_are_added(seed):
    chance, partitions, models = random.Random(seed), [[]], list(models_of_history(seed, CORRECTED))
    writer = take_over(partitions)
    for version in range(1, 25):
        if version in (5, 10, 15):
            partitions.append([])
            if seed % 2:  # As a miner leaves it that sends each key where the producer puts it.
                for key, value in dictionaries(partitions)[0].items():
                    partitions[murmur2(key, len(partitions))].append((key, chance.choice([value, None])))
            writer = take_over(partitions)
        model = chance.choice(models)
        for key, value, number in list(writer.update(model.rules, version, model.exact)):
            partitions[number].append((key, value))
            writer.read(number, as_read([(key, value)], version))

        first, *others = dictionaries(partitions)
        assert first.keys() == {key_of(rule.antecedent, rule.consequent) for rule in model.rules}
        assert all(other == first for other in others)
        assert not writer.disturbed


def test_a_late_record_in_another_partition_cannot_hide_a_rule_that_comes_back():
    model, partitions = clothes_shop().update(), [[], []]
    writer, nothing = take_over(partitions), Miner().update()

    def store(records):
        for key, value, number in list(records):
            partitions[number].append((key, value))
            writer.read(number, as_read([(key, value)]))

    first = list(writer.update(model.rules, 1, True))
    store(first)
    for version in (2, 3):
        store(writer.update(nothing.rules, version, True))
    store((key, value, 1 - number) for key, value, number in first)
    store(writer.update(model.rules, 4, True))

    assert [len(each) for each in dictionaries(partitions)] == [4, 4]


def by_partition(deployment, topic):
    partitions = {}
    for record in deployment.records(topic):
        partitions.setdefault(record.partition(), []).append((record.key(), record.value()))
    return list(partitions.values())


def test_the_service_and_its_readers_go_on_when_its_topics_gain_partitions(apache_deployment, start_instance):
    deployment, more = apache_deployment, [["shirt", "shoes"]] * 4
    prepare(deployment)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    topics, names = instance.context.topics, [deployment.rules_topic, deployment.model_topic]

    with RuleReader(deployment.broker.address, deployment.rules_topic) as reader:
        assert len(reader.snapshot().rules) == len(expected_rules())
        for answer in topics.admin.create_partitions([NewPartitions(name, 4) for name in names]).values():
            answer.result()
        version = instance.status()["model"]["version"]
        instance.until(lambda: instance.status()["model"]["version"] > version)
        deployment.send(more)
        instance.until_exact(len(BASKETS + more))
        expected = expected_rules(BASKETS + more)
        wait_for(lambda: reader.snapshot().baskets == len(BASKETS + more), "the reader")
        assert {
            (rule.antecedent, rule.consequent): rule.count for rule in reader.snapshot().rules
        } == expected

    partitions = by_partition(deployment, deployment.rules_topic)
    assert len(partitions) > 1
    assert all(each.keys() == {key_of(*sides) for sides in expected} for each in dictionaries(partitions))
    first, *others = dictionaries(by_partition(deployment, deployment.model_topic))
    assert all(other == first for other in others)
    instance.stop()

    live = next(key for key in dictionaries(partitions)[0])
    for number in range(4):
        deployment.produce(deployment.rules_topic, [None], [live], partition=number)
    deployment.produce(deployment.rules_topic, [dictionaries(partitions)[0][live]], [live], partition=3)
    assert "different partitions" in " ".join(operate(deployment, "check", "--verify").output.split())
    restarted = start_instance(deployment)
    restarted.until_exact(len(BASKETS + more))
    assert operate(deployment, "check", "--verify").exit_code == 0
    assert all(live in each for each in dictionaries(by_partition(deployment, deployment.rules_topic)))

"""Whole versions out of partitions that arrive in any order, with no broker."""

import json
import random
from collections import deque
from dataclasses import replace
from zlib import crc32

import pytest

from stream_miner import Miner
from stream_miner.reader.assembly import PATIENCE_SECONDS, Assembly
from stream_miner.web.nodes import find_nodes
from stream_miner.web.schemas import NodeQuery
from tests.histories import CORRECTED
from tests.publishing.shops import Publisher, Record, clothes_shop, key_of, models_of_history

PARTITIONS = 4


def numbers(snapshot):
    return {
        key_of(rule.antecedent, rule.consequent): (
            rule.count,
            rule.baskets,
            rule.confidence,
            rule.lift,
            rule.exact,
        )
        for rule in snapshot.rules
    }


def numbers_on(topic):
    names = ("count", "baskets", "confidence", "lift", "exact")
    return {key: tuple(json.loads(value)[name] for name in names) for key, value in topic.items()}


def add(assembly, version, records=None):
    for key, value in version.rule_records if records is None else records:
        assembly.add(("rules", crc32(key) % PARTITIONS), [Record(key, value, 0, version.marker.version)])


def newest(version):
    return version.marker, version.nodes.catalogue


@pytest.fixture
def two_versions():
    miner, publisher = clothes_shop(), Publisher()
    first = publisher.publish(miner.update())
    miner.add([["shirt", "shoes"]] * 4)
    return first, publisher.publish(miner.update())


@pytest.mark.parametrize("seed", range(12))
def test_only_whole_versions_are_shown_however_partitions_lag(seed):
    publisher, assembly, chance = Publisher(0.05), Assembly(), random.Random(seed)
    partitions, markers, expected = [deque() for _ in range(PARTITIONS)], deque(), {}
    for model in models_of_history(seed, CORRECTED):
        version = publisher.publish(model)
        markers.append(newest(version))
        expected[version.marker.version] = numbers_on(publisher.topic)
        for key, value in version.rule_records:
            partitions[crc32(key) % PARTITIONS].append(Record(key, value, 0, version.marker.version))

    shown, marker = [], (None, None)
    for step in range(400):
        number = chance.randrange(PARTITIONS)
        for _ in range(min(len(partitions[number]), chance.choice([1, 5, 100, step * 5]))):
            assembly.add(("rules", number), [partitions[number].popleft()])
        if markers and chance.random() < 0.2:
            marker = markers.popleft()
        if snapshot := assembly.advance(*marker, not any(partitions), now=step / 100):
            assert numbers(snapshot) == expected[snapshot.version]
            shown.append(snapshot.version)

    assert shown == sorted(set(shown))
    assert shown[-1] == max(expected)


def test_an_open_transaction_does_not_hide_the_version_before_it(two_versions):
    first, second = two_versions
    assembly = Assembly()
    add(assembly, first)
    add(assembly, second, second.rule_records[1:])

    assert len(assembly.advance(*newest(first), True, now=0).rules) == 4
    assert assembly.advance(*newest(first), True, now=60) is None
    assert assembly.advance(*newest(second), True, now=61) is None
    add(assembly, second, second.rule_records[:1])
    assert assembly.advance(*newest(second), True, now=61).version == 2


def test_a_version_that_compaction_has_eaten_is_passed_over(two_versions):
    first, second = two_versions
    assembly = Assembly()
    add(assembly, second, [(key, value) for key, value in second.rule_records if value])

    assert assembly.advance(*newest(first), True, now=0) is None
    assert assembly.advance(*newest(second), True, now=PATIENCE_SECONDS).version == 2


def test_junk_that_claims_a_far_version_holds_up_no_partition_for_good(two_versions):
    first, _ = two_versions
    assembly = Assembly()
    for partition in range(PARTITIONS):
        assembly.add(("rules", partition), [Record(b'[["a"],["b"]]', None, 0, 10**15)])
    add(assembly, first)

    shown = [assembly.advance(*newest(first), True, now) for now in (0, PATIENCE_SECONDS)]
    assert [len(snapshot.rules) for snapshot in shown if snapshot] == [4]


def test_a_reader_that_missed_a_tombstone_shows_nothing(two_versions):
    first, second = two_versions
    assembly = Assembly()
    add(assembly, first)
    add(assembly, second, [(key, value) for key, value in second.rule_records if value])

    assert [assembly.advance(*newest(second), True, now) for now in (0, 30)] == [None, None]
    assert not assembly.reached


@pytest.mark.parametrize("seed", range(8))
def test_a_snapshot_recommends_as_the_model_does(seed):
    publisher, chance = Publisher(), random.Random(seed)
    for model in models_of_history(seed, replace(CORRECTED, ignore=True)):
        snapshot, nodes = publisher.snapshot(model), model.catalogue.ids[: model.catalogue.size]
        if not model.exact:
            continue
        assert list(snapshot.rules) == list(model.rules)
        for only in (None, "products", "categories") * 3:
            basket = [*chance.sample(nodes, 3), "never seen"]
            assert snapshot.recommend(basket, 4, only) == model.recommend(basket, 4, only)


def test_an_earlier_snapshot_outlasts_a_turnover_of_all_rules():
    miner, publisher, snapshots = Miner(min_support=0.5, window_baskets=2), Publisher(), []
    for turn in range(6):
        miner.add([[f"a{turn}", f"b{turn}"], ["other"]])
        snapshots.append(publisher.snapshot(miner.update()))

    assert [each.recommend([f"a{turn}"])[0].item for turn, each in enumerate(snapshots)] == [
        f"b{n}" for n in range(6)
    ]
    assert len(snapshots[-1].rules.sides) <= 4


@pytest.mark.parametrize("seed", range(8))
def test_the_miner_knows_without_reading_what_a_reader_holds(seed):
    def told(snapshot):
        rules, order = snapshot.rules, snapshot.rules.order
        columns = rules.version, rules.since, snapshot.previous_confidence
        past = (column[order].astype(str).tolist() for column in columns)
        roots = find_nodes(rules, NodeQuery(limit=1000)).nodes
        return list(snapshot.rules), *past, [each.version for each in snapshot.departures], roots

    miner, reader = Publisher(0.05), Publisher(0.05)
    for model in models_of_history(seed, replace(CORRECTED, ignore=True)):
        assert told(miner.publish(model).snapshot) == told(reader.snapshot(model))

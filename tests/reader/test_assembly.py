"""Whole versions out of partitions that arrive in any order, with no broker."""

import json
import random
from collections import deque
from dataclasses import replace
from zlib import crc32

import pytest

from stream_miner import Miner
from stream_miner.reader.assembly import PATIENCE_SECONDS, Assembly, Published
from stream_miner.reader.snapshot import Snapshot
from stream_miner.web.queries import Queries
from stream_miner.web.schemas import NodeQuery
from tests.histories import CORRECTED
from tests.publishing.shops import Publisher, clothes_shop, key_of, models_of_history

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
        assembly.add(crc32(key) % PARTITIONS, key, value, version.marker.version)


def newest(version):
    return Published(version.marker, version.catalogue)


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
            partitions[crc32(key) % PARTITIONS].append((key, value, version.marker.version))

    shown, marker = [], None
    for step in range(400):
        number = chance.randrange(PARTITIONS)
        for _ in range(min(len(partitions[number]), chance.choice([1, 5, 100, step * 5]))):
            assembly.add(number, *partitions[number].popleft())
        if markers and chance.random() < 0.2:
            marker = markers.popleft()
        unfinished = {number for number, records in enumerate(partitions) if records}
        if snapshot := assembly.advance(marker, unfinished, now=step / 100):
            assert numbers(snapshot) == expected[snapshot.version]
            shown.append(snapshot.version)

    assert shown == sorted(set(shown))
    assert shown[-1] == max(expected)


def test_an_open_transaction_does_not_hide_the_version_before_it(two_versions):
    first, second = two_versions
    assembly = Assembly()
    add(assembly, first)
    add(assembly, second, second.rule_records[1:])

    assert len(assembly.advance(newest(first), set(), now=0).rules) == 4
    assert assembly.advance(newest(first), set(), now=60) is None
    assert assembly.advance(newest(second), set(), now=61) is None
    add(assembly, second, second.rule_records[:1])
    assert assembly.advance(newest(second), set(), now=61).version == 2


def test_a_version_that_compaction_has_eaten_is_passed_over(two_versions):
    first, second = two_versions
    assembly = Assembly()
    add(assembly, second, [(key, value) for key, value in second.rule_records if value])

    assert assembly.advance(newest(first), set(), now=0) is None
    assert assembly.advance(newest(second), set(), now=PATIENCE_SECONDS).version == 2


def test_junk_that_claims_a_far_version_holds_up_no_partition_for_good(two_versions):
    first, _ = two_versions
    assembly = Assembly()
    for partition in range(PARTITIONS):
        assembly.add(partition, b'[["a"],["b"]]', None, 10**15)
    add(assembly, first)

    assert assembly.advance(newest(first), set(), now=0) is None
    assert len(assembly.advance(newest(first), set(), now=PATIENCE_SECONDS).rules) == 4


def test_a_reader_that_missed_a_tombstone_knows_that_it_is_stuck(two_versions):
    first, second = two_versions
    assembly = Assembly()
    add(assembly, first)
    add(assembly, second, [(key, value) for key, value in second.rule_records if value])

    assert [assembly.advance(newest(second), set(), now) for now in (0, 30)] == [None, None]
    assert assembly.seconds_stuck(30) == 30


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
    miner, publisher, snapshots = Miner(min_support=1, window_baskets=1), Publisher(), []
    for turn in range(6):
        miner.add([[f"a{turn}", f"b{turn}"]])
        snapshots.append(publisher.snapshot(miner.update()))

    assert [each.recommend([f"a{turn}"])[0].item for turn, each in enumerate(snapshots)] == [
        f"b{n}" for n in range(6)
    ]
    assert len(snapshots[-1].rules.table) <= 4


@pytest.mark.parametrize("seed", range(8))
def test_the_miner_knows_without_reading_what_a_reader_holds(seed):
    def told(snapshot):
        order, history = snapshot.rules.order, snapshot.history
        past = (column[order].astype(str).tolist() for column in history[:3])
        codes = Queries(snapshot).nodes(NodeQuery(limit=1000))[1]
        roots = sorted(snapshot.rules.catalogue.ids[code] for code in codes)
        return list(snapshot.rules), *past, [each.version for each in history.departures], roots

    miner, reader = Publisher(0.05), Publisher(0.05)
    for model in models_of_history(seed, replace(CORRECTED, ignore=True)):
        assert told(Snapshot.of(miner.publish(model).sent)) == told(reader.snapshot(model))

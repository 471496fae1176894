"""A time ahead of the clock is taken as the time of receipt, whenever its record is read."""

import json
import time

import pytest
from confluent_kafka import TIMESTAMP_LOG_APPEND_TIME

from stream_miner import Miner
from tests.events.records import NOW_MS, StoredRecord, decoder_of

HOUR, DAY, YEAR = 3_600_000, 24 * 3_600_000, 365 * 24 * 3_600_000
SOURCES = {"native": {}, "mapped": {"baskets": {"orders": {"items": "items", "ts": "ts"}}}}


@pytest.fixture(params=SOURCES)
def time_of(request):
    """The time that a basket gets, read behind a tombstone and a dead letter, which have other timestamps."""

    def read(ts, stamp, read_at, **record):
        basket = StoredRecord(json.dumps({"items": ["a"], "ts": ts}).encode(), at_ms=stamp, **record)
        records = [StoredRecord(None, at_ms=1), StoredRecord(b"{", at_ms=2), basket]
        [time_ms] = decoder_of(**SOURCES[request.param]).decode(records, read_at).batch.times.tolist()
        return time_ms

    return read


@pytest.mark.parametrize("delay", [0, 50, HOUR, 9 * HOUR, DAY, YEAR])
def test_a_basket_gets_the_same_time_however_late_it_is_read(time_of, delay):
    for ahead in 1, 9 * HOUR, DAY, 100 * YEAR:
        assert time_of(NOW_MS + ahead, NOW_MS, NOW_MS + delay) == NOW_MS
    assert time_of(None, NOW_MS, NOW_MS + delay) == NOW_MS
    assert time_of(NOW_MS - YEAR, NOW_MS, NOW_MS + delay) == NOW_MS - YEAR


@pytest.mark.parametrize("stamp", [-1, NOW_MS + 9 * HOUR])
def test_the_clock_stands_in_for_a_timestamp_that_is_missing_or_ahead_itself(time_of, stamp):
    assert time_of(None, stamp, NOW_MS) == time_of(NOW_MS + 9 * HOUR, stamp, NOW_MS) == NOW_MS
    assert time_of(NOW_MS - HOUR, stamp, NOW_MS) == NOW_MS - HOUR


@pytest.mark.parametrize("stamp", [0, NOW_MS // 1000, NOW_MS - 2 * DAY])
def test_a_record_that_its_producer_backdated_keeps_the_time_of_its_basket(time_of, stamp):
    assert time_of(NOW_MS - HOUR, stamp, NOW_MS) == NOW_MS - HOUR
    assert time_of(NOW_MS + 9 * HOUR, stamp, NOW_MS) == NOW_MS
    assert time_of(None, stamp, NOW_MS) == stamp


def test_a_timestamp_that_the_broker_set_is_always_the_time_of_receipt(time_of):
    stamp = NOW_MS - YEAR
    assert time_of(stamp + 30 * DAY, stamp, NOW_MS, timestamp_type=TIMESTAMP_LOG_APPEND_TIME) == stamp


def test_one_fast_clock_expires_nothing_in_a_miner():
    now = time.time()
    miner = Miner(window_seconds=3600)
    miner.add([{"items": ["tea"], "ts": now - 600}] * 50 + [{"items": ["jam"], "ts": now + 9 * 3600}])
    miner.add([{"items": ["tea"], "ts": now - 60}])
    assert miner.update().baskets == 52


@pytest.mark.parametrize("age", [0, DAY], ids=["live", "backfill"])
def test_one_fast_clock_expires_nothing_in_the_service(apache_deployment, age):
    deployment = apache_deployment
    deployment.configure(mining={"window_seconds": 3600})
    sent_at = int(time.time() * 1000) - age
    good = [{"items": ["tea", "milk"], "ts": sent_at - 600_000}] * 2_500
    deployment.send([*good, {"items": ["jam", "bread"], "ts": sent_at + 9 * HOUR}, *good], timestamp=sent_at)
    deployment.start().wait_exact(5_001)
    assert sorted(deployment.rule_counts().values()) == [5_000, 5_000]
    assert deployment.dead_letters() == []

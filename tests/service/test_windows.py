"""Windows give the same model on a backfill as live, and no clock or partition expires anything early."""

import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from stream_miner.service import time_order
from tests.operations.scene import operate
from tests.service.stepping import BASKETS, rules_of

LONG_AGO = 1_700_000_000


@pytest.fixture
def deployment(apache_deployment):
    return apache_deployment


def test_one_basket_from_a_fast_clock_expires_nothing(deployment, start_instance):
    deployment.configure(mining={"window_seconds": 3600})
    now = datetime.now(UTC)
    live = [{"items": BASKETS[number % 6], "ts": now.isoformat()} for number in range(5_000)]
    deployment.send(live)
    instance = start_instance(deployment)
    instance.until_exact(5_000)
    deployment.send([{"items": ["tea"], "ts": f"{now + timedelta(hours=9):%Y-%m-%dT%H:%M:%S}"}])
    instance.until_exact(5_001)
    deployment.send(live[:100])
    instance.until_exact(5_101)


@pytest.mark.parametrize("most_waiting", [100_000, 500])
def test_appends_over_many_partitions_stay_together_in_a_backfill(
    deployment, start_instance, monkeypatch, most_waiting
):
    monkeypatch.setattr(time_order, "MAX_WAITING_MESSAGES", most_waiting)
    deployment.partitions = 16
    small_fetches = {"max.partition.fetch.bytes": 1000, "queued.min.messages": 1, "fetch.wait.max.ms": 10}
    deployment.configure(mining={"window_seconds": 3600}, kafka={"client": small_fetches})
    for line in range(6):
        ts = LONG_AGO + 1800 * line
        deployment.send(
            [{"id": visit, "items": [f"line {line}"], "append": True, "ts": ts} for visit in range(1_600)]
        )
    start_instance(deployment).until_exact(1_600, ingested=9_600)
    assert deployment.rule_counts()[frozenset({"line 0"}), frozenset({"line 5"})] == 1_600


def test_a_count_window_holds_the_newest_baskets_of_a_backfill(deployment, start_instance):
    chance, mining = random.Random(0), {"window_baskets": 5_000, "min_confidence": 0.1}
    deployment.partitions = 8
    deployment.configure(mining=mining)
    orders = [
        {
            "id": number,
            "items": [f"season {number // 2_500}", *chance.sample(range(9), 2)],
            "ts": LONG_AGO + number,
        }
        for number in range(50_000)
    ]
    deployment.send(orders)
    instance = start_instance(deployment)
    instance.until_exact(5_000, ingested=50_000)
    assert deployment.rule_counts() == rules_of(orders[-5_000:], min_confidence=0.1)
    assert instance.status()["late_baskets"] == 0


def test_orders_sent_as_lines_fill_a_count_window_as_baskets(deployment, start_instance):
    deployment.configure(mining={"window_baskets": 10_000, "max_length": 2})
    lines = [
        {"id": order, "items": [line], "append": True, "ts": LONG_AGO + order}
        for order in range(10_500)
        for line in range(3)
    ]
    deployment.send(lines)
    start_instance(deployment).until_exact(10_000, ingested=len(lines))
    assert set(deployment.rule_counts().values()) == {10_000}


def test_baskets_that_arrive_outside_the_window_are_counted_and_shown(deployment, start_instance):
    deployment.configure(mining={"window_seconds": 3600})
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    deployment.send([{"items": ["old"], "ts": time.time() - 7200}] * 4)
    instance.until(lambda: instance.metric("late_baskets") == 4)
    assert instance.status()["late_baskets"] == 4
    assert "4 baskets arrived already outside the window" in operate(deployment, "status").stdout
    assert "4 baskets arrived already outside the window" in operate(deployment, "check").stdout


def test_a_window_that_drains_makes_no_rules_from_one_basket(deployment, start_instance):
    deployment.configure(mining={"window_seconds": 60}, wave={"base_length": 1_000})
    deployment.send([{"items": basket, "ts": LONG_AGO} for basket in 200 * BASKETS])
    instance = start_instance(deployment)
    instance.until_exact(1_200)
    assert deployment.rules()
    deployment.send([list("abcdefghij")])
    instance.until_exact(1, ingested=1_201)
    assert not deployment.rules()
    assert operate(deployment, "check", "--verify").exit_code == 0


def test_a_window_frees_a_full_redis_and_ingest_resumes(deployment, start_instance, redis_server):
    chance, redis = random.Random(0), redis_server.client
    orders = [
        {"id": chance.randbytes(24).hex(), "items": chance.sample(range(12), 3), "ts": LONG_AGO + number}
        for number in range(60_000)
    ]
    deployment.send(orders[:50_000])
    instance = start_instance(deployment)
    instance.until_exact(50_000)
    redis.config_set("maxmemory", redis.info("memory")["used_memory"] + 2**19)
    deployment.send(orders[50_000:])
    instance.until(lambda: "nearly full" in (instance.status()["awaiting"] or ""))
    instance.stop()

    mining = {"window_baskets": 1_000, "min_confidence": 0.1}
    deployment.configure(mining=mining)
    assert operate(deployment, "adopt", "--yes").exit_code == 0
    start_instance(deployment).until_exact(1_000, ingested=60_000)
    assert deployment.rule_counts() == rules_of(orders, **mining)

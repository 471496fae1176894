"""When models are made, and that they are right with windows, corrections and restarts."""

import random
from dataclasses import replace

import pytest

from tests.histories import CORRECTED, Add, apply, random_history
from tests.oracle import Oracle
from tests.service.stepping import BASKETS, rules_of


@pytest.fixture
def deployment(apache_deployment):
    return apache_deployment


@pytest.mark.parametrize(("seed", "window"), [(1, "baskets"), (2, "seconds"), (3, None)])
def test_random_histories_equal_the_oracle_after_every_update(deployment, start_instance, seed, window):
    history = random_history(seed, replace(CORRECTED, window=window, node_support=True, rounds=6))
    deployment.partitions = 1 if window else 3
    deployment.configure(mining=history.settings, wave={"max_age_seconds": 0.01})
    oracle, ingested = history.oracle(), 0
    parents = oracle.taxonomy.parents
    deployment.change([{"op": "insert", "id": node, "parent": list(parents[node])} for node in parents])
    ingest, miner = start_instance(deployment, "ingest"), start_instance(deployment, "miner")
    miner.instance.threads["ingest"] = ingest.instance.threads["ingest"]
    for number, steps in enumerate(history.rounds):
        if number == 3:
            miner.stop()
            miner = start_instance(deployment, "miner")
            miner.instance.threads["ingest"] = ingest.instance.threads["ingest"]
        for step in steps:
            apply(step, oracle)
            if isinstance(step, Add):
                deployment.send(step.messages)
                ingested += len(step.messages)
            else:
                deployment.change(step.changes)
        miner.until_exact(oracle.baskets, ingested)
        assert deployment.rule_counts() == oracle.rules()


def test_a_window_that_turns_over_does_not_grow_in_redis(deployment, start_instance, redis_server):
    window, chance = 2_000, random.Random(0)
    deployment.partitions = 1
    deployment.configure(mining={"window_baskets": window}, wave={"longevity": window})
    instance, sizes = start_instance(deployment), []
    for turn in range(20):
        orders = range(turn * window, (turn + 1) * window)
        deployment.send([{"id": f"o{10**6 + n}", "items": chance.sample(range(200), 6)} for n in orders])
        instance.until_exact(window, ingested=orders.stop)
        sizes.append(sum(map(redis_server.client.memory_usage, redis_server.client.scan_iter())))
    assert sizes[-1] <= 1.1 * sizes[1]


def test_the_first_model_waits_for_base_length_and_says_so(deployment, start_instance):
    deployment.configure(wave={"base_length": 7})
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until(instance.instance.ready)
    assert "7 baskets (wave.base_length): 6 so far" in instance.status()["awaiting"]
    assert (instance.status()["model"], deployment.rules()) == (None, {})
    deployment.send(BASKETS)
    instance.until_exact(12)
    assert instance.status()["awaiting"] is None


def test_a_backfill_publishes_nothing_until_both_inputs_are_read(deployment, start_instance):
    deployment.send(BASKETS)
    ingest = start_instance(deployment, "ingest")
    ingest.until(ingest.instance.ready)
    deployment.change({"op": "insert", "id": "tea", "parent": "drink"})
    miner = start_instance(deployment, "miner")
    miner.until(lambda: "read up to where" in (miner.status()["awaiting"] or ""))
    assert (miner.instance.ready(), deployment.rules()) == (False, {})
    ingest.until(lambda: ingest.store.state().cursors[deployment.taxonomy_topic, 0].offset)
    miner.until(miner.instance.ready)
    assert deployment.rule_counts() == rules_of(BASKETS, taxonomy=[("tea", "drink")])


def test_ingest_waits_for_a_miner_that_does_not_keep_up(deployment, start_instance):
    deployment.configure(ingest={"max_backlog_bytes": 1})
    deployment.partitions = 1
    deployment.send(BASKETS)
    ingest = start_instance(deployment, "ingest")
    ingest.until(lambda: "until the miner catches up" in ingest.status()["awaiting"])
    deployment.send(BASKETS)
    ingest.until(lambda: ingest.status()["lag"] >= len(BASKETS))
    assert ingest.status()["baskets_ingested"] <= len(BASKETS)
    miner = start_instance(deployment, "miner")
    miner.instance.threads["ingest"] = ingest.instance.threads["ingest"]
    miner.until_exact(2 * len(BASKETS))


def test_history_past_the_memory_limit_is_read_from_redis_and_stored_once(deployment, start_instance):
    chance, mining = random.Random(0), {"min_support": 0.05, "min_confidence": 0.2, "window_baskets": 3_000}
    deployment.partitions = 1
    deployment.configure(mining=mining | {"memory_limit": "4kB"})
    oracle, instance = Oracle(**mining), start_instance(deployment)
    for round_number in range(1, 5):
        baskets = [chance.sample(range(12), 4) for _ in range(1_200)]
        change = {"op": "move", "id": round_number, "parent": "group"}
        deployment.send(baskets)
        deployment.change(change)
        oracle.add(baskets)
        oracle.change(change)
        instance.until_exact(oracle.baskets, ingested=1_200 * round_number)
        assert deployment.rule_counts() == oracle.rules()
        if round_number == 3:
            stored = instance.store.snapshot().manifest.history.parts
            instance.stop()
            instance = start_instance(deployment)
            instance.until_exact(oracle.baskets, ingested=3_600)
            assert instance.store.snapshot().manifest.history.parts == stored
    assert instance.store.keys.blobs() == set(instance.store.snapshot().blobs)

    # What has left memory is needed again as soon as the taxonomy changes.
    instance.store.keys.delete(sorted(instance.store.keys.blobs()))
    deployment.change({"op": "move", "id": 0, "parent": "group"})
    term = instance.instance.miner.term
    instance.until(lambda: instance.instance.miner.term is not term)

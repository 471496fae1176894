"""One run of the simulation, and the promise that it is held to."""

import json
import logging
from contextlib import contextmanager
from unittest.mock import patch

from stream_miner.local.redis_server import LocalRedis
from stream_miner.mining.compiler import kernels
from stream_miner.service import journal_follower, leadership, time_order
from stream_miner.store import checkpoints
from tests.oracle import Oracle
from tests.simulation.world import LEASE_SECONDS, World

MOST_QUIET_ROUNDS = 150


@contextmanager
def simulator():
    """Yields `simulate(seed)`, which raises AssertionError, or the fault that stopped an instance."""
    logging.disable()
    try:
        with (
            LocalRedis("appendonly no") as server,
            # So that a run of a few seconds and bytes meets sweeps, timed checkpoints and chunks.
            patch.multiple(leadership, FIRST_SWEEP_SECONDS=1, LAST_SWEEP_SECONDS=2),
            patch.multiple(journal_follower, CHECKPOINT_SECONDS=3),
            patch.multiple(time_order, MAX_WAITING_MESSAGES=6),
            patch.multiple(checkpoints, CHUNK_BYTES=700),
            # Mining reads spilled history from Redis, and the world takes one call at a time.
            patch.multiple(kernels, THREADS=1),
        ):
            yield lambda seed, **choices: _simulate(World(seed, server.client, **choices))
    finally:
        logging.disable(logging.NOTSET)


def _simulate(world):
    world.storm()
    _settle(world)
    if world.random.random() < 0.3:  # What is stored must be as right as what is in memory.
        for process in world.processes:
            process.kill()
        for partition in world.broker.partitions("rules"):
            world.broker.logs[partition].start = world.broker.logs[partition].end
        world.round(LEASE_SECONDS)
        _settle(world)
    return world


def _settle(world):
    """Progress: without faults, all comes right within a bounded time."""
    expected = None
    for _ in range(MOST_QUIET_ROUNDS):
        world.round(1)
        if not expected or expected.records != len(world.sent):
            expected = Expected(world)
        if not (fault := _first_fault(world, expected) or _unrest(world) or _first_fault(world, expected)):
            return
    raise AssertionError(fault)


def _unrest(world):
    versions = len(world.broker.versions)
    world.round(2)
    return len(world.broker.versions) > versions and "the service publishes on while all is quiet"


class Expected:
    """A mining from scratch of every record that was sent, but for the gaps that were accepted."""

    def __init__(self, world):
        oracle = Oracle(**world.mining)
        self.records, self.ingested, self.refused = len(world.sent), 0, set()
        for record, _ in world.sent:
            if record.value() is None:
                continue
            try:
                value = json.loads(record.value())
                oracle.change(value) if record.topic() == "taxonomy" else oracle.add([value])
                self.ingested += record.topic() == "transactions"
            except ValueError:
                self.refused.add((*record.at, record.value()))
        self.baskets = oracle.baskets
        self.rules = {
            sides: (count, oracle.baskets, True, {node: oracle.name(node) for node in sides[0] | sides[1]})
            for sides, count in oracle.rules().items()
        }


def _first_fault(world, expected):
    state, broker = world.store.state(), world.broker
    if not state or state.head.baskets != expected.ingested:
        return f"{state and state.head.baskets} baskets were journalled, not {expected.ingested}"
    inputs = broker.partitions("transactions", "taxonomy")
    if state.backlog_bytes or any(
        at not in state.cursors or state.cursors[at].offset != broker.logs[at].end for at in inputs
    ):
        return "an input was not read to its end, or the journal was not trimmed"
    model = state.published
    if expected.ingested and not (model and model.exact and model.baskets == expected.baskets):
        return f"{model} was published, not an exact model of {expected.baskets} baskets"
    if expected.ingested and _rules(broker) != expected.rules:
        return "the rules topic differs from the oracle"
    letters = {
        (letter.topic, letter.partition, letter.offset, letter.value) for letter in broker.dead_letters
    }
    if not letters >= expected.refused or (letters > expected.refused and not world.kafka_loses):
        return "the dead letters are not the refused records"
    if sum(bool(process.instance.miner and process.instance.miner.term) for process in world.processes) != 1:
        return "there is not just one miner"
    if "rules-model" in broker.ids and model and b'["version"]' not in broker.dictionary("rules-model"):
        return "the model topic has no marker"
    if world.store.keys.blobs() - set(world.store.snapshot().blobs):
        return "blobs that nothing names were left in Redis"
    return _first_unready(world)


def _first_unready(world):
    for process in world.processes:
        process.run("watch-redis")
        process.run("watch-kafka")
        if not process.instance.ready() or process.instance.problems():
            return f"an instance is not ready: {process.instance.status()}"
    return None


def _rules(broker):
    rules = {json_key: json.loads(value) for json_key, value in broker.dictionary("rules").items()}
    return {
        tuple(map(frozenset, json.loads(key))): (rule["count"], rule["baskets"], rule["exact"], rule["names"])
        for key, rule in rules.items()
    }

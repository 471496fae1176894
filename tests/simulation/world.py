"""Instances of the service in a world that misbehaves for a while, and then is quiet.

The instances run their real tasks, one call at a time. Around any call to Kafka or Redis the call can fail,
its reply can be lost, the instance can die or freeze, other threads can run, and the servers can suffer. All
chance comes from the seed: `python -m tests.soak --seed N` repeats a run.
"""

import json
import random
from contextlib import suppress
from functools import cache, partial
from itertools import count

from stream_miner.errors import SettingsError
from stream_miner.kafka.wanted import input_names
from stream_miner.service.context import Context
from stream_miner.service.gaps import accept_gaps
from stream_miner.service.instance import Instance
from stream_miner.service.metrics import Metrics
from stream_miner.service.tasks import RETRIABLE_ERRORS
from stream_miner.settings import Settings
from stream_miner.store.records import LostError
from stream_miner.store.store import Store
from tests.histories import Add, Shape, random_history
from tests.simulation import kafka, redis

NAME = "simulated"
LEASE_SECONDS = 3
STORMY_ROUNDS = 24
FAULTS_PER_CALL = (0.005, 0.02, 0.05)
# Ids and windows need an order: one partition, or several in time order and keyed by id.
ORDERS = (None, None, "stored", "time")

shared_metrics = cache(Metrics)


class Died(BaseException):
    """Unwinds an instance that was killed, past every handler of the service."""


class Clock:
    now = 1_800_000_000.0

    def time(self):
        return self.now

    monotonic = process_time = time


class Operator:
    """Calls the servers without faults."""

    def call(self, effect, *_):
        return effect()


class Process:
    name = NAME.encode()

    def __init__(self, world, role, settings=None, broker=None):
        self.world, self.role = world, role
        self.dead = self.suspended = False
        self.busy_threads = set()
        settings, broker = settings or world.settings, broker or world.broker
        clients = (kafka.Reader, kafka.GroupReader, kafka.Transactions, kafka.DeadLetters)
        store = Store(redis.Client(world.redis, self), NAME)
        factories = (partial(client, broker, self) for client in clients)
        context = Context(
            settings, world.clock, shared_metrics(), store, kafka.Topics(broker, self), *factories
        )
        self.instance = Instance(context, role)

    def run(self, thread):
        if self.dead or self.suspended or thread in self.busy_threads:
            return
        self.busy_threads.add(thread)
        with suppress(Died):
            for task in self.instance.threads[thread].tasks:
                task.attempt()
        self.busy_threads.remove(thread)

    def call(self, effect, error, alone=False):
        self._meet_fault(error, alone)
        reply = effect()
        self._meet_fault(error, alone)
        return reply

    def kill(self):
        self.dead = True
        self.world.broker.evict(self)

    def terminate(self):
        self.suspended = True
        for part in filter(None, (self.instance.ingest, self.instance.miner)):
            with suppress(Died, *RETRIABLE_ERRORS):
                part.close()
        self.kill()

    def _meet_fault(self, error, alone):
        world = self.world
        world.clock.now += 0.001
        if not self.dead and world.random.random() < world.fault_rate:
            fault = world.random.choices(["error", "die", "yield", "freeze", "mishap"], [5, 1, 3, 1, 4])[0]
            if fault == "error":
                raise error()
            if fault == "die":
                self.kill()
            elif fault == "mishap":
                world.mishap()
            elif world.depth < 2:
                self._let_others_run(frozen=fault == "freeze", alone=alone)
        if self.dead:
            raise Died

    def _let_others_run(self, frozen, alone):
        world, was_suspended = self.world, self.suspended
        self.suspended = was_suspended or frozen or alone
        world.depth += 1
        if frozen:
            world.broker.evict(self)
        for _ in range(5 if frozen else 1):
            world.round(seconds=1.0 if frozen else 0.05)
        world.depth -= 1
        self.suspended = was_suspended


class World:
    def __init__(self, seed, redis_client, windows=(None, "baskets", "seconds"), orders=ORDERS):
        chance = self.random = random.Random(seed)
        self.clock, self.depth, self.fault_rate = Clock(), 0, chance.choice(FAULTS_PER_CALL)
        self.rounds_left = STORMY_ROUNDS
        # Kafka and Redis never both lose data in one run, as nothing could be recovered then.
        self.kafka_loses = chance.random() < 0.15
        self.order = None if self.kafka_loses else chance.choice(orders)
        window = chance.choice(windows) if self.order else None
        shape = Shape(
            items=6, categories=3, rounds=5, first_baskets=12, increment=10, basket_size=3, change_chance=0.4,
            reused_ids=bool(self.order), retirement=True, window=window,
            supports=(0.15, 0.25), lengths=(2, 3),
        )  # fmt: skip
        self.history = random_history(seed, shape)
        self.mining = dict(self.history.settings)
        if self.order == "time" and window == "seconds":
            self.mining["window_seconds"] = chance.choice([8, 25])  # A message is sent each second.
        self.settings = Settings(
            name=NAME,
            kafka={"bootstrap_servers": "simulated"},
            redis={"url": "redis://simulated"},
            mining=self.mining | ({"memory_limit": 1} if chance.random() < 0.2 else {}),
            wave={
                "base_length": 1,
                "bin_size": 6,
                "longevity": 25,
                "max_age_seconds": chance.choice([2, "auto"]),
            },
            ingest={"max_backlog_bytes": chance.choice([3000, 10**6, 10**6])},
            lease={"seconds": LEASE_SECONDS},
            publish={"tolerance": 0},
        )
        self.redis = redis.Server(redis_client, self.clock, NAME)
        self.store = Store(redis.Client(self.redis, Operator()), NAME)
        broker = self.broker = kafka.Broker(chance, strict=chance.random() < 0.5)
        inputs = {"stored": 1, "time": 3, None: 2}[self.order]
        partitions = {"transactions": inputs, "taxonomy": 1, "rules": 2, "dead-letters": 1}
        for topic, number in (partitions | ({"rules-model": 1} if chance.random() < 0.8 else {})).items():
            broker.create(topic, number)
        self.unsent = list(self._inputs())
        self.sent = []  # Of (record, topic id), without those that the operator gave up.
        self.recreated = False
        roles = chance.choice([["all"], ["all", "all"], ["all", "all"], ["all", "ingest", "miner"]])
        self.processes = [Process(self, role) for role in roles]

    def storm(self):
        while self.rounds_left > 0:
            self.round(self.random.choice([0.1, 0.4, 0.8]))
        self.fault_rate, self.redis.full = 0, False
        self._feed(len(self.unsent))
        self.broker.deliver_late()

    def round(self, seconds):
        """Time passes, and each thread that can has a turn."""
        self.clock.now += seconds
        self.rounds_left -= 1
        if self.fault_rate:
            self._feed(self.random.choice([0, 1, 3, 7]))
            if self.random.random() < 0.3:
                self.mishap()
        if self.kafka_loses:
            self._accept_gaps()
        self.processes = [Process(self, old.role) if old.dead else old for old in self.processes]
        turns = [(process, thread) for process in self.processes for thread in process.instance.threads]
        self.random.shuffle(turns)
        for process, thread in turns:
            if not thread.startswith("watch") or self.random.random() < 0.2:
                process.run(thread)

    def mishap(self):
        broker = self.broker
        mishaps = [broker.rebalance, broker.deliver_late, self._age_output, self._fill_redis, self._terminate]
        mishaps += [self._start_stranger, self._add_output_partition]
        if self.kafka_loses:
            mishaps += [self._lose_input] * 3
        else:
            mishaps += [self.redis.remember, self.redis.go_back] * 4 + [
                self._lose_from_redis,
                self._add_partition,
            ]
        self.random.choice([*mishaps, self._add_output_partition])()

    def _inputs(self):
        """Each as its topic, key and value."""
        yield "taxonomy", None, json.dumps(self._first_taxonomy()).encode()
        times = count(1_700_000_000)
        for step in self.history.steps:
            topic = "transactions" if isinstance(step, Add) else "taxonomy"
            for value in step.messages if isinstance(step, Add) else [step.changes]:
                key = None
                if self.order == "time" and topic == "transactions":
                    value = value | {"ts": next(times)}
                    key = str(value["id"]).encode() if "id" in value else None
                yield topic, key, json.dumps(value).encode()
            if self.random.random() < 0.3:
                yield topic, None, self.random.choice([None, b"{cut"])

    def _first_taxonomy(self):
        parents = self.history.oracle().taxonomy.parents
        return [{"op": "insert", "id": child, "parent": sorted(above)} for child, above in parents.items()]

    def _feed(self, records):
        for topic, key, value in self.unsent[:records]:
            record = self.broker.store(topic, key, value)
            self.sent.append((record, self.broker.ids[topic]))
            if self.random.random() < 0.1:
                self.broker.logs[record.at[:2]].slots.append(None)  # A transaction's marker.
        del self.unsent[:records]

    def _age_output(self):
        log = self.broker.logs[self.random.choice(self.broker.partitions("rules", "rules-model"))]
        if self.broker.strict and self.random.random() < 0.7:
            log.compact()
        else:
            log.start = self.random.randint(log.start, log.end)

    def _fill_redis(self):
        self.redis.full = self.random.random() < 0.3

    def _terminate(self):
        process = self.random.choice(self.processes)
        if not (process.busy_threads or process.suspended or process.dead):
            process.terminate()

    def _start_stranger(self):
        """One with another cluster, other topics or a narrower window must stop, and touch nothing."""
        if self.store.state() is None:
            return
        settings, broker = self.settings, kafka.Broker(self.random, strict=True)
        match self.random.choice(["cluster", "topics", "window"]):
            case "cluster":
                broker.cluster_id = "another"
            case "topics":
                other = settings.kafka.model_copy(update={"transactions_topic": "another"})
                settings = settings.model_copy(update={"kafka": other})
            case "window":
                narrow = settings.mining.model_copy(update={"window_baskets": 1})
                settings = settings.model_copy(update={"mining": narrow})
        for topic in (*input_names(settings), "rules", "dead-letters"):
            broker.create(topic, 1)
        before, fault_rate, self.fault_rate = self.redis.contents(), self.fault_rate, 0
        stranger, refusals = Process(self, "all", settings, broker), 0
        for thread in self.random.sample(list(stranger.instance.threads), len(stranger.instance.threads)):
            try:
                stranger.run(thread)
            except SettingsError:
                refusals += 1
        self.fault_rate = fault_rate
        assert refusals, "a stranger was let in"
        assert not any([broker.members, broker.producer, stranger.instance.miner.lease.token])
        assert self.redis.contents() == before, "a stranger changed Redis"

    def _add_output_partition(self):
        topic = self.random.choice(self.broker.partitions("rules", "rules-model"))[0]
        self.broker.logs[topic, len(self.broker.partitions(topic))] = kafka.Log()

    def _add_partition(self):
        if not self.order:
            self.broker.logs["transactions", len(self.broker.partitions("transactions"))] = kafka.Log()
            self.broker.rebalance()

    def _add_output_partition(self):
        topic, _ = self.random.choice(self.broker.partitions("rules", "rules-model"))
        self.broker.logs[topic, len(self.broker.partitions(topic))] = kafka.Log()

    def _lose_from_redis(self):
        """All of it, or one blob, as when a single shard of a cluster fails over."""
        with suppress(LostError):
            snapshot = self.store.snapshot()
            if snapshot and snapshot.blobs and self.random.random() < 0.7:
                self.store.keys.delete([self.random.choice(snapshot.blobs)])
                return
        self.redis.empty()

    def _lose_input(self):
        if self.store.state() is None:
            return
        if self.random.random() < 0.2 and not self.recreated:
            self.recreated = True
            self.broker.create("transactions", 2)
        else:
            log = self.broker.logs[self.random.choice(self.broker.partitions("transactions"))]
            log.start = self.random.randint(log.start, log.end)

    def _accept_gaps(self):
        """The operator acts only once an instance has said that there is a gap."""
        if not any("accept-gap" in " ".join(process.instance.problems()) for process in self.processes):
            return
        topics = kafka.Topics(self.broker, Operator())
        for gap in accept_gaps(self.store, topics, input_names(self.settings)):
            self.sent = [sent for sent in self.sent if not _is_skipped(*sent, gap)]


def _is_skipped(record, topic_id, gap):
    if record.at[:2] != gap.partition:
        return False
    if gap.lost is None and topic_id == gap.extent.topic_id:
        return record.offset() < gap.extent.start
    if gap.lost is None:
        return record.offset() >= gap.cursor.offset
    return topic_id == gap.extent.topic_id and gap.cursor.offset <= record.offset() < gap.extent.start

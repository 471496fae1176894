"""Kafka in memory, behind the interfaces of `stream_miner.kafka`. Every call passes a point of faults.

A strict broker fences producers and hides what is not committed, as Apache Kafka does. A lax one does
neither, and may store a failed producer's records late.
"""

from dataclasses import dataclass, field
from itertools import count

from confluent_kafka import KafkaError, KafkaException, murmur2

from stream_miner.kafka.clients import NAME_HEADER
from stream_miner.kafka.reading import Polled
from stream_miner.kafka.topics import Extent, Topic


def outage():
    return KafkaException(KafkaError(KafkaError._TRANSPORT))


@dataclass
class Transaction:
    state: str = "open"


class Record:
    def __init__(self, partition, offset, key, value, writer, transaction):
        self.at, self.content, self.transaction = (*partition, offset), (key, value), transaction
        self._headers = writer and [(NAME_HEADER, writer)]

    def topic(self):
        return self.at[0]

    def partition(self):
        return self.at[1]

    def offset(self):
        return self.at[2]

    def key(self):
        return self.content[0]

    def value(self):
        return self.content[1]

    def headers(self):
        return self._headers

    def timestamp(self):
        return 0, -1


@dataclass
class Log:
    """One partition. None stands for an offset without a record: a marker, or one compacted away."""

    slots: list = field(default_factory=list)
    start: int = 0

    @property
    def end(self):
        is_open = (
            record and record.transaction and record.transaction.state == "open" for record in self.slots
        )
        return max(self.start, next((at for at, held in enumerate(is_open) if held), len(self.slots)))

    def read(self, start, end):
        records = filter(None, self.slots[start:end])
        return [
            record for record in records if not record.transaction or record.transaction.state == "committed"
        ]

    def compact(self):
        records = self.read(self.start, self.end)
        last = {record.key(): record for record in records}
        for record in records:
            if last[record.key()] is not record:
                self.slots[record.offset()] = None


class Broker:
    def __init__(self, random, strict, cluster_id="simulated"):
        self.random, self.strict, self.cluster_id = random, strict, cluster_id
        self.logs, self.ids, self.commits = {}, {}, {}
        self.members, self.dead_letters, self.late, self.versions = [], [], [], []
        self.producer = None
        self._next_id = count()

    def create(self, topic, partitions):
        self.ids[topic] = f"id-{next(self._next_id)}"
        self.logs |= {(topic, number): Log() for number in range(partitions)}

    def partitions(self, *topics):
        return [partition for partition in self.logs if partition[0] in topics]

    def store(self, topic, key, value, writer=None, transaction=None, number=None):
        partitions = self.partitions(topic)
        if number is None:
            number = murmur2(key, len(partitions)) if key else self.random.randrange(len(partitions))
        partition = partitions[number]
        slots = self.logs[partition].slots
        slots.append(Record(partition, len(slots), key, value, writer, transaction))
        return slots[-1]

    def dictionary(self, topic):
        logs = [self.logs[partition] for partition in self.partitions(topic)]
        latest = dict(record.content for log in logs for record in log.read(log.start, log.end))
        return {key: value for key, value in latest.items() if value is not None}

    def deliver_late(self):
        while self.late:
            self.store(*self.late.pop(0))

    def rebalance(self):
        """Members learn of it when they next poll, so for a while two can read one partition."""
        for member in self.members:
            member.next_owned = set()
        if self.members:
            for partition in self.partitions(*self.members[0].topics):
                self.random.choice(self.members).next_owned.add(partition)

    def evict(self, caller):
        """A member that is dead or frozen leaves the group without knowing it."""
        self.members = [member for member in self.members if member.caller is not caller]
        self.rebalance()


class Client:
    def __init__(self, broker, caller):
        self.broker, self.caller = broker, caller

    def call(self, effect):
        return self.caller.call(effect, outage)

    def close(self):
        pass


class Topics(Client):
    def describe(self, names):
        broker = self.broker
        return self.call(
            lambda: {
                name: Topic(broker.ids[name], len(broker.partitions(name)))
                for name in names
                if name in broker.ids
            }
        )

    def extents(self, names):
        broker = self.broker
        return self.call(
            lambda: {
                at: Extent(broker.ids[at[0]], log.start, log.end)
                for at, log in broker.logs.items()
                if at[0] in names
            }
        )

    def available_extents(self, topics):
        return self.extents(topics)

    def cluster_id(self):
        return self.call(lambda: self.broker.cluster_id)

    def group_has_members(self):
        return self.call(lambda: bool(self.broker.members))

    def config(self, name):
        return self.call(dict)

    def ensure(self, wanted):
        return self.call(lambda: [topic for topic in wanted if topic.name not in self.broker.ids])


class Reader(Client):
    def __init__(self, broker, caller):
        super().__init__(broker, caller)
        self.offsets = {}

    def read_from(self, offsets, leader_epochs=None):
        self.offsets = dict(sorted(offsets.items()))

    def poll(self, seconds, limit=None):
        return self.call(self.fetch)

    def fetch(self):
        polled = Polled()
        for partition, offset in self.offsets.items():
            log = self.broker.logs[partition]
            end = log.end
            if not log.start <= offset <= end:
                polled.error = KafkaError(KafkaError._AUTO_OFFSET_RESET)
            elif offset < end and self.broker.random.random() < 0.9:
                end = min(end, offset + self.broker.random.choice([1, 3, 10, 100]))
                self.offsets[partition] = polled.next_offsets[partition] = end
                if records := log.read(offset, end):
                    polled.records.setdefault(partition[0], []).extend(records)
        return polled

    def committed(self, partitions):
        return self.call(
            lambda: {at: commit for at, commit in self.broker.commits.items() if at in partitions}
        )


class GroupReader(Reader):
    owned, assigned, next_owned, topics = frozenset(), False, None, ()

    def join(self, topics):
        self.topics = topics

    def fetch(self):
        if self not in self.broker.members and self.broker.random.random() < 0.5:
            self.broker.members.append(self)
            self.broker.rebalance()
        if self.next_owned is None or (not self.assigned and self.broker.random.random() < 0.4):
            return super().fetch()
        if self.assigned:
            self.owned, self.assigned = frozenset(), False
        else:
            self.owned, self.assigned, self.next_owned = frozenset(self.next_owned), True, None
        return Polled(reassigned=True)

    def commit(self, commits, wait=False):
        if self in self.broker.members and self.broker.random.random() < 0.8:
            self.broker.commits |= commits

    def close(self):
        self.broker.evict(self.caller)


class Transactions(Client):
    transaction = None

    def fence(self):
        self.call(self._fence)

    def begin(self, version):
        self.version, self.transaction = version, Transaction() if self.broker.strict else None

    def send(self, topic, records):
        writes = [
            (topic, key, value, self.caller.name, self.transaction, *number)
            for key, value, *number in records
        ]
        cut = self.broker.random.randint(0, len(writes))
        stored = self.call(lambda: self._store(writes[:cut]))
        try:
            stored += self.call(lambda: self._store(writes[cut:]))
        except BaseException:
            if not self.broker.strict:
                self.broker.late += writes[cut:]
            raise
        firsts = {record.partition(): record.offset() for record in reversed(stored)}
        return {last.partition(): range(firsts[last.partition()], last.offset() + 1) for last in stored}

    def commit(self):
        self.call(self._commit)

    def _fence(self):
        last, self.broker.producer = self.broker.producer, self
        if last and last.transaction and last.transaction.state == "open":
            last.transaction.state = "aborted"

    def _refuse_if_fenced(self):
        if self.broker.strict and self.broker.producer is not self:
            raise KafkaException(KafkaError(KafkaError._FENCED))

    def _store(self, writes):
        self._refuse_if_fenced()
        return [self.broker.store(*write) for write in writes]

    def _commit(self):
        self._refuse_if_fenced()
        if self.transaction:
            self.transaction.state = "committed"
            assert self.version > max(self.broker.versions, default=0), "a version did not rise"
        self.broker.versions.append(self.version)


class DeadLetters(Client):
    def send(self, letters):
        self.call(lambda: self.broker.dead_letters.extend(original for original, _ in letters))

"""The files of clients/recordings, and topics to replay them into."""

import json
import uuid

from confluent_kafka import Producer

from tests.clients.record import FOLDER, PARTITIONS, Record
from tests.deployment import PATIENCE_SECONDS


def read_records(name):
    _, *lines = (FOLDER / name).read_text("utf-8").splitlines()
    return [Record(*f"{line}\t".split("\t")[: len(Record._fields)]) for line in lines]


FULL, COMPACTED = read_records("full.tsv"), read_records("compacted.tsv")
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
FIRST, SECOND, THIRD, LAST = VERSIONS = [each["version"] for each in EXPECTED["versions"]]


def between(after, last):
    """The records of the versions after one and up to another."""
    return [record for record in FULL if after < int(record.version) <= last]


def assert_shows(reader, version):
    expected = EXPECTED["versions"][VERSIONS.index(version)]
    reader.assert_answers(expected, EXPECTED["baskets"], EXPECTED["nodes"])


def assert_comes_to_show(reader, version):
    reader.wait_for_version(version)
    assert_shows(reader, version)


class ReplayTopics:
    """A rules topic and a model topic of their own, with the test as the miner."""

    def __init__(self, broker):
        self.broker, self.rules = broker, f"replay-{uuid.uuid4().hex[:8]}"
        self.names = {"rules": self.rules, "model": f"{self.rules}-model"}

    def create(self, **partitions):
        for topic, name in self.names.items():
            self.broker.create_topic(name, (PARTITIONS | partitions)[topic])
        return self

    def replay(self, records, abort=False):
        """Send the records in one transaction, each to the partition in which it was recorded."""
        producer = Producer(
            {
                "bootstrap.servers": self.broker.address,
                "transactional.id": self.rules,
                "reconnect.backoff.ms": 20,
            }
        )
        for name in self.names.values():  # Otherwise it looks for them only once a second.
            producer.list_topics(name, PATIENCE_SECONDS)
        producer.init_transactions(PATIENCE_SECONDS)
        producer.begin_transaction()
        for topic, partition, version, key, value in records:
            headers = {"name": "bakery", "version": version} if version else {}
            producer.produce(self.names[topic], value or None, key, int(partition), headers=headers)
        assert producer.flush(PATIENCE_SECONDS) == 0
        (producer.abort_transaction if abort else producer.commit_transaction)(PATIENCE_SECONDS)

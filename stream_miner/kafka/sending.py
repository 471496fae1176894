"""Produces baskets and taxonomy changes to a deployment's input topics, as `send` and the demo do."""

import marshal
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException

from stream_miner.errors import InputError, SettingsError
from stream_miner.files.exports import basket_records
from stream_miner.kafka.clients import new_producer
from stream_miner.kafka.loads import new_load_keys
from stream_miner.kafka.topics import Topics
from stream_miner.kafka.wanted import input_topics
from stream_miner.kafka.writing import DELIVERY_SECONDS, deliver
from stream_miner.mining.batch import Batch
from stream_miner.settings import Settings

Record = tuple[bytes | None, bytes]
Rounds = Generator[list[Record], None, None]  # A round of records is delivered before the next begins.
Pacer = Callable[[str, Rounds], Rounds]
"""Takes a topic and the rounds for it, and yields each round when it may be sent."""

# Kafka's default limit is 1 MB for a batch of records, with its framing.
MAX_RECORD_BYTES = 990_000
ROUND_BYTES = 500_000
_ROOM_FOR_KEY = 100


class Outbox:
    """Records in a temporary file, so that a fault anywhere in the input is found before any is sent."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes the outbox)
        self.close = self._file.close
        self._round_bytes: list[int] = []
        self.records = 0

    def add_baskets(self, batches: Iterable[Batch]) -> None:
        """Each is keyed by its id, so that messages about one basket stay in order."""
        for batch in batches:
            records = basket_records(batch)
            for run in _runs([len(key or b"") + len(value) for key, value in records]):
                self._add(records[run])

    def add_changes(self, changes: Sequence[Mapping[str, Any]]) -> None:
        """As one load, which applies whole or not at all."""
        texts = list(map(msgspec.json.encode, changes))
        runs = list(_runs([len(text) + 1 for text in texts], MAX_RECORD_BYTES - _ROOM_FOR_KEY))
        for key, run in zip(new_load_keys(len(runs)), runs, strict=True):
            self._add([(key, b"[" + b",".join(texts[run]) + b"]")])

    def rounds(self) -> Rounds:
        self._file.seek(0)
        return (marshal.loads(self._file.read(size)) for size in self._round_bytes)

    def _add(self, records: list[Record]) -> None:
        key, value = records[0]  # A record that is too large is alone in its round.
        if len(key or b"") + len(value) > MAX_RECORD_BYTES:
            start = value[:60].decode(errors="ignore")
            raise InputError(f"The message {start}... is over Kafka's limit of {MAX_RECORD_BYTES:,} bytes.")
        self._round_bytes.append(self._file.write(marshal.dumps(records)))
        self.records += len(records)


class Sender:
    """Each call returns once the broker has every record, or raises OSError saying how many it has."""

    def __init__(self, settings: Settings, topics: Topics, pacer: Pacer = lambda _, rounds: rounds) -> None:
        self._settings, self._topics, self._paced = settings, topics, pacer
        self._producer = new_producer(settings, message_timeout_ms=3 * DELIVERY_SECONDS * 1000, linger_ms=50)

    def send_baskets(self, batches: Iterable[Batch]) -> int:
        with closing(Outbox()) as outbox:
            outbox.add_baskets(batches)
            self.send(self._settings.kafka.transactions_topic, outbox)
            return outbox.records

    def send_changes(self, changes: Sequence[Mapping[str, Any]]) -> None:
        with closing(Outbox()) as outbox:
            outbox.add_changes(changes)
            self.send(self._settings.kafka.taxonomy_topic, outbox)

    def send(self, topic: str, outbox: Outbox, progress: Callable[[int, int], None] | None = None) -> None:
        sent = 0
        try:
            with broker_errors(self._settings):
                self._prepare(topic)
                with closing(self._paced(topic, outbox.rounds())) as rounds:
                    for records in rounds:
                        self._deliver(topic, records)
                        sent += len(records)
                        if progress:
                            progress(sent, outbox.records)
        except OSError as error:
            outcome = f"At least the first {sent:,} of {outbox.records:,} records are sent."
            if topic == self._settings.kafka.taxonomy_topic:
                outcome += " None takes effect unless all have arrived: run the command again."
            raise OSError(f"{error} {outcome}") from None

    def _prepare(self, topic: str) -> None:
        kafka = self._settings.kafka
        self._settings.events.require_native(topic, kafka.transactions_topic, kafka.taxonomy_topic)
        wanted = [each for each in input_topics(self._settings) if each.name == topic]
        for missing in self._topics.ensure(wanted):
            raise OSError(missing.remedy)
        found = self._topics.describe([topic]).get(topic)
        if found and found.partitions > 1 and topic == kafka.taxonomy_topic:
            raise SettingsError(
                f"Topic {topic} has {found.partitions} partitions, but changes need one order."
            )

    def _deliver(self, topic: str, records: list[Record]) -> None:
        fields = ({"topic": topic, "key": key, "value": value} for key, value in records)
        for failure in deliver(self._producer, fields).values():
            if failure.code() == KafkaError.INVALID_RECORD and any(key is None for key, _ in records):
                raise OSError(
                    f"Topic {topic} refuses records without a key, as a compacted topic does. Give each "
                    "basket an id (in a table, with --basket-column), or set cleanup.policy=delete."
                )
            raise KafkaException(failure)


@contextmanager
def broker_errors(settings: Settings) -> Iterator[None]:
    """Turn a KafkaException into an OSError that names the broker."""
    try:
        yield
    except KafkaException as error:
        raise OSError(f"Kafka at {settings.kafka.bootstrap_servers}: {error.args[0].str()}.") from None


def _runs(sizes: Sequence[int], limit: int = ROUND_BYTES) -> Iterator[slice]:
    """Successive slices whose sizes add up to at most `limit`, or that hold one thing alone."""
    first = total = 0
    for index, size in enumerate(sizes):
        if total + size > limit and index > first:
            yield slice(first, index)
            first, total = index, 0
        total += size
    if sizes:
        yield slice(first, len(sizes))

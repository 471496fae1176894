"""Writing records so that the caller knows that they arrived: in transactions, and as dead letters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message, Producer

from stream_miner.kafka.clients import NAME_HEADER, new_producer
from stream_miner.publishing.marker import VERSION_HEADER
from stream_miner.publishing.rows import Outgoing
from stream_miner.settings import Settings

DELIVERY_SECONDS = 20
MAX_ERROR_CHARACTERS = 500

# On a dead letter: before the name of each header that the record had, and where the key is not its own.
ORIGINAL_HEADER_PREFIX = "original."
KEYLESS_HEADER = "keyless"
# On a resent dead letter: the topic id, partition and offset of the record that was refused.
RESENT_HEADER = "resent-from"

# About the five batches that may be in flight. With more waiting, librdkafka's thread spins and takes a core.
_QUEUED_RECORDS = 8000
# From 0.2 s on, confluent-kafka goes on flushing after a fatal error, and a report then raises SystemError.
_WAIT_SECONDS = 0.1
_FLUSH_WAITS = round(4 * DELIVERY_SECONDS / _WAIT_SECONDS)  # Longer than any record's own time-out.

_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class Original(msgspec.Struct, frozen=True, array_like=True):
    """An input record as it came."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]] = []
    topic_id: str = ""

    @classmethod
    def of(cls, record: Any, topic_id: str) -> "Original":
        where = record.topic(), record.partition(), record.offset()
        return cls(*where, record.key(), record.value(), headers_of([record])[0] or [], topic_id)

    @property
    def where(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


DeadLetter = tuple[Original, str]


def headers_of(records: Sequence[Any]) -> list[Any]:
    """The headers of each record. None if it has none, or one whose name is not UTF-8."""
    try:
        return list(map(type(records[0]).headers, records)) if records else []
    except (UnicodeDecodeError, SystemError):  # confluent-kafka wraps the first in the second.
        return [None] if len(records) == 1 else [headers_of([record])[0] for record in records]


class Transactions:
    """The deployment's one transactional producer. After any KafkaException, close it and make another."""

    def __init__(self, settings: Settings) -> None:
        self._name = settings.name.encode()
        self._headers: list[tuple[str, bytes]] = []
        self._producer = new_producer(
            settings,
            transactional_id=settings.name,
            # Time for millions of rules. A dead miner's transaction ends sooner: its successor aborts it.
            transaction_timeout_ms=600_000,
            message_timeout_ms=DELIVERY_SECONDS * 1000,
            queue_buffering_max_messages=_QUEUED_RECORDS,
        )

    def fence(self) -> None:
        """Shut out every earlier producer of the deployment, and abort what it left open."""
        self._producer.init_transactions(DELIVERY_SECONDS)

    def begin(self, version: int) -> None:
        self._headers = [(NAME_HEADER, self._name), (VERSION_HEADER, b"%d" % version)]
        self._producer.begin_transaction()

    def send(self, topic: str, records: Iterable[Outgoing]) -> dict[int, range]:
        """Returns once the broker has answered for all. If it refused one, what follows fails.

        For each partition it gives the offsets from its first record to its last, where the broker told them.
        """
        produce, headers, offsets = self._producer.produce, self._headers, defaultdict[Any, list[Any]](list)

        def note(error: KafkaError | None, record: Message) -> None:
            offsets[record.partition()].append(None if error else record.offset())

        # Reports are dear. So that a partition's last record can ask for one, each waits for the next.
        waiting: dict[int, tuple[Any, ...]] = {}
        for key, value, number in records:
            before = waiting.get(number)
            waiting[number] = topic, value, key, number, None if before else note, None, 0, headers
            if before:
                try:
                    produce(*before)
                except (BufferError, KafkaException):
                    _produce(self._producer, *before)
        for last in waiting.values():
            _produce(self._producer, *last[:4], on_delivery=note, headers=headers)
        _flush(self._producer)
        return {
            number: range(min(ends), max(ends) + 1) for number, ends in offsets.items() if None not in ends
        }

    def commit(self) -> None:
        self._producer.commit_transaction(DELIVERY_SECONDS)

    def close(self) -> None:
        _abandon(self._producer)


class DeadLetters:
    """For one thread."""

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.kafka.dead_letter_topic
        self._new_producer = partial(new_producer, settings, message_timeout_ms=DELIVERY_SECONDS * 1000)
        self._producer: Producer | None = None
        self._needs_keys = False  # A compacted topic refuses a record without a key.

    def send(self, letters: Sequence[DeadLetter]) -> None:
        """Returns once the broker has them all, or raises KafkaException with only some sent."""
        if self._producer is None:
            self._producer = self._new_producer()
        try:
            # A broker refuses a whole batch as too large, so each of those is tried alone before it is cut.
            for letter in self._send_whole(self._producer, letters):
                while self._send_whole(self._producer, [letter]):
                    letter = _halve(letter)
        except KafkaException as error:
            _abandon(self._producer)  # An idempotent producer may be unusable after an error.
            self._producer = None
            if self._needs_keys or error.args[0].code() != KafkaError.INVALID_RECORD:
                raise
            self._needs_keys = True
            self.send(letters)

    def _send_whole(self, producer: Producer, letters: Sequence[DeadLetter]) -> list[DeadLetter]:
        """Returns the letters that were too large."""
        failures = deliver(producer, (self._fields(*letter) for letter in letters))
        for failure in failures.values():
            if failure.code() not in _TOO_LARGE:
                raise KafkaException(failure)
        return [letters[index] for index in failures]

    def _fields(self, original: Original, reason: str) -> dict[str, Any]:
        key = original.key
        headers: list[tuple[str, str | bytes | None]] = [
            ("error", reason[:MAX_ERROR_CHARACTERS].encode(errors="backslashreplace")),
            ("topic", original.topic),
            ("partition", str(original.partition)),
            ("offset", str(original.offset)),
            ("topic-id", original.topic_id),
            *((ORIGINAL_HEADER_PREFIX + name, value) for name, value in original.headers),
        ]
        if key is None and self._needs_keys:
            key = original.where.encode()
            headers.append((KEYLESS_HEADER, "true"))
        return {"topic": self._topic, "key": key, "value": original.value, "headers": headers}


def deliver(producer: Producer, records: Iterable[dict[str, Any]]) -> dict[int, KafkaError]:
    """Send records, each as the arguments of `produce`. Returns the failures by the record's index."""
    outcomes: dict[int, KafkaError | None] = {}
    for index, fields in enumerate(records):
        try:
            _produce(producer, on_delivery=lambda e, _, at=index: outcomes.setdefault(at, e), **fields)
        except KafkaException as error:
            outcomes[index] = error.args[0]
    _flush(producer)
    return {index: error for index, error in outcomes.items() if error}


def _produce(producer: Producer, *arguments: Any, **fields: Any) -> None:
    """Queue a record, waiting while the producer's queue is full."""
    while True:
        try:
            producer.produce(*arguments, **fields)
            return
        except BufferError:
            if not producer.poll(_WAIT_SECONDS):
                _flush(producer)
        except KafkaException:
            producer.poll(0)  # It raises the cause of a fatal error, which `produce` does not name.
            raise


def _flush(producer: Producer) -> None:
    if all(producer.flush(_WAIT_SECONDS) for _ in range(_FLUSH_WAITS)):
        raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))


def _abandon(producer: Producer) -> None:
    with suppress(KafkaException):  # After a fatal error, every call raises it again.
        producer.purge()
        producer.poll(0)


def _halve(letter: DeadLetter) -> DeadLetter:
    """With half of its largest part."""
    original, reason = letter
    sizes = {
        "value": len(original.value or b""),
        "key": len(original.key or b""),
        "headers": sum(len(name) + len(value or b"") for name, value in original.headers),
    }
    if not sizes[largest := max(sizes, key=sizes.__getitem__)]:
        raise KafkaException(KafkaError(KafkaError.MSG_SIZE_TOO_LARGE))
    content = getattr(original, largest)
    return msgspec.structs.replace(original, **{largest: content[: len(content) // 2]}), reason

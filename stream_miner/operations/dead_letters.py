"""Reading the refused records back, and sending them to their topics again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Any

from confluent_kafka import Message

from stream_miner.errors import RefusedError
from stream_miner.kafka.clients import new_producer
from stream_miner.kafka.topics import Topic
from stream_miner.kafka.wanted import input_names
from stream_miner.kafka.writing import (
    DELIVERY_SECONDS,
    KEYLESS_HEADER,
    ORIGINAL_HEADER_PREFIX,
    RESENT_HEADER,
    deliver,
    headers_of,
)
from stream_miner.operations.servers import Servers, text_headers
from stream_miner.store.store import Store

_LETTERS_PER_ROUND = 1000


@dataclass(frozen=True)
class DeadLetterRecord:
    topic: str
    where: str  # topic:partition:offset of the refused record.
    error: str
    key: bytes | None
    value: bytes | None
    partition: int
    headers: list[tuple[str, bytes | None]]  # Those that it is resent with.

    def as_resent(self, topics: Mapping[str, Topic]) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "topic": self.topic,
            "key": self.key,
            "value": self.value,
            "headers": self.headers,
        }
        exists = self.topic in topics and self.partition < topics[self.topic].partitions
        return fields | {"partition": self.partition} if exists else fields

    @property
    def identity(self) -> bytes:
        """The content is part of it, as a re-created topic uses its offsets again."""
        return sha256(repr((self.where, self.key, self.value)).encode()).digest()[:16]


def read_letters(servers: Servers, error: str = "", at: Sequence[str] = ()) -> Iterator[DeadLetterRecord]:
    """The dead letters of this deployment's inputs whose error holds that text, and only those `at` names.

    One that a crash repeated comes once.
    """
    name = servers.settings.kafka.dead_letter_topic
    if not servers.topics.describe([name]):
        raise RefusedError(f"Topic {name} is missing, or closed to this client.")
    inputs, seen = input_names(servers.settings), set()
    for letter in map(_letter, servers.records(name)):
        wanted = error.casefold() in letter.error.casefold() and (not at or letter.where in at)
        if wanted and letter.topic in inputs and letter.identity not in seen:
            seen.add(letter.identity)
            yield letter


def resend(servers: Servers, letters: Sequence[DeadLetterRecord], again: bool) -> tuple[int, int]:
    """Returns how many were sent, and how many were passed over because they had been sent before.

    Each goes back to its own partition, behind the messages about the same basket that came before it.
    """
    servers.require_same_deployment()
    store, topics = servers.store, servers.topics.describe(input_names(servers.settings))
    producer = new_producer(servers.settings, message_timeout_ms=DELIVERY_SECONDS * 1000)
    waiting = iter(letters)
    sent = passed = 0
    while round_ := list(islice(waiting, _LETTERS_PER_ROUND)):
        pipeline = store.keys.client.pipeline(transaction=False)
        for letter in round_:
            pipeline.sadd(resent_key(store), letter.identity)
        due = [letter for letter, is_new in zip(round_, pipeline.execute(), strict=True) if is_new or again]
        errors = deliver(producer, (letter.as_resent(topics) for letter in due))
        failures = [f"{due[index].where} ({error.str()})" for index, error in errors.items()]
        sent, passed = sent + len(due) - len(failures), passed + len(round_) - len(due)
        if failures:
            raise OSError(
                f"Sent {sent:,}, then stopped. These may not have arrived; send each with --at and --again:\n"
                + "\n".join(failures)
            )
    return sent, passed


def resent_key(store: Store) -> str:
    """Of the set that holds the identities of the letters resent."""
    return f"{store.keys.prefix}resent"


def _letter(record: Message) -> DeadLetterRecord:
    headers = text_headers(record)
    topic, partition, offset, error = (
        headers.get(name, "") for name in ("topic", "partition", "offset", "error")
    )
    own = [
        (name.removeprefix(ORIGINAL_HEADER_PREFIX), value)
        for name, value in headers_of([record])[0] or ()
        if name.startswith(ORIGINAL_HEADER_PREFIX)
    ]
    if "topic-id" in headers and RESENT_HEADER not in dict(own):  # A copy of a copy names the first record.
        own.append((RESENT_HEADER, f"{headers['topic-id']} {partition} {offset}".encode()))
    key = None if KEYLESS_HEADER in headers else record.key()
    number = int(partition) if partition.isdecimal() else -1
    return DeadLetterRecord(topic, f"{topic}:{partition}:{offset}", error, key, record.value(), number, own)

"""Reading the refused records back, and sending them to their topics again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import islice

from confluent_kafka import KafkaError, KafkaException, Message

from stream_miner.errors import RefusedError
from stream_miner.kafka.clients import new_producer
from stream_miner.kafka.wanted import input_names
from stream_miner.kafka.writing import DELIVERY_SECONDS, produce
from stream_miner.operations.servers import Servers, text_headers
from stream_miner.store.store import Store

_LETTERS_PER_ROUND = 1000


@dataclass(frozen=True)
class Letter:
    topic: str
    place: str  # topic:partition:offset of the refused record.
    error: str
    key: bytes | None
    value: bytes | None

    @property
    def identity(self) -> bytes:
        """The content is part of it, as a re-created topic uses its offsets again."""
        return sha256(repr((self.place, self.key, self.value)).encode()).digest()[:16]


def read_letters(servers: Servers, error: str = "", places: Sequence[str] = ()) -> Iterator[Letter]:
    """The dead letters of this deployment's inputs whose error holds that text, at these places if given.

    One that a crash repeated comes once.
    """
    name = servers.settings.kafka.dead_letter_topic
    if not servers.topics.describe([name]):
        raise RefusedError(f"Topic {name} is missing, or closed to this client.")
    inputs, seen = input_names(servers.settings), set()
    for letter in map(_letter, servers.records(name)):
        wanted = error.casefold() in letter.error.casefold() and (not places or letter.place in places)
        if wanted and letter.topic in inputs and letter.identity not in seen:
            seen.add(letter.identity)
            yield letter


def resend(servers: Servers, letters: Iterable[Letter], again: bool) -> tuple[int, int]:
    """Returns how many were sent, and how many were passed over because they had been sent before.

    A basket without an id would count twice if sent twice. So each letter is noted in Redis before it goes.
    """
    store = servers.store
    producer = new_producer(servers.settings, message_timeout_ms=DELIVERY_SECONDS * 1000)
    failures: list[str] = []

    def note(letter: Letter, error: KafkaError | None, _: object = None) -> None:
        if error:
            failures.append(f"{letter.place} ({error.str()})")

    # All are read first: a letter that is refused again would otherwise come round for ever.
    waiting = iter(list(letters))
    sent = passed = 0
    while round_ := list(islice(waiting, _LETTERS_PER_ROUND)):
        pipeline = store.keys.client.pipeline(transaction=False)
        for letter in round_:
            pipeline.sadd(resent_key(store), letter.identity)
        due = [letter for letter, is_new in zip(round_, pipeline.execute(), strict=True) if is_new or again]
        for letter in due:
            fields = {"key": letter.key, "value": letter.value, "on_delivery": partial(note, letter)}
            try:
                produce(producer, letter.topic, **fields)
            except KafkaException as error:
                note(letter, error.args[0])
        producer.flush()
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


def _letter(record: Message) -> Letter:
    headers = text_headers(record)
    topic, partition, offset, error = (
        headers.get(name, "") for name in ("topic", "partition", "offset", "error")
    )
    return Letter(topic, f"{topic}:{partition}:{offset}", error, record.key(), record.value())

"""A deployment's Kafka and Redis, for commands that run once and do not retry."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property

from confluent_kafka import KafkaError, KafkaException, Message
from redis.exceptions import RedisClusterException, RedisError

from stream_miner.errors import RefusedError
from stream_miner.kafka.clients import NAME_HEADER, REQUEST_SECONDS, new_admin
from stream_miner.kafka.reading import Reader, read_ranges
from stream_miner.kafka.sending import broker_errors
from stream_miner.kafka.topics import Partition, Topics
from stream_miner.kafka.writing import headers_of
from stream_miner.service.admission import Admission
from stream_miner.service.tasks import RETRIABLE_ERRORS
from stream_miner.settings import Settings
from stream_miner.store.connection import connect, describe
from stream_miner.store.lease import Lease
from stream_miner.store.records import LostError, StaleError, State
from stream_miner.store.store import Store


class Servers:
    """Each server is reached on first use, so a command needs only those that it uses."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def store(self) -> Store:
        return Store(connect(self.settings.redis), self.settings.name)

    @cached_property
    def topics(self) -> Topics:
        topics = Topics(self.settings)
        self._reach_kafka()
        return topics

    @cached_property
    def admission(self) -> Admission:
        return Admission(self.settings, self.store, self.topics)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the clients' errors into an OSError that names the server."""
        try:
            with broker_errors(self.settings):
                yield
        except (RedisError, RedisClusterException, LostError, StaleError) as error:
            raise OSError(f"Redis at {describe(self.settings.redis)}: {error}") from None

    def state(self) -> State:
        if state := self.store.state():
            return state
        raise RefusedError(f"Redis at {describe(self.settings.redis)} holds nothing of {self.settings.name}.")

    def require_same_deployment(self) -> None:
        """Raises SettingsError if Redis holds, under this name, a deployment of another cluster or topics."""
        if state := self.store.state():
            self.admission.require_fit(state, allow_narrower=True)

    @contextmanager
    def lease(self) -> Iterator[str | None]:
        """Hold the miner's lease during the block if it is free. Yields its token, or None."""
        lease, done = Lease(self.store.keys, self.settings.lease.seconds), threading.Event()

        def renew() -> None:
            while not done.wait(self.settings.lease.seconds / 4):
                with suppress(*RETRIABLE_ERRORS):
                    lease.step()

        lease.step()
        if lease.token:
            threading.Thread(target=renew, daemon=True).start()
        try:
            yield lease.token
        finally:
            done.set()
            lease.resign()

    def records(self, topic: str, first: Mapping[Partition, int] = {}) -> Iterator[Message]:
        """What a topic holds, from the offsets in `first` if any, up to at least where it ends now."""
        extents = self.topics.extents([topic]).items()
        ranges = {at: range(max(extent.start, first.get(at, 0)), extent.end) for at, extent in extents}
        return read_ranges(Reader(self.settings), ranges)

    def latest_writers(self, topic: str) -> dict[tuple[bytes, int], str]:
        """The keys that a compacted topic holds, with their partition, and the deployment that wrote each."""
        writers: dict[tuple[bytes, int], str] = {}
        for record in self.records(topic):
            if (key := record.key()) is not None:
                at = key, record.partition() or 0
                writers[at] = text_headers(record).get(NAME_HEADER, "")
                if record.value() is None:
                    del writers[at]
        return writers

    def _reach_kafka(self) -> None:
        """A failed call says only that it timed out. The cause, such as a bad certificate, is an event."""
        events: list[KafkaError] = []
        admin = new_admin(self.settings, error_cb=events.append, log_level=0)
        try:
            admin.list_topics(self.settings.kafka.rules_topic, timeout=2 * REQUEST_SECONDS)
        except KafkaException as error:
            with suppress(KafkaException):
                admin.poll(0)
            causes = [event for event in events if event.code() != KafkaError._ALL_BROKERS_DOWN]
            raise KafkaException(causes[0] if causes else error.args[0]) from None


def text_headers(record: Message) -> dict[str, str]:
    headers = dict(headers_of([record])[0] or ())
    return {
        name: value.decode(errors="replace") for name, value in headers.items() if isinstance(value, bytes)
    }

"""`RuleReader`: the published rules, followed in the background and used locally."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from typing import Any, Self

from confluent_kafka import KafkaException, Message
from redis import RedisError

from stream_miner.errors import RefusedError
from stream_miner.kafka.clients import new_consumer
from stream_miner.mining.rules.recommend import Recommendation
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.publishing.marker import VERSION_HEADER
from stream_miner.publishing.sent import SentRules
from stream_miner.reader.assembly import Assembly
from stream_miner.reader.feed import STUCK_SECONDS, Feed, UnreadableError
from stream_miner.reader.model_copy import ModelCopy
from stream_miner.reader.model_feed import ModelFeed
from stream_miner.reader.snapshot import Snapshot
from stream_miner.settings import KafkaSettings, Settings
from stream_miner.store.connection import UNAVAILABLE

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_RETRY_SECONDS = 1.0
# Making snapshots takes about a fifth of a core at most, however often the miner publishes.
_SECONDS_PER_SECOND_OF_WORK = 5
_LONGEST_PAUSE_SECONDS = 5.0
# An idle instance spends nothing on rules. Waking is quick for the miner's, and slow for any other.
_MINER_IDLE_SECONDS = 300.0
_SERVICE_IDLE_SECONDS = 24 * 3600.0


class StillReadingError(TimeoutError):
    """Nothing is known to be wrong: the first version is on its way."""


class RuleReader:
    """Follows a deployment's rules topic and model topic, and shows only whole versions.

        with RuleReader("localhost:9092") as reader:
            reader.recommend(["milk", "bread"])

    `client` is passed to librdkafka. The reader connects when first asked, joins no consumer group, and keeps
    answering from the last whole version through an outage. Any number of threads may share it.
    """

    def __init__(
        self,
        bootstrap_servers: str,
        rules_topic: str = "rules",
        model_topic: str | None = None,
        client: Mapping[str, Any] | None = None,
    ) -> None:
        kafka = {"bootstrap_servers": bootstrap_servers, "rules_topic": rules_topic, "client": client or {}}
        topics = {"model_topic": model_topic} if model_topic else {}
        self._settings = Settings.model_construct(kafka=KafkaSettings.model_validate(kafka | topics))
        self._model_copy: ModelCopy | None = None
        self._own: Callable[[], SentRules | None] = lambda: None
        self._idle_seconds = math.inf
        self._lock = threading.Lock()
        self._known, self._closed = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._snapshot: Snapshot | None = None
        self._asked_at = 0.0
        self._obstacle = ""

    @classmethod
    def for_service(
        cls,
        settings: Settings,
        copy: ModelCopy,
        own: Callable[[], SentRules | None] = lambda: None,
        idle_seconds: float = _SERVICE_IDLE_SECONDS,
    ) -> Self:
        """A reader that needs no model topic, and lets go of everything when nobody has asked for a while.

        While `own` gives what this process last published, it does not read the rules topic either.
        """
        reader = cls(settings.kafka.bootstrap_servers or "")
        reader._settings, reader._model_copy = settings, copy
        reader._own, reader._idle_seconds = own, idle_seconds
        return reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def snapshot(self, timeout: float = 60) -> Snapshot | None:
        """The latest whole version read, or None if no model has been published.

        Only the first call waits. It raises TimeoutError, with the reason, if reading takes over `timeout`.
        """
        with self._lock:
            if self._closed.is_set():
                raise RefusedError("The reader is closed.")
            self._asked_at = time.monotonic()
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="rule-reader", daemon=True)
                self._thread.start()
        if not self._known.wait(timeout):
            reason = self._obstacle or f"topic {self._settings.kafka.rules_topic} is still being read"
            error = TimeoutError if self._obstacle else StillReadingError
            raise error(f"No whole version of the rules yet: {reason}.")
        return self._snapshot

    def recommend(
        self, basket: Iterable[str | int | None], limit: int = 5, only: NodeKind | None = None
    ) -> list[Recommendation]:
        """As `Model.recommend`, from the latest whole version; nothing before the first model."""
        snapshot = self.snapshot()
        return snapshot.recommend(basket, limit, only) if snapshot else []

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            thread = self._thread
        if thread:
            thread.join()

    def _run(self) -> None:
        while self._is_wanted():
            try:
                if self._own():
                    self._follow_own()
                else:
                    with ExitStack() as consumers:
                        self._follow_topics(consumers)
            except Exception as error:  # Were this thread to die, old rules would be served for ever.
                self._report(error)
                self._closed.wait(_RETRY_SECONDS)

    def _is_wanted(self) -> bool:
        """If not, the reader is as new, and the next question starts another thread."""
        with self._lock:
            if not self._is_idle():
                return True
            self._known.clear()
            self._thread = self._snapshot = None
            return False

    def _is_idle(self) -> bool:
        limit = min(self._idle_seconds, _MINER_IDLE_SECONDS) if self._own() else self._idle_seconds
        return self._closed.is_set() or time.monotonic() - self._asked_at > limit

    def _follow_own(self) -> None:
        while not self._is_idle() and (sent := self._own()):
            started = time.thread_time()
            if not self._snapshot or self._snapshot.version != sent.marker.version:
                self._show(Snapshot.of(sent))
            self._closed.wait(max(_pause_after(started), _POLL_SECONDS))

    def _follow_topics(self, consumers: ExitStack) -> None:
        def feed(topic: str) -> Feed:
            return Feed(consumers.enter_context(closing(new_consumer(self._settings))), topic)

        kafka = self._settings.kafka
        rules, assembly = feed(kafka.rules_topic), Assembly()
        models = self._model_copy or ModelFeed(feed(kafka.model_topic))
        rest_until = 0.0
        while not self._is_idle() and not self._own():
            for partition, key, record in rules.poll(_POLL_SECONDS):
                assembly.add(partition, key, record.value(), _version_of(record))
            if (now := time.monotonic()) < rest_until:
                continue
            try:
                newest = models.newest()
            except (RedisError, *UNAVAILABLE) as error:
                self._report(error)
                rest_until = now + _RETRY_SECONDS
                continue
            if not newest and not models.nothing_published:
                continue  # What to hold back depends on the last marker, which has not been read yet.
            started = time.thread_time()
            if snapshot := assembly.advance(newest, rules.unfinished, now):
                self._show(snapshot)
                rest_until = now + _pause_after(started)
            elif models.nothing_published and not (self._snapshot and len(assembly.held)):
                self._show(None)
            if assembly.seconds_stuck(now) > STUCK_SECONDS:
                raise UnreadableError(
                    f"topic {kafka.rules_topic} lacks part of the last version; "
                    "it must be compacted, and large enough for all the rules"
                )

    def _show(self, snapshot: Snapshot | None) -> None:
        self._snapshot, self._obstacle = snapshot, ""
        self._known.set()

    def _report(self, error: Exception) -> None:
        obstacle = error.args[0].str() if isinstance(error, KafkaException) else str(error)
        if obstacle != self._obstacle:
            expected = isinstance(error, (OSError, KafkaException, RedisError, *UNAVAILABLE))
            log.warning("Cannot follow the rules, and trying again: %s", obstacle, exc_info=not expected)
        self._obstacle = obstacle


def _pause_after(thread_time_before: float) -> float:
    work = time.thread_time() - thread_time_before
    return min(_SECONDS_PER_SECOND_OF_WORK * work, _LONGEST_PAUSE_SECONDS)


def _version_of(record: Message) -> int:
    """0 without a proper header, so that the record is never held back."""
    text = dict(record.headers() or ()).get(VERSION_HEADER)
    return int(text) if text and len(text) < 17 and text.isdigit() else 0

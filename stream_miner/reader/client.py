"""`RuleReader`: the published rules, followed in the background and used locally."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, Protocol, Self, Unpack

from confluent_kafka import KafkaException
from redis import RedisError

from stream_miner.errors import RefusedError
from stream_miner.mining.rules.recommend import Ids, Options, Recommendations
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.reader.versions import VersionFollower
from stream_miner.settings import KafkaSettings, Settings
from stream_miner.store.connection import UNAVAILABLE
from stream_miner.store.model_copy import ModelCopy

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.025
_RETRY_SECONDS = 1.0
_CLOSE_SECONDS = 2.0
# After so long without a request, the service's reader indexes no snapshot, and polls less often.
_REST_AFTER_SECONDS = 300.0
_RESTING_POLL_SECONDS = 0.2

# For how long a reader must be behind to count as stalled: with a known obstacle, and without.
_STALLED_SECONDS = 5.0
_STALLED_SILENTLY_SECONDS = 60.0

_OUTAGES = (KafkaException, RedisError, *UNAVAILABLE)


class StillReadingError(TimeoutError):
    """Nothing is known to be wrong: the first version is on its way."""


class Publishes(Protocol):
    snapshot: Snapshot | None


class RuleReader:
    """Follows a deployment's rules topic and model topic, and shows only whole versions.

        with RuleReader("localhost:9092") as reader:
            reader.recommend(["milk", "bread"])

    `client` and `oauth_cb` are passed to confluent-kafka. The reader connects at the first request, joins no
    consumer group, and answers from the last whole version through an outage. Threads may share it.
    """

    def __init__(
        self,
        bootstrap_servers: str,
        rules_topic: str = "rules",
        model_topic: str | None = None,
        client: Mapping[str, Any] | None = None,
        oauth_cb: Callable[..., Any] | str | None = None,
    ) -> None:
        given = {"model_topic": model_topic, "client": client, "oauth_cb": oauth_cb}
        kafka: dict[str, Any] = {"bootstrap_servers": bootstrap_servers, "rules_topic": rules_topic}
        kafka |= {name: value for name, value in given.items() if value}
        self._settings = Settings.model_construct(kafka=KafkaSettings.model_validate(kafka))
        self._model_copy: ModelCopy | None = None
        self._publisher: Callable[[], Publishes | None] = lambda: None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="rule-reader", daemon=True)
        self._snapshot: Snapshot | None = None
        self.can_answer = False  # Whether it holds a whole version, or knows that none has been published.
        self._rest_after = math.inf
        self._requested_at = -math.inf
        self._current_at = time.monotonic()  # When it last held the newest version.
        self._obstacle = ""

    @classmethod
    def for_service(
        cls, settings: Settings, copy: ModelCopy, publisher: Callable[[], Publishes | None] = lambda: None
    ) -> Self:
        """A reader that starts at once, and takes the marker and the taxonomy from Redis.

        While this process has a `publisher`, it shows what that last published, and reads no topic. Until
        the first such version it keeps the one that it holds: the publisher needs the memory.
        """
        reader = cls(settings.kafka.bootstrap_servers or "")
        reader._settings, reader._model_copy, reader._publisher = settings, copy, publisher
        reader._rest_after = _REST_AFTER_SECONDS
        reader._thread.start()
        return reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def stalled_seconds(self) -> float:
        """For how long the reader has failed to keep up with the newest version; 0 while it does."""
        behind = time.monotonic() - self._current_at
        return behind if behind > (_STALLED_SECONDS if self._obstacle else _STALLED_SILENTLY_SECONDS) else 0

    @property
    def stalled(self) -> str | None:
        """A sentence that says why, if the reader has stalled."""
        seconds = self.stalled_seconds
        return f"Following the rules has stalled for {seconds:.0f} s: {self._reason}." if seconds else None

    def snapshot(self, timeout: float = 60) -> Snapshot | None:
        """The latest whole version read, or None if no model has been published.

        Only the first call waits. It raises TimeoutError, with the reason, if reading takes over `timeout`.
        """
        with self._lock:
            if self._closed.is_set():
                raise RefusedError("The reader is closed.")
            was_resting = self._is_resting
            now = self._requested_at = time.monotonic()
            if self._thread.ident is None:
                self._current_at = now
                self._thread.start()
        if was_resting and (own := self._own()):
            self._snapshot = own
        while not self.can_answer:
            if time.monotonic() - now >= timeout:
                error = TimeoutError if self._obstacle else StillReadingError
                raise error(f"No whole version of the rules yet: {self._reason}.")
            time.sleep(_POLL_SECONDS / 2)
        return self._snapshot

    def recommend(
        self, basket: Ids, limit: int = 5, only: NodeKind | None = None, **options: Unpack[Options]
    ) -> Recommendations:
        """As `Model.recommend`, from the latest whole version; nothing before the first model."""
        return self.recommend_many([basket], limit, only, **options)[0]

    def recommend_many(
        self, baskets: Iterable[Ids], limit: int = 5, only: NodeKind | None = None, **options: Unpack[Options]
    ) -> list[Recommendations]:
        """As `Model.recommend_many`, all from one version."""
        if snapshot := self.snapshot():
            return snapshot.recommend_many(baskets, limit, only, **options)
        return [Recommendations() for _ in baskets]

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSE_SECONDS)  # A call to a broker that is down can take longer.

    @property
    def _is_resting(self) -> bool:
        return time.monotonic() - self._requested_at > self._rest_after

    @property
    def _poll_seconds(self) -> float:
        return _RESTING_POLL_SECONDS if self._is_resting else _POLL_SECONDS

    @property
    def _reason(self) -> str:
        return self._obstacle or f"topic {self._settings.kafka.rules_topic} is still being read"

    def _own(self) -> Snapshot | None:
        return (publisher.snapshot or self._snapshot) if (publisher := self._publisher()) else None

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                if snapshot := self._own():
                    self._show(snapshot, time.monotonic())
                    self._closed.wait(self._poll_seconds)
                else:
                    with ExitStack() as resources:
                        self._follow(VersionFollower(self._settings, self._model_copy, resources))
            except Exception as error:  # Were this thread to die, old rules would be served for ever.
                self._wait_out(error)

    def _follow(self, versions: VersionFollower) -> None:
        while not self._closed.is_set() and not self._own():
            now = time.monotonic()
            try:
                snapshot = versions.poll(self._poll_seconds)
            except _OUTAGES as error:
                self._wait_out(error)
                continue
            if snapshot or versions.is_emptied:
                self._show(snapshot, now)
            elif not versions.awaited:
                self._show(self._snapshot, now)

    def _show(self, snapshot: Snapshot | None, as_of: float) -> None:
        """Show what was newest at `as_of`."""
        if snapshot and snapshot is not self._snapshot and not self._is_resting:
            snapshot.recommend([])
        self._snapshot, self._obstacle = snapshot, ""
        self.can_answer, self._current_at = True, as_of

    def _wait_out(self, error: Exception) -> None:
        obstacle = error.args[0].str() if isinstance(error, KafkaException) else str(error)
        if obstacle != self._obstacle:
            expected = isinstance(error, (OSError, *_OUTAGES))
            log.warning("Cannot follow the rules, and trying again: %s", obstacle, exc_info=not expected)
        self._obstacle = obstacle
        self._closed.wait(_RETRY_SECONDS)

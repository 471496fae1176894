"""Tasks: steps that a thread repeats, with retries and back-off when a server fails."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException
from redis.exceptions import RedisError

from stream_miner.messages.decoding import DecoderUnavailableError
from stream_miner.service.context import BlockedError, Clock, Context, Timer
from stream_miner.settings import Settings
from stream_miner.store.connection import UNAVAILABLE, describe

# Failures that are retried. Any other exception stops the service.
RETRIABLE_ERRORS = (
    KafkaException,
    RedisError,
    *UNAVAILABLE,
    BlockedError,
    DecoderUnavailableError,
    ConnectionError,
)

_FENCED = (KafkaError._FENCED, KafkaError.PRODUCER_FENCED, KafkaError.INVALID_PRODUCER_EPOCH)

FIRST_RETRY_SECONDS = 0.1
LAST_RETRY_SECONDS = 1.0

PAUSE_SECONDS = 0.025  # Between a thread's rounds of its tasks.
IDLE_PAUSE_SECONDS = 0.3  # The longest that a basket waits for the miner of an idle instance.
_IDLE_AFTER_SECONDS = 5.0

log = logging.getLogger(__name__)


def explain(error: Exception, settings: Settings) -> str:
    """A sentence for a retriable error, with the server's address."""
    if isinstance(error, KafkaException) and error.args[0].code() in _FENCED:
        return "Kafka has fenced this miner, as another has taken over. Its last version was not published."
    if isinstance(error, KafkaException):
        return f"Kafka at {settings.kafka.bootstrap_servers} is unreachable or refuses: {error.args[0].str()}"
    if isinstance(error, (RedisError, *UNAVAILABLE)):
        return f"Redis at {describe(settings.redis)} is unreachable or refuses: {error}"
    return str(error)


class Task:
    def __init__(
        self, name: str, step: Callable[[], object], context: Context, every_seconds: float = 0
    ) -> None:
        self.name = name
        self.problem: str | None = None  # Why the last attempt failed, if it did.
        self._step, self._context, self._every_seconds = step, context, every_seconds
        self._next_attempt = Timer(context.clock)
        self._retry_seconds = FIRST_RETRY_SECONDS

    def attempt(self) -> bool:
        """Take the step if it is due. True if the step asks to be taken again without a pause."""
        if not self._next_attempt.due:
            return False
        try:
            eager = self._step()
        except RETRIABLE_ERRORS as error:
            self.problem = explain(error, self._context.settings)
            log.error(self.problem)
            self._context.metrics.errors.labels(self.name).inc()
            self._next_attempt.restart(self._retry_seconds)
            self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)
            return False
        if self.problem:
            log.info("The %s task no longer fails.", self.name)
        self.problem, self._retry_seconds = None, FIRST_RETRY_SECONDS
        self._next_attempt.restart(self._every_seconds)
        return eager is True


class Activity:
    """An instance is idle when nothing has happened for a while, and then looks for work less often."""

    def __init__(self, clock: Clock) -> None:
        self._idle = Timer(clock, _IDLE_AFTER_SECONDS)

    @property
    def is_idle(self) -> bool:
        return self._idle.due

    def note(self) -> None:
        self._idle.restart(_IDLE_AFTER_SECONDS)


@dataclass(frozen=True)
class TaskLoop:
    """The tasks of one thread."""

    tasks: list[Task]
    idle_pause_seconds: float = IDLE_PAUSE_SECONDS
    close: Callable[[], None] | None = None  # Its last step, for which a process that stops waits.

    def run(self, activity: Activity, until: threading.Event) -> None:
        while not until.is_set():
            if not [task for task in self.tasks if task.attempt()]:
                until.wait(self.idle_pause_seconds if activity.is_idle else PAUSE_SECONDS)

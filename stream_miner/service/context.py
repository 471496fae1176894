"""The clock and the clients that the service uses, in one object, so that a simulation can replace them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from stream_miner import cluster
from stream_miner.kafka.reading import GroupReader, Reader
from stream_miner.kafka.topics import Topics
from stream_miner.kafka.writing import DeadLetters, Transactions
from stream_miner.mining.counting.counter import Workers
from stream_miner.service.metrics import Metrics
from stream_miner.settings import Settings
from stream_miner.store.connection import Client
from stream_miner.store.store import Store


class BlockedError(Exception):
    """Work cannot go on until an operator does what the message says. It is tried again meanwhile."""


class Clock(Protocol):
    def time(self) -> float: ...
    def monotonic(self) -> float: ...
    def process_time(self) -> float: ...


class Timer:
    """Due after `seconds`, and then a given time after each restart."""

    def __init__(self, clock: Clock, seconds: float = 0) -> None:
        self._clock = clock
        self.restart(seconds)

    @property
    def due(self) -> bool:
        return self._clock.monotonic() >= self._due_at

    def restart(self, seconds: float) -> None:
        self._due_at = self._clock.monotonic() + seconds


class Stopwatch:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._started, self._cpu_at_start = clock, clock.monotonic(), clock.process_time()

    @property
    def seconds(self) -> float:
        return self._clock.monotonic() - self._started

    @property
    def busy_seconds(self) -> float:
        """Without the time in which the process only waited, for a server or for a core."""
        return min(self.seconds, self._clock.process_time() - self._cpu_at_start)


@dataclass(frozen=True)
class Context:
    settings: Settings
    clock: Clock
    metrics: Metrics
    store: Store
    topics: Topics
    new_reader: Callable[[], Reader]
    new_group_reader: Callable[[], GroupReader]
    new_transactions: Callable[[], Transactions]
    new_dead_letters: Callable[[], DeadLetters]

    def new_workers(self) -> Workers | None:
        """For one engine. Raises ValueError if the scheduler's address is malformed, or Dask is missing."""
        scheduler = self.settings.cluster.scheduler
        return cluster.connect(scheduler) if scheduler else None

    @classmethod
    def real(cls, settings: Settings, redis: Client) -> "Context":
        return cls(
            settings,
            time,
            Metrics(),
            Store(redis, settings.name),
            Topics(settings),
            partial(Reader, settings),
            partial(GroupReader, settings),
            partial(Transactions, settings),
            partial(DeadLetters, settings),
        )

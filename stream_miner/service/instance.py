"""One instance of the service: its tasks, grouped by thread, and what it says of itself."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import msgspec

from stream_miner.kafka.topics import Extent, Partition
from stream_miner.kafka.wanted import input_names
from stream_miner.service.backfill import Backfill
from stream_miner.service.context import Context
from stream_miner.service.ingest import Ingest
from stream_miner.service.leadership import LeaderTerm, MinerRole
from stream_miner.service.tasks import RETRIABLE_ERRORS, Task
from stream_miner.store.memory import read_memory
from stream_miner.store.records import Report, State

Role = Literal["all", "ingest", "miner"]

WATCH_REDIS_SECONDS = 0.1
WATCH_KAFKA_SECONDS = 1.0

# In this order, so that rules reach the topic before the checkpoint is written.
_TERM_STEPS = (LeaderTerm.mine, LeaderTerm.publish, LeaderTerm.announce, LeaderTerm.save, LeaderTerm.sweep)


@dataclass
class _Seen:
    state: State | None = None
    lag: int | None = None


class Instance:
    """Polling and renewing the lease have threads of their own, so neither waits for mining."""

    def __init__(self, context: Context, role: Role) -> None:
        self._context, self._role, self._seen = context, role, _Seen()
        self._backfill = Backfill(context)
        self.miner = MinerRole(context, self._backfill) if role != "ingest" else None
        self.ingest = Ingest(context, self._holds_lease) if role != "miner" else None
        self._redis_watch = Task("watch-redis", self._watch_redis, context, WATCH_REDIS_SECONDS)
        self._kafka_watch = Task("watch-kafka", self._watch_kafka, context, WATCH_KAFKA_SECONDS)
        self.threads = {task.name: [task] for task in (self._redis_watch, self._kafka_watch)}
        self.threads["watch-kafka"].append(Task("backfill", self._aim_backfill, context))
        if self.ingest:
            self.threads["ingest"] = [Task("ingest", self.ingest.step, context)]
        if miner := self.miner:
            renew_seconds = min(0.5, context.settings.lease.seconds / 4)
            self.threads["lease"] = [Task("lease", miner.lease.step, context, renew_seconds)]
            steps = [Task(step.__name__, partial(miner.run, step), context) for step in _TERM_STEPS]
            self.threads["miner"] = [Task("restore", miner.follow_lease, context), *steps]

    @property
    def kafka_is_down(self) -> bool:
        return self._kafka_watch.problem is not None

    def ready(self) -> bool:
        state = self._seen.state
        return (
            state is not None
            and self._backfill.is_done(state)
            and (self.ingest is None or self.ingest.checked)
            and (self.miner is None or self.miner.has_settled)
            and not self.problems()
        )

    def status(self) -> dict[str, Any]:
        """Read from Redis just now, or as last seen while Redis does not answer."""
        state = self._seen.state
        if not self._redis_watch.problem:
            with suppress(*RETRIABLE_ERRORS):
                state = self._context.store.state()
        report = state.report if state else Report()
        paused, mapping_warnings = (
            (self.ingest.paused, self.ingest.decoder.warnings) if self.ingest else (None, [])
        )
        problems = [*self.problems(), report.failure, *report.warnings, *mapping_warnings]
        return {
            "name": self._context.settings.name,
            "role": self._role,
            "ready": self.ready(),
            "mining": bool(self.miner and self.miner.term),
            "miner": state and state.miner,
            "baskets_ingested": state.head.baskets if state else 0,
            "lag": self._seen.lag,
            "journal_bytes": state.backlog_bytes if state else 0,
            "model": msgspec.to_builtins(state and state.published),
            "awaiting": paused or awaited_by(state),
            "problems": [problem for problem in problems if problem],
        }

    def export_gauges(self) -> None:
        """Have the gauges that describe the present read it when they are scraped."""
        metrics, seen = self._context.metrics, self._seen
        metrics.ready.set_function(self.ready)
        metrics.miner_active.set_function(lambda: bool(self.miner and self.miner.term))
        metrics.mapping_warnings.set_function(lambda: len(self.ingest.decoder.warnings) if self.ingest else 0)
        metrics.mining_failed.set_function(lambda: bool(seen.state and seen.state.report.failure))
        metrics.journal_bytes.set_function(lambda: seen.state.backlog_bytes if seen.state else 0)
        metrics.checkpoint_bytes.set_function(lambda: seen.state.checkpoint_bytes if seen.state else 0)
        metrics.rules.set_function(partial(self._published, "rules", 0))
        metrics.model_baskets.set_function(partial(self._published, "baskets", 0))
        now = self._context.clock.time
        metrics.model_age.set_function(lambda: now() - self._published("published_at", math.nan))
        metrics.exact_age.set_function(lambda: now() - self._published("exact_at", math.nan))

    def _holds_lease(self) -> bool:
        return bool(self.miner and self.miner.lease.token)

    def _published(self, field: str, default: float) -> float:
        state = self._seen.state
        return getattr(state and state.published, field, default)

    def problems(self) -> list[str]:
        tasks = (task for tasks in self.threads.values() for task in tasks)
        return list(dict.fromkeys(filter(None, (task.problem for task in tasks))))

    def _watch_redis(self) -> None:
        self._seen.state = self._context.store.state()
        if memory := read_memory(self._context.store.keys.client):
            self._context.metrics.redis_bytes.set(memory.used_bytes)

    def _aim_backfill(self) -> None:
        if state := self._seen.state:
            self._backfill.aim(state)

    def _watch_kafka(self) -> None:
        extents = self._context.topics.extents(input_names(self._context.settings))
        lags = lag_by_topic(self._seen.state, extents)
        for topic, lag in lags.items():
            self._context.metrics.lag.labels(topic).set(lag)
        self._seen.lag = sum(lags.values())


def awaited_by(state: State | None) -> str | None:
    """What the deployment as a whole is waiting for."""
    if state is None:
        return "Waiting for ingest to start."
    if not state.miner:
        return "Waiting for a miner to take the lease."
    if not (state.published or state.report.awaiting or state.report.failure):
        return "Waiting for the miner to mine and publish its first model."
    return state.report.awaiting


def lag_by_topic(state: State | None, extents: Mapping[Partition, Extent]) -> dict[str, int]:
    """The offsets of each input topic that are not journalled yet."""
    cursors = state.cursors if state else {}
    lags: Counter[str] = Counter()
    for partition, extent in extents.items():
        offset = cursors[partition].offset if partition in cursors else extent.start
        lags[partition[0]] += max(0, extent.end - offset)
    return dict(lags)

"""One instance of the service: its tasks, grouped by thread, and its status."""

import math
import threading
from contextlib import suppress
from functools import partial, reduce
from typing import Any, Literal

import msgspec

from stream_miner.reader.client import RuleReader
from stream_miner.service.admission import Admission
from stream_miner.service.backfill import Backfill
from stream_miner.service.context import Context
from stream_miner.service.ingest import Ingest, reason_to_pause
from stream_miner.service.lag import LagWatch
from stream_miner.service.leadership import LeaderTerm, MinerRole
from stream_miner.service.publisher import Publisher
from stream_miner.service.question_relay import QuestionRelay
from stream_miner.service.tasks import PAUSE_SECONDS, RETRIABLE_ERRORS, Activity, Task, TaskLoop
from stream_miner.service.warm_up import warm_up
from stream_miner.store.lease import instance_name
from stream_miner.store.memory import read_memory
from stream_miner.store.model_copy import ModelCopy
from stream_miner.store.records import MinerReport, State
from stream_miner.store.roster import Roster

Role = Literal["all", "ingest", "miner"]

WATCH_REDIS_SECONDS = 0.1
WATCH_KAFKA_SECONDS = 1.0
WATCH_MEMORY_SECONDS = 1.0
ROSTER_SECONDS = 1.0
IDLE_WATCH_SECONDS = 2.0

# In this order, so that rules reach the topic before the checkpoint is written.
_TERM_STEPS = (LeaderTerm.mine, LeaderTerm.publish, LeaderTerm.announce, LeaderTerm.save, LeaderTerm.sweep)


class Instance:
    """Polling and renewing the lease have threads of their own, so neither waits for mining."""

    def __init__(self, context: Context, role: Role) -> None:
        self._context, self._role, self._name = context, role, instance_name()
        self._state: State | None = None  # As last seen.
        self._reader: RuleReader | None = None
        self._is_cold = False  # Whether some kernels have yet to be compiled or loaded.
        self._is_paused = self._has_started = False
        self._disagreements: list[str] = []
        self.activity = Activity(context.clock)
        self._admission = Admission(context.settings, context.store, context.topics)
        self._backfill, self._lag, self._roster = (
            Backfill(context),
            LagWatch(context),
            Roster(context.store.keys),
        )
        self.miner = MinerRole(context, self._backfill, self._admission) if role != "ingest" else None
        self.ingest = (
            Ingest(context, self._admission, self.activity, self._holds_lease) if role != "miner" else None
        )
        self._redis_watch = Task("watch-redis", self._watch_redis, context, WATCH_REDIS_SECONDS)
        self._kafka_watch = Task("watch-kafka", self._watch_kafka, context, WATCH_KAFKA_SECONDS)
        slower = [
            Task("watch-memory", self._watch_memory, context, WATCH_MEMORY_SECONDS),
            Task("roster", self._sign_roster, context, ROSTER_SECONDS),
        ]
        backfill = Task("backfill", self._prepare_backfill, context)
        self.threads = {
            "watch-redis": TaskLoop([self._redis_watch, *slower], IDLE_WATCH_SECONDS),
            "watch-kafka": TaskLoop([self._kafka_watch, backfill], IDLE_WATCH_SECONDS),
        }
        if ingest := self.ingest:
            self.threads["ingest"] = TaskLoop([Task("ingest", ingest.step, context)], close=ingest.close)
        if miner := self.miner:
            renew_seconds = min(0.5, context.settings.lease.seconds / 4)
            self.threads["lease"] = TaskLoop([Task("lease", miner.keep_lease, context, renew_seconds)])
            steps = [Task(step.__name__, partial(miner.run, step), context) for step in _TERM_STEPS]
            restore = Task("restore", miner.follow_lease, context)
            self.threads["miner"] = TaskLoop([restore, *steps], close=miner.close)

    @property
    def kafka_is_down(self) -> bool:
        return self._kafka_watch.problem is not None

    def take_requests(self) -> tuple[RuleReader, QuestionRelay]:
        """Start what answers requests. Readiness then also waits for the reader, and for `warm_up`."""
        context, copy = self._context, ModelCopy(self._context.store.keys)
        self._is_cold = True
        self._reader = reader = RuleReader.for_service(context.settings, copy, self._publisher)
        context.metrics.reader_stalled.set_function(lambda: reader.stalled_seconds)
        relay = QuestionRelay(context, self.leading)
        self.threads["relay"] = TaskLoop([Task("relay", relay.serve, context)])
        return reader, relay

    def warm_up(self, stop: threading.Event) -> None:
        """Waits until it has caught up: Numba compiles one kernel at a time, and the rules come first."""
        while not self.has_started():
            if stop.wait(PAUSE_SECONDS):
                return
        warm_up(self._context.settings.mining)
        self._is_cold = False

    def ready(self) -> bool:
        return self.has_started() and not self._preparation

    def has_started(self) -> bool:
        """Whether it has caught up once. No outage takes that back, since it can still answer."""
        state = self._state
        self._has_started = self._has_started or (
            state is not None
            and self._backfill.is_done(state)
            and (self.ingest is None or self.ingest.checked)
            and (self.miner is None or self.miner.has_settled)
            and not self._task_problems()
        )
        return self._has_started

    def problems(self) -> list[str]:
        """What keeps this instance from its work."""
        return self._task_problems() + self._lag.problems

    def status(self) -> dict[str, Any]:
        """Read from Redis just now, or as last seen while Redis does not answer."""
        state = self._state
        if not self._redis_watch.problem:
            with suppress(*RETRIABLE_ERRORS):
                state = self._context.store.state()
        report = state.report if state else MinerReport()
        warnings = *self._input_warnings(), *self._disagreements, self._reader and self._reader.stalled
        return {
            "name": self._context.settings.name,
            "role": self._role,
            "ready": self.ready(),
            "mining": bool(self.miner and self.miner.term),
            "miner": state and state.miner,
            "baskets_ingested": state.head.baskets if state else 0,
            "late_baskets": report.late_baskets,
            "lag": self._lag.lag,
            "journal_bytes": state.backlog_bytes if state else 0,
            "model": msgspec.to_builtins(state and state.published),
            "awaiting": (self.ingest and self.ingest.paused) or awaited_by(state) or self._preparation,
            "problems": list(filter(None, [*self.problems(), *report.problems, *warnings])),
        }

    def export_gauges(self) -> None:
        """Have the gauges that describe the present read it when they are scraped."""
        metrics, now, stored = self._context.metrics, self._context.clock.time, self._stored
        metrics.ready.set_function(self.ready)
        metrics.problems.set_function(lambda: len(self.problems()))
        metrics.stalled_partitions.set_function(lambda: len(self._lag.problems))
        metrics.disagreements.set_function(lambda: len(self._disagreements))
        metrics.miner_active.set_function(lambda: bool(self.miner and self.miner.term))
        metrics.mapping_warnings.set_function(lambda: len(self._input_warnings()))
        metrics.mining_failed.set_function(lambda: bool(stored("report", "failure")))
        metrics.model_shortened.set_function(lambda: bool(stored("report", "shortened")))
        metrics.late_baskets.set_function(lambda: stored("report", "late_baskets") or 0)
        metrics.journal_bytes.set_function(lambda: stored("backlog_bytes") or 0)
        metrics.checkpoint_bytes.set_function(lambda: stored("checkpoint_bytes") or 0)
        metrics.rules.set_function(lambda: stored("published", "rules") or 0)
        metrics.model_baskets.set_function(lambda: stored("published", "baskets") or 0)
        metrics.model_age.set_function(lambda: now() - (stored("published", "published_at") or math.nan))
        metrics.exact_age.set_function(lambda: now() - (stored("published", "exact_at") or math.nan))

    def leave_roster(self) -> None:
        if self._admission.admitted:
            self._roster.leave(self._name)

    @property
    def _preparation(self) -> str | None:
        """What remains to do before requests are answered, and at once."""
        if self._reader and not self._reader.can_answer:
            return "Reading the published rules."
        return "Loading kernels. A first start compiles them, in about a minute." if self._is_cold else None

    def leading(self) -> LeaderTerm | None:
        """This instance's term, while it holds the lease."""
        term = self.miner and self.miner.term
        return term if self.miner and term and term.token == self.miner.lease.token else None

    def _publisher(self) -> Publisher | None:
        return term.publisher if (term := self.leading()) else None

    def _stored(self, *path: str) -> Any:
        """A field of the state as last seen, or None."""
        return reduce(lambda value, name: getattr(value, name, None), path, self._state)

    def _holds_lease(self) -> bool:
        return bool(self.miner and self.miner.lease.token)

    def _task_problems(self) -> list[str]:
        tasks = (task for loop in self.threads.values() for task in loop.tasks)
        return list(dict.fromkeys(filter(None, (task.problem for task in tasks))))

    def _input_warnings(self) -> list[str]:
        return self.ingest.batcher.warnings if self.ingest else []

    def _watch_redis(self) -> None:
        before, self._state = self._state, self._context.store.state()
        # Readiness is asked first, so that it is noted before an outage, even if nobody else asks.
        if not self.ready() or self.problems() or _progress(before) != _progress(self._state):
            self.activity.note()

    def _watch_memory(self) -> None:
        context, state = self._context, self._state
        if memory := read_memory(context.store.keys.client):
            context.metrics.redis_bytes.set(memory.used_bytes)
        self._is_paused = bool(state and reason_to_pause(context.settings, state, memory))

    def _sign_roster(self) -> None:
        if self._admission.admitted:
            tables = self._context.settings.model_dump(mode="json", include={"mining", "wave", "publish"})
            flat = {f"{table}.{name}": value for table in tables for name, value in tables[table].items()}
            self._roster.sign(self._name, flat)
            self._disagreements = self._roster.disagreements()

    def _prepare_backfill(self) -> None:
        if state := self._state:
            self._admission.check(state)
            self._backfill.fetch_ends(state)

    def _watch_kafka(self) -> None:
        self._lag.look(self._state, self._is_paused)


def _progress(state: State | None) -> object:
    return state and (state.head, state.published, state.miner, state.purge_request)


def awaited_by(state: State | None) -> str | None:
    """What the deployment as a whole is waiting for."""
    if state is None:
        return "Waiting for ingest to start."
    if not state.miner:
        return "Waiting for a miner to take the lease."
    if not (state.published or state.report.awaiting or state.report.failure):
        return "Waiting for the miner to mine and publish its first model."
    return state.report.awaiting

"""The service as a process: its threads, its HTTP server, and how it stops."""

import ctypes
import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from stream_miner.errors import RefusedError
from stream_miner.service.context import Context
from stream_miner.service.instance import Instance, Role
from stream_miner.service.tasks import (
    IDLE_PAUSE_SECONDS,
    LAST_RETRY_SECONDS,
    PAUSE_SECONDS,
    RETRIABLE_ERRORS,
    explain,
)
from stream_miner.settings import Settings
from stream_miner.store.connection import Client, connect
from stream_miner.web.operations import operations_routes
from stream_miner.web.questions import question_routes
from stream_miner.web.server import HttpServer

# Under the 30 seconds after which Kubernetes kills. Leaving in mid-step loses nothing.
DRAIN_SECONDS = 25.0

_TRIM_SECONDS = 2.0

log = logging.getLogger(__name__)


def serve(settings: Settings, role: Role, stop: threading.Event) -> bool:
    """Run until `stop` is set or a fault that cannot pass is logged. False after such a fault.

    Raises RefusedError or OSError if it cannot start. Threads that did not end in time are left running.
    """
    redis = _connect(settings, stop)
    if redis is None:
        return True
    context = Context.real(settings, redis)
    instance = Instance(context, role)
    threads = _Threads(settings, stop)
    reader, relay = instance.take_requests()
    with closing(reader):
        instance.export_gauges()
        registry = context.metrics.registry
        operations = operations_routes(instance.status, instance.ready, threads.healthy, registry)
        operations.include_router(question_routes(relay.submit, settings.questions))
        server = HttpServer(settings.http, operations, reader.snapshot)
        server.start()
        log.info("%s runs as %s, with HTTP on %s:%d.", settings.name, role, settings.http.host, server.port)
        threads.start("warm-up", partial(instance.warm_up, stop))
        _run(instance, threads, stop)
        server.stop()
    log.info("Stopped.")
    return threads.healthy()


def _run(instance: Instance, threads: "_Threads", stop: threading.Event) -> None:
    drained = threading.Event()
    draining = []
    for name, loop in instance.threads.items():
        if loop.close:
            draining.append(threads.start(name, partial(loop.run, instance.activity, stop), loop.close))
        else:  # The lease is renewed until the miner has finished what it is doing.
            threads.start(name, partial(loop.run, instance.activity, drained))
    threads.start("trim", partial(_trim_memory, instance, drained))
    while not stop.is_set():
        # A signal handler sets `stop`, and would deadlock with `stop.wait()` here.
        time.sleep(IDLE_PAUSE_SECONDS if instance.activity.is_idle else PAUSE_SECONDS)
    deadline = time.monotonic() + DRAIN_SECONDS
    while (
        any(thread.is_alive() for thread in draining)
        and time.monotonic() < deadline
        and not instance.kafka_is_down
    ):
        time.sleep(PAUSE_SECONDS)
    drained.set()
    with suppress(*RETRIABLE_ERRORS):
        instance.leave_roster()
    if instance.miner:
        with suppress(*RETRIABLE_ERRORS, RefusedError):
            instance.miner.lease.resign()


def _trim_memory(instance: Instance, until: threading.Event) -> None:
    """glibc keeps what a thread has freed for that thread, and several take turns at a large model."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    while trim and not until.wait(_TRIM_SECONDS):
        if not instance.activity.is_idle:
            trim(0)


class _Threads:
    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self._settings, self._stop = settings, stop
        self._faults: set[str] = set()

    def healthy(self) -> bool:
        return not self._faults

    def start(self, name: str, *steps: Callable[[], None]) -> threading.Thread:
        """After a fault the later steps are not taken, as what the thread holds may be half changed."""
        thread = threading.Thread(target=self._work, args=steps, name=name, daemon=True)
        thread.start()
        return thread

    def _work(self, *steps: Callable[[], None]) -> None:
        try:
            for step in steps:
                step()
        except RETRIABLE_ERRORS as error:
            log.warning("While stopping: %s", explain(error, self._settings))
        except Exception as error:
            if str(error) not in self._faults:
                self._faults.add(str(error))
                log.critical("Stopping: %s", error, exc_info=not isinstance(error, RefusedError))
            self._stop.set()


def _connect(settings: Settings, stop: threading.Event) -> Client | None:
    while not stop.is_set():
        try:
            return connect(settings.redis)
        except RETRIABLE_ERRORS as error:
            log.error(explain(error, settings))
            time.sleep(LAST_RETRY_SECONDS)
    return None

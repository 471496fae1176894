"""The HTTP server on a free port, with state that a test sets."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
from prometheus_client import CollectorRegistry, Counter

from stream_miner import Miner
from stream_miner.questions.view import HistoryView
from stream_miner.settings import HttpSettings, QuestionSettings
from stream_miner.web.desk import Desk, Versioned
from stream_miner.web.operations import operations_routes
from stream_miner.web.questions import HANDLERS, question_routes
from stream_miner.web.server import HttpServer


@contextmanager
def serving(snapshot=None, history=None, questions=None, **http):
    """Yields the state, with `client` and `url`. An exception as `snapshot` is raised to whoever asks."""
    status = {"name": "corner-shop", "lag": 0, "model": None, "awaiting": None, "problems": []}
    state = SimpleNamespace(snapshot=snapshot, status=status, ready=True, healthy=True)
    questions = questions or QuestionSettings()
    history = history or Versioned(1, HistoryView.of(Miner().engine))
    registry = CollectorRegistry()
    Counter("baskets", "Baskets.", registry=registry).inc(3)

    def publish(published):
        state.snapshot = published
        state.status |= {"model": {"version": published.version}}

    state.publish, state.thawed = publish, threading.Event()
    state.thawed.set()

    def rules(timeout):
        state.thawed.wait()  # On the event loop, so that the whole server stands still.
        if isinstance(state.snapshot, Exception):
            raise state.snapshot
        return state.snapshot

    callbacks = (lambda: state.status, lambda: state.ready, lambda: state.healthy)
    routes, desk = (
        operations_routes(*callbacks, registry),
        Desk(questions, HANDLERS, lambda: history),
    )
    routes.include_router(question_routes(desk.submit, questions))
    state.server = HttpServer(HttpSettings(**{"port": 0} | http), routes, rules)
    state.server.start()
    state.url = f"http://127.0.0.1:{state.server.port}"
    try:
        with httpx.Client(base_url=state.url, trust_env=False, timeout=60) as state.client:
            state.get = lambda path, **query: state.client.get(path, params=query).raise_for_status().json()
            yield state
    finally:
        state.server.stop()

"""The HTTP server on a free port, with state that a test sets."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
from prometheus_client import CollectorRegistry, Counter

from stream_miner.settings import HttpSettings
from stream_miner.web.operations import operations_routes
from stream_miner.web.server import HttpServer


@contextmanager
def serving(snapshot=None, **http):
    """Yields the state, with `client` and `url`. An exception as `snapshot` is raised to whoever asks."""
    status = {"name": "corner-shop", "lag": 0, "model": {"published_at": time.time()}, "problems": []}
    state = SimpleNamespace(snapshot=snapshot, status=status, ready=True, healthy=True)
    registry = CollectorRegistry()
    Counter("baskets", "Baskets.", registry=registry).inc(3)

    def rules(timeout):
        if isinstance(state.snapshot, Exception):
            raise state.snapshot
        return state.snapshot

    callbacks = (lambda: state.status, lambda: state.ready, lambda: state.healthy)
    state.server = HttpServer(
        HttpSettings(**{"port": 0} | http), operations_routes(*callbacks, registry), rules
    )
    state.server.start()
    state.url = f"http://127.0.0.1:{state.server.port}"
    try:
        with httpx.Client(base_url=state.url, trust_env=False, timeout=60) as state.client:
            state.get = lambda path, **query: state.client.get(path, params=query).raise_for_status().json()
            yield state
    finally:
        state.server.stop()

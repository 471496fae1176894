"""The paths for whoever runs the service: health, readiness, status and metrics."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest


def operations_routes(
    status: Callable[[], dict[str, Any]],
    ready: Callable[[], bool],
    healthy: Callable[[], bool],
    registry: CollectorRegistry,
) -> APIRouter:
    """`ready` and `healthy` must not block; `status` is called from worker threads."""
    router = APIRouter(tags=["operations"])

    # The probes are coroutines, so that they never queue for a worker thread behind slower requests.
    @router.get("/healthz", response_class=PlainTextResponse, responses={503: {"description": "Unhealthy"}})
    async def health() -> Response:
        """Whether this instance is working or should be restarted."""
        return PlainTextResponse("ok\n") if healthy() else PlainTextResponse("unhealthy\n", 503)

    @router.get("/readyz", response_class=PlainTextResponse, responses={503: {"description": "Not ready"}})
    async def readiness() -> Response:
        """Whether this instance has read its inputs and the rules, and so can answer."""
        return PlainTextResponse("ready\n") if ready() else PlainTextResponse("not ready\n", 503)

    @router.get("/status")
    def current_status() -> dict[str, Any]:
        """Baskets ingested, the last model published, and what is awaited."""
        return status()

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """Metrics in Prometheus' text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return router

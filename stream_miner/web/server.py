"""The service's HTTP server, on a thread of its own."""

import ipaddress
import logging
import socket
import threading
from importlib.metadata import version

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from stream_miner.settings import HttpSettings
from stream_miner.web.access import AccessGuard
from stream_miner.web.answers import SnapshotSource
from stream_miner.web.api import rule_routes
from stream_miner.web.page import page_routes
from stream_miner.web.recommend import recommend_routes

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 2**20
_SHUTDOWN_SECONDS = 2
_UNREAD = "The rules could not be read in time"


class HttpServer:
    def __init__(self, settings: HttpSettings, operations: APIRouter, rules: SnapshotSource) -> None:
        self._settings = settings
        self._app = FastAPI(
            title="Stream Miner",
            version=version("stream-miner"),
            docs_url=None,  # FastAPI's pages of documentation would load their scripts from elsewhere.
            redoc_url=None,
            max_body_size=MAX_BODY_BYTES,
            exception_handlers={RequestValidationError: _explain_refusal},
        )
        self._app.include_router(operations)
        for routes in (rule_routes, recommend_routes):
            self._app.include_router(routes(rules), tags=["rules"], responses={503: {"description": _UNREAD}})
        self._app.include_router(page_routes())
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None
        self.port = settings.port

    def start(self) -> None:
        """Listen, or raise OSError. With port 0, `port` then has the one that the system chose."""
        listener = self._listen()
        address, self.port = listener.getsockname()[:2]
        on_loopback = ipaddress.ip_address(address).is_loopback
        token = self._settings.token.get_secret_value() if self._settings.token else None
        if not on_loopback and not token:
            log.warning("Listening beyond loopback without http.token: only health and metrics are served.")
        config = uvicorn.Config(
            AccessGuard(self._app, token, on_loopback),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        self._running = server, thread

    def stop(self) -> None:
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join(_SHUTDOWN_SECONDS + 1)
            self._running = None

    def _listen(self) -> socket.socket:
        host, port = self._settings.host, self._settings.port
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            raise OSError(f"Cannot listen on http.host {host}, http.port {port}: {error.strerror}") from error
        # Connections inherit this. asyncio sets it only on sockets it made, and each reply would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


async def _explain_refusal(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer without the input, which it quotes even when JSON cannot hold it."""
    faults = [{name: fault[name] for name in ("loc", "msg", "type")} for fault in error.errors()]
    return JSONResponse({"detail": faults}, 422)

"""Who may ask: health and metrics are open, the rest needs the token, or loopback if there is no token."""

import base64
import hmac
import ipaddress

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from stream_miner.web.assets import read_asset

OPEN_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})


class AccessGuard:
    """ASGI middleware, so that no route can be added without it."""

    def __init__(self, app: ASGIApp, token: str | None, on_loopback: bool) -> None:
        self._app = app
        self._token = token.encode() if token else None
        self._on_loopback = on_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["path"] in OPEN_PATHS else self._refusal(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        if self._token:
            if hmac.compare_digest(_offered_token(headers.get("authorization", "")), self._token):
                return None
            detail = "Send http.token as a bearer token, or as the password with any user name."
            # A challenge for Basic makes a browser ask for the password, and send it with the page's calls.
            challenge = {"WWW-Authenticate": 'Basic realm="Stream Miner"'}
            if "text/html" in headers.get("accept", ""):
                return HTMLResponse(read_asset("sign-in.html"), 401, challenge)
            return JSONResponse({"detail": detail}, 401, challenge)
        if not self._on_loopback:
            return JSONResponse({"detail": "Set http.token to serve this path beyond loopback."}, 403)
        if not _names_loopback(headers.get("host", "localhost")):
            # Otherwise any web site could point its own name at 127.0.0.1 and read the answers.
            return JSONResponse({"detail": "Set http.token to be reached under another host name."}, 403)
        return None


def _offered_token(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode("latin-1")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return b""


def _names_loopback(host_header: str) -> bool:
    host = host_header[1:].partition("]")[0] if host_header.startswith("[") else host_header.partition(":")[0]
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

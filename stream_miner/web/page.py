"""The live page at `/`."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from stream_miner.web.assets import CHART_LIBRARY, SCRIPTS, STYLE, page_html, read_asset

_SCRIPTS = ("source-live.js", *SCRIPTS)
# The chart library sets styles from script.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'"


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def page() -> Response:
        scripts = "\n".join(f'<script src="static/{name}"></script>' for name in _SCRIPTS)
        # The tables need not wait for the chart library, which is by far the largest file.
        scripts += f'\n<script async src="static/{CHART_LIBRARY}"></script>'
        return HTMLResponse(page_html(_POLICY, f'<link rel="stylesheet" href="static/{STYLE}">', scripts))

    @router.get("/static/{name}")
    def asset(name: str) -> Response:
        if name not in (STYLE, CHART_LIBRARY, *_SCRIPTS):
            raise HTTPException(404)
        caching = {"Cache-Control": "private, max-age=86400" if name == CHART_LIBRARY else "no-cache"}
        return Response(read_asset(name), 200, caching, "text/css" if name == STYLE else "text/javascript")

    return router

"""The live page at `/`."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from stream_miner.web.assets import CHART_LIBRARY, STYLE, modules_of, page_html, read_asset

_ENTRY = "live.js"
# The chart library sets styles from script.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'"
_FALLBACK = """<p>This page needs JavaScript. If it is on, and this stays, reload the page.
Without it, you can <a href="export">download the rules</a> for a spreadsheet.</p>"""


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def page() -> Response:
        scripts = [
            *(f'<link rel="modulepreload" href="static/{name}">' for name in modules_of(_ENTRY)),
            f'<script type="text/plain" id="chart-library" data-src="static/{CHART_LIBRARY}"></script>',
            f'<script type="module" src="static/{_ENTRY}"></script>',
        ]
        style = f'<link rel="stylesheet" href="static/{STYLE}">'
        return HTMLResponse(page_html(_POLICY, style, _FALLBACK, "\n".join(scripts)))

    @router.get("/static/{name:path}")
    def asset(name: str) -> Response:
        if name not in (STYLE, CHART_LIBRARY, *modules_of(_ENTRY)):
            raise HTTPException(404)
        caching = {"Cache-Control": "private, max-age=86400" if name == CHART_LIBRARY else "no-cache"}
        return Response(read_asset(name), 200, caching, "text/css" if name == STYLE else "text/javascript")

    return router

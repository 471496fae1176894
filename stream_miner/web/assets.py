"""The files of the page, which the service serves one by one and a report holds inside it."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

STYLE = "page.css"
CHART_LIBRARY = "plotly.min.js"

_IMPORTED = re.compile(r'(?<= from ")\.[\w./-]+\.js(?=";$)', re.MULTILINE)


def read_asset(name: str) -> str:
    if name == CHART_LIBRARY:
        from plotly.offline import get_plotlyjs

        script: str = get_plotlyjs()
        return script
    return files("stream_miner.web").joinpath("static", *name.split("/")).read_text(encoding="utf-8")


@cache
def modules_of(entry: str) -> tuple[str, ...]:
    """This JavaScript module, and all that it leads to."""
    found = [entry]
    for name in found:
        found += [each for each in _imports(name) if each not in found]
    return tuple(found)


def with_bare_imports(name: str) -> str:
    """A module inside a report has no folder to be relative to, so it imports by an import map's names."""
    return _IMPORTED.sub(lambda path: _resolved(name, path[0]), read_asset(name))


def page_html(policy: str, style: str, fallback: str, scripts: str) -> str:
    """The page under a content security policy. `fallback` stays if the scripts do not run."""
    return read_asset("page.html").format(policy=policy, style=style, fallback=fallback, scripts=scripts)


def _imports(name: str) -> Iterator[str]:
    return (_resolved(name, path) for path in _IMPORTED.findall(read_asset(name)))


def _resolved(importer: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), path))

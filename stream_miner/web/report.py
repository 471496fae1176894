"""A model as one HTML file: the service's page, with its scripts and its data inside."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import msgspec

from stream_miner.mining.model import Model
from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.rules.highlights import highlight_rows
from stream_miner.web.assets import CHART_LIBRARY, STYLE, modules_of, page_html, read_asset, with_bare_imports
from stream_miner.web.report_data import model_columns
from stream_miner.web.report_facts import About, about_report

_ENTRY = "report.js"
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' data: blob:; style-src 'unsafe-inline'; img-src data:"
)
_SENTENCES = 20


def write_report(
    model: Model,
    path: Path | str,
    *,
    source: str | None = None,
    period: tuple[int, int] | None = None,
    filters: Mapping[str, Any] | None = None,
) -> None:
    """`source` names the data, and `period` has its first and last time in epoch milliseconds.

    The report holds the rules that pass `filters`, which are those of `Rules.where`.
    """
    chosen = RuleFilter.of(**(filters or {}))
    rows = model.rules.order[chosen.mask(model.rules)[model.rules.order]]
    about = about_report(model, len(rows), source, period, chosen)
    data = model_columns(model, rows, chosen) | {"about": about}
    modules = {name: _as_address(with_bare_imports(name)) for name in modules_of(_ENTRY)}
    chart_library = read_asset(CHART_LIBRARY) if len(rows) else ""
    scripts = [
        f'<script type="application/json" id="data">{_as_json(data)}</script>',
        f'<script type="importmap">{_as_json({"imports": modules})}</script>',
        f'<script type="module">import "{_ENTRY}";</script>',
        f'<script type="text/plain" id="chart-library">{chart_library}</script>',
    ]
    highlights = model.rules.at(highlight_rows(model.rules, _SENTENCES, chosen))
    fallback = _without_scripts(about, [rule.sentence for rule in highlights])
    html = page_html(_POLICY, f"<style>{read_asset(STYLE)}</style>", fallback, "\n".join(scripts))
    Path(path).write_text(html, encoding="utf-8")


def _as_json(value: object) -> str:
    """With `<` escaped, no name can end the element that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


def _as_address(script: str) -> str:
    return f"data:text/javascript;charset=utf-8;base64,{b64encode(script.encode()).decode()}"


def _without_scripts(about: About, sentences: list[str]) -> str:
    """As in the preview of an e-mail's attachment."""
    lines = [about.summary, *about.warnings, about.why_no_rules]
    if not about.why_no_rules:
        lines.append(
            "To search, filter and see all the rules, open this file in a browser with JavaScript on."
        )
    facts = (f"<dt>{escape(name)}</dt><dd>{escape(text)}</dd>" for name, text in about.facts)
    parts = [f"<p>{escape(line)}</p>" for line in lines if line]
    if sentences:
        parts += ["<h2>Highlights</h2><ol>", *(f"<li>{escape(each)}</li>" for each in sentences), "</ol>"]
    return "\n".join([*parts, "<h2>About this report</h2><dl>", *facts, "</dl>"])

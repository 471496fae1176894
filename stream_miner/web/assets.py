"""The files of the page, which the service serves one by one and a report holds inside it."""

from importlib.resources import files

STYLE = "page.css"
# The page's own scripts follow a script that defines `source`, from which all data comes.
SCRIPTS = ("elements.js", "table.js", "tree.js", "basket.js", "changes.js", "charts.js", "main.js")
CHART_LIBRARY = "plotly.min.js"


def read_asset(name: str) -> str:
    if name == CHART_LIBRARY:
        from plotly.offline import get_plotlyjs

        script: str = get_plotlyjs()
        return script
    return files("stream_miner.web").joinpath("static", name).read_text(encoding="utf-8")


def page_html(policy: str, style: str, scripts: str) -> str:
    """The page under a content security policy, with these elements for its style and its scripts."""
    return read_asset("page.html").format(policy=policy, style=style, scripts=scripts)

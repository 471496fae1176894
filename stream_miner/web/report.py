"""A model as one HTML file: the service's page, with its scripts and its data inside."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stream_miner.mining.model import Model
from stream_miner.web.assets import CHART_LIBRARY, SCRIPTS, STYLE, page_html, read_asset

_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def write_report(model: Model, path: Path | str) -> None:
    # With `<` escaped, no name can end the element that holds the data.
    data = msgspec.json.encode(_report_data(model)).decode().replace("<", "\\u003c")
    elements = [f'<script type="application/json" id="data">{data}</script>']
    elements += [
        f"<script>{read_asset(name)}</script>" for name in ("source-report.js", *SCRIPTS, CHART_LIBRARY)
    ]
    html = page_html(_POLICY, f"<style>{read_asset(STYLE)}</style>", "\n".join(elements))
    Path(path).write_text(html, encoding="utf-8")


def _report_data(model: Model) -> dict[str, Any]:
    """Columns, best rule first. Rules refer to their sides, and sides to nodes, by position."""
    rules, catalogue = model.rules.take(model.rules.order), model.catalogue
    rows, sides = np.unique(np.concatenate([rules.antecedent, rules.consequent]), return_inverse=True)
    return {
        "baskets": int(model.baskets),
        "exact": bool(model.exact),
        "nodes": {
            "ids": catalogue.ids[: catalogue.size],
            "names": catalogue.names,
            "parents": [catalogue.parents.row(code).tolist() for code in range(catalogue.size)],
            "uncounted": np.flatnonzero(catalogue.ancestry.lengths == 0).tolist(),
            "retired": np.flatnonzero(catalogue.retired).tolist(),
        },
        "sides": {
            "nodes": [[code for code in row if code >= 0] for row in rules.sides[rows].tolist()],
            "counts": model.table.counts[rows].tolist(),
        },
        "rules": {
            "antecedent": sides[: len(rules)].tolist(),
            "consequent": sides[len(rules) :].tolist(),
            "count": rules.counts.xy.astype(np.int64).tolist(),
            "exact": rules.exact.astype(np.uint8).tolist(),
        },
    }

"""What reading found out besides the baskets."""

import unicodedata
from dataclasses import dataclass, field

import numpy as np

from stream_miner.files.cells import excerpt
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts


@dataclass
class Notes:
    """Complete once the last batch has been read."""

    layout: str = ""
    has_times: bool = False
    warnings: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # Display names by id.

    @property
    def name_changes(self) -> list[dict[str, str]]:
        return [{"op": "insert", "id": item, "name": name} for item, name in self.names.items()]


def missing_items_warning(items: Texts, nodes: Texts) -> str | None:
    """If over a tenth of the distinct items are not among the nodes, or any is nearly the same as one."""
    table = TextTable(len(nodes))
    table.codes(nodes)
    known = len(table)
    missing = items.take(np.flatnonzero(table.codes(items) >= known)).tolist() if known else []
    if not missing:
        return None
    by_form = {_folded(node): node for node in nodes.tolist()}
    near = [f"{item!r} and {by_form[form]!r}" for item in missing if (form := _folded(item)) in by_form]
    if not near and 10 * len(missing) <= len(items):
        return None
    share = f"{len(missing):,} of {len(items):,} items are not" if len(missing) < len(items) else "No item is"
    warning = f"{share} in the taxonomy. Such items have no category: {excerpt(missing, 3)}."
    if near:
        differ = "differ from a node only in letter case, spacing or Unicode form"
        warning += f" {len(near):,} of them {differ}: {'; '.join(near[:3])}."
    return warning


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())

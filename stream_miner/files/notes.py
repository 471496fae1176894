"""What reading found out besides the baskets."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stream_miner.files.cells import excerpt
from stream_miner.mining.batch import NO_TIME, Batch
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts

_NEARLY = "only in letter case, spacing or Unicode form"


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

    def watching(self, batches: Iterable[Batch], labels: Sequence[str]) -> Iterator[Batch]:
        unseen = list(labels)
        for batch in batches:
            self.has_times = self.has_times or bool((batch.times != NO_TIME).any())
            filled = {name for name, label in batch.labels.items() if len(label.values.values)}
            unseen = [name for name in unseen if name not in filled]
            yield batch
        self.warnings += [f"No basket has the label {name!r}." for name in unseen]

    def all_warnings(self, items: Texts, nodes: Texts) -> Iterator[str]:
        """With those about the distinct items that were read, and the taxonomy's nodes."""
        yield from self.warnings
        if not items.values.tobytes().isdigit() and (pairs := _near_misses(texts := items.tolist(), texts)):
            yield f"Some items differ {_NEARLY}, and count as different: {'; '.join(pairs[:3])}."
        table = TextTable(len(nodes))
        table.codes(nodes)
        known = len(table)
        missing = items.take(np.flatnonzero(table.codes(items) >= known)).tolist() if known else []
        pairs = _near_misses(missing, nodes.tolist()) if missing else []
        if pairs or 10 * len(missing) > len(items):
            share = (
                f"{len(missing):,} of {len(items):,} items are not"
                if len(missing) < len(items)
                else "No item is"
            )
            near = f" {len(pairs):,} differ from a node {_NEARLY}: {'; '.join(pairs[:3])}." * bool(pairs)
            yield f"{share} in the taxonomy (missing: {excerpt(missing, 3)}).{near}"


def _near_misses(texts: list[str], others: list[str]) -> list[str]:
    forms = _folded(texts)
    by_form = dict(zip(forms if others is texts else _folded(others), others, strict=True))
    pairs = zip(texts, map(by_form.get, forms), strict=True)
    return [f"{text!r} and {other!r}" for text, other in pairs if other and other != text]


def _folded(texts: list[str]) -> list[str]:
    """All at once, which is several times faster. A whole number saved as 7.0 counts as 7."""
    joined = unicodedata.normalize("NFKC", "\0".join([*(text.replace("\0", "") for text in texts), ""]))
    return "".join(joined.casefold().split()).replace(".0\0", "\0").split("\0")[:-1]

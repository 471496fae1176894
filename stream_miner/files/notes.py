"""What reading found out besides the baskets."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stream_miner.files.cells import excerpt
from stream_miner.mining.batch import NO_TIME, Batch
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array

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
        if pairs := _near_misses(items, items):
            yield f"Some items differ {_NEARLY}, and count as different: {'; '.join(pairs[:3])}."
        table = TextTable(len(nodes))
        table.codes(nodes)
        known = len(table)
        if not known or not len(missing := items.take(np.flatnonzero(table.codes(items) >= known))):
            return
        pairs, examples = _near_misses(missing, nodes), excerpt(missing.slice(0, 4).tolist(), 3)
        if pairs or 10 * len(missing) > len(items):
            share = f"{len(missing):,} of {len(items):,} items are not" * (len(missing) < len(items))
            near = f" {len(pairs):,} differ from a node {_NEARLY}: {'; '.join(pairs[:3])}." * bool(pairs)
            yield f"{share or 'No item is'} in the taxonomy (missing: {examples}).{near}"


def _near_misses(texts: Texts, others: Texts) -> list[str]:
    table = TextTable(len(others))
    known = _folded_codes(others, table)
    codes = known if texts is others else _folded_codes(texts, table)
    twins = np.full(len(table), -1)
    twins[known] = np.arange(len(others))
    near = np.flatnonzero(twins[codes] != (np.arange(len(texts)) if texts is others else -1))
    pairs = zip(texts.take(near).tolist(), others.take(twins[codes[near]]).tolist(), strict=True)
    return [f"{text!r} and {other!r}" for text, other in pairs]


def _folded_codes(texts: Texts, table: TextTable) -> Array:
    """Equal for texts that are nearly so. Only those beyond ASCII take a Python call each."""
    data = texts.values.tobytes()
    squeezed = np.frombuffer(data.lower().replace(b" ", b""), np.uint8)
    spaces = np.flatnonzero(texts.values == ord(" "))
    codes = table.codes(Texts(texts.starts - spaces.searchsorted(texts.starts), squeezed))
    wide = np.unique(texts.starts.searchsorted(np.flatnonzero(texts.values > 127), "right") - 1)
    forms = (unicodedata.normalize("NFKC", text).casefold() for text in texts.take(wide).tolist())
    codes[wide] = table.codes(Texts.of(["".join(form.split()) for form in forms]))
    return codes

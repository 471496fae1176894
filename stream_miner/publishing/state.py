"""What the rules topic holds, decoded into columns: records go in, and snapshots come out.

A value is decoded when it is read, and only its numbers are kept. A rule's sides come from its key, the first
time that a snapshot needs them. So a snapshot costs Python's time for new rules, and NumPy's for the rest.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.departures import DepartureLog
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.records import read_key, read_numbers
from stream_miner.publishing.rows import KeyedRows, Partitioner, Positions
from stream_miner.publishing.snapshot import Snapshot

# So few that the decoded lists die before the garbage collector has to look at them.
_KEYS_AT_A_TIME = 512

_FIELDS = [
    *((name, np.float64) for name in Counts._fields),  # `xy` is 0 for a tombstone or junk.
    ("previous_confidence", np.float64),
    ("version", np.int64),
    ("since", np.int64),
    ("signature", np.uint64),  # Only a `RuleWriter` fills it.
    ("exact", np.bool_),
    ("has_sides", np.bool_),
]


class PublishedState(KeyedRows):
    def __init__(self, partitioner: Partitioner | None = None) -> None:
        super().__init__(partitioner, _FIELDS)
        self.departures = DepartureLog()
        # For each row, the node codes of its antecedent and its consequent in `_catalogue`, padded with -1.
        self._sides = np.empty((0, 2, 1), np.int32)
        self._catalogue = Catalogue.of([])

    def rules(self, catalogue: Catalogue) -> tuple[Rules, Positions]:
        """The rules held, and the row of each. Items that only rules name join `catalogue`'s vocabulary."""
        self._recode(catalogue)
        positions = np.flatnonzero(self.rows["xy"])
        unknown = positions[~self.rows["has_sides"][positions]]
        for chunk in chunks(unknown, _KEYS_AT_A_TIME):
            self._read_sides(chunk)
        if catalogue.size < len(catalogue.vocabulary.table):
            self._catalogue = replace(catalogue, texts=catalogue.vocabulary.table.texts())
        positions = positions[self._sides[positions, 0, 0] >= 0]  # A key that is junk has no sides.
        sides = self._sides.take(positions, axis=0).reshape(-1, self._sides.shape[2])
        antecedent = np.arange(0, len(sides), 2, dtype=np.int32)
        return Rules(
            self._catalogue, sides, antecedent, antecedent + 1, **self._columns(positions)
        ), positions

    def snapshot(self, marker: Marker, rules: Rules, positions: Positions) -> Snapshot:
        """Of `rules`, which are in these rows."""
        previous = self.rows["previous_confidence"][positions]
        model = marker.version, marker.baskets, marker.exact, marker.max_length, marker.shortened
        return Snapshot(*model, rules, previous, self.departures.kept, marker.best_sellers)

    def _counts(self, positions: Positions) -> Counts:
        return Counts(*(self.rows[name][positions] for name in Counts._fields))

    def _columns(self, positions: Positions) -> dict[str, Any]:
        columns = {name: self.rows[name][positions] for name in ("exact", "version", "since")}
        return columns | {"counts": self._counts(positions)}

    def _store(self, positions: Positions, counts: Counts, **columns: Any) -> None:
        before = self._counts(positions)
        columns["previous_confidence"] = np.where(before.xy > 0, before.measure("confidence"), np.nan)
        for name, column in (counts._asdict() | columns).items():
            self.rows[name][positions] = column

    def _decode(self, positions: Positions, values: Sequence[bytes | None]) -> None:
        *counts, exact, version, since = read_numbers(values).T
        self._store(positions, Counts(*counts), exact=exact, version=version, since=since)

    def _recode(self, catalogue: Catalogue) -> None:
        """Make room in `_sides` for every row, and translate its codes if the taxonomy has changed."""
        self._pad_sides(len(self.rows["xy"]), 1)
        old, self._catalogue = self._catalogue, catalogue
        if old.vocabulary is not catalogue.vocabulary:
            self._sides[~self.rows["has_sides"]] = -1
            used = codes_in(self._sides, old)
            codes = np.full(old.size + 1, -1, np.int32)  # The last element is for the padding, -1.
            codes[used] = catalogue.vocabulary.encode([old.ids[code] for code in used.tolist()])
            self._sides = codes[self._sides]

    def _read_sides(self, positions: Positions) -> None:
        sides = [side for row in positions.tolist() for side in read_key(self.keys[row]) or ([], [])]
        sizes = np.fromiter(map(len, sides), np.intp).reshape(-1, 2, 1)
        self._pad_sides(0, sizes.max())
        nodes = np.full((len(positions), *self._sides.shape[1:]), -1, np.int32)
        ids = list(chain.from_iterable(sides))
        nodes[np.arange(nodes.shape[2]) < sizes] = self._catalogue.vocabulary.encode(ids)
        self._sides[positions], self.rows["has_sides"][positions] = nodes, True

    def _pad_sides(self, length: int, width: int) -> None:
        missing = np.maximum(np.subtract((length, 2, width), self._sides.shape), 0)
        if missing.any():
            self._sides = np.pad(self._sides, [(0, more) for more in missing], constant_values=-1)

"""What the rules topic holds, decoded into columns: records go in, and snapshots come out.

A value is decoded when it is read, and only its numbers are kept. A rule's sides come from its key, the first
time that a snapshot needs them. So a snapshot costs Python's time for new sides, and NumPy's for the rest.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.view import SIDES, Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.departures import DepartureLog
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.records import read_numbers
from stream_miner.publishing.rows import KeyedRows, Partitioner, Positions
from stream_miner.publishing.sides import SideTable
from stream_miner.publishing.snapshot import Snapshot

_KEYS_AT_A_TIME = 100_000  # Reading them takes two copies.

_FIELDS = [
    *((name, np.float64) for name in Counts._fields),  # `xy` is 0 for a tombstone or junk.
    ("previous_confidence", np.float64),
    ("since", np.int64),
    ("signature", np.uint64),  # Only a `RuleWriter` fills it.
    ("exact", np.bool_),
    ("has_sides", np.bool_),
    *((side, np.int32) for side in SIDES),  # Rows of the table of sides.
]


class PublishedState(KeyedRows):
    def __init__(self, partitioner: Partitioner | None = None) -> None:
        super().__init__(partitioner, _FIELDS)
        self.departures = DepartureLog()
        self._sides, self._catalogue = SideTable(), Catalogue.of([])

    def rules(self, catalogue: Catalogue) -> tuple[Rules, Positions]:
        """The rules held, and the row of each. Items that only rules name join `catalogue`'s vocabulary."""
        rows, sides, vocabulary = self.rows, self._sides, catalogue.vocabulary
        if self._catalogue.vocabulary is not vocabulary:
            sides.recode(self._catalogue, vocabulary)
        positions = np.flatnonzero(rows["xy"][: len(self._keys)] != 0)
        for new in chunks(positions[~rows["has_sides"][positions]], _KEYS_AT_A_TIME):
            found = sides.read(self._keys.texts().take(new), vocabulary)
            (rows["antecedent"][new], rows["consequent"][new]), rows["has_sides"][new] = found.T, True
        if catalogue.size < len(vocabulary.table):
            catalogue = replace(catalogue, texts=vocabulary.table.texts())
        self._catalogue = catalogue
        antecedent, consequent = (rows[side][positions] for side in SIDES)
        rules = Rules(catalogue, sides.nodes, antecedent, consequent, **self._columns(positions))
        if (is_junk := sides.nodes[:, 0] < 0).any():
            is_sound = ~(is_junk[antecedent] | is_junk[consequent])
            rules, positions = rules.take(is_sound), positions[is_sound]
        return rules.compact(), positions

    def release(self) -> bool:
        if is_freed := super().release():  # Then so are the sides that no rule has any more.
            self._sides, self.rows["has_sides"][:] = SideTable(), False
        return is_freed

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

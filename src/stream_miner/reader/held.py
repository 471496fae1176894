"""The rules topic as a reader holds it: records go in, and snapshots come out.

A record is decoded only when a snapshot needs it, and only once, so a snapshot costs Python's time for the
rules that changed and NumPy's for the rest.
"""

from dataclasses import replace
from heapq import nlargest
from operator import attrgetter, itemgetter

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.catalogue import Catalogue
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.recommend import Recommender
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.records import RECORDED_COUNTS, SIDES, read_key, read_rule
from stream_miner.publishing.slots import Slots
from stream_miner.reader.snapshot import Departure, History, Snapshot
from stream_miner.reader.tally import Tally

DEPARTURES_KEPT = 100
# So few that the decoded objects die before the garbage collector has to look at them.
_RULES_AT_A_TIME = 128

_COPIED_FIELDS = [
    *((name, np.float64) for name in (*RECORDED_COUNTS, "confidence")),
    ("version", np.int64),
    ("since", np.int64),
    ("exact", np.bool_),
]


class _PublishedRules(Rules):
    """Under a tolerance, rules were sent at different times, so each has counts and an N of its own."""

    def __init__(self, rows: NDArray[np.void], sides: ItemsetTable, catalogue: Catalogue) -> None:
        antecedents, consequents = (rows[side].copy() for side in SIDES)
        super().__init__(Splits(np.full(len(rows), -1, np.int32), antecedents, consequents), sides, catalogue)
        self.counts = Counts(*(rows[name].copy() for name in RECORDED_COUNTS))
        self.exact = rows["exact"].copy()


class HeldRules:
    def __init__(self) -> None:
        self._tally = Tally()
        self._undecoded: dict[bytes, bytes] = {}
        self._departed: dict[bytes, int] = {}
        sides = [(side, np.int32) for side in SIDES]
        self._slots = Slots([*sides, *_COPIED_FIELDS, ("previous_confidence", np.float64)])
        self._sides: dict[tuple[str, ...], int] = {}

    def __len__(self) -> int:
        return len(self._tally)

    def put(self, key: bytes, value: bytes | None, version: int) -> None:
        self._tally.put(key, value)
        if value is None:
            self._undecoded.pop(key, None)
            self._departed[key] = version
        else:
            self._undecoded[key] = value
            self._departed.pop(key, None)

    def is_whole(self, marker: Marker) -> bool:
        return self._tally.matches(marker.rules, marker.rules_checksum)

    def snapshot(self, marker: Marker, catalogue: Catalogue) -> Snapshot:
        departures = self._remove_departed()
        while self._undecoded:
            self._decode(
                [self._undecoded.popitem() for _ in range(min(len(self._undecoded), _RULES_AT_A_TIME))]
            )
        self._drop_unused_sides()
        rows = self._slots.rows[self._slots.rows["held"]]
        rules = _PublishedRules(rows, *self._side_table(catalogue, marker.baskets))
        history = History(rows["version"], rows["since"], rows["previous_confidence"], departures)
        snapshot = Snapshot(marker.version, marker.baskets, marker.exact, rules, history, Recommender(rules))
        snapshot.recommend([])  # Compiles or loads the kernels here, where nobody waits on an event loop.
        return snapshot

    def _remove_departed(self) -> list[Departure]:
        self._slots.release(self._departed)
        self._departed = dict(nlargest(DEPARTURES_KEPT, self._departed.items(), key=itemgetter(1)))
        return [
            Departure(*sides, version) for key, version in self._departed.items() if (sides := read_key(key))
        ]

    def _decode(self, records: list[tuple[bytes, bytes]]) -> None:
        rules = {key: rule for key, value in records if (rule := read_rule(key, value))}
        slots = np.array(self._slots.take(list(rules)), np.intp)
        rows, sides = self._slots.rows, self._sides
        rows["previous_confidence"][slots] = np.where(rows["count"][slots], rows["confidence"][slots], np.nan)
        for name, _ in _COPIED_FIELDS:
            rows[name][slots] = list(map(attrgetter(name), rules.values()))
        for side in SIDES:
            id_lists = map(tuple, map(attrgetter(side), rules.values()))
            rows[side][slots] = [sides.setdefault(ids, len(sides)) for ids in id_lists]

    def _drop_unused_sides(self) -> None:
        rows = self._slots.rows
        used = np.zeros(len(self._sides), np.bool_)
        for side in SIDES:
            used[rows[side][rows["held"]]] = True
        if 2 * used.sum() < len(used):
            renumbered = np.cumsum(used) - 1
            for side in SIDES:
                rows[side] = renumbered[rows[side]].clip(min=0)
            self._sides = {ids: int(renumbered[row]) for ids, row in self._sides.items() if used[row]}

    def _side_table(self, catalogue: Catalogue, baskets: int) -> tuple[ItemsetTable, Catalogue]:
        """The sides as a table without counts, and the catalogue with the items that only rules name."""
        vocabulary = catalogue.vocabulary
        codes = vocabulary.encode([node for side in self._sides for node in side])
        sizes = np.fromiter(map(len, self._sides), np.int32)
        nodes = np.full((len(sizes), sizes.max(initial=1)), -1, np.int32)
        nodes[np.arange(nodes.shape[1]) < sizes[:, None]] = codes
        if max(codes, default=-1) >= catalogue.size:
            catalogue = replace(catalogue, texts=vocabulary.table.texts())
        return ItemsetTable.of(nodes, np.zeros(len(nodes), np.int64), baskets), catalogue

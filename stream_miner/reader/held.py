"""The rules topic as a reader holds it: records go in, and snapshots come out.

A record is decoded only when a snapshot needs it, and only once, so a snapshot costs Python's time for the
rules that changed and NumPy's for the rest.
"""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.records import SIDES, read_rule
from stream_miner.publishing.sent import RECORDED_FIELDS, SENT_FIELDS, SentRules, last_departed
from stream_miner.publishing.slots import Slots
from stream_miner.reader.snapshot import Snapshot
from stream_miner.reader.tally import Tally

# So few that the decoded objects die before the garbage collector has to look at them.
_RULES_AT_A_TIME = 128


class HeldRules:
    def __init__(self) -> None:
        self._tally = Tally()
        self._undecoded: dict[bytes, bytes] = {}
        self._departed: dict[bytes, int] = {}
        sides = [(side, np.int32) for side in SIDES]
        self._slots = Slots([*sides, *SENT_FIELDS])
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
        self._slots.release(self._departed)
        self._departed = last_departed(self._departed)
        while self._undecoded:
            self._decode(
                [self._undecoded.popitem() for _ in range(min(len(self._undecoded), _RULES_AT_A_TIME))]
            )
        self._drop_unused_sides()
        rows = self._slots.rows[self._slots.rows["held"]]
        table, catalogue = self._side_table(catalogue, marker.baskets)
        splits = Splits(np.full(len(rows), -1, np.int32), *(rows[side].copy() for side in SIDES))
        return Snapshot.of(SentRules(marker, catalogue, table, splits, rows, self._departed))

    def _decode(self, records: list[tuple[bytes, bytes]]) -> None:
        rules = {key: rule for key, value in records if (rule := read_rule(key, value))}
        slots = np.array(self._slots.take(list(rules)), np.intp)
        rows, sides = self._slots.rows, self._sides
        rows["previous_confidence"][slots] = np.where(rows["count"][slots], rows["confidence"][slots], np.nan)
        for name, _ in RECORDED_FIELDS:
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

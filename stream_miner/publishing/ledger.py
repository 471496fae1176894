"""Decides which rules to send: the difference between a model and what the rules topic holds.

A rule is found among those sent by its signature, the sum of a 64-bit hash for each node's side, id and
display name. So the search runs over arrays, holds whatever codes the nodes have, and a rule in which a name
changed is not found. Keys, not signatures, say what is overwritten and what gets a tombstone.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.model import Model
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.records import RECORDED_COUNTS, SIDES, Indexes, read_rule, rule_keys, rule_values
from stream_miner.publishing.sent import (
    DEPARTURES_KEPT,
    RECORDED_FIELDS,
    SENT_FIELDS,
    SentRules,
    last_departed,
)
from stream_miner.publishing.topic import Diff, TopicLedger

_MEASURES = ("support", "confidence", "lift")

# A move of just the tolerance, such as 100 to 101 at 0.01, must not pass for more through rounding.
_ROUNDING = 1e-12


class Ledger(TopicLedger):
    """What the rules topic holds. `measures` are added to each record beside the usual ones."""

    def __init__(self, tolerance: float, measures: Sequence[str] = ()) -> None:
        super().__init__(
            [("signature", np.uint64), ("support", np.float64), ("lift", np.float64), *SENT_FIELDS]
        )
        self._departed: dict[bytes, int] = {}
        self._tolerance = tolerance
        self._measures = measures
        self.last_version = 0

    def diff(self, model: Model, version: int) -> "RulesDiff":
        rules = model.rules
        columns = _columns(rules)
        rows = self._slots.rows
        intact = np.flatnonzero(rows["held"] & rows["intact"])
        known, found = _match(columns["signature"], rows["signature"][intact])
        slots = intact[found]
        same = ~self._moved(columns, known, slots)
        if model.exact:
            same &= rows["exact"][slots]
        changed = np.delete(np.arange(len(rules)), known[same])
        return RulesDiff(self, model, version, slots[same], changed, columns)

    def _moved(self, columns: dict[str, NDArray[Any]], known: Indexes, slots: Indexes) -> NDArray[np.bool_]:
        moved = np.zeros(len(known), dtype=np.bool_)
        allowed = self._tolerance + _ROUNDING if self._tolerance else 0
        for name in _MEASURES if self._tolerance else _MEASURES + RECORDED_COUNTS:
            now, sent = columns[name][known], self._slots.rows[name][slots]
            moved |= np.abs(now - sent) > allowed * sent
        return moved

    def _past(self, keys: list[bytes], version: int) -> dict[str, NDArray[Any]]:
        """The version in which each rule entered, which is this one if it is new, and its last confidence."""
        slots = np.array([self._slots.slot_of.get(key, -1) for key in keys], np.intp)
        since, confidence = np.zeros(len(keys), np.int64), np.zeros(len(keys))
        since[slots >= 0] = self._slots.rows["since"][slots[slots >= 0]]
        confidence[slots >= 0] = self._slots.rows["confidence"][slots[slots >= 0]]
        return {
            "since": np.where(since > 0, since, version),
            "previous_confidence": np.where(since > 0, confidence, np.nan),
        }

    def _describe(self, slot: int, key: bytes, value: bytes) -> bool:
        rule, row = read_rule(key, value), self._slots.rows[slot]
        if rule is None:
            return False
        hashes = (_node_hash(side, node, rule.names[node]) for side in SIDES for node in getattr(rule, side))
        row["signature"] = sum(hashes) % 2**64
        for name in ("support", "lift", *dict(RECORDED_FIELDS)):
            row[name] = getattr(rule, name)
        row["previous_confidence"] = np.nan
        self.last_version = max(self.last_version, rule.version)
        return True


class RulesDiff(Diff):
    def __init__(
        self,
        ledger: Ledger,
        model: Model,
        version: int,
        unchanged: NDArray[np.intp],
        changed: Indexes,
        columns: dict[str, NDArray[Any]],
    ) -> None:
        keys = list(rule_keys(model.rules, changed))
        fields = {name: column[changed] for name, column in columns.items()} | ledger._past(keys, version)
        fields["version"] = np.full(len(keys), version)
        values = partial(rule_values, model.rules, changed, version, fields["since"], ledger._measures)
        super().__init__(ledger, unchanged, keys, values, fields)
        self._rules_ledger, self._model, self._version = ledger, model, version
        self._unchanged, self._changed = unchanged, changed

    def marker(self) -> Marker:
        """Says that this version is finished. Known once `records()` has been read to its end."""
        model = self._model
        return Marker(self._version, int(model.baskets), bool(model.exact), self.held, self.checksum())

    def commit(self) -> None:
        super().commit()
        ledger = self._rules_ledger
        ledger.last_version = max(ledger.last_version, self._version)
        departed = ledger._departed | dict.fromkeys(self._leaving[:DEPARTURES_KEPT], self._version)
        ledger._departed = last_departed(
            {key: version for key, version in departed.items() if key not in ledger._slots.slot_of}
        )

    def as_sent(self) -> SentRules:
        """What a reader of the topic will hold. Ask right after `commit`; any thread may read the answer."""
        rules, ledger = self._model.rules, self._rules_ledger
        slots = np.full(len(rules), -1)
        slots[self._changed] = self._written
        slots[slots < 0] = self._unchanged
        rows = ledger._slots.rows.take(slots)
        return SentRules(self.marker(), rules.catalogue, rules.table, rules.splits, rows, ledger._departed)


def _columns(rules: Rules) -> dict[str, NDArray[Any]]:
    return {
        "signature": _signatures(rules),
        **dict(zip(RECORDED_COUNTS, rules.counts, strict=True)),
        "exact": rules.exact,
        **{name: rules.measure(name) for name in _MEASURES},
    }


@lru_cache(maxsize=2**16)
def _node_hash(side: str, node: str, name: str) -> int:
    # The hash of a text, not of a tuple, whose parts are mixed too little for sums to differ.
    return hash(repr((side, node, name))) % 2**64


def _signatures(rules: Rules) -> NDArray[np.uint64]:
    catalogue = rules.catalogue
    signatures = np.zeros(len(rules), dtype=np.uint64)
    for side in SIDES:
        nodes = rules.table.nodes.take(getattr(rules.splits, side), axis=0)
        # The last place belongs to the padding, -1, and stays zero.
        hashes = np.zeros(catalogue.size + 1, dtype=np.uint64)
        hashes[nodes] = 1
        hashes[-1] = 0
        codes = np.flatnonzero(hashes).tolist()
        hashes[codes] = [_node_hash(side, catalogue.ids[code], catalogue.name(code)) for code in codes]
        for column in nodes.T:
            signatures += hashes[column]
    return signatures


def _match(wanted: NDArray[np.uint64], held: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The positions in `wanted`, ascending, of the values that are in `held`, and their positions there."""
    places = np.full(len(wanted), -1)
    if len(held):
        # Searching for sorted values keeps the search in the processor's cache.
        wanted_order, held_order = np.argsort(wanted), np.argsort(held)
        nearest = np.searchsorted(held[held_order], wanted[wanted_order]).clip(max=len(held) - 1)
        places[wanted_order] = held_order[nearest]
        places[held[places] != wanted] = -1
    known = np.flatnonzero(places >= 0)
    return known, places[known]

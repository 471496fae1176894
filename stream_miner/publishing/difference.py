"""Decides which rules to send: the difference between a model and what the rules topic holds.

A rule is found among those sent by its signature: the sum of a 64-bit hash of each node's id and display
name, and of each id in the consequent. So the search runs over arrays, holds whatever codes the nodes have,
and a rule in which a name changed is not found. Keys, not signatures, say what is overwritten and what gets
a tombstone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.marker import digests
from stream_miner.publishing.records import rule_keys, rule_values
from stream_miner.publishing.rows import Outgoing, Partitioner, Positions
from stream_miner.publishing.state import DEPARTURES_KEPT, PublishedState

_MEASURES = ("support", "confidence", "lift")

# A move of just the tolerance, such as 100 to 101 at 0.01, must not pass for more through rounding.
_ROUNDING = 1e-12


class RuleWriter(PublishedState):
    """The rules topic as the publisher knows it. `measures` are added to each record."""

    def __init__(
        self, tolerance: float, measures: Sequence[str] = (), partitioner: Partitioner | None = None
    ) -> None:
        super().__init__(partitioner)
        self._tolerance, self._measures = tolerance, measures
        self.last_version = 0
        # Of the last update: the row of each rule, and how many rules and tombstones it had to send.
        self.written: Positions = np.empty(0, np.intp)
        self.sent = self.removed = 0

    def update(self, rules: Rules, version: int, exact: bool) -> Iterator[Outgoing]:
        """The records that make the topic hold `rules`. Take them all: the state changes as they go."""
        self.release()
        rows, signatures = self.rows, _signatures(rules)
        self.written = found = _match(signatures, rows["signature"])
        for chunk in chunks(np.flatnonzero(found < 0)):
            part = rules.take(chunk)
            found[chunk] = self.positions(list(rule_keys(part)))
            self._recognize(part, found[chunk], signatures[chunk])
        same = (rows["signature"][found] == signatures) & (rows["xy"][found] > 0) & ~rows["lost"][found]
        same &= ~self._moved(rules.counts, self._counts(found)) & (rows["exact"][found] | (not exact))
        changed = np.flatnonzero(~same)
        self.sent, self.disturbed = len(changed), False
        self.last_version = max(self.last_version, version)
        return self._records(rules, changed, signatures, version)

    def as_sent(self, rules: Rules) -> Rules:
        """The rules of the last update as a reader holds them: each with the numbers of its last record."""
        return replace(rules, **self._columns(self.written))

    def _records(
        self, rules: Rules, changed: Positions, signatures: NDArray[np.uint64], version: int
    ) -> Iterator[Outgoing]:
        for chunk in chunks(changed):
            part, positions = rules.take(chunk), self.written[chunk]
            since, versions = self.rows["since"][positions], np.full(len(chunk), version)
            part = replace(part, version=versions, since=np.where(since > 0, since, version))
            columns = {"exact": part.exact, "version": version, "since": part.since}
            self._store(positions, part.counts, signature=signatures[chunk], **columns)
            yield from self.write(positions, list(rule_values(part, self._measures)), version)
        leaving = self.leaving(self.written)
        self.removed = len(leaving)
        self.note_departures({self.keys[row]: version for row in leaving[:DEPARTURES_KEPT]})
        self.rows["xy"][leaving] = self.rows["since"][leaving] = 0
        yield from self.write(leaving, [None] * len(leaving), version)

    def _moved(self, now: Counts, sent: Counts) -> NDArray[np.bool_]:
        moved = np.zeros(len(now.xy), np.bool_)
        if not self._tolerance:
            return np.logical_or.reduce(list(map(np.not_equal, now, sent)), out=moved)
        for name in _MEASURES:
            before = sent.measure(name)
            moved |= np.abs(now.measure(name) - before) > (self._tolerance + _ROUNDING) * before
        return moved

    def _recognize(self, rules: Rules, positions: Positions, signatures: NDArray[np.uint64]) -> None:
        """Sign the rows that were read from the topic, if their value is just what their numbers give."""
        unsigned = (self.rows["signature"][positions] == 0) & (self.rows["xy"][positions] > 0)
        positions = positions[unsigned]
        values = rule_values(replace(rules.take(unsigned), **self._columns(positions)), self._measures)
        self.rows["signature"][positions] = signatures[unsigned] * (
            digests(values) == self.rows["digest"][positions]
        )

    def _decode(self, positions: Positions, values: Sequence[bytes | None]) -> None:
        super()._decode(positions, values)
        self.rows["signature"][positions] = 0
        self.last_version = max(self.last_version, int(self.rows["version"][positions].max()))


@lru_cache(maxsize=2**16)
def _named_hash(id_and_name: tuple[str, str]) -> int:
    # The hash of a text, not of a tuple, whose parts are mixed too little for sums to differ.
    return hash(repr(id_and_name))


def _signatures(rules: Rules) -> NDArray[np.uint64]:
    catalogue, ids = rules.catalogue, rules.catalogue.ids
    # The last element is for the padding, -1, and stays zero.
    named, plain = np.zeros((2, catalogue.size + 1), np.int64)
    codes = codes_in(rules.sides, catalogue).tolist()
    named[codes] = [_named_hash((ids[code], catalogue.name(code))) for code in codes]
    plain[codes] = [hash(ids[code]) for code in codes]
    as_antecedent = sum(named[column] for column in rules.sides.T) + np.zeros(len(rules.sides), np.int64)
    as_consequent = sum((plain[column] for column in rules.sides.T), as_antecedent)
    signatures: NDArray[np.int64] = as_antecedent[rules.antecedent] + as_consequent[rules.consequent]
    return signatures.view(np.uint64)


def _match(wanted: NDArray[np.uint64], held: NDArray[np.uint64]) -> Positions:
    """The position in `held` of each wanted value, or -1."""
    matches = np.full(len(wanted), -1)
    if len(held):
        # Searching for sorted values keeps the search in the processor's cache.
        wanted_order, held_order = np.argsort(wanted), np.argsort(held)
        nearest = np.searchsorted(held[held_order], wanted[wanted_order]).clip(max=len(held) - 1)
        matches[wanted_order] = held_order[nearest]
        matches[held[matches] != wanted] = -1
    return matches

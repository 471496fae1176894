"""Decides which rules to send: the difference between a model and what the rules topic holds.

A rule is found among those sent by its signature: the sum of a 64-bit hash of each node's id, display
name and side. So the search runs over arrays, holds whatever codes the nodes have,
and a rule in which a name changed is not found. Keys, not signatures, say what is overwritten and what gets
a tombstone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.compiler.kernels import Array, kernel, owned
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.rules.view import Rules
from stream_miner.publishing.encoding import key_column, rule_values
from stream_miner.publishing.marker import digests
from stream_miner.publishing.rows import Outgoing, Partitioner, Positions
from stream_miner.publishing.state import PublishedState

# So few that the producer compresses one chunk while the next is written.
_RECORDS_AT_A_TIME = 4096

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
        self.written = found = _match(signatures, rows["signature"][: len(self._keys)])
        for chunk in chunks(np.flatnonzero(found < 0), _RECORDS_AT_A_TIME):
            part = rules.take(chunk)
            found[chunk] = self.positions(key_column(part))
            self._recognize(part, found[chunk], signatures[chunk])
        usable = (rows["xy"] > 0) & ~rows["lost"] & (rows["exact"] | (not exact))
        sent = rows["signature"], usable, *(rows[name] for name in Counts._fields)
        now = signatures, *owned(rules.counts._asdict()).values()
        changed = _changed(now, found, sent, float(self._tolerance))
        self.sent, self.disturbed = len(changed), False
        self.last_version = max(self.last_version, version)
        return self._records(rules, changed, signatures, version)

    def as_sent(self, rules: Rules) -> Rules:
        """The rules of the last update as a reader holds them: each with the numbers of its last record."""
        return replace(rules, **self._columns(self.written))

    def _records(
        self, rules: Rules, changed: Positions, signatures: NDArray[np.uint64], version: int
    ) -> Iterator[Outgoing]:
        for chunk in chunks(changed, _RECORDS_AT_A_TIME):
            part, positions = rules.take(chunk), self.written[chunk]
            since, versions = self.rows["since"][positions], np.full(len(chunk), version)
            part = replace(part, version=versions, since=np.where(since > 0, since, version))
            columns = {"exact": part.exact, "version": version, "since": part.since}
            self._store(positions, part.counts, signature=signatures[chunk], **columns)
            yield from self.write(positions, rule_values(part, self._measures), version)
        leaving = self.leaving(self.written)
        self.removed = len(leaving)
        self.departures.add(version, self.keys_at(leaving))
        self.rows["xy"][leaving] = self.rows["since"][leaving] = 0
        yield from self.write(leaving, [None] * len(leaving), version)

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
def _hashes(node_id: str, name: str) -> tuple[int, int]:
    """Of a node in an antecedent, and in a consequent."""
    # The hash of a text, not of a tuple, whose parts are mixed too little for sums to differ.
    return hash(repr((node_id, name))), hash(repr((node_id, name, "consequent")))


def _signatures(rules: Rules) -> NDArray[np.uint64]:
    catalogue, ids = rules.catalogue, rules.catalogue.ids
    hashes = np.zeros((catalogue.size + 1, 2), np.int64)  # The last row is for the padding, -1.
    for code in codes_in(rules.sides, catalogue).tolist():
        hashes[code] = _hashes(ids[code], catalogue.name(code))
    return _sums(rules.sides, rules.antecedent, rules.consequent, hashes).view(np.uint64)


@kernel
def _sums(sides: Array, antecedent: Array, consequent: Array, hashes: Array) -> Array:
    of_side, sums = np.zeros((2, len(sides)), np.int64), np.empty(len(antecedent), np.int64)
    for side in range(len(sides)):
        for position in range(sides.shape[1]):
            of_side[0, side] += hashes[sides[side, position], 0]
            of_side[1, side] += hashes[sides[side, position], 1]
    for rule in range(len(sums)):
        sums[rule] = of_side[0, antecedent[rule]] + of_side[1, consequent[rule]]
    return sums


@kernel
def _match(wanted: Array, held: Array) -> Positions:
    """The position in `held` of each wanted value, or -1. Zeros are not held."""
    size = 2
    while size < 2 * len(held):
        size *= 2
    slots, mask = np.full(size, -1, np.int32), np.uint64(size - 1)  # A hash table with linear probing.
    for position in range(len(held)):
        if held[position]:
            at = held[position] & mask
            while slots[at] >= 0:
                at = (at + np.uint64(1)) & mask
            slots[at] = position
    matches, last = np.empty(len(wanted), np.intp), -1
    for index in range(len(wanted)):
        # Rules mostly come in the order in which they got their rows, which spares the table's cache misses.
        match = last + 1
        if match == len(held) or held[match] != wanted[index]:
            at = wanted[index] & mask
            while slots[at] >= 0 and held[slots[at]] != wanted[index]:
                at = (at + np.uint64(1)) & mask
            match = slots[at]
        matches[index], last = match, (last if match < 0 else match)
    return matches


@kernel
def _changed(now: tuple[Array, ...], rows: Positions, sent: tuple[Array, ...], tolerance: float) -> Positions:
    """The rules that their rows do not stand for: by a name, or by support, confidence or lift."""
    (signature, xy, x, y, n), (sent_signature, usable, sent_xy, sent_x, sent_y, sent_n) = now, sent
    changed, count = np.empty(len(rows), np.intp), 0
    for rule, row in enumerate(rows):
        # Each count as a multiple of the one that was sent.
        both, left, right = xy[rule] / sent_xy[row], x[rule] / sent_x[row], y[rule] / sent_y[row]
        baskets = n[rule] / sent_n[row]
        moves = max(abs(both / baskets - 1), abs(both / left - 1), abs(both * baskets / (left * right) - 1))
        stays = moves <= tolerance + _ROUNDING if tolerance else both == left == right == baskets == 1
        changed[count] = rule
        count += not (stays and usable[row] and signature[rule] == sent_signature[row])
    return changed[:count]

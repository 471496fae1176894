"""The highest revision seen for each basket id, by which stale messages are told and ignored.

It must outlive a deleted basket, so it holds a hash of the id and never the id. The entries lie in sorted
runs that are merged as they grow, as in an LSM tree, so a checkpoint rewrites only the newest few.
"""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np

from stream_miner.mining.batch import DELETE, NO_TIME, Batch
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.history.corrections import Window

# `time` is the newest seen when the entry was written, and `number` counts messages with a revision.
FIELDS = "hash", "revision", "time", "number"
_ENTRY = np.dtype([(name, np.int64) for name in FIELDS])

# Under a count window alone, an id is forgotten after so many later messages with a revision.
_MESSAGES_PER_BASKET = 10
_LEAST_MESSAGES = 10_000
_FOR_EVER = 1 << 61


class Revisions:
    def __init__(self, window: Window, runs: Iterable[Mapping[str, Array]] = ()) -> None:
        self.runs = [np.asarray(np.rec.fromarrays([run[name] for name in FIELDS], _ENTRY)) for run in runs]
        self._applied = int(self.runs[-1]["number"].max()) if self.runs else 0
        self._memory = _FOR_EVER, _FOR_EVER  # in milliseconds, and in messages
        if window.milliseconds is not None:
            self._memory = window.milliseconds, _FOR_EVER
        elif window.baskets:
            self._memory = _FOR_EVER, max(window.baskets * _MESSAGES_PER_BASKET, _LEAST_MESSAGES)

    def without_stale(self, batch: Batch, newest: int) -> Batch:
        """Record the batch's revisions, and drop its stale messages. `newest` is the latest time so far."""
        if batch.revisions.max(initial=NO_TIME) == NO_TIME:
            return batch
        revised = np.flatnonzero((batch.revisions != NO_TIME) & (batch.ids.lengths > 0))
        entry_of = np.full(len(batch), -1)
        hashes, entry_of[revised] = np.unique(_hashes(batch.ids.take(revised)), return_inverse=True)
        entries, before = self._find(hashes), self._applied
        messages = batch.revisions, batch.times, batch.actions
        current, newest, self._applied = _screen(messages, entry_of, entries, self._memory, newest, before)
        if self._applied > before:
            self._append(entries[entries["number"] > before], newest)
        return batch if current.all() else batch.take(np.flatnonzero(current))

    def _find(self, hashes: Array) -> Array:
        entries = np.zeros(len(hashes), _ENTRY)
        entries["hash"], entries["revision"], entries["time"] = hashes, NO_TIME, NO_TIME
        for run in self.runs:
            _copy_matches(run, entries)
        return entries

    def _append(self, run: Array, newest: int) -> None:
        while self.runs and len(self.runs[-1]) <= 2 * len(run):
            both = np.concatenate([run, self.runs.pop()])
            run = both[np.unique(both["hash"], return_index=True)[1]]  # the first of equals is the newer
            run = run[_remembered(run["time"], run["number"], self._memory, newest, self._applied)]
        if len(run):
            self.runs.append(run)


def _hashes(ids: Texts) -> Array:
    """They are stored, so they need a standard function, which no later release will tune."""
    data, spans = ids.values.tobytes(), pairwise(ids.starts.tolist())
    return np.frombuffer(b"".join(blake2b(data[at:end], digest_size=8).digest() for at, end in spans), "<i8")


@kernel
def _remembered(time: Any, number: Any, memory: tuple[int, int], newest: int, applied: int) -> Any:
    """For one entry or for arrays of them. A delete that has no time, before any basket, has no age."""
    milliseconds, messages = memory
    return ((time == NO_TIME) | (time + milliseconds >= newest)) & (number + messages > applied)


@kernel
def _copy_matches(run: Array, entries: Array) -> None:
    found = np.searchsorted(run["hash"], entries["hash"])
    for position, at in enumerate(found):
        if at < len(run) and run[at].hash == entries[position].hash:
            entries[position] = run[at]


@kernel
def _screen(
    messages: tuple[Array, Array, Array],
    entry_of: Array,
    entries: Array,
    memory: tuple[int, int],
    newest: int,
    applied: int,
) -> tuple[Array, int, int]:
    """Which messages are current, then the newest time and the number applied. It updates `entries`."""
    revisions, times, actions = messages
    current = np.ones(len(revisions), np.bool_)
    for row in range(len(revisions)):
        if entry_of[row] >= 0:
            entry = entries[entry_of[row]]
            remembered = _remembered(entry.time, entry.number, memory, newest, applied)
            if remembered and revisions[row] < entry.revision:
                current[row] = False
                continue
            applied += 1
            entry.revision, entry.number = revisions[row], applied
            entry.time = max(entry.time, times[row], newest)
        if actions[row] != DELETE:
            newest = max(newest, times[row])
    return current, newest, applied

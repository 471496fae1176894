"""A hash index from basket ids to sequence numbers, to find the basket that a message replaces."""

import numpy as np

from stream_miner.mining.compiler.kernels import Array, inner, kernel, prefetch

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_FREE, _VACATED = np.uint64(0), np.uint64(1)
_AHEAD = 16  # each id is a miss of the cache, so its slot is prefetched this many ids earlier
_FIRST_SEQUENCE = 2
_MAX_SEQUENCE = 0xFFFFFFFF - _FIRST_SEQUENCE


class IdIndex:
    """Eight bytes a slot: half of a hash, and a sequence number. The caller compares the ids themselves."""

    def __init__(self, first_sequence: int, expected: int) -> None:
        self._base = first_sequence - _FIRST_SEQUENCE
        self._slots = np.zeros(expected * 5 // 2 + 1024, np.uint64)
        self._used = 0

    def has_room(self, ids: int, last_sequence: int) -> bool:
        return self._used + ids < len(self._slots) * 0.75 and last_sequence - self._base < _MAX_SEQUENCE

    def pop(self, hashes: Array) -> Array:
        """Take out the sequence numbers that may hold these ids, in ascending order."""
        return np.sort(np.array(_pop(self._slots, hashes), np.int64)) + self._base

    def put(self, hashes: Array, sequences: Array) -> None:
        self._used += _put(self._slots, hashes, sequences - self._base)


@inner
def _home(slots: Array, hashed: np.uint64) -> int:
    return np.int64((hashed & _LOW_HALF) * np.uint64(len(slots)) >> _HALF)  # type: ignore[return-value]


@inner
def _prefetch_ahead(slots: Array, hashes: Array, row: int) -> None:
    prefetch(np.intp(slots.ctypes.data) + 8 * _home(slots, hashes[min(row + _AHEAD, len(hashes) - 1)]))


@kernel
def _pop(slots: Array, hashes: Array) -> list[np.int64]:
    sequences = []
    for row, hashed in enumerate(hashes):
        _prefetch_ahead(slots, hashes, row)
        at = _home(slots, hashed)
        while slots[at] != _FREE:
            if slots[at] >> _HALF == hashed >> _HALF and slots[at] != _VACATED:
                sequences.append(np.int64(slots[at] & _LOW_HALF))
                slots[at] = _VACATED
            at = at + 1 if at + 1 < len(slots) else 0
    return sequences


@kernel
def _put(slots: Array, hashes: Array, sequences: Array) -> int:
    used = 0
    for row in range(len(hashes)):
        _prefetch_ahead(slots, hashes, row)
        at = _home(slots, hashes[row])
        while slots[at] > _VACATED:
            at = at + 1 if at + 1 < len(slots) else 0
        used += slots[at] == _FREE
        slots[at] = hashes[row] >> _HALF << _HALF | np.uint64(sequences[row])
    return used

"""The marker of a finished version, and the checksums by which a reader knows that it holds all of it.

Checksums of content, unlike offsets, mean the same with any number of partitions, after compaction, and on a
broker that shows open transactions.
"""

from collections.abc import Collection
from typing import NamedTuple, Self, TypeGuard

import msgspec
import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32  # Three times as fast as zlib's on a rule.

# On every record, because a tombstone has no value to tell its version.
VERSION_HEADER = "version"
MARKER_KEY = b'["version"]'


def is_ours(key: bytes | None) -> TypeGuard[bytes]:
    """Every key that a miner writes is a JSON array. Other records are left alone, and are in no checksum."""
    return key is not None and key.startswith(b"[")


def digests(values: Collection[bytes | None]) -> NDArray[np.int64]:
    """0 for a tombstone. For a value, its CRC-32 with bit 32 set, which a checksum leaves out."""
    sums = np.fromiter([-1 if value is None else crc32(value) for value in values], np.int64, len(values))
    return np.where(sums < 0, 0, sums | 1 << 32)


class Checksum(NamedTuple):
    """How many values a topic holds, and the sum of their CRC-32s modulo 2**32."""

    size: int
    total: int

    @classmethod
    def of(cls, digests: NDArray[np.int64]) -> Self:
        return cls(int(np.count_nonzero(digests)), int(digests.sum()) % 2**32)

    def replacing(self, old: NDArray[np.int64], new: NDArray[np.int64]) -> "Checksum":
        gone, come = self.of(old), self.of(new)
        return Checksum(self.size - gone.size + come.size, (self.total - gone.total + come.total) % 2**32)


class Marker(msgspec.Struct, frozen=True):
    """A published model, with the number and checksum of the rules and of the nodes that make it up."""

    version: int
    baskets: int
    exact: bool
    rules: int
    rules_checksum: int
    nodes: int = 0
    nodes_checksum: int = 0
    max_length: int | None = None  # Of the model, where 0 is no limit. Markers of earlier releases lack it.
    shortened: bool = False  # Whether that is not the configured one, because too many rules would hold.
    best_sellers: tuple[str, ...] = ()  # What `fill` offers: products, best first, and then categories.

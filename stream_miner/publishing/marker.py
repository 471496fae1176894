"""The marker of a finished version, and the checksums by which a reader knows that it holds all of it.

Checksums of content, unlike offsets, mean the same with any number of partitions, after compaction, and on a
broker that shows open transactions.
"""

from typing import TypeGuard
from zlib import crc32

import msgspec

VERSION_HEADER = "version"
"""On every record of the rules topic, because a tombstone has no value to tell its version."""

digest = crc32
"""What a record's value adds to the checksum of its topic."""


def is_ours(key: bytes | None) -> TypeGuard[bytes]:
    """Every key that a miner writes is a JSON array. Other records are left alone, and are in no checksum."""
    return key is not None and key.startswith(b"[")


def checksum(sum_of_digests: int) -> int:
    return sum_of_digests % 2**32


class Marker(msgspec.Struct, frozen=True):
    """A published model, with the number and checksum of the rules and of the nodes that make it up."""

    version: int
    baskets: int
    exact: bool
    rules: int
    rules_checksum: int
    nodes: int = 0
    nodes_checksum: int = 0

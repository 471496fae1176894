"""A journal batch: what one poll of one topic adds to the journal."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.kafka.topics import Extent, Partition
from stream_miner.kafka.writing import Original
from stream_miner.mining.batch import Batch
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.parts import Arrays
from stream_miner.serialization.arrays import pack

# Only the miner can tell whether a change is refused, so the record that it came from travels with it.
RecordChanges = tuple[Original, list[bytes]]


class Resent(msgspec.Struct, frozen=True, array_like=True):
    """The rows that came from a resent dead letter, and where the record that was refused lies."""

    rows: list[int]
    topic_id: str
    partition: int
    offset: int


class BatchSource(msgspec.Struct, frozen=True):
    """Where in Kafka the baskets of a batch came from."""

    topic: str
    topic_id: str
    spans: dict[int, tuple[int, int]]  # By partition: the first offset read, and the one after the last.
    refused: list[tuple[int, int]] = []  # The partition and offset of each dead letter among them.
    resent: list[Resent] = []
    # Every basket partition as it stood after the poll. Only where a window needs them merged by time.
    extents: list[tuple[Partition, Extent]] | None = None
    # Of each row's record. Only where the rows have labels, for which the miner may have to refuse one.
    row_partitions: list[int] = []
    row_offsets: list[int] = []


class JournalBatch(NamedTuple):
    baskets: Batch
    changes: list[RecordChanges]
    source: BatchSource | None = None  # None for a taxonomy topic, and in format 1.
    partitions: Array | None = None  # Of each row, if the source has extents.

    def serialize(self) -> bytes:
        arrays = self.baskets.to_arrays() | {
            "changes": as_array(self.changes),
            "source": as_array(self.source),
        }
        return pack(arrays if self.partitions is None else arrays | {"partitions": self.partitions})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "JournalBatch":
        changes = msgspec.msgpack.decode(arrays["changes"].data, type=list[RecordChanges])
        source = (
            msgspec.msgpack.decode(arrays["source"].data, type=BatchSource | None)
            if "source" in arrays
            else None
        )
        return cls(Batch.from_arrays(arrays), changes, source, arrays.get("partitions"))


def as_array(value: object) -> Array:
    return np.frombuffer(msgspec.msgpack.encode(value), np.uint8)

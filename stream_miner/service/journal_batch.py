"""A sealed bin: what one poll of one topic adds to the journal."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.kafka.writing import Original
from stream_miner.mining.batch import Batch
from stream_miner.mining.history.parts import Arrays
from stream_miner.serialization.arrays import pack

# Only the miner can tell whether a change is refused, so the record that it came from travels with it.
RecordChanges = tuple[Original, list[bytes]]


class JournalBatch(NamedTuple):
    batch: Batch
    changes: list[RecordChanges]

    def seal(self) -> bytes:
        changes = np.frombuffer(msgspec.msgpack.encode(self.changes), np.uint8)
        return pack(self.batch.to_arrays() | {"changes": changes})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "JournalBatch":
        changes = msgspec.msgpack.decode(arrays["changes"].data, type=list[RecordChanges])
        return cls(Batch.from_arrays(arrays), changes)

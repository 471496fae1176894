"""The decoder's input, Kafka records, and its output: baskets, taxonomy changes and refusals."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.batch import Batch


class Record(Protocol):
    """The part of confluent-kafka's Message that decoding reads."""

    def value(self) -> bytes | None: ...
    def key(self) -> bytes | None: ...
    def headers(self) -> Any: ...
    def topic(self) -> str | None: ...
    def partition(self) -> int | None: ...
    def offset(self) -> int | None: ...
    def timestamp(self) -> tuple[int, int]: ...


class Decoded(NamedTuple):
    """What a list of records holds. Indexes refer to that list, and a refused record gives nothing else."""

    batch: Batch
    positions: NDArray[np.int64]
    """For each row of `batch`, the index of the record that it came from. They never decrease."""
    changes: list[tuple[int, bytes]]
    """Each is the JSON of one change, or of an array to apply whole. A record may give several."""
    refused: list[tuple[int, str]]
    nulls: int = 0
    filtered: int = 0


NO_POSITIONS = np.empty(0, np.int64)


class DecoderUnavailableError(Exception):
    """Schema Registry cannot answer for now. Nothing is wrong with the records: decode them again later."""

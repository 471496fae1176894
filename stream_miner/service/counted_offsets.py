"""Keeps a resent dead letter from counting twice.

When the inputs are read again after a mapping was mended, the miner meets both the record that was once
refused, which now counts, and its resent copy. So it remembers which offsets have counted in this history,
and drops a copy whose original is among them. A copy goes to its original's partition, so it comes later.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict

import msgspec
import numpy as np

from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.parts import Arrays, Part
from stream_miner.service.journal_batch import BatchSource, as_array

# Each dead letter ends a range. A copy whose original's range was forgotten counts, so nothing is lost.
MAX_RANGES_PER_PARTITION = 10_000

_Log = tuple[str, str, int]  # Topic, topic id and partition.


class CountedOffsets:
    def __init__(self, stored: Arrays | None = None) -> None:
        # The bounds of half-open ranges, ascending: first, end, first, end and so on.
        self._bounds: dict[_Log, list[int]] = defaultdict(list)
        if stored:
            self._bounds.update(
                msgspec.msgpack.decode(stored["bounds"].data, type=list[tuple[_Log, list[int]]])
            )

    def note(self, source: BatchSource) -> Array:
        """Note a batch's offsets as counted, and return its rows that repeat a counted record."""
        firsts = {partition: first for partition, (first, _) in source.spans.items()}
        ends = [(partition, end) for partition, (_, end) in source.spans.items()]
        for partition, offset in [*source.refused, *ends]:
            self._add((source.topic, source.topic_id, partition), firsts[partition], offset)
            firsts[partition] = offset + 1
        repeats = []
        for copy in source.resent:
            log = source.topic, copy.topic_id, copy.partition
            if bisect_right(self._bounds[log], copy.offset) % 2:
                repeats += copy.rows
            self._add(log, copy.offset, copy.offset + 1)
        return np.array(repeats, np.int64)

    def part(self) -> Part:
        bounds = as_array(sorted(self._bounds.items()))
        return Part(bounds.tobytes(), lambda: {"bounds": bounds})

    def _add(self, log: _Log, first: int, end: int) -> None:
        if first < end:
            bounds = self._bounds[log]
            left, right = bisect_left(bounds, first), bisect_right(bounds, end)
            bounds[left:right] = [first] * (left % 2 == 0) + [end] * (right % 2 == 0)
            del bounds[: -2 * MAX_RANGES_PER_PARTITION]

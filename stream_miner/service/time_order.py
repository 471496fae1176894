"""Merges the basket partitions by time, so that a window gives the same model on a backfill as live.

Partitions are read at different speeds. The watermark is the least time that a partition with unread
records has reached: nothing older is still to come, if each partition is in time order. Messages past the
watermark wait here, so they expire nothing early. A partition that is read to its end holds nothing back.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.kafka.topics import Partition
from stream_miner.mining.batch import NO_TIME, Batch
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.parts import Arrays, Part
from stream_miner.service.journal_batch import BatchSource, as_array

# While more than this wait, ingest leaves the partitions that are furthest ahead.
MAX_WAITING_MESSAGES = 100_000

_END_OF_TIME = int(np.iinfo(np.int64).max)


class _Progress(msgspec.Struct, array_like=True):
    topic_id: str
    offset: int = 0
    time: int = NO_TIME  # The latest among its messages so far.


class _Run(NamedTuple):
    """Waiting messages in the order in which they are due."""

    messages: Batch
    due: Array  # The latest time in the message's partition up to it, so a partition keeps its order.
    partitions: Array  # Indexes into the partitions in the order first seen.

    def take(self, rows: Array) -> "_Run":
        return _Run(self.messages.take(rows), self.due[rows], self.partitions[rows])

    def slice(self, first: int, end: int) -> "_Run":
        return _Run(self.messages.slice(first, end), self.due[first:end], self.partitions[first:end])


class TimeOrder:
    """A pure function of the journal batches that it is given."""

    def __init__(self, stored: Arrays | None = None) -> None:
        self._progress: dict[Partition, _Progress] = {}
        self._runs: list[_Run] = []
        if stored:
            progress = msgspec.msgpack.decode(stored["progress"].data, type=list[tuple[Partition, _Progress]])
            self._progress = dict(progress)
            self._runs = [_Run(Batch.from_arrays(stored), stored["due"], stored["partitions"])]

    def __len__(self) -> int:
        return sum(len(run.due) for run in self._runs)

    def push(self, messages: Batch, partitions: Array, source: BatchSource) -> Batch:
        """Take a batch whose source has extents, and return the messages that are now due, in time order."""
        due, indexes = np.empty(len(messages), np.int64), np.empty(len(messages), np.int32)
        for number, (_, end) in source.spans.items():
            progress, rows = self._progress_of((source.topic, number), source.topic_id), partitions == number
            due[rows] = np.maximum.accumulate(messages.times[rows]).clip(min=progress.time)
            indexes[rows] = list(self._progress).index((source.topic, number))
            progress.offset, progress.time = end, int(due[rows].max(initial=progress.time))
        self._runs.append(_merged([_Run(messages, due, indexes)]))
        behind = [
            progress.time
            for partition, extent in source.extents or ()
            if max((progress := self._progress_of(partition, extent.topic_id)).offset, extent.start)
            < extent.end
        ]
        return self.release(min(behind, default=_END_OF_TIME))

    def release(self, watermark: int = _END_OF_TIME) -> Batch:
        """The messages that are due by then. By default, all."""
        cuts = [(run, int(run.due.searchsorted(watermark, "right"))) for run in self._runs]
        self._runs = [run.slice(cut, len(run.due)) if cut else run for run, cut in cuts if cut < len(run.due)]
        return _merged([run.slice(0, cut) for run, cut in cuts if cut]).messages

    def waiting(self) -> list[Batch]:
        return [run.messages for run in self._runs]

    def ahead(self) -> tuple[Partition, ...]:
        """The partitions that should not be read on for now. The one furthest behind is never among them."""
        if (total := len(self)) <= MAX_WAITING_MESSAGES:
            return ()
        waiting = np.bincount(
            np.concatenate([run.partitions for run in self._runs]), None, len(self._progress)
        )
        return tuple(
            at for at, count in zip(self._progress, waiting, strict=True) if count * len(waiting) >= total
        )

    def part(self) -> Part:
        progress = as_array(list(self._progress.items()))

        def arrays() -> dict[str, Array]:
            run = _merged(self._runs)
            return run.messages.to_arrays() | {
                "due": run.due,
                "partitions": run.partitions,
                "progress": progress,
            }

        return Part((progress.tobytes(), len(self)), arrays)

    def _progress_of(self, partition: Partition, topic_id: str) -> _Progress:
        if partition not in self._progress or self._progress[partition].topic_id != topic_id:
            self._progress[partition] = _Progress(topic_id)
        return self._progress[partition]


def _merged(runs: list[_Run]) -> _Run:
    """Messages that are due at the same time stay in the order stored. No name of another message is kept."""
    if not runs:
        return _Run(Batch.of([]), np.empty(0, np.int64), np.empty(0, np.int32))
    messages, due, partitions = zip(*runs, strict=True)
    joined = _Run(Batch.join(messages), np.concatenate(due), np.concatenate(partitions))
    return joined.take(np.argsort(joined.due, kind="stable"))

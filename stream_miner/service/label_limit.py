"""Refuses the records that would give a label too many distinct values.

Only the journal puts the records of all instances in one order, so the miner decides, and decides the same at
each replay. The journal does not hold the records as they came, so their dead letters are read from Kafka.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from msgspec import structs

from stream_miner.files.exports import basket_records
from stream_miner.kafka.reading import read_ranges
from stream_miner.kafka.topics import Partition
from stream_miner.kafka.writing import DeadLetter, Original
from stream_miner.messages.refusals import sentence
from stream_miner.mining.batch import Batch
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.labels import Labels, too_many_values
from stream_miner.service.context import Context
from stream_miner.service.journal_batch import BatchSource, JournalBatch

_GONE = " The record has left its topic, so this is the basket that was read from it."


def within_label_limits(
    batch: JournalBatch, labels: Labels, waiting: Sequence[Batch]
) -> tuple[JournalBatch, list[DeadLetter]]:
    """The batch without those records, and their dead letters, which `as_received` must complete.

    The values of `waiting`, the messages accepted but not yet stored, take room as those of live baskets do.
    """
    baskets, source = batch.baskets, batch.source
    crowded = [
        name
        for name in baskets.labels
        if sum(len(each.labels[name].values) for each in (baskets, *waiting) if name in each.labels)
        > labels.room(name)
    ]
    if not (crowded and source):
        return batch, []
    origins = list(zip(source.row_partitions, source.row_offsets, strict=True))
    records = [list(rows) for _, rows in groupby(range(len(origins)), origins.__getitem__)]
    refused = list(_past_limit(records, [_Room(name, baskets, labels, waiting) for name in crowded]))
    if not refused:
        return batch, []
    kept, natives, letters = np.ones(len(baskets), np.bool_), basket_records(baskets), []
    for rows, name in refused:
        kept[rows] = False
        key, value = natives[rows[0]][0], b"\n".join(natives[row][1] for row in rows)
        stand_in = Original(source.topic, *origins[rows[0]], key, value, topic_id=source.topic_id)
        letters.append((stand_in, sentence(too_many_values(name))))
    return batch._replace(
        baskets=baskets.take(np.flatnonzero(kept)),
        source=_without(source, kept, [origins[rows[0]] for rows, _ in refused]),
        partitions=None if batch.partitions is None else batch.partitions[kept],
    ), letters


def as_received(context: Context, letters: Sequence[DeadLetter]) -> list[DeadLetter]:
    """The letters with their records as Kafka holds them. Raises KafkaException if it cannot tell for now."""
    if not letters:
        return []
    extents = context.topics.extents(sorted({original.topic for original, _ in letters}))
    wanted: dict[Partition, set[int]] = defaultdict(set)
    for original, _ in letters:
        extent = extents.get(partition := (original.topic, original.partition))
        if extent and extent.topic_id == original.topic_id and extent.start <= original.offset < extent.end:
            wanted[partition].add(original.offset)
    ranges = {partition: range(min(offsets), max(offsets) + 1) for partition, offsets in wanted.items()}
    found = {}
    for record in read_ranges(context.new_reader(), ranges):
        partition = str(record.topic()), record.partition() or 0
        if record.offset() in wanted[partition]:
            original = Original.of(record, extents[partition].topic_id)
            found[original.where, original.topic_id] = original
    return [
        (found[at], cause)
        if (at := (stand_in.where, stand_in.topic_id)) in found
        else (stand_in, cause + _GONE)
        for stand_in, cause in letters
    ]


class _Room:
    """Admits the new values that a batch brings for one label, while there is room."""

    def __init__(self, name: str, baskets: Batch, labels: Labels, waiting: Sequence[Batch]) -> None:
        self.name, self._values = name, baskets.labels[name].tolist()
        held = [
            value for each in waiting if name in each.labels for value in each.labels[name].values.tolist()
        ]
        reserved = labels.unknown(name, held)
        self._unknown = labels.unknown(name, baskets.labels[name].values.tolist()) - reserved
        self._free = labels.room(name) - len(reserved)

    def fits(self, rows: list[int]) -> bool:
        return len(self._new_in(rows)) <= self._free

    def admit(self, rows: list[int]) -> None:
        new = self._new_in(rows)
        self._unknown -= new
        self._free -= len(new)

    def _new_in(self, rows: list[int]) -> set[str]:
        return self._unknown.intersection(self._values[row] for row in rows)


def _past_limit(records: list[list[int]], rooms: list[_Room]) -> Iterator[tuple[list[int], str]]:
    """The rows of each refused record, and the label at fault. A refused record takes no room."""
    for rows in records:
        if full := [room.name for room in rooms if not room.fits(rows)]:
            yield rows, full[0]
        else:
            for room in rooms:
                room.admit(rows)


def _without(source: BatchSource, kept: Array, refused: list[tuple[int, int]]) -> BatchSource:
    """The refused records have not counted, so their dead letters may be resent."""
    new_rows = kept.cumsum() - 1
    resent = [
        structs.replace(copy, rows=new_rows[copy.rows].tolist())
        for copy in source.resent
        if kept[copy.rows[0]]
    ]
    return structs.replace(
        source, refused=sorted([*source.refused, *refused]), resent=resent, row_partitions=[], row_offsets=[]
    )

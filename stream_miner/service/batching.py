"""Turns the records that one poll read from one topic into a journal batch and dead letters."""

from collections.abc import Mapping, Sequence
from itertools import compress, count, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from stream_miner.errors import SettingsError
from stream_miner.kafka.loads import LoadDecoder
from stream_miner.kafka.topics import Extent, Partition
from stream_miner.kafka.writing import RESENT_HEADER, DeadLetter, Original, headers_of
from stream_miner.messages.decoding import Decoded, Decoder
from stream_miner.mining.batch import APPEND
from stream_miner.mining.compiler.kernels import Array
from stream_miner.service.context import Context, Timer
from stream_miner.service.journal_batch import BatchSource, JournalBatch, Resent

_CONFIG_SECONDS = 10.0
_ORIGIN = "partition", "offset"


class Batched(NamedTuple):
    batch: JournalBatch
    dead_letters: list[DeadLetter]
    nulls: int
    filtered: int


def compaction_fault(topic: str) -> str:
    return (
        f"Topic {topic} is compacted, which would shrink a basket sent with `append` to its last message. "
        "Set cleanup.policy=delete on it."
    )


def is_compacted(config: Mapping[str, str]) -> bool:
    return "compact" in config.get("cleanup.policy", "")


class Batcher:
    """For one thread, but any may read `warnings`."""

    def __init__(self, context: Context) -> None:
        kafka, labels = context.settings.kafka, context.settings.mining.labels
        self.decoder = Decoder(
            context.settings.events, kafka.transactions_topic, kafka.taxonomy_topic, labels
        )
        self._context = context
        self._loads = LoadDecoder(self.decoder, context.topics, context.new_reader)
        self._compacted = dict.fromkeys(self.decoder.basket_topics, False)
        self._next_config = {topic: Timer(context.clock) for topic in self._compacted}

    @property
    def warnings(self) -> list[str]:
        """Why messages are being refused or skipped wholesale."""
        refusing = [topic for topic, compacted in self._compacted.items() if compacted]
        faults = [f"{compaction_fault(topic)} Such messages are dead letters." for topic in refusing]
        return self.decoder.warnings + faults

    def check_topics(self) -> None:
        """Raises SettingsError if a mapping appends to the baskets of a compacted topic."""
        for topic in filter(self._is_compacted, self.decoder.append_topics):
            raise SettingsError(compaction_fault(topic))

    def recheck_topics(self) -> None:
        """Notice that a topic on which appends were refused is no longer compacted."""
        for topic in filter(self._compacted.get, self._compacted):
            self._is_compacted(topic)

    def batch(
        self,
        topic: str,
        topic_id: str,
        records: Sequence[Any],
        spans: dict[int, tuple[int, int]],
        extents: Mapping[Partition, Extent] | None,
    ) -> Batched:
        """`extents` are those of all basket partitions, if the miner has to merge them by time."""
        decoded = self._loads.decode(records, int(self._context.clock.time() * 1000))
        appends = decoded.batch.actions == APPEND
        if appends.any() and self._is_compacted(topic):
            decoded = _refusing(decoded, decoded.positions[appends], compaction_fault(topic))
        letters = [(Original.of(records[index], topic_id), reason) for index, reason in decoded.refused]
        changes = [
            (Original.of(records[index], topic_id), [change for _, change in own])
            for index, own in groupby(decoded.changes, itemgetter(0))
        ]
        source = partitions = None
        if topic in self.decoder.basket_topics:
            refused = [(original.partition, original.offset) for original, _ in letters]
            listed = None if extents is None else sorted(extents.items())
            origins = [_of_rows(name, records, decoded).tolist() for name in _ORIGIN if decoded.batch.labels]
            source = BatchSource(topic, topic_id, spans, refused, _resent(records, decoded), listed, *origins)
            if extents is not None:
                partitions = _of_rows("partition", records, decoded).astype(np.int32)
        batch = JournalBatch(decoded.batch, changes, source, partitions)
        return Batched(batch, letters, decoded.nulls, decoded.filtered)

    def _is_compacted(self, topic: str) -> bool:
        if self._next_config[topic].due:
            self._compacted[topic] = is_compacted(self._context.topics.config(topic))
            self._next_config[topic].restart(0 if self._compacted[topic] else _CONFIG_SECONDS)
        return self._compacted[topic]


def _of_rows(method: str, records: Sequence[Any], decoded: Decoded) -> Array:
    """For each row of the batch, the number that this method of its record gives."""
    numbers = map(getattr(type(records[0]), method), records) if records else ()
    return np.fromiter(numbers, np.int64, len(records))[decoded.positions]


def _refusing(decoded: Decoded, indexes: Any, reason: str) -> Decoded:
    """Without the records at these indexes, which become dead letters."""
    refused, rows = set(indexes.tolist()), np.flatnonzero(~np.isin(decoded.positions, indexes))
    return decoded._replace(
        batch=decoded.batch.take(rows),
        positions=decoded.positions[rows],
        changes=[change for change in decoded.changes if change[0] not in refused],
        refused=sorted([*decoded.refused, *((index, reason) for index in refused)]),
    )


def _resent(records: Sequence[Any], decoded: Decoded) -> list[Resent]:
    found = []
    headers = headers_of(records)
    for index in compress(count(), headers) if any(headers) else ():
        if origin := dict(headers[index]).get(RESENT_HEADER):
            topic_id, *numbers = origin.decode(errors="replace").split(" ")
            rows = range(*decoded.positions.searchsorted([index, index + 1]).tolist())
            if rows and len(numbers) == 2 and all(text.isdecimal() and len(text) < 19 for text in numbers):
                found.append(Resent(list(rows), topic_id, *map(int, numbers)))
    return found

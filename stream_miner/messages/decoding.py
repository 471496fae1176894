"""Turns the records of the input topics into baskets, taxonomy changes and refusals."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stream_miner.messages.baskets import batch_of_json
from stream_miner.messages.changes import check_changes
from stream_miner.messages.events.mapping import BasketMapping, ChangeMapping
from stream_miner.messages.events.monitor import MatchMonitor
from stream_miner.messages.events.settings import BasketSource, EventSettings, Source, TaxonomySource
from stream_miner.messages.formats import Formats, sign_of_binary
from stream_miner.messages.receipt import limit_to_receipt
from stream_miner.messages.records import NO_POSITIONS, Decoded, DecoderUnavailableError, Record
from stream_miner.messages.refusals import Refusals
from stream_miner.mining.batch import Batch

__all__ = ["Decoded", "Decoder", "DecoderUnavailableError", "EventSettings", "Record"]

# Bounds the objects that exist at once, and the records that one bad neighbour has checked one by one.
_RECORDS_AT_ONCE = 5_000
_NATIVE_RECORDS_AT_ONCE = 50_000  # Their items make no objects, and joining parts would code those again.


class _TopicReader(NamedTuple):
    """How a topic is read."""

    name: str  # Of the source's table in the settings.
    format: str
    reads_tombstones: bool
    read: Callable[[Sequence[Record], list[Any], int], Decoded]
    """Takes records, their values and the time now."""

    records_at_once: int = _RECORDS_AT_ONCE

    def explain(self, record: Record, cause: str) -> str:
        """The sentence for a refused record. Where a setting is the likely cause, it names that."""
        value = record.value()
        if value is None:
            return (
                f"{cause} The record is a tombstone, which is read from its key: "
                f"check `{self.name}.key_format` and `{self.name}.tombstone`."
            )
        if self.format == "json" and (sign := sign_of_binary(record, value)):
            return (
                f"The message {sign}, but JSON is configured: "
                f"set `{self.name}.format` to avro, protobuf or json-schema, and `events.registry.url`."
            )
        return cause


class Decoder:
    """Reads each input topic as the settings say. It belongs to one thread."""

    def __init__(
        self, events: EventSettings, transactions_topic: str, taxonomy_topic: str, labels: Sequence[str] = ()
    ) -> None:
        """Raises SettingsError where the sources cannot be read as they are set."""
        self.basket_topics = events.basket_topics(transactions_topic)
        self.taxonomy_topics = events.taxonomy_topics(taxonomy_topic)
        self.append_topics = events.append_topics(transactions_topic)
        self._labels = labels
        self._formats = Formats(events.registry)
        self._monitors: list[MatchMonitor] = []
        sources: dict[str, tuple[str, Source]] = {
            transactions_topic: ("events.baskets.NAME", BasketSource()),
            taxonomy_topic: ("events.taxonomy.NAME", TaxonomySource()),
            **events.sources(transactions_topic, taxonomy_topic),
        }
        readers = {name: self._reader_of(name, source) for name, source in dict(sources.values()).items()}
        self._readers: dict[str | None, _TopicReader] = {
            topic: readers[name] for topic, (name, _) in sources.items()
        }

    @property
    def warnings(self) -> list[str]:
        """A sentence for each mapping that matches nothing. Any thread may ask."""
        return [warning for monitor in self._monitors for warning in monitor.warnings]

    def decode(self, records: Sequence[Record], now_ms: int) -> Decoded:
        """Reads records of one topic. Raises DecoderUnavailableError while a Schema Registry is down."""
        self._formats.forget_unknown_ids()
        batches, positions, changes, refused, nulls, filtered = [], [NO_POSITIONS], [], [], 0, 0
        at_once = self._readers[records[0].topic()].records_at_once if records else 1
        for first in range(0, len(records), at_once):
            reader, some = self._readers[records[0].topic()], records[first : first + at_once]
            values = list(map(type(some[0]).value, some))
            indexes = np.arange(first, first + len(some))
            if not all(values):
                kept = [
                    position
                    for position, value in enumerate(values)
                    if value is not None or (reader.reads_tombstones and some[position].key() is not None)
                ]
                nulls += len(some) - len(kept)
                some, values, indexes = [some[i] for i in kept], [values[i] for i in kept], indexes[kept]
            part = reader.read(some, values, now_ms)
            batches.append(part.batch)
            positions.append(indexes[part.positions])
            if part.changes:
                at = indexes.tolist()
                changes += [(at[i], change) for i, change in part.changes] if first or nulls else part.changes
            refused += [(indexes.item(i), reader.explain(some[i], cause)) for i, cause in part.refused]
            filtered += part.filtered
        decoded = Decoded(Batch.join(batches), np.concatenate(positions), changes, refused, nulls, filtered)
        if len(decoded.batch):
            limit_to_receipt(decoded.batch.times, records, decoded.positions, now_ms)
        return decoded

    def _reader_of(self, name: str, source: Source) -> _TopicReader:
        if source.is_native():
            read = (
                partial(_native_baskets, self._labels)
                if isinstance(source, BasketSource)
                else _native_changes
            )
            return _TopicReader(name, source.format, False, read, _NATIVE_RECORDS_AT_ONCE)
        mapping = (
            BasketMapping(name, source, self._formats, self._labels)
            if isinstance(source, BasketSource)
            else ChangeMapping(name, source, self._formats)
        )
        self._monitors.append(mapping.monitor)
        return _TopicReader(name, source.format, "tombstone" in source.expressions(), mapping.read)


def _native_baskets(
    labels: Sequence[str], records: Sequence[Record], values: list[bytes], now_ms: int
) -> Decoded:
    refusals = Refusals()
    batch = batch_of_json(values, refusals, labels)
    return Decoded(batch, refusals.accepted(len(values)), [], refusals.sentences())


def _native_changes(records: Sequence[Record], values: list[bytes], now_ms: int) -> Decoded:
    refusals = Refusals()
    check_changes(values, refusals)
    changes = [each for each in enumerate(values) if each[0] not in refusals]
    return Decoded(Batch.of([]), NO_POSITIONS, changes, refusals.sentences())

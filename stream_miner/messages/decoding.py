"""Turns the records of the input topics into baskets, taxonomy changes and refusals."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_miner.errors import InputError
from stream_miner.messages.baskets import build_batch, read_messages
from stream_miner.messages.events.mapping import BasketMapping, ChangeMapping
from stream_miner.messages.events.settings import BasketSource, EventSettings, Source
from stream_miner.messages.events.watch import Watch
from stream_miner.messages.json_values import read_any
from stream_miner.messages.receipt import limit_to_receipt
from stream_miner.messages.records import (
    NO_POSITIONS,
    Decoded,
    DecoderUnavailableError,
    Deserializer,
    Record,
)
from stream_miner.messages.refusals import Refusals
from stream_miner.mining.batch import Batch
from stream_miner.mining.taxonomy.changes import parse_changes

if TYPE_CHECKING:
    from stream_miner.messages.registry import RegistryReader

__all__ = ["Decoded", "Decoder", "DecoderUnavailableError", "EventSettings", "Record"]

TopicReader = Callable[[Sequence[Record], list[bytes], int], Decoded]
"""Takes records that have a value, their values and the time now."""

# The objects of so few messages fit in memory that Python keeps for reuse, which saves a third of the time.
_RECORDS_AT_ONCE = 2_000


class Decoder:
    """Reads each input topic as the settings say. It belongs to one thread."""

    def __init__(self, events: EventSettings, transactions_topic: str, taxonomy_topic: str) -> None:
        """Raises ValueError, naming the setting, where the sources cannot be read as they are set."""
        self.basket_topics = events.basket_topics(transactions_topic)
        self.taxonomy_topics = events.taxonomy_topics(taxonomy_topic)
        self.append_topics = events.append_topics(transactions_topic)
        self._readers: dict[str | None, TopicReader] = {
            transactions_topic: _native_baskets,
            taxonomy_topic: _native_changes,
        }
        self._events = events
        self._registry_readers: dict[str, RegistryReader] = {}
        self._watches: list[Watch] = []
        by_name: dict[str, TopicReader] = {}
        for topic, (name, source) in events.sources(transactions_topic, taxonomy_topic).items():
            if name not in by_name:
                by_name[name] = self._reader_of(name, source)
            self._readers[topic] = by_name[name]

    @property
    def warnings(self) -> list[str]:
        """A sentence for each mapping that matches nothing. Any thread may ask."""
        return [warning for watch in self._watches for warning in watch.warnings]

    def decode(self, records: Sequence[Record], now_ms: int) -> Decoded:
        """Reads records of one topic. Raises DecoderUnavailableError while a Schema Registry is down."""
        for reader in self._registry_readers.values():
            reader.forget_unknown_ids()
        batches, changes, refused, nulls, filtered = [], [], [], 0, 0
        positions = [NO_POSITIONS]
        for first in range(0, len(records), _RECORDS_AT_ONCE):
            some = records[first : first + _RECORDS_AT_ONCE]
            values: list[Any] = [record.value() for record in some]
            indexes = np.arange(first, first + len(some))
            if None in values:
                nulls += values.count(None)
                indexes = indexes[[value is not None for value in values]]
                some = [records[index] for index in indexes.tolist()]
                values = [value for value in values if value is not None]
            reading = self._readers[records[0].topic()](some, values, now_ms)
            batches.append(reading.batch)
            positions.append(indexes[reading.positions])
            changes += [(indexes.item(position), change) for position, change in reading.changes]
            refused += [(indexes.item(position), sentence) for position, sentence in reading.refused]
            filtered += reading.filtered
        decoded = Decoded(Batch.join(batches), np.concatenate(positions), changes, refused, nulls, filtered)
        limit_to_receipt(decoded.batch.times, records, decoded.positions, now_ms)
        return decoded

    def _reader_of(self, name: str, source: Source) -> TopicReader:
        has_baskets = isinstance(source, BasketSource)
        if source.is_native():
            return _native_baskets if has_baskets else _native_changes
        mapping = (BasketMapping if has_baskets else ChangeMapping)(
            name, source, self._deserializer(source.format), self._deserializer(source.key_format)
        )
        self._watches.append(mapping.watch)
        return mapping.read

    def _deserializer(self, value_format: str) -> Deserializer:
        if value_format == "text":
            return bytes.decode
        if value_format == "json":
            return read_any
        # fastavro reads this on import. Its own limit lets a few bytes take over a gigabyte.
        os.environ.setdefault("FASTAVRO_MAX_ZERO_BYTE_ITEMS", "100000")
        try:
            from stream_miner.messages.registry import RegistryReader
        except ImportError as error:
            raise InputError(
                f"the format {value_format} needs `pip install 'stream-miner[registry]'` ({error})"
            ) from None
        if value_format not in self._registry_readers:
            assert self._events.registry is not None
            self._registry_readers[value_format] = RegistryReader(self._events.registry, value_format)
        return self._registry_readers[value_format].read


def _native_baskets(records: Sequence[Record], values: list[bytes], now_ms: int) -> Decoded:
    refusals = Refusals()
    batch = build_batch(read_messages(values, refusals), refusals)
    return Decoded(batch, refusals.accepted(len(values)), [], refusals.sentences())


def _native_changes(records: Sequence[Record], values: list[bytes], now_ms: int) -> Decoded:
    refusals = Refusals()
    refusals.map(_check_changes, values, None)
    changes = [(index, value) for index, value in enumerate(values) if index not in refusals]
    return Decoded(Batch.of([]), NO_POSITIONS, changes, refusals.sentences())


def _check_changes(value: bytes) -> None:
    parse_changes(read_any(value))

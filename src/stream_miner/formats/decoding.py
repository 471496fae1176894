"""Turns the records of the input topics into baskets, taxonomy changes and refusals."""

from collections.abc import Callable, Sequence
from typing import Any

from stream_miner.formats.events.settings import EventSettings
from stream_miner.formats.json_values import JsonReader
from stream_miner.formats.messages import build_batch, read_messages
from stream_miner.formats.records import Decoded, DecoderUnavailableError, Record, record_times
from stream_miner.formats.refusals import Refusals
from stream_miner.mining.batch import Batch
from stream_miner.mining.changes import parse_changes

__all__ = ["Decoded", "Decoder", "DecoderUnavailableError", "EventSettings", "Record"]

TopicReader = Callable[[Sequence[Record], list[bytes], int], Decoded]
"""Takes records that have a value, their values and the time now."""

_CHANGES = JsonReader[Any](object, "a change")


class Decoder:
    """Reads each input topic as the settings say. It belongs to one thread."""

    def __init__(self, events: EventSettings, transactions_topic: str, taxonomy_topic: str) -> None:
        self.basket_topics = events.basket_topics(transactions_topic)
        self.taxonomy_topics = events.taxonomy_topics(taxonomy_topic)
        self._readers: dict[str | None, TopicReader] = {
            transactions_topic: _native_baskets,
            taxonomy_topic: _native_changes,
        }

    @property
    def warnings(self) -> list[str]:
        """A sentence for each mapping that matches nothing. Any thread may ask."""
        return []

    def decode(self, records: Sequence[Record], now_ms: int) -> Decoded:
        """Reads records of one topic. Raises DecoderUnavailableError while a Schema Registry is down."""
        if not records:
            return Decoded(Batch.of([]), [], [])
        read = self._readers[records[0].topic()]
        values: list[Any] = [record.value() for record in records]
        if None not in values:
            return read(records, values, now_ms)
        filled = [index for index, value in enumerate(values) if value is not None]
        decoded = read([records[index] for index in filled], [values[index] for index in filled], now_ms)
        return decoded._replace(
            changes=[(filled[position], change) for position, change in decoded.changes],
            refused=[(filled[position], sentence) for position, sentence in decoded.refused],
            nulls=len(records) - len(filled),
        )


def _native_baskets(records: Sequence[Record], values: list[bytes], now_ms: int) -> Decoded:
    refusals = Refusals()
    messages = read_messages(values, refusals)
    batch = build_batch(
        messages, refusals, now_ms, lambda positions: record_times(records, positions, now_ms)
    )
    return Decoded(batch, [], refusals.sentences())


def _native_changes(records: Sequence[Record], values: list[bytes], now_ms: int) -> Decoded:
    refusals = Refusals()
    refusals.map(_check_changes, values, None)
    changes = [(index, value) for index, value in enumerate(values) if index not in refusals]
    return Decoded(Batch.of([]), changes, refusals.sentences())


def _check_changes(value: bytes) -> None:
    parse_changes(_CHANGES.read(value))

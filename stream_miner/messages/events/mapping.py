"""Reads a pipeline's own records by a source's JMESPath expressions.

`each` finds the events in a record's value, `filter` chooses among them, and every other path gives one field
of a native message.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.messages.baskets import Message, build_batch, message_of_json
from stream_miner.messages.events.categories import CategoryTracker, Placement, placements_of
from stream_miner.messages.events.monitor import MatchMonitor
from stream_miner.messages.events.paths import RecordFunctions, compile_path, is_true
from stream_miner.messages.events.settings import Source
from stream_miner.messages.formats import Deserializer, Formats
from stream_miner.messages.records import NO_POSITIONS, Decoded, Record
from stream_miner.messages.refusals import Refusals
from stream_miner.mining.batch import Batch
from stream_miner.mining.taxonomy.changes import parse_changes

Fields = dict[str, Any]
Basket = tuple[Message, list[Placement]]

# Older versions of Kafka Connect's JSON converter wrap a tombstone's null like any other value.
_NULL_VALUES = (None, {"schema": None, "payload": None})


class _Mapping:
    """Finds the fields of each event in a record. Subclasses make baskets or taxonomy changes of them."""

    main_path: str
    """Without this path an event is a native message, and the other paths replace its fields."""

    def __init__(self, name: str, source: Source, formats: Formats) -> None:
        self._name = name
        self._read_value = formats.deserializer(source.format, "value")
        self._read_key = formats.deserializer(source.key_format or "text", "key")
        self._read_tombstone_key = (
            self._read_key if source.key_format else formats.detecting_key_deserializer(source.format)
        )
        self._functions = RecordFunctions()
        expressions = source.expressions()
        self._paths = {field: compile_path(text, self._functions) for field, text in expressions.items()}
        self._tombstone = self._paths.pop("tombstone", None)
        self._each = self._paths.pop("each", None)
        self._filter = self._paths.pop("filter", None)
        self._is_native = self.main_path not in self._paths
        self._filtered = 0
        # A preset's time, revision and categories are optional. Those that the user asked for are not.
        required = {"id", "parent"} | (source.model_fields_set & {"ts", "revision", "categories"})
        self.monitor = MatchMonitor(name, required & self._paths.keys())

    def _fields_of_events(self, record: Record, value: bytes | None) -> list[Fields]:
        document = self._functions.value = None if value is None else self._read_value(record, value)
        self._functions.read_key = partial(_key_of, record, self._read_key)
        try:
            if self._tombstone is not None and document in _NULL_VALUES and record.key() is not None:
                setting = "tombstone"
                document = self._functions.value = self._tombstone(_key_of(record, self._read_tombstone_key))
            setting = "each"
            found = document if self._each is None else self._each(document)
            events = found if type(found) is list else [found]
            setting = "filter"
            kept = (
                events if self._filter is None else [each for each in events if is_true(self._filter(each))]
            )
            mapped = []
            for event in kept:
                fields = dict(event) if self._is_native and type(event) is dict else {}
                for setting, path in self._paths.items():
                    fields[setting] = path(event)
                mapped.append(fields)
        except InputError as error:
            raise InputError(f"`{self._name}.{setting}` failed on the event: {error}") from None
        self._filtered += len(events) - len(kept) if events else 1
        if self.monitor.unmatched_paths:
            for fields in mapped:
                self.monitor.note_fields(fields)
        return mapped

    def _found_nothing(self) -> InputError:
        return InputError(f"`{self._name}.{self.main_path}` found nothing in the event")


class BasketMapping(_Mapping):
    main_path = "items"

    def __init__(self, name: str, source: Source, formats: Formats) -> None:
        super().__init__(name, source, formats)
        self._tracker = CategoryTracker() if "categories" in self._paths else None

    def read(self, records: Sequence[Record], values: list[bytes | None], now_ms: int) -> Decoded:
        self._filtered = 0
        refusals = Refusals()
        events = map(self._fields_of_events, records, values)
        per_record: list[list[Basket]] = refusals.map(self._baskets_of, events, [])
        batch, positions = _batch_of_whole_records(per_record, refusals)
        changes = []
        if self._tracker is not None:
            self._tracker.begin(records, now_ms)
            changes = [
                (index, change)
                for index, baskets in enumerate(per_record)
                if index not in refusals
                for _, placements in baskets
                for change in self._tracker.changes(placements)
            ]
        self.monitor.note_outcome(len(records), matched=len(batch.rows.values) > 0)
        return Decoded(batch, positions, changes, refusals.sentences(), filtered=self._filtered)

    def _baskets_of(self, events: list[Fields]) -> list[Basket]:
        return list(map(self._basket_of, events))

    def _basket_of(self, fields: Fields) -> Basket:
        if fields.get("deleted") is True:
            return message_of_json(fields | {"items": None, "append": None}), []
        if not self._is_native and type(items := fields["items"]) is not list:
            if items is None:
                raise self._found_nothing()
            fields["items"] = [items]
        return message_of_json(fields), placements_of(fields["categories"]) if self._tracker else []


class ChangeMapping(_Mapping):
    main_path = "id"

    def read(self, records: Sequence[Record], values: list[bytes | None], now_ms: int) -> Decoded:
        self._filtered = 0
        refusals = Refusals()
        events = map(self._fields_of_events, records, values)
        per_record: list[list[Fields]] = refusals.map(self._changes_of, events, [])
        changes = [(index, msgspec.json.encode(found)) for index, found in enumerate(per_record) if found]
        self.monitor.note_outcome(len(records), matched=bool(changes))
        return Decoded(Batch.of([]), NO_POSITIONS, changes, refusals.sentences(), filtered=self._filtered)

    def _changes_of(self, changes: list[Fields]) -> list[Fields]:
        if not self._is_native:
            if any(change["id"] is None for change in changes):
                raise self._found_nothing()
            changes = [{"op": "insert"} | change for change in changes]
        parse_changes(changes)
        return changes


def _key_of(record: Record, read: Deserializer) -> Any:
    key = record.key()
    return None if key is None else read(record, key)


def _batch_of_whole_records(
    per_record: list[list[Basket]], refusals: Refusals
) -> tuple[Batch, NDArray[np.int64]]:
    """The batch, and the record that each of its rows came from.

    One bad event refuses its whole record, so that sending the dead letter again counts nothing twice.
    """
    positions = np.repeat(np.arange(len(per_record)), list(map(len, per_record)))
    faults = Refusals()
    batch = build_batch([message for baskets in per_record for message, _ in baskets], faults)
    if not faults:
        return batch, positions
    for row, cause in sorted(faults.items()):
        refusals.add(positions.item(row), cause)
    positions = positions[faults.accepted(len(positions))]
    kept = np.flatnonzero(~np.isin(positions, list(refusals)))
    return batch.take(kept), positions[kept]

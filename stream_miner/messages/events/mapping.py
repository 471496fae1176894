"""Reads a pipeline's own records by a source's JMESPath expressions, each of which gives a native field.

Fields are checked a column at a time. Only where that finds a fault are the events checked one by one.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import compress, groupby
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.messages.baskets import (
    MESSAGE_FIELDS,
    Columns,
    build_batch,
    check_fields,
    check_flags,
    check_item_counts,
    plain_batch,
)
from stream_miner.messages.changes import are_plain_changes
from stream_miner.messages.events.categories import CategoryTracker
from stream_miner.messages.events.extraction import Events, Extractor
from stream_miner.messages.events.monitor import MatchMonitor
from stream_miner.messages.events.settings import LABEL_PATH, BasketSource, Source
from stream_miner.messages.formats import Formats
from stream_miner.messages.records import NO_POSITIONS, Decoded, Record
from stream_miner.messages.refusals import FirstRefusalRaises, Refusals
from stream_miner.mining.batch import Batch
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.taxonomy.changes import parse_changes

Fields = dict[str, Any]

_NOT_FIELDS = "tombstone", "each", "filter"
_WHOLE_EVENT = "event"


class _Mapping:
    """Subclasses make baskets or taxonomy changes of the events."""

    main_path: str
    """Without this path an event is a native message, and the other paths replace its fields."""

    def __init__(self, name: str, source: Source, formats: Formats, default_paths: Mapping[str, str]) -> None:
        own = {setting: path for setting, path in source.expressions().items() if setting not in _NOT_FIELDS}
        self._name, self._is_native = name, self.main_path not in own
        self._extractor = Extractor(name, source, formats, {**default_paths, **own})
        # A preset's time, revision, categories and labels are optional. The user's own are not.
        required = {"id", "parent"} | (source.model_fields_set & {"ts", "revision", "categories"})
        self.monitor = MatchMonitor(
            name, [path for path in own if path in required or path.startswith(LABEL_PATH)]
        )

    def _events(self, records: Sequence[Record], values: list[bytes | None], refusals: Refusals) -> Events:
        events = self._extractor.events(records, values, refusals)
        self.monitor.note_columns(events.columns)
        return events

    def _found_nothing(self) -> InputError:
        return InputError(f"`{self._name}.{self.main_path}` found nothing in the event")


class BasketMapping(_Mapping):
    main_path = "items"

    def __init__(self, name: str, source: BasketSource, formats: Formats, labels: Sequence[str]) -> None:
        self._labels = [label for label in labels if source.labels.get(label) != ""]
        self._tracker = CategoryTracker() if "categories" in source.expressions() else None
        native = {field: field for field in MESSAGE_FIELDS if "items" not in source.expressions()}
        super().__init__(name, source, formats, native | source.default_label_paths(labels))

    def read(self, records: Sequence[Record], values: list[bytes | None], now_ms: int) -> Decoded:
        refusals = Refusals()
        events = self._events(records, values, refusals)
        positions, categories = events.positions, events.columns.pop("categories", [])
        columns = self._as_native(events.columns, categories)
        try:
            batch = self._batch_of_all(columns, categories)
        except InputError:
            columns = self._with_item_lists(columns)
            batch, rows = self._batch_of_sound_records(columns, categories, positions, refusals)
            positions = positions[rows]
            categories = [categories[row] for row in rows if categories]
        changes = (
            self._tracker.changes(records, now_ms, positions.tolist(), categories) if self._tracker else []
        )
        self.monitor.note_outcome(len(records), matched=len(batch.rows.values) > 0)
        return Decoded(batch, positions, changes, refusals.sentences(), filtered=events.filtered)

    def _as_native(self, found: Columns, categories: list[Any]) -> Columns:
        """Of an event that deletes, only what names the basket is read."""
        columns = {setting.removeprefix(LABEL_PATH): column for setting, column in found.items()}
        if any(deleted := columns.get("deleted", ())):
            unread = [categories, *(columns.get(field, []) for field in ("items", "append", *self._labels))]
            for row in [row for row, flag in enumerate(deleted) if flag is True]:
                for column in filter(None, unread):
                    column[row] = None
        return columns

    def _with_item_lists(self, columns: Columns) -> Columns:
        """A single item that a path found becomes a list."""
        if self._is_native:
            return columns
        lists = [each if type(each) is list or each is None else [each] for each in columns["items"]]
        return columns | {"items": lists}

    def _batch_of_all(self, columns: Columns, categories: list[Any]) -> Batch:
        """Its InputError does not say which event is at fault."""
        if InputError in map(type, categories):
            raise InputError("the categories of an event are invalid")
        check_flags(columns)
        if not self._is_native and (items := _single_items(columns["items"])):
            others = {field: column for field, column in columns.items() if field != "items"}
            if batch := plain_batch(items, np.arange(len(items) + 1), others, self._labels):
                return batch
        columns = self._with_item_lists(columns)
        check_item_counts(columns["items"])
        return build_batch(columns, FirstRefusalRaises(str), self._labels)

    def _batch_of_sound_records(
        self, columns: Columns, categories: list[Any], positions: NDArray[np.int64], refusals: Refusals
    ) -> tuple[Batch, NDArray[np.int64]]:
        """The batch, and the event that each of its rows came from.

        One bad event refuses its whole record, so that sending the dead letter again counts nothing twice.
        """
        for row, fields in enumerate(_rows(columns)):
            try:
                if fields["items"] is None and not (self._is_native or fields.get("deleted") is True):
                    raise self._found_nothing()
                check_fields(fields, self._labels)
                if categories and isinstance(categories[row], InputError):
                    raise categories[row]
            except InputError as error:
                refusals.add(positions.item(row), error)
        is_sound, faults = ~np.isin(positions, list(refusals)), Refusals()
        rows, sound = np.flatnonzero(is_sound), is_sound.tolist()
        batch = build_batch(
            {field: list(compress(each, sound)) for field, each in columns.items()}, faults, self._labels
        )
        for row, cause in sorted(faults.items()):
            refusals.add(positions.item(rows[row]), cause)
        rows = rows[faults.accepted(len(rows))]
        kept = np.flatnonzero(~np.isin(positions[rows], list(refusals)))
        return batch.take(kept), rows[kept]


class ChangeMapping(_Mapping):
    main_path = "id"

    def __init__(self, name: str, source: Source, formats: Formats) -> None:
        defaults = {"op": "'insert'"} if "id" in source.expressions() else {_WHOLE_EVENT: "@"}
        super().__init__(name, source, formats, defaults)

    def read(self, records: Sequence[Record], values: list[bytes | None], now_ms: int) -> Decoded:
        refusals = Refusals()
        positions, columns, filtered = self._events(records, values, refusals)
        if not self._is_native and np.diff(positions).all() and are_plain_changes(columns):
            changes = list(zip(positions.tolist(), _encoded_alone(columns), strict=True))
        else:
            changes = []
            for position, own in groupby(zip(positions.tolist(), _rows(columns), strict=True), itemgetter(0)):
                try:
                    changes.append((position, self._encoded([fields for _, fields in own])))
                except InputError as error:
                    refusals.add(position, error)
        self.monitor.note_outcome(len(records), matched=bool(changes))
        return Decoded(Batch.of([]), NO_POSITIONS, changes, refusals.sentences(), filtered=filtered)

    def _encoded(self, changes: list[Fields]) -> bytes:
        if self._is_native:
            changes = [
                (event if type(event := each.pop(_WHOLE_EVENT)) is dict else {}) | each for each in changes
            ]
        elif any(change["id"] is None for change in changes):
            raise self._found_nothing()
        parse_changes(changes)
        return msgspec.json.encode(changes)


def _single_items(found: list[Any]) -> Texts | None:
    """The column, if each event gave just one item."""
    try:
        items = Texts.of(found)
    except TypeError:
        return None
    return items if items.lengths.all() else None


def _rows(columns: Columns) -> Iterator[Fields]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _encoded_alone(columns: Columns) -> list[bytes]:
    """Each row as a JSON array of one object."""
    objects = map(_struct_of(tuple(columns)), *columns.values())
    return list(map(msgspec.json.Encoder().encode, zip(objects)))


@cache
def _struct_of(fields: tuple[str, ...]) -> type[msgspec.Struct]:
    return msgspec.defstruct("Change", fields, gc=False)

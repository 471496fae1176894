"""Finds the events in a source's records, and gives a column for each path, with a row for each event.

`each` finds the events in a record's value, and `filter` chooses among them. They and the other paths are
compiled into one loop, so a record costs no Python call, and its objects are freed while still in the cache.
Of JSON, only what they read is decoded.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.messages.events.categories import Placement, placements_of
from stream_miner.messages.events.functions import RecordFunctions
from stream_miner.messages.events.paths import Code, Node, compile_path, parse_path
from stream_miner.messages.events.remembered import RememberedProjections
from stream_miner.messages.events.settings import Source
from stream_miner.messages.events.shapes import Shape
from stream_miner.messages.formats import Formats
from stream_miner.messages.json_values import NOT_JSON, is_safe_to_skip, joined_within_limits, read_any
from stream_miner.messages.records import Record
from stream_miner.messages.refusals import Refusals

# Older versions of Kafka Connect's JSON converter wrap a tombstone's null like any other value.
_NULL_VALUES = (None, {"schema": None, "payload": None})

_CATEGORIES = "categories"


class Events(NamedTuple):
    positions: NDArray[np.int64]  # Of each event's record. They never decrease.
    columns: dict[str, list[Any]]  # By the name of the path's setting.
    filtered: int


class Extractor:
    def __init__(self, name: str, source: Source, formats: Formats, paths: Mapping[str, str]) -> None:
        """`paths` are those of the columns. The source gives `tombstone`, `each` and `filter`."""
        self._name, self._settings = name, list(paths)
        expressions = source.expressions()
        self._trees = {setting: parse_path(path) for setting, path in {**expressions, **paths}.items()}
        # The loop leaves out a path that is a literal, unless its value has to be converted.
        self._varying = [
            each for each in paths if self._trees[each]["type"] != "literal" or each == _CATEGORIES
        ]
        self._is_json = source.format == "json"
        self._read_value = formats.deserializer(source.format, "value")
        read_key = formats.deserializer(source.key_format or "text", "key")
        self._read_tombstone_key = (
            read_key if source.key_format else formats.detecting_key_deserializer(source.format)
        )
        self._records: Sequence[Record] = ()
        self._functions = RecordFunctions()
        self._functions.read_key = lambda position: (
            None if (key := self._records[position].key()) is None else read_key(self._records[position], key)
        )
        self._shape = Shape()
        self._extract = self._compiled(expressions.get("tombstone"))
        self._decode = msgspec.json.Decoder(self._shape.decoded_type()).decode

    def events(self, records: Sequence[Record], values: list[Any], refusals: Refusals) -> Events:
        """A record that cannot be read, or on which a path fails, goes to `refusals` and gives no event."""
        self._records = records
        if self._is_json and all(values):
            with suppress(InputError, *NOT_JSON):
                skips = is_safe_to_skip(joined_within_limits(values))
                decode = self._decode if skips else msgspec.json.decode
                return self._events_of(enumerate(map(decode, values)), refusals)
        return self._events_of(self._readable(values, refusals), refusals)

    def _readable(self, values: list[bytes | None], refusals: Refusals) -> Iterator[tuple[int, Any]]:
        for position, value in enumerate(values):
            try:
                yield position, None if value is None else self._read_value(self._records[position], value)
            except InputError as error:
                refusals.add(position, error)

    def _events_of(self, documents: Iterator[tuple[int, Any]], refusals: Refusals) -> Events:
        positions: list[int] = []
        filtered: list[int] = []
        found: dict[str, list[Any]] = {setting: [] for setting in self._varying}

        def fail(position: int, setting: str, error: InputError) -> None:
            refusals.add(position, f"`{self._name}.{setting}` failed on the event: {error}")
            while positions and positions[-1] == position:
                for column in positions, *found.values():
                    column.pop()
            while filtered and filtered[-1] == position:
                filtered.pop()

        self._extract(documents, fail, filtered, positions, *found.values())
        count = len(positions)
        columns = {
            setting: found[setting] if setting in found else [self._trees[setting]["value"]] * count
            for setting in self._settings
        }
        is_one_each = count == len(self._records) and not filtered and not refusals
        at = np.arange(count) if is_one_each else np.array(positions, np.int64)
        return Events(at, columns, len(filtered))

    def _compiled(self, tombstone: str | None) -> Callable[..., None]:
        columns = ["positions", *(f"column_{number}" for number in range(len(self._varying)))]
        code = Code(self._functions, self._shape, f"documents, fail, filtered, {', '.join(columns)}")
        code.places["document"] = {self._shape.document}

        def write_event(event: str) -> None:
            if "filter" in self._trees:
                with code.block(f"if not {code.truth(self._evaluate(code, 'filter', event))}"):
                    code.line("filtered.append(position); continue")
            fields = self._fields(code, event)
            for column, field in zip(columns, ["position", *fields], strict=True):
                code.line(f"{column}.append({field})")

        with code.block("for position, document in documents"):
            with code.block("try"):
                if tombstone:
                    self._write_tombstone(code, tombstone)
                if any(map(_reads_record, self._trees.values())):
                    functions = code.constant(self._functions)
                    code.line(f"{functions}.position, {functions}.value = position, document")
                found = self._evaluate(code, "each", "document") if "each" in self._trees else "document"
                # The paths are written twice, as a loop over one event would cost as much as they do.
                with code.block(f"if {found}.__class__ is not list"):
                    write_event(found)
                with code.block("else"):
                    code.line(f"if not {found}: filtered.append(position)")
                    with code.block(f"for {(event := code.element_of(found))} in {found}"):
                        write_event(event)
            with code.block(f"except {code.constant(InputError)} as error"):
                code.line("fail(position, setting, error)")
        return code.function()

    def _write_tombstone(self, code: Code, expression: str) -> None:
        blank, structs = f"{code.constant(self._shape)}.blank", code.constant(self._shape.structs)
        is_null = f"document in {code.constant(_NULL_VALUES)}"
        read = code.constant(partial(self._tombstone, compile_path(expression, self._functions)))
        with code.block(f"if document == {blank} if document.__class__ in {structs} else {is_null}"):
            code.line(f"setting = 'tombstone'; document = {read}(position, document)")

    def _evaluate(self, code: Code, setting: str, subject: str, part: Node | None = None) -> str:
        """A setting's path, or a part of it."""
        code.line(f"setting = {code.constant(setting)}")
        return code.evaluate(part or self._trees[setting], subject)

    def _fields(self, code: Code, event: str) -> list[str]:
        """The names of the columns' values. Projections of the list with the categories are remembered."""
        remembered, fields = RememberedProjections(), []
        products = _projected(self._trees[_CATEGORIES]) if _CATEGORIES in self._trees else None
        shared = [each for each in self._varying if products and _projected(self._trees[each]) == products]
        for setting in self._varying:
            if setting not in shared:
                fields.append(self._field(code, setting, event))
                continue
            elements = self._evaluate(code, setting, event, products)
            if setting == shared[0]:
                results = code.assign(f"{code.constant(remembered.results)}({elements})")
            fields.append(field := code.assign("None"))
            with code.block(f"if {results} is None"):
                code.line(f"{field} = {self._field(code, setting, event)}")
            with code.block("else"):
                code.line(f"{field} = {results}[{shared.index(setting)}::{len(shared)}]")
            part = code.of_element(self._trees[setting]["children"][1], elements)
            remembered.parts.append(partial(_placement, part) if setting == _CATEGORIES else part)
        return fields

    def _field(self, code: Code, setting: str, event: str) -> str:
        found = code.whole(self._evaluate(code, setting, event))
        return code.assign(f"{code.constant(placements_of)}({found})") if setting == _CATEGORIES else found

    def _tombstone(self, path: Callable[[Any], Any], position: int, document: Any) -> Any:
        """What stands for a null value: the path's result on the record's key."""
        record = self._records[position]
        if isinstance(document, msgspec.Struct):  # It lacks the fields that would tell.
            document = read_any(record.value() or b"")
        if document not in _NULL_VALUES or (key := record.key()) is None:
            return document
        self._functions.position, self._functions.value = position, document
        return path(self._read_tombstone_key(record, key))


def _reads_record(tree: Node) -> bool:
    """Whether it may call record_key() or record_value()."""
    return "record_" in repr(tree)


def _projected(tree: Node) -> Node | None:
    """The path to the list, if this is a projection that reads nothing else."""
    return tree["children"][0] if tree["type"] == "projection" and not _reads_record(tree) else None


def _placement(part: Callable[[Any], Any], element: Any) -> Placement | None:
    placements = placements_of([part(element)])
    return None if isinstance(placements, InputError) else placements[0]

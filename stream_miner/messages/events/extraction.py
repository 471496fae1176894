"""Finds the events in a source's records, and gives a column for each path, with a row for each event.

`each` finds the events in a record's value, and `filter` chooses among them. They and the other paths are
compiled into one loop, so a record costs no Python call, and its objects are freed while still in the cache.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from stream_miner.errors import InputError
from stream_miner.messages.events.functions import RecordFunctions
from stream_miner.messages.events.paths import Code, compile_path, parse_path
from stream_miner.messages.events.settings import Source
from stream_miner.messages.formats import Formats
from stream_miner.messages.json_values import ANY_JSON, NOT_JSON
from stream_miner.messages.records import Record
from stream_miner.messages.refusals import Refusals

# Older versions of Kafka Connect's JSON converter wrap a tombstone's null like any other value.
_NULL_VALUES = (None, {"schema": None, "payload": None})

Reducers = Mapping[str, Callable[[Any], Any]]
"""By setting, what takes a path's result at once, and gives as much of it as is worth keeping."""


class Events(NamedTuple):
    positions: list[int]  # Of each event's record. They never decrease.
    columns: dict[str, list[Any]]  # By the name of the path's setting.
    filtered: int


class Extractor:
    def __init__(
        self, name: str, source: Source, formats: Formats, paths: Mapping[str, str], reducers: Reducers
    ) -> None:
        """`paths` are those of the columns. The source gives `tombstone`, `each` and `filter`."""
        self._reducers = reducers
        self._name, self._settings = name, list(paths)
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
        self._extract = self._compiled(source.expressions(), paths)

    def events(self, records: Sequence[Record], values: list[Any], refusals: Refusals) -> Events:
        """A record that cannot be read, or on which a path fails, goes to `refusals` and gives no event."""
        self._records = records
        if self._is_json and all(values):
            with suppress(InputError, *NOT_JSON):
                return self._events_of(enumerate(ANY_JSON.read_all(values)), refusals)
        return self._events_of(self._readable(values, refusals), refusals)

    def _readable(self, values: list[bytes | None], refusals: Refusals) -> Iterator[tuple[int, Any]]:
        for position, value in enumerate(values):
            try:
                yield position, None if value is None else self._read_value(self._records[position], value)
            except InputError as error:
                refusals.add(position, error)

    def _events_of(self, documents: Iterator[tuple[int, Any]], refusals: Refusals) -> Events:
        cells: list[Any] = []  # Each event's position and then its fields.
        filtered: list[int] = []
        width = 1 + len(self._settings)

        def fail(position: int, setting: str, error: InputError) -> None:
            refusals.add(position, f"`{self._name}.{setting}` failed on the event: {error}")
            while cells and cells[-width] == position:
                del cells[-width:]
            while filtered and filtered[-1] == position:
                filtered.pop()

        self._extract(documents, cells, filtered, fail)
        columns = {setting: cells[number::width] for number, setting in enumerate(self._settings, 1)}
        return Events(cells[::width], columns, len(filtered))

    def _compiled(self, expressions: Mapping[str, str], paths: Mapping[str, str]) -> Callable[..., None]:
        code = Code(self._functions, "documents, cells, filtered, fail")

        def evaluate(setting: str, expression: str, subject: str) -> str:
            code.line(f"setting = {code.constant(setting)}")
            return code.evaluate(parse_path(expression), subject)

        def reduced(setting: str, field: str) -> str:
            return (
                f"{code.constant(self._reducers[setting])}({field})" if setting in self._reducers else field
            )

        with code.block("for position, document in documents"):
            with code.block("try"):
                if "tombstone" in expressions:
                    with code.block(f"if document in {code.constant(_NULL_VALUES)}"):
                        code.line("setting = 'tombstone'")
                        tombstone = code.constant(self._tombstone(expressions["tombstone"]))
                        code.line(f"document = {tombstone}(position, document)")
                # Only for record_key() and record_value().
                if any("record_" in expression for expression in (*expressions.values(), *paths.values())):
                    functions = code.constant(self._functions)
                    code.line(f"{functions}.position, {functions}.value = position, document")
                found = evaluate("each", expressions.get("each", "@"), "document")
                code.line(f"events = {found} if type({found}) is list else ({found},)")
                code.line("if not events: filtered.append(position)")
                with code.block("for event in events"):
                    if "filter" in expressions:
                        with code.block(
                            f"if not {code.truth(evaluate('filter', expressions['filter'], 'event'))}"
                        ):
                            code.line("filtered.append(position); continue")
                    fields = [evaluate(setting, expression, "event") for setting, expression in paths.items()]
                    code.line(f"cells += position, {', '.join(map(reduced, paths, fields))}")
            with code.block(f"except {code.constant(InputError)} as error"):
                code.line("fail(position, setting, error)")
        return code.function()

    def _tombstone(self, expression: str) -> Callable[[int, Any], Any]:
        path = compile_path(expression, self._functions)

        def document_of(position: int, null: Any) -> Any:
            record = self._records[position]
            self._functions.position, self._functions.value = position, null
            return null if (key := record.key()) is None else path(self._read_tombstone_key(record, key))

        return document_of

"""Deserializes the keys and values of records: as text, as JSON, or through Schema Registry."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from stream_miner.errors import InputError, SettingsError
from stream_miner.messages.events.settings import RegistrySettings
from stream_miner.messages.json_values import read_any
from stream_miner.messages.records import Record

if TYPE_CHECKING:
    from stream_miner.messages.registry import RegistryReader

Part = Literal["key", "value"]
Deserializer = Callable[[Record, bytes], Any]
"""Takes a record with its key or value, and gives the data that JSON would hold, or raises InputError."""

_PREFIX_BYTES = 5  # Byte 0 and an id.
_GUID_HEADER_BYTES = 17  # Byte 1 and a GUID.
_JSON_START = re.compile(rb'\s*(\[|\{\s*["}])')
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")


class Formats:
    """Makes deserializers. Those of one format share a client of the registry, and its cache."""

    def __init__(self, registry: RegistrySettings | None) -> None:
        self._registry = registry
        self._readers: dict[str, RegistryReader] = {}

    def deserializer(self, name: str, part: Part) -> Deserializer:
        if name == "text":
            return lambda _, data: _text(data)
        if name == "json":
            return lambda _, data: read_any(data)
        reader = self._registry_reader(name)
        return lambda record, data: reader.read(_framed(record, part, data, name))

    def detecting_key_deserializer(self, value_format: str) -> Deserializer:
        """Reads a key with a schema id in the format of the values, an object as JSON, and others as text."""
        read_as_value = self.deserializer(value_format, "key")

        def read(record: Record, key: bytes) -> Any:
            if value_format != "json" and (_has_prefix(key) or _schema_header(record, "key")):
                return read_as_value(record, key)
            return read_any(key) if key.startswith(b"{") else _text(key)

        return read

    def forget_unknown_ids(self) -> None:
        """Call before newly fetched records: their schema may have been registered since it was asked for."""
        for reader in self._readers.values():
            reader.unknown_ids.clear()

    def _registry_reader(self, name: str) -> "RegistryReader":
        # fastavro reads this on import. Its own limit lets a few bytes take over a gigabyte.
        os.environ.setdefault("FASTAVRO_MAX_ZERO_BYTE_ITEMS", "100000")
        try:
            from stream_miner.messages.registry import RegistryReader
        except ImportError as error:
            raise SettingsError(
                f"the format {name} needs `pip install 'stream-miner[registry]'` ({error})"
            ) from None
        if name not in self._readers:
            assert self._registry is not None
            self._readers[name] = RegistryReader(self._registry, name)
        return self._readers[name]


def sign_of_binary(record: Record, value: bytes) -> str | None:
    """What shows that a value was not meant to be plain JSON, if anything does."""
    if _has_prefix(value):
        return "has Schema Registry framing (byte 0, then a schema id)"
    if _JSON_START.match(value):
        return None
    if _schema_header(record, "value"):
        return "has a Schema Registry id in its headers"
    return "is binary" if _NOT_TEXT.search(value[:1024].decode(errors="replace")) else None


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise InputError(f"the key is not text in UTF-8: {error}") from None


def _has_prefix(data: bytes) -> bool:
    return len(data) >= _PREFIX_BYTES and data[0] == 0


def _schema_header(record: Record, part: Part) -> bytes | None:
    """The last header of a name counts, as in Confluent's Java deserializers."""
    header: bytes | None = dict(record.headers() or ()).get(f"__{part}_schema_id")
    return header


def _framed(record: Record, part: Part, data: bytes, format_name: str) -> bytes:
    """The data behind its schema id. A header holds just what a prefix would, and goes before one."""
    if header := _schema_header(record, part):
        # Protobuf's message indexes follow the id. A header may leave them out for the first message.
        lacks_indexes = format_name == "protobuf" and len(header) == _GUID_HEADER_BYTES and header[0] == 1
        return header + b"\0" * lacks_indexes + data
    if not _has_prefix(data):
        raise InputError(
            f"the {part} has no Schema Registry framing, and no schema id in its headers, "
            f"but its format is set to {format_name}"
        )
    return data

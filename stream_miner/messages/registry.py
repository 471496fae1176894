"""Reads Avro, Protobuf and JSON Schema values as plain data, with their schemas from Schema Registry."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from pydantic import SecretStr

from stream_miner.errors import InputError, SettingsError
from stream_miner.messages.events.settings import RegistrySettings
from stream_miner.messages.json_values import check_size, read_any
from stream_miner.messages.protobuf import message_class, plain_data
from stream_miner.messages.records import DecoderUnavailableError
from stream_miner.messages.refusals import in_library

_SCHEMA_TYPES = {"avro": "AVRO", "protobuf": "PROTOBUF", "json-schema": "JSON"}
_SCHEMA_NOT_FOUND = 40403
_MAX_FRAMING_BYTES = 256  # The library takes quadratic time over an endless index.


class _Client(SchemaRegistryClient):
    """Raises InputError for a schema that does not exist, and DecoderUnavailableError for other failures."""

    def __init__(self, settings: RegistrySettings) -> None:
        # The ingest loop does the retrying, and must not be held for long meanwhile.
        options = {
            "url": settings.url,
            "timeout": settings.timeout_seconds,
            "max.retries": 0,
            **settings.client,
        }
        if settings.credentials is not None:
            options["basic.auth.user.info"] = settings.credentials
        try:
            super().__init__(
                {k: v.get_secret_value() if isinstance(v, SecretStr) else v for k, v in options.items()}
            )
        except (ValueError, TypeError, OSError) as error:
            raise SettingsError(f"events.registry: {error}") from None
        self._url = settings.url

    def get_schema(self, *arguments: Any, **options: Any) -> Any:
        return self._request(super().get_schema, *arguments, **options)

    def get_schema_by_guid(self, *arguments: Any, **options: Any) -> Any:
        return self._request(super().get_schema_by_guid, *arguments, **options)

    def get_version(self, *arguments: Any, **options: Any) -> Any:
        return self._request(super().get_version, *arguments, **options)

    def _request(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return call(*arguments, **options)
        except Exception as error:
            if isinstance(error, SchemaRegistryError) and error.error_code == _SCHEMA_NOT_FOUND:
                raise InputError("the registry has no schema with that id") from None
            raise DecoderUnavailableError(
                f"Schema Registry at {self._url} is unavailable: {error!s:.200}"
            ) from None


class RegistryReader:
    """Reads the keys and values of one format."""

    def __init__(self, settings: RegistrySettings, value_format: str) -> None:
        self.unknown_ids: dict[int | str, str] = {}  # With the cause, so that each is asked for only once.
        self._client = _Client(settings)
        self._format = value_format
        self._schema_type = _SCHEMA_TYPES[value_format]
        self._deserializers: dict[tuple[object, ...], Callable[[bytes], Any]] = {}

    def read(self, framed: bytes) -> Any:
        """Reads data that begins with its schema's id or GUID."""
        check_size(len(framed))
        schema_id, start = SchemaId(self._schema_type), BytesIO(framed[:_MAX_FRAMING_BYTES])
        try:
            in_library(schema_id.from_bytes, start)
        except InputError as error:
            raise InputError(f"the message's schema id is damaged: {error}") from None
        id_or_guid = str(schema_id.guid) if schema_id.id is None else schema_id.id
        indexes = schema_id.message_indexes or []
        key = (id_or_guid, *indexes)
        try:
            if key not in self._deserializers:
                self._deserializers[key] = self._new_deserializer(
                    self._schema(id_or_guid), indexes, start.tell()
                )
            return self._deserializers[key](framed)
        except InputError as error:
            raise InputError(
                f"the message cannot be read as {self._format} with schema {id_or_guid}: {error}"
            ) from None

    def _new_deserializer(self, schema: Schema, indexes: list[int], id_bytes: int) -> Callable[[bytes], Any]:
        if self._format == "protobuf":
            protobuf = ProtobufDeserializer(message_class(schema, indexes, self._client))
            return lambda framed: plain_data(in_library(protobuf, framed))
        if self._format == "avro":
            avro = AvroDeserializer(self._client)
            # Logical types become what JSON would hold: times as ISO 8601, decimals and UUIDs as text.
            return lambda framed: in_library(msgspec.to_builtins, in_library(avro, framed))
        # Validating would fetch any address that a schema refers to. The mapping checks what it reads.
        return lambda framed: read_any(framed[id_bytes:])

    def _schema(self, id_or_guid: int | str) -> Schema:
        if id_or_guid in self.unknown_ids:
            raise InputError(self.unknown_ids[id_or_guid])
        fetch = self._client.get_schema if isinstance(id_or_guid, int) else self._client.get_schema_by_guid
        try:
            schema: Schema = fetch(id_or_guid, fmt="serialized" if self._format == "protobuf" else None)
        except InputError as error:
            self.unknown_ids[id_or_guid] = str(error)
            raise
        if (schema.schema_type or "AVRO") != self._schema_type:
            raise InputError(f"it is of the type {schema.schema_type or 'AVRO'}; check the source's `format`")
        return schema

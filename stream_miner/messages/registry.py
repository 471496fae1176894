"""Reads Avro, Protobuf and JSON Schema values as plain data, with their schemas from Schema Registry."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from pydantic import SecretStr

from stream_miner.errors import InputError
from stream_miner.messages.events.protobuf import message_class, plain_data
from stream_miner.messages.events.settings import RegistrySettings
from stream_miner.messages.json_values import check_size, is_framed, read_any
from stream_miner.messages.records import DecoderUnavailableError, Deserializer

_SCHEMA_TYPES = {"avro": "AVRO", "protobuf": "PROTOBUF", "json-schema": "JSON"}
_SCHEMA_NOT_FOUND = 40403
_MAX_FRAMING_BYTES = 256  # The library takes quadratic time over an endless index.


class _Client(SchemaRegistryClient):
    """Tells a schema that does not exist, the record's fault, from any other failure, which is waited out."""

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
            raise InputError(f"events.registry: {error}") from None
        self._url = settings.url

    def get_schema(self, *arguments: Any, **options: Any) -> Any:
        return self._ask(super().get_schema, *arguments, **options)

    def get_version(self, *arguments: Any, **options: Any) -> Any:
        return self._ask(super().get_version, *arguments, **options)

    def _ask(self, request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return request(*arguments, **options)
        except Exception as error:
            if isinstance(error, SchemaRegistryError) and error.error_code == _SCHEMA_NOT_FOUND:
                raise LookupError("the registry has no schema with that id") from None
            raise DecoderUnavailableError(
                f"Schema Registry at {self._url} is unavailable: {error!s:.200}"
            ) from None


class RegistryReader:
    """Reads the values of one format."""

    def __init__(self, settings: RegistrySettings, value_format: str) -> None:
        self._client = _Client(settings)
        self._format = value_format
        self._unknown_ids: dict[int, str] = {}
        self._deserializers: dict[tuple[int, ...], Deserializer] = {}

    def forget_unknown_ids(self) -> None:
        """Call before newly fetched records: their schema may have been registered since it was asked for."""
        self._unknown_ids.clear()

    def read(self, value: bytes) -> Any:
        check_size(value)
        if not is_framed(value):
            raise InputError(
                f"the message has no Schema Registry framing, but its `format` is {self._format}"
            )
        schema_id = int.from_bytes(value[1:5])
        try:
            return self._deserializer(schema_id, value)(value)
        except DecoderUnavailableError:
            raise
        except Exception as error:  # The libraries raise all sorts for damaged bytes.
            cause = str(error) or type(error).__name__
            raise InputError(
                f"the message cannot be read as {self._format} with schema {schema_id}: {cause}"
            ) from None

    def _deserializer(self, schema_id: int, value: bytes) -> Deserializer:
        indexes = _message_indexes(value) if self._format == "protobuf" else []
        key = (schema_id, *indexes)
        if key not in self._deserializers:
            self._deserializers[key] = self._new_deserializer(self._schema(schema_id), indexes)
        return self._deserializers[key]

    def _schema(self, schema_id: int) -> Schema:
        if schema_id in self._unknown_ids:
            raise LookupError(self._unknown_ids[schema_id])
        try:
            schema: Schema = self._client.get_schema(
                schema_id, fmt="serialized" if self._format == "protobuf" else None
            )
        except LookupError as error:
            self._unknown_ids[schema_id] = str(error)
            raise
        if (schema.schema_type or "AVRO") != _SCHEMA_TYPES[self._format]:
            raise InputError(f"it is of the type {schema.schema_type or 'AVRO'}; check the source's `format`")
        return schema

    def _new_deserializer(self, schema: Schema, indexes: list[int]) -> Deserializer:
        if self._format == "protobuf":
            protobuf = ProtobufDeserializer(message_class(schema, indexes, self._client))
            return lambda value: plain_data(protobuf(value))
        if self._format == "avro":
            avro = AvroDeserializer(self._client)
            # Logical types become what JSON would hold: times as ISO 8601, decimals and UUIDs as text.
            return lambda value: msgspec.to_builtins(avro(value))
        # Validating would fetch any address that a schema refers to. The mapping checks what it reads.
        options = {"validate": False, "subject.name.strategy": lambda context, name: None}
        json_schema: Deserializer = JSONDeserializer(
            None, schema_registry_client=self._client, conf=options, json_decode=read_any
        )
        return json_schema


def _message_indexes(value: bytes) -> list[int]:
    """Which of the message types in its schema a Protobuf value is of."""
    framing = SchemaId("PROTOBUF")
    framing.from_bytes(BytesIO(value[:_MAX_FRAMING_BYTES]))
    return framing.message_indexes or [0]

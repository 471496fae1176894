"""Makes Protobuf classes from a registry's schemas, so that users need no generated code."""

from base64 import b64decode
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from stream_miner.errors import InputError
from stream_miner.messages.refusals import in_library


def message_class(schema: Schema, indexes: list[int], client: SchemaRegistryClient) -> Any:
    """The class of a schema's message: `indexes` picks one at the top, then one nested in it, and so on."""
    pool = descriptor_pool.DescriptorPool()
    file = _add_file(pool, "value.proto", schema, client)
    names, messages = [file.package], file.message_type
    for index in indexes:
        if not 0 <= index < len(messages):
            raise InputError(f"the schema has no message with the indexes {indexes}")
        names.append(messages[index].name)
        messages = messages[index].nested_type
    return GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))


def plain_data(message: Any) -> dict[str, Any]:
    """Protobuf's JSON form, under the schema's own field names and with default values written out."""
    return in_library(
        MessageToDict,
        message,
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
        descriptor_pool=message.DESCRIPTOR.file.pool,
    )


def _add_file(pool: Any, name: str, schema: Schema | None, client: SchemaRegistryClient) -> Any:
    """Adds a file after its imports. One that the registry does not list is among the well-known types."""
    if schema is None:
        file = FileDescriptorProto.FromString(
            in_library(descriptor_pool.Default().FindFileByName, name).serialized_pb
        )
        references = {}
    else:
        file = in_library(FileDescriptorProto.FromString, in_library(b64decode, schema.schema_str or ""))
        references = {reference.name: reference for reference in schema.references or []}
    file.name = name
    for imported in file.dependency:
        try:
            pool.FindFileByName(imported)
        except KeyError:
            _add_file(pool, imported, _referenced(references.get(imported), client), client)
    in_library(pool.Add, file)
    return file


def _referenced(reference: Any, client: SchemaRegistryClient) -> Schema | None:
    if reference is None:
        return None
    return client.get_version(reference.subject, reference.version, deleted=True, fmt="serialized").schema

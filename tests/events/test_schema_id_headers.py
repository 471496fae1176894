"""Records written by confluent-kafka's own serializers, with the schema's GUID in a header."""

import json
from dataclasses import replace
from datetime import datetime

import pytest
from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from stream_miner.messages.decoding import DecoderUnavailableError
from tests.events.records import NOW_MS, StoredRecord, baskets_of, changes_of, decode, decoder_of
from tests.events.samples import WHEN, WHEN_MS
from tests.events.test_registry import AVRO_ORDER, BIG, ORDER, PATHS, avro_record, protobuf_pool

FORMATS = ["avro", "protobuf", "json-schema"]
BASKET = ("put", "o1", [str(BIG), "0"])


def serialized(registry, value_format, part="value", place=header_schema_id_serializer):
    """The order as a value, or the row {"sku": 7} as a key, and the headers that go with it."""
    client = SchemaRegistryClient({"url": registry.url})
    options = {"schema.id.serializer": place, "subject.name.strategy.type": "TOPIC"}
    document = ORDER if part == "value" else {"sku": 7}
    if value_format == "avro":
        schema = AVRO_ORDER if part == "value" else avro_record("Key", sku="long")
        serializer = AvroSerializer(client, json.dumps(schema), conf=options)
        document = document | {"placed": datetime.fromisoformat(WHEN)}
    elif value_format == "protobuf":
        name = "shop.Events.Order" if part == "value" else "shop.Line"
        message = GetMessageClass(protobuf_pool()[0].FindMessageTypeByName(name))
        serializer, document = ProtobufSerializer(message, client, options), ParseDict(document, message())
    else:
        serializer = JSONSerializer('{"title": "Order", "type": "object"}', client, conf=options)
    headers = [("trace", b"1")]
    return serializer(document, SerializationContext(value_format, part, headers)), headers


def record_of(registry, value_format, **options):
    value, headers = serialized(registry, value_format, **options)
    return StoredRecord(value, with_headers=headers)


def orders_decoder(registry, **source):
    return decoder_of(registry={"url": registry.url}, baskets={"orders": PATHS | source})


@pytest.mark.parametrize("value_format", FORMATS)
def test_a_topic_may_mix_ids_in_headers_with_ids_in_prefixes(registry, value_format):
    in_header = record_of(registry, value_format)
    in_prefix = record_of(registry, value_format, place=prefix_schema_id_serializer)
    assert "__value_schema_id" in dict(in_header.headers()).keys() - dict(in_prefix.headers())
    stale = replace(in_header, with_headers=[("__value_schema_id", b"\1" + bytes(16)), *in_header.headers()])
    decoded = orders_decoder(registry, format=value_format).decode([in_header, in_prefix, stale] * 2, NOW_MS)
    assert (baskets_of(decoded.batch), decoded.refused) == ([BASKET] * 6, [])
    assert set(decoded.batch.times.tolist()) == {WHEN_MS}
    assert sum("/schemas/guids/" in path for path, _ in registry.requests) == 1


@pytest.mark.parametrize("value_format", FORMATS)
@pytest.mark.parametrize("place", [header_schema_id_serializer, prefix_schema_id_serializer])
def test_a_key_gives_a_baskets_id_and_the_row_that_a_tombstone_deletes(registry, value_format, place):
    key, key_headers = serialized(registry, value_format, "key", place)
    value, value_headers = serialized(registry, value_format)
    order = StoredRecord(value, with_key=key, with_headers=key_headers + value_headers)
    decoder = orders_decoder(registry, format=value_format, key_format=value_format, id="record_key().sku")
    assert decoder.decode([order], NOW_MS).batch.ids.tolist() == ["7"]

    products = {"preset": "debezium-products", "format": value_format, "id": "after.sku || before.sku"}
    decoder = decoder_of(registry={"url": registry.url}, taxonomy={"products": products})
    tombstones = [
        StoredRecord(None, "taxonomy", with_key=key, with_headers=key_headers),
        StoredRecord(None, "taxonomy", with_key=b'{"sku": 8}'),
    ]
    changes = changes_of(decoder.decode(tombstones, NOW_MS))
    assert [(change["op"], str(change["id"])) for change in changes] == [("retire", "7"), ("retire", "8")]


def test_a_protobuf_header_without_indexes_means_the_first_message(registry):
    line, headers = serialized(registry, "protobuf", "key")
    record = StoredRecord(line, with_headers=[("__value_schema_id", headers[-1][1][:17])])
    decoded = orders_decoder(registry, format="protobuf", items="sku").decode([record], NOW_MS)
    assert decoded.batch.item_lists() == [["7"]]


@pytest.mark.parametrize("value_format", FORMATS)
def test_an_outage_is_waited_for_and_a_bad_header_is_refused(registry, value_format):
    good = record_of(registry, value_format)
    decoder = orders_decoder(registry, format=value_format)
    registry.failure = (503, "")
    with pytest.raises(DecoderUnavailableError):
        decoder.decode([good], NOW_MS)
    registry.failure = None
    bad = [(b"\1" + bytes(16), "no schema with that id"), (b"junk", "damaged"), (None, "no schema id in its")]
    records = [replace(good, with_headers=[("__value_schema_id", header)]) for header, _ in bad]
    decoded = decoder.decode([*records, good], NOW_MS)
    assert baskets_of(decoded.batch) == [BASKET]
    for (_, sentence), (_, cause) in zip(decoded.refused, bad, strict=True):
        assert cause in sentence


@pytest.mark.parametrize("value_format", ["avro", "protobuf"])
def test_where_json_is_configured_a_binary_value_names_the_setting(registry, value_format):
    in_header = record_of(registry, value_format)
    in_prefix = record_of(registry, value_format, place=prefix_schema_id_serializer)
    records = [in_header, in_prefix, replace(in_header, with_headers=None), replace(in_header, content=b"7")]
    for name, decoder in ("orders", orders_decoder(registry)), ("NAME", decoder_of()):
        refused = decoder.decode(records, NOW_MS).refused
        assert [f"`events.baskets.{name}.format`" in sentence for _, sentence in refused] == [True] * 4


def test_json_needs_no_setting_for_its_header_and_bad_json_is_not_called_binary(registry):
    decoded = orders_decoder(registry).decode([record_of(registry, "json-schema")], NOW_MS)
    assert baskets_of(decoded.batch) == [BASKET]
    refused = decode([b'{"items": ["\x1b"]}', b"milk,bread", b""]).refused
    assert ["not valid JSON" in sentence for _, sentence in refused] == [True] * 3


def test_the_service_reads_each_format_from_a_broker(apache_deployment, registry):
    deployment = apache_deployment
    sources = {
        each: PATHS | {"id": "", "format": each, "topics": [f"{deployment.name}-{each}"]} for each in FORMATS
    }
    deployment.configure(events={"baskets": sources, "registry": {"url": registry.url}})
    for value_format, source in sources.items():
        value, headers = serialized(registry, value_format)
        deployment.broker.create_topic(source["topics"][0], 1)
        deployment.produce(source["topics"][0], [value], headers=headers)
    deployment.start().wait_exact(3)
    assert deployment.rule_counts()[frozenset([str(BIG)]), frozenset(["0"])] == 3
    assert deployment.dead_letters() == []

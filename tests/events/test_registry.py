import json
import random
import sys
from base64 import b64encode
from datetime import datetime
from io import BytesIO

import fastavro
import pytest
from google.protobuf import descriptor_pool, text_format, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from stream_miner.errors import SettingsError
from stream_miner.messages.decoding import Decoder, DecoderUnavailableError
from stream_miner.settings import load_settings
from tests.events.records import NOW_MS, baskets_of, changes_of, decoder_of, records_of
from tests.events.samples import WHEN, WHEN_MS

BIG = 2**53 + 1
ORDER = {"order_id": "o1", "placed": WHEN, "lines": [{"sku": BIG}, {"sku": 0}]}
PATHS = {"id": "order_id", "ts": "placed", "items": "lines[].sku"}
LINE_PROTO = """name: "line.proto" package: "shop" syntax: "proto3"
message_type { name: "Line" field { name: "sku" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL } }"""
ORDER_PROTO = """name: "order.proto" package: "shop" syntax: "proto3"
dependency: ["line.proto", "google/protobuf/timestamp.proto"]
message_type { name: "Other" }
message_type { name: "Events" nested_type {
    name: "Order"
    field { name: "order_id" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
    field { name: "placed" number: 2 type_name: ".google.protobuf.Timestamp" label: LABEL_OPTIONAL }
    field { name: "lines" number: 3 type_name: ".shop.Line" label: LABEL_REPEATED }
} }"""


def avro_record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def avro_value(registry, schema, document):
    body = BytesIO()
    fastavro.schemaless_writer(body, schema, document)
    return registry.register(schema) + body.getvalue()


AVRO_ORDER = avro_record(
    "Order",
    order_id=["null", "string"],
    placed={"type": "long", "logicalType": "timestamp-millis"},
    lines={"type": "array", "items": avro_record("Line", sku="long")},
)


def avro_order(registry):
    return avro_value(registry, AVRO_ORDER, ORDER | {"placed": datetime.fromisoformat(WHEN)})


def protobuf_pool():
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    line, order = (text_format.Parse(text, FileDescriptorProto()) for text in (LINE_PROTO, ORDER_PROTO))
    pool.Add(line)
    pool.Add(order)
    return pool, line, order


def protobuf_order(registry):
    pool, line, order = protobuf_pool()
    registry.register(b64encode(line.SerializeToString()).decode(), "PROTOBUF", subject="line")
    references = [{"name": "line.proto", "subject": "line", "version": 1}]
    framing = registry.register(
        b64encode(order.SerializeToString()).decode(), "PROTOBUF", references=references
    )
    message = ParseDict(ORDER, GetMessageClass(pool.FindMessageTypeByName("shop.Events.Order"))())
    return framing + b"\x04\x02\x00" + message.SerializeToString()  # Two indexes, 1 and 0, in zigzag coding.


def json_schema_order(registry):
    schema = {"type": "object", "properties": {"lines": {"$ref": f"{registry.url}/never-fetched"}}}
    return registry.register(schema, "JSON") + json.dumps(ORDER).encode()


ORDERS = {"avro": avro_order, "protobuf": protobuf_order, "json-schema": json_schema_order}


def reader_of(registry, source, kind="baskets", **settings):
    decoder = decoder_of(registry={"url": registry.url, **settings}, **{kind: {"source": source}})
    topic = "transactions" if kind == "baskets" else "taxonomy"
    return lambda values, key=None: decoder.decode(records_of(values, topic, key=key), NOW_MS)


@pytest.mark.parametrize("value_format", ORDERS)
def test_each_format_is_read_and_its_schema_is_fetched_once(registry, value_format):
    value = ORDERS[value_format](registry)
    decoded = reader_of(registry, PATHS | {"format": value_format})([value] * 3)
    assert decoded.refused == []
    assert baskets_of(decoded.batch) == [("put", "o1", [str(BIG), "0"])] * 3
    assert decoded.batch.times[0] == WHEN_MS
    assert len(registry.requests) == (2 if value_format == "protobuf" else 1)
    assert all(("format=serialized" in path) == (value_format == "protobuf") for path, _ in registry.requests)


@pytest.mark.parametrize("value_format", ORDERS)
def test_a_registry_that_is_down_or_refuses_is_waited_for(registry, value_format):
    value = ORDERS[value_format](registry)
    read = reader_of(registry, PATHS | {"format": value_format}, credentials="me:hunter2")
    registry.stop()
    with pytest.raises(DecoderUnavailableError, match=registry.url):
        read([value])
    registry.start()
    for registry.failure in [(503, ""), (401, '{"error_code": 401}'), (404, "<html>"), (200, "<html>")]:
        with pytest.raises(DecoderUnavailableError) as outage:
            read([value])
        assert "hunter2" not in str(outage.value)
    registry.failure = None
    assert len(read([value]).batch) == 1
    assert registry.requests[-1][1] == f"Basic {b64encode(b'me:hunter2').decode()}"
    registry.failure = (503, "")
    assert len(read([value]).batch) == 1


def test_an_import_that_cannot_be_fetched_is_waited_for(registry):
    value = protobuf_order(registry)
    read = reader_of(registry, PATHS | {"format": "protobuf"})
    version = registry.answers.pop("/subjects/line/versions/1")
    with pytest.raises(DecoderUnavailableError):
        read([value])
    registry.answers["/subjects/line/versions/1"] = version
    assert len(read([value]).batch) == 1


def test_a_record_at_fault_is_refused_and_an_unknown_id_is_asked_for_once_a_batch(registry):
    good, other_format = avro_order(registry), json_schema_order(registry)
    not_yet_registered = b"\0\0\0\0\3" + good[5:]
    read = reader_of(registry, PATHS | {"format": "avro"})
    decoded = read([b'{"items": []}', good[:-4], other_format, good, *[not_yet_registered] * 50])
    causes = [
        "no Schema Registry framing",
        "cannot be read as avro",
        "of the type JSON",
        "no schema with that id",
    ]
    assert [cause in sentence for cause, (_, sentence) in zip(causes, decoded.refused, strict=False)] == [
        True
    ] * 4
    assert (len(decoded.batch), len(decoded.refused), len(registry.requests)) == (1, 53, 3)
    assert avro_order(registry) == not_yet_registered
    assert len(read([not_yet_registered]).batch) == 1


@pytest.mark.parametrize("value_format", ORDERS)
def test_damaged_values_are_refused_or_read_but_never_raise(registry, value_format):
    value, chance = ORDERS[value_format](registry), random.Random(3)
    places = chance.choices(range(5, len(value)), k=500)
    damaged = [value[:at] + chance.randbytes(chance.randrange(9)) + value[at + 1 :] for at in places]
    damaged.append(value[:5] + b"\xff" * 4_000_000)
    decoded = reader_of(registry, PATHS | {"format": value_format})(damaged)
    assert decoded.refused
    assert len(decoded.batch) + len(decoded.refused) + decoded.filtered == len(damaged)


@pytest.mark.parametrize(
    ("empty", "sample"),
    [
        ("null", None),
        (avro_record("Empty"), {}),
        (avro_record("Nulls", one={"type": "null"}), {"one": None}),
    ],
)
def test_an_avro_array_of_values_that_take_no_bytes_is_read_up_to_a_limit(registry, empty, sample):
    schema = avro_record("Basket", sku="string", tags={"type": "array", "items": empty})
    few = avro_value(registry, schema, {"sku": "tea", "tags": [sample] * 3})
    endless = few[:-2] + b"\xfe" + b"\xff" * 7 + b"\x01\x00"
    decoded = reader_of(registry, {"format": "avro", "items": "sku"})([few, endless, few])
    assert [items for _, _, items in baskets_of(decoded.batch)] == [["tea"]] * 2
    assert "items that take no bytes" in dict(decoded.refused)[1]


def test_an_avro_schema_may_refer_to_another(registry):
    line = avro_record("Line", sku="string", note="null")
    registry.register(line, subject="line")
    order = avro_record("Order", lines={"type": "array", "items": "Line"})
    framing = registry.register(order, references=[{"name": "Line", "subject": "line", "version": 1}])
    decoded = reader_of(registry, {"format": "avro", "items": "lines[].sku"})([framing + b"\x02\x06tea\x00"])
    assert (decoded.refused, baskets_of(decoded.batch)[0][2]) == ([], ["tea"])


def test_debezium_in_avro_with_the_id_from_its_key(registry):
    row = avro_record("Row", id="int", parent_id=["null", "int"], name="string")
    envelope = avro_record("Envelope", before=["null", row], after=["null", "Row"], op="string")
    value = avro_value(registry, envelope, {"after": {"id": 1, "parent_id": 2, "name": "Tea"}, "op": "c"})
    key = avro_value(registry, avro_record("Key", code="string"), {"code": "tea"})
    source = {
        "preset": "debezium-categories",
        "format": "avro",
        "key_format": "avro",
        "id": "record_key().code",
    }
    assert changes_of(reader_of(registry, source, "taxonomy")([value], key)) == [
        {"op": "insert", "id": "tea", "parent": "category:2", "name": "Tea"}
    ]


def test_the_example_config_reads_native_fields(registry, pytestconfig):
    path = pytestconfig.rootpath / "config" / "schema-registry.toml"
    events = load_settings(path, events={"registry": {"url": registry.url}}).events
    schema = avro_record("Basket", id="long", items={"type": "array", "items": "string"})
    value = avro_value(registry, schema, {"id": 7, "items": ["tea"]})
    decoded = Decoder(events, "transactions", "taxonomy").decode(records_of([value]), NOW_MS)
    assert baskets_of(decoded.batch) == [("put", "7", ["tea"])]


def test_without_the_extra_the_start_says_what_to_install(registry, monkeypatch):
    monkeypatch.setitem(sys.modules, "stream_miner.messages.registry", None)
    with pytest.raises(SettingsError, match=r"stream-miner\[registry\]"):
        reader_of(registry, {"format": "avro"})

"""A bug in decoding raises its own exception. As a refusal it would send good records to the dead letters."""

import pytest

from stream_miner.messages.baskets import batch_of_lines, batch_of_messages
from tests.events.records import decode
from tests.events.samples import debezium, ga4, ga4_item, ga4_purchase
from tests.events.test_registry import PATHS, json_schema_order, protobuf_order, reader_of

MESSAGE = {"id": "o", "items": ["a"], "ts": "2026-05-01", "revision": "7", "append": True}
PURCHASE = ga4(ga4_purchase("t", ga4_item(7, "Drinks")))


def native(_):
    return decode([MESSAGE, b"{", b" " * 1000])


def in_python(_):
    return batch_of_messages([MESSAGE])


def lists_in_python(_):
    return batch_of_messages([["a"]])


def in_a_file(_):
    return batch_of_lines([b'{"items": ["a"]}'])


def mapped(_):
    return decode([PURCHASE], baskets={"orders": {"preset": "ga4"}})


def native_change(_):
    return decode([{"op": "retire", "id": "a"}], "taxonomy")


def mapped_change(_):
    values = [debezium("c", {"id": 1}), None]
    return decode(values, "taxonomy", b"1", taxonomy={"rows": {"preset": "debezium-products"}})


def protobuf(registry):
    return reader_of(registry, PATHS | {"format": "protobuf"})([protobuf_order(registry)])


def json_schema(registry):
    return reader_of(registry, PATHS | {"format": "json-schema"})([json_schema_order(registry)])


STEPS = [
    *[
        (read, "mining.batch._check_lengths")
        for read in (native, in_python, lists_in_python, in_a_file, mapped)
    ],
    (native, "messages.json_values.check_size"),
    (native, "messages.baskets._actions"),
    (native, "messages.times.parse_time"),
    (native, "messages.times.parse_revision"),
    (mapped, "messages.events.functions.RecordFunctions._func_first_set"),
    (mapped, "messages.events.categories._text"),
    (mapped, "messages.events.extraction.placements_of"),
    (native_change, "messages.changes.are_ids"),
    (mapped_change, "messages.events.mapping.are_plain_changes"),
    (mapped_change, "messages.formats._text"),
    (protobuf, "messages.protobuf._referenced"),
    (protobuf, "messages.registry.plain_data"),
    (json_schema, "messages.registry.read_any"),
]


@pytest.mark.parametrize(("read", "step"), STEPS)
def test_a_bug_keeps_its_exception_and_its_traceback(monkeypatch, registry, read, step):
    for bug in ValueError("a bug"), TypeError("a bug"):

        def buggy(*_, bug=bug):
            raise bug

        monkeypatch.setattr(f"stream_miner.{step}", buggy)
        with pytest.raises(type(bug)) as raised:
            read(registry)
        assert raised.value is bug
        assert raised.traceback[-1].name == "buggy"


@pytest.mark.parametrize(
    "path",
    ["[?@ < `1`]", "[::0]", "ceil(to_number('inf'))", "length([0].a)", "prefixed(`1`, @)", "from_micros(@)"],
)
def test_data_that_a_path_cannot_take_is_a_refusal(path):
    decoded = decode([{"cart": ["a"]}], baskets={"orders": {"items": f"cart | {path}"}})
    assert "`events.baskets.orders.items` failed on the event" in decoded.refused[0][1]

"""Decoding only a part of each record, or many at once, gives what decoding each one whole gives."""

import json
import random

import jmespath
import msgspec
import pytest

from stream_miner.messages.events import remembered
from stream_miner.messages.events.extraction import Extractor
from stream_miner.messages.events.settings import BasketSource
from stream_miner.messages.formats import Formats
from stream_miner.messages.json_columns import ColumnReader
from stream_miner.messages.refusals import Refusals
from tests.events.records import changes_of, decode, records_of
from tests.events.samples import debezium, ga4, ga4_item, ga4_purchase
from tests.events.test_properties import random_document, random_expression


def test_paths_find_in_the_decoded_part_what_the_library_finds_in_the_whole():
    chance = random.Random(4)
    documents = [{"a": random_document(chance, 4), "c": 1} for _ in range(10)]
    documents += [{"a": {"c": 1}, "b": 2}, {"a": {}, "b": 2}, {"a": [{"c": 1}, {}, [{"a": 3}]]}, {}, 7]
    records, compared = records_of(documents), 0
    for _ in range(500):
        paths = {"id": f"a.{random_expression(chance, 2)}", "ts": random_expression(chance, 3)}
        try:
            expected = {name: [jmespath.search(paths[name], each) for each in documents] for name in paths}
        except ValueError:
            continue
        extractor = Extractor("source", BasketSource(), Formats(None), paths)
        events = extractor.events(records, [record.value() for record in records], Refusals())
        assert repr(events.columns) == repr(expected), paths
        compared += 1
    assert compared > 150


SOURCES = {
    "baskets": (b'"order_id": 1, "product_id": "a"', {"baskets": {"lines": {"preset": "order-lines"}}}),
    "changes": (b'"op": "insert", "id": "a"', {"topic": "taxonomy"}),
}
UNREADABLE = [b"1e999", b"[-1.5E+400 ]", b"9" * 400 + b".0", b"9" * 5000, b'"\xff"', b'{"\xc3": 1}']


@pytest.mark.parametrize(("fields", "options"), SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("value", UNREADABLE, ids=lambda value: ascii(value)[:12])
def test_a_fault_in_a_field_that_nothing_reads_is_refused(fields, options, value):
    for indent in range(0, 64, 7):
        values = [b'{%b,%b"x": %b}' % (fields, b" " * indent, each) for each in (b'"4e999"', value, b"1e99")]
        assert [index for index, _ in decode(values, **options).refused] == [1]


def test_only_a_wrapped_null_is_a_tombstone():
    values = [{"schema": None, "payload": None}, {"other": 1}, debezium("c", {"id": 2})]
    decoded = decode(values, "taxonomy", b'{"id": 1}', taxonomy={"rows": {"preset": "debezium-products"}})
    assert ([change["op"] for change in changes_of(decoded)], decoded.filtered) == (["retire", "insert"], 1)


@pytest.mark.parametrize("most_bytes", [0, 10**6])
def test_a_product_seen_before_reads_as_its_own_fields_have_it(monkeypatch, most_bytes):
    monkeypatch.setattr(remembered, "_MOST_BYTES", most_bytes)
    monkeypatch.setattr(remembered, "_MOST_MISSES", 2)
    products = [("a", "X"), ("a", "X"), ("a", "Y"), ("a", "X"), (1, "X"), (True, "X"), ("a", ["X"])]
    values = [ga4(ga4_purchase("t", ga4_item(*product))) for product in products]
    decoded = decode(values, baskets={"orders": {"preset": "ga4"}})
    assert decoded.batch.item_lists() == [["a"]] * 4 + [["1"]]
    assert [index for index, _ in decoded.refused] == [5, 6]
    moves = [change for change in changes_of(decoded) if change["op"] == "move" and change["id"] == "a"]
    assert [move["parent"] for move in moves] == ["category:X", "category:Y", "category:X"]


def test_categories_may_be_a_literal():
    source = {"items": "cart", "categories": '`[{"item": "a", "path": ["X"]}]`'}
    decoded = decode([{"cart": ["a"]}], baskets={"orders": source})
    assert changes_of(decoded)[-1] == {"op": "move", "id": "a", "parent": "category:X"}


MESSAGE = b'{"id": "a\\"b", "other": [{"}": "],"}, 1.5], "items" : [ "a long enough item", 10,0 ], "z":null }'
PIECES = [b"", b" ", b"\t", b"\0", b'"', b"\\", b"0", b"\xc3", b'\0{"items":[]}', *map(str.encode, "{}[],:")]


def test_objects_that_are_cut_into_columns_equal_those_that_the_json_library_reads():
    chance, reader, read = random.Random(6), ColumnReader({"id": object}), 0
    for _ in range(4000):
        texts = [bytearray(MESSAGE), bytearray(MESSAGE)]
        for text in chance.choices(texts, k=chance.randrange(1, 3)):
            at = chance.randrange(len(text) + 1)
            text[at : at + chance.randrange(2)] = chance.choice(PIECES)
        try:
            plain = reader.read(list(map(bytes, texts)))
        except msgspec.DecodeError:
            continue
        if plain:
            read += 1
            messages = [json.loads(text.decode()) for text in texts]
            assert plain.items.tolist() == [str(item) for each in messages for item in each["items"]]
            assert plain.starts.tolist() == [0, len(messages[0]["items"]), len(plain.items)]
            assert plain.columns.get("id", [None, None]) == [each.get("id") for each in messages]
    assert read > 400
    assert reader.read([b'{"x": "a\t, "items": []}', b'{"x": "\t, "items": []}']) is None

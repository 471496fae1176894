import logging
import re

import pytest

from stream_miner.errors import SettingsError
from stream_miner.messages.events import monitor
from stream_miner.messages.events.settings import EventSettings
from tests.events.records import NOW_MS, baskets_of, changes_of, decode, decoder_of, records_of
from tests.events.samples import ga4, ga4_item, ga4_purchase, segment


def orders(**source):
    return {"baskets": {"orders": source}}


def test_several_topics_are_each_read_their_own_way():
    decoder = decoder_of(
        baskets={
            "web": {"topics": ["eu", "us"], "id": "prefixed('web:', n)", "items": "cart[].sku"},
            "tills": {"topics": ["tills"], "id": "prefixed('till:', n)", "items": "plu", "append": True},
        },
        taxonomy={"tags": {"topics": ["tags"], "id": "sku", "parent": "prefixed('tag:', tags)"}},
    )
    assert decoder.basket_topics == ["transactions", "eu", "us", "tills"]
    assert decoder.taxonomy_topics == ["taxonomy", "tags"]

    def read(topic, value):
        return decoder.decode(records_of([value], topic), NOW_MS)

    assert baskets_of(read("us", {"n": 1, "cart": [{"sku": "a"}]}).batch) == [("put", "web:1", ["a"])]
    assert baskets_of(read("tills", {"n": 1, "plu": 4011}).batch) == [("append", "till:1", ["4011"])]
    assert baskets_of(read("transactions", {"items": ["b"]}).batch) == [("put", "", ["b"])]
    assert changes_of(read("tags", {"sku": "a", "tags": ["red", 2]})) == [
        {"op": "insert", "id": "a", "parent": ["tag:red", "tag:2"]}
    ]


def test_the_topics_that_are_read_with_append_are_known_from_the_settings():
    sources = {
        "lines": {"preset": "order-lines"},
        "clicks": {"preset": "clicks", "topics": ["eu", "us"]},
        "some": {"topics": ["tills"], "id": "n", "items": "plu", "append": "kind == 'line'"},
        "whole": {"preset": "order-lines", "topics": ["orders"], "append": False},
        "shop": {"preset": "shopify", "topics": ["shop"]},
    }
    assert decoder_of(baskets=sources).append_topics == ["transactions", "eu", "us", "tills"]
    assert decoder_of().append_topics == []


def test_without_a_path_for_items_the_event_is_a_native_message():
    values = [
        {"shop": 1, "items": ["a"], "append": True},
        {"shop": 2, "items": ["b"]},
        {"shop": 1, "deleted": True},
    ]
    decoded = decode(values, key=b"o1", **orders(id="record_key()", filter="shop == `1`"))
    assert baskets_of(decoded.batch) == [("append", "o1", ["a"]), ("delete", "o1", [])]


def test_a_mapped_topic_takes_no_native_messages():
    events = EventSettings(**orders(preset="segment"))
    events.require_native("taxonomy", "transactions", "taxonomy")
    with pytest.raises(SettingsError, match="takes no native messages"):
        events.require_native("transactions", "transactions", "taxonomy")


def test_a_field_that_no_path_names_is_not_read():
    decoded = decode([{"id": "user-1", "deleted": True, "cart": ["a"]}], **orders(items="cart"))
    assert baskets_of(decoded.batch) == [("put", "", ["a"])]


def test_the_key_is_read_only_for_a_path_that_asks_for_it():
    values = [{"cart": ["a"]}]
    by_key = orders(id="record_key().order", items="cart", key_format="json")
    assert decode(values, key=b'{"order": 7}', **by_key).batch.ids.tolist() == ["7"]
    assert "`events.baskets.orders.id` failed" in decode(values, key=b"\xff", **by_key).refused[0][1]
    assert decode(values, key=b"\xff", **orders(items="cart")).refused == []


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"basket": ["a"]}, "`events.baskets.orders.items` found nothing"),
        ({"cart": [1.5]}, "float"),
        ({"cart": ["a"], "gone": 0}, "$.deleted"),
        ({"cart": ["a"], "at": "soon"}, "`events.baskets.orders.ts` failed"),
        (b"\x00\x00\x00\x00\x01{}", "`events.baskets.orders.format`"),
        (b"[" * 1000, "nested"),
    ],
)
def test_a_bad_event_is_refused_with_its_cause_and_its_neighbours_count(bad, cause):
    source = orders(id="n", items="cart", deleted="gone", ts="from_micros(at)")
    decoded = decode([{"cart": ["before"]}, None, bad, {"cart": ["after"]}], **source)
    [(index, sentence)] = decoded.refused
    assert index == 2
    assert cause in sentence
    assert decoded.batch.item_lists() == [["before"], ["after"]]


@pytest.mark.parametrize("bad_item", [1.5, "x" * 2000])
def test_one_bad_event_refuses_its_whole_record_and_its_categories(bad_item):
    good = ga4_purchase("t1", ga4_item("tea", "Drinks"))
    decoded = decode([ga4(good, ga4_purchase("t2", ga4_item(bad_item))), ga4(good)], **orders(preset="ga4"))
    assert [index for index, _ in decoded.refused] == [0]
    assert baskets_of(decoded.batch) == [("put", "t1", ["tea"])]
    assert [index for index, _ in decoded.changes] == [1, 1, 1]


def test_a_mapped_change_is_checked_like_a_native_one():
    values = [{"sku": "a", "do": "burn"}, {"do": "retire"}, {"sku": "a", "do": "retire"}]
    decoded = decode(values, "taxonomy", taxonomy={"stock": {"id": "sku", "op": "do"}})
    assert changes_of(decoded) == [{"op": "retire", "id": "a"}]
    assert "burn" in decoded.refused[0][1]
    assert "`events.taxonomy.stock.id` found nothing" in decoded.refused[1][1]


@pytest.mark.parametrize(
    ("wrong", "warning"),
    [
        ({"filter": "event == 'order completed'"}, "`events.baskets.orders` matched nothing"),
        ({"items": "properties.products[].sku"}, "`events.baskets.orders` matched nothing"),
        ({"id": "properties.orderId"}, "`events.baskets.orders.id` matched nothing"),
        ({"ts": "sentAt"}, "`events.baskets.orders.ts` matched nothing"),
    ],
)
def test_a_mapping_that_matches_nothing_is_reported_without_flooding_the_log(caplog, wrong, warning):
    decoder = decoder_of(**orders(preset="segment", **wrong))
    for _ in range(200):
        decoder.decode(records_of([segment("Order Completed", "o", ["a"])]), NOW_MS)
    assert [warning in each for each in decoder.warnings] == [True]
    assert [(log.levelno, warning in log.message) for log in caplog.records] == [(logging.WARNING, True)] * 2


def test_the_warning_ends_with_a_match_and_returns_after_a_long_silence(monkeypatch):
    monkeypatch.setattr(monitor, "LONG_SILENCE_RECORDS", 50)
    decoder = decoder_of(**orders(preset="segment"))

    def warns_after(event, count):
        decoder.decode(records_of([segment(event, "o", ["a"])] * count), NOW_MS)
        return bool(decoder.warnings)

    assert warns_after("Page Viewed", 20)
    assert not warns_after("Order Completed", 1)
    assert not warns_after("Page Viewed", 49)
    assert warns_after("Page Viewed", 1)


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (orders(preset="debezium-products"), "the presets for baskets are segment"),
        (orders(items="lines["), "not a JMESPath expression"),
        (orders(items="skus(lines)"), "no function skus()"),
        (orders(items="prefixed(sku)"), "takes 2 arguments"),
        (orders(parent="category"), "parent"),
        (orders(items="sku", append=True), "need a path for `id`"),
        (orders(items="sku", revision="version"), "need a path for `id`"),
        (orders(format="avro"), "needs `events.registry.url`"),
        (orders(topics=["taxonomy"]), "'taxonomy' would be read in two ways"),
        ({"baskets": {"a": {"preset": "ga4"}, "b": {"preset": "segment"}}}, "'transactions' would be read"),
        ({"registry": {"url": "https://me:hunter2@registry"}}, "events.registry.credentials"),
    ],
)
def test_an_impossible_setting_is_refused_at_the_start(events, cause):
    with pytest.raises(ValueError, match=re.escape(cause)) as refusal:
        decoder_of(**events)
    assert "hunter2" not in str(refusal.value)

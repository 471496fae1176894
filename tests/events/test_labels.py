"""Where native messages, presets and a source's own paths find a basket's labels."""

import pytest

from stream_miner.errors import SettingsError
from stream_miner.messages.decoding import EventSettings
from tests.events.records import NOW_MS, decode, decoder_of, records_of
from tests.events.samples import WHEN, ga4, ga4_item, ga4_purchase, ga4_row, segment, shopify


def labels_of(decoded):
    return {name: column.tolist() for name, column in decoded.batch.labels.items()}


def with_params(event, **params):
    return event | {"params": event["params"] | params}


ORDER, ITEM = segment("Order Completed", "o", ["a"]), ga4_item("a")
PURCHASE = ga4_purchase("t", ITEM)
EVENTS = [
    (None, {"items": ["a"]}, {"items": ["a"], "store": 12}),
    ("segment", ORDER, ORDER | {"properties": ORDER["properties"] | {"store": 12}, "store": "other"}),
    ("segment", ORDER, ORDER | {"store": "12"}),
    ("ga4", ga4(with_params(PURCHASE, store="(not set)")), ga4(with_params(PURCHASE, store="12"))),
    ("ga4", ga4_row("t", ITEM), ga4_row("t", ITEM, store="12")),
    (
        "ga4",
        ga4_row("t", ITEM),
        ga4_row("t", ITEM, event_params=[{"key": "store", "value": {"int_value": 12}}]),
    ),
    ("shopify", shopify(1, [2], store=None), shopify(1, [2], store=12)),
    ("order-lines", {"order_id": 1, "product_id": 2}, {"order_id": 1, "product_id": 2, "store": 12}),
]


@pytest.mark.parametrize(("preset", "without", "labelled"), EVENTS)
def test_a_label_is_the_field_of_its_name(preset, without, labelled):
    decoded = decode([without, labelled], labels=["store"], baskets={"orders": {"preset": preset}})
    assert labels_of(decoded) == {"store": [None, "12"]}


@pytest.mark.parametrize("name", ["Store no.", "a`b'c", "größe", "categories", "label_1"])
@pytest.mark.parametrize("source", [{}, {"filter": "items"}, {"preset": "ga4"}], ids=str)
def test_any_name_can_be_a_label(name, source):
    event = ga4_row("t", ITEM) if "preset" in source else {"items": ["a"]}
    decoded = decode([event | {name: "x"}], labels=[name, "other"], baskets={"orders": source})
    assert labels_of(decoded) == {name: ["x"], "other": [None]}


def test_a_source_may_give_a_label_a_path_a_constant_or_nothing():
    paths = {"country": "billing_address.country_code", "channel": "'web'", "store": ""}
    order = shopify(1, [2], billing_address={"country_code": "DE"}, channel="pos", store=1)
    decoded = decode([order], labels=list(paths), baskets={"orders": {"preset": "shopify", "labels": paths}})
    assert labels_of(decoded) == {"country": ["DE"], "channel": ["web"]}


@pytest.mark.parametrize("bad", [1.5, True, ["a"], "x" * 1025], ids=lambda bad: str(bad)[:5])
@pytest.mark.parametrize("preset", [None, "shopify"])
def test_an_invalid_value_refuses_its_record_alone(preset, bad):
    event = shopify(1, [2]) if preset else {"items": ["a"]}
    values = [event | {"store": store} for store in (1, bad, 3)]
    decoded = decode(values, labels=["store"], baskets={"orders": {"preset": preset}})
    assert labels_of(decoded) == {"store": ["1", "3"]}
    assert [(index, "store" in cause) for index, cause in decoded.refused] == [(1, True)]


def test_a_cancellation_counts_whatever_its_labels():
    cancelled = shopify(1, [2], cancelled_at=WHEN, store=1.5)
    decoded = decode([cancelled], labels=["store"], baskets={"orders": {"preset": "shopify"}})
    assert (labels_of(decoded), decoded.refused) == ({"store": [None]}, [])


def test_a_path_that_finds_nothing_is_reported():
    decoder = decoder_of(["store"], baskets={"orders": {"preset": "shopify", "labels": {"store": "shop.id"}}})
    decoder.decode(records_of([shopify(1, [2])]), NOW_MS)
    assert decoder.warnings == ["The path `events.baskets.orders.labels.store` matched nothing in 1 record."]


def test_a_path_for_a_label_that_is_not_named_stops_the_start():
    with pytest.raises(SettingsError, match=r"labels\.store` needs 'store' in `mining\.labels`"):
        EventSettings(baskets={"orders": {"labels": {"store": "shop"}}}).check_labels(["channel"])

"""Each file in config/ is loaded as the service loads it, and given the events that it is for."""

import pytest

from stream_miner.messages.decoding import Decoder
from stream_miner.messages.events.categories import REMEMBER_MS
from stream_miner.mining.batch import NO_TIME
from stream_miner.settings import load_settings
from tests.events.records import NOW_MS, RECORD_MS, baskets_of, changes_of, decode, records_of
from tests.events.samples import (
    CATEGORIES_TOPIC,
    PRODUCTS_TOPIC,
    WHEN,
    WHEN_MS,
    debezium,
    ga4,
    ga4_item,
    ga4_purchase,
    ga4_row,
    segment,
    shopify,
)


@pytest.fixture
def reader_of(pytestconfig):
    def reader(name):
        events = load_settings(pytestconfig.rootpath / "config" / f"{name}.toml").events
        decoder = Decoder(events, "transactions", "taxonomy")

        def read(values, topic="transactions", first_offset=0, now_ms=NOW_MS):
            decoded = decoder.decode(records_of(values, topic, first_offset), now_ms)
            assert decoded.refused == []
            return decoded

        return read

    return reader


def test_segment(reader_of):
    decoded = reader_of("segment")(
        [
            {"type": "identify", "userId": "u1"},
            segment("Order Completed", "o1", ["tea", 7]),
            segment("Cart Viewed", "o2", ["jam"]),
            {"event": "Order Cancelled", "properties": {"order_id": "o1"}},
        ]
    )
    assert baskets_of(decoded.batch) == [("put", "o1", ["tea", "7"]), ("delete", "o1", [])]
    assert (decoded.batch.times.tolist(), decoded.filtered) == ([WHEN_MS, RECORD_MS], 2)


def test_segment_events_in_a_batch(reader_of):
    batch = [segment("Order Completed", "o1", ["tea"]), segment("Cart Viewed", "o2", ["jam"])]
    decoded = reader_of("segment")([{"batch": batch, "sentAt": WHEN}])
    assert (baskets_of(decoded.batch), decoded.filtered) == ([("put", "o1", ["tea"])], 1)


def test_shopify(reader_of):
    edited = shopify(5, [1, 2])
    edited["line_items"][0]["current_quantity"] = 0
    decoded = reader_of("shopify")(
        [shopify(2**63 + 1, [2**53 + 1, None, 3]), edited, shopify(5, [1, 2], cancelled_at=WHEN)]
    )
    assert baskets_of(decoded.batch) == [
        ("put", "9223372036854775809", ["9007199254740993", "3"]),
        ("put", "5", ["2"]),
        ("delete", "5", []),
    ]
    assert decoded.batch.times[0] == WHEN_MS


def test_shopify_ranks_updates_by_time_then_a_cancellation_then_a_deletion(reader_of):
    later = "2026-05-01T11:30:01+02:00"
    decoded = reader_of("shopify")(
        [
            shopify(5, [1]),
            shopify(5, [2], updated_at=later),
            shopify(5, [2], updated_at=later, cancelled_at=later),
            {"id": 5},
            shopify(6, [1], test=True),
            {"id": 7, "line_items": []},
        ]
    )
    assert [action for action, _, _ in baskets_of(decoded.batch)] == ["put", "put", "delete", "delete", "put"]
    assert decoded.batch.revisions.tolist() == [WHEN_MS, WHEN_MS + 1000, WHEN_MS + 1001, 2**63 - 1, NO_TIME]
    assert decoded.filtered == 1


def test_shopify_deletes_nothing_for_another_body_without_lines():
    bodies = [{"id": 5, "note": "Gift"}, {"id": 5, "updated_at": WHEN}, {"order_edit": {"order_id": 5}}, {}]
    decoded = decode(bodies, baskets={"orders": {"preset": "shopify"}})
    assert (len(decoded.batch), len(decoded.refused)) == (0, len(bodies))


@pytest.mark.parametrize(("preset", "id_field"), [("order-lines", "order_id"), ("clicks", "visit_id")])
def test_one_item_a_message(reader_of, preset, id_field):
    decoded = reader_of(preset)(
        [{id_field: 1, "product_id": "tea", "ts": WHEN}, {id_field: 1}, {id_field: "1", "product_id": 0}]
    )
    assert baskets_of(decoded.batch) == [("append", "1", ["tea"]), ("append", "1", ["0"])]
    assert (decoded.batch.times.tolist(), decoded.filtered) == ([WHEN_MS, RECORD_MS], 1)


def test_ga4_reads_each_purchase_of_a_message(reader_of):
    timed = ga4_purchase("t2", ga4_item("b")) | {"timestamp_micros": str(WHEN_MS * 1000 + 7_000)}
    view = {"name": "view_item", "params": {"items": [ga4_item("c", "Seen")]}}
    decoded = reader_of("ga4")(
        [
            ga4(ga4_purchase("t1", ga4_item("a")), view, timed, timestamp_micros=WHEN_MS * 1000),
            ga4(ga4_purchase("t3", ga4_item("a"))),
            ga4(),
        ]
    )
    assert baskets_of(decoded.batch) == [("put", "t1", ["a"]), ("put", "t2", ["b"]), ("put", "t3", ["a"])]
    assert decoded.batch.times.tolist() == [WHEN_MS, WHEN_MS + 7, RECORD_MS]
    assert (decoded.filtered, decoded.changes) == (2, [])


def test_ga4_keeps_categories_of_the_same_name_apart(reader_of):
    items = [
        ga4_item("sausage", "Meat", "sausage", name="Sausage"),
        ga4_item("peas", "Frozen", "Vegetables"),
        ga4_item("kale", "Produce", "", " Vegetables "),
        ga4_item("odd", "Frozen > Vegetables"),
    ]
    changes = changes_of(reader_of("ga4")([ga4(ga4_purchase("t", *items))]))
    assert {change["id"]: change["parent"] for change in changes if change["op"] == "move"} == {
        "category:Meat": None,
        "category:Meat > sausage": "category:Meat",
        "sausage": "category:Meat > sausage",
        "category:Frozen": None,
        "category:Frozen > Vegetables": "category:Frozen",
        "peas": "category:Frozen > Vegetables",
        "category:Produce": None,
        "category:Produce > Vegetables": "category:Produce",
        "kale": "category:Produce > Vegetables",
        "category:Frozen >> Vegetables": None,
        "odd": "category:Frozen >> Vegetables",
    }
    names = {change["id"]: change["name"] for change in changes if change["op"] == "rename"}
    assert (names["sausage"], names["category:Frozen > Vegetables"]) == ("Sausage", "Vegetables")


def test_ga4_counts_an_item_by_its_name_if_it_has_no_id_and_nothing_by_not_set(reader_of):
    unset = "(not set)"
    items = [
        {"item_name": "Tea", "item_category": "Drinks", "item_category2": unset},
        ga4_item(unset, unset, name="Jam"),
        ga4_item("", name="Milk"),
        ga4_item(unset, "Drinks", name=unset),
        ga4_item(0, unset, "Bread", name=unset),
    ]
    decoded = reader_of("ga4")([ga4(ga4_purchase(unset, *items), ga4_purchase("", ga4_item("a")))])
    assert baskets_of(decoded.batch) == [("put", "", ["Tea", "Jam", "Milk", "0"]), ("put", "", ["a"])]
    assert {change["id"]: change["parent"] for change in changes_of(decoded) if change["op"] == "move"} == {
        "category:Drinks": None,
        "Tea": "category:Drinks",
        "category:Bread": None,
        "0": "category:Bread",
    }
    assert unset not in str(decoded.changes)


def test_ga4_reads_rows_of_the_bigquery_export(reader_of):
    parameter = {"key": "transaction_id", "value": {"string_value": None, "int_value": "17"}}
    decoded = reader_of("ga4")(
        [
            ga4_row("t1", ga4_item("tea", "Drinks"), ga4_item(None, name="Jam")),
            ga4_row("(not set)", ga4_item("tea"), event_name="view_item"),
            ga4_row("(not set)", ga4_item("tea"), event_timestamp=WHEN_MS * 1000 + 7_999),
            ga4_row("(not set)", ga4_item("tea"), event_params=[parameter]),
        ]
    )
    assert baskets_of(decoded.batch) == [
        ("put", "t1", ["tea", "Jam"]),
        ("put", "", ["tea"]),
        ("put", "17", ["tea"]),
    ]
    assert (decoded.batch.times.tolist(), decoded.filtered) == ([WHEN_MS, WHEN_MS + 7, WHEN_MS], 1)
    assert [change["id"] for change in changes_of(decoded)] == ["category:Drinks", "category:Drinks", "tea"]


def test_ga4_takes_a_number_as_a_name(reader_of):
    decoded = reader_of("ga4")([ga4(ga4_purchase("t", ga4_item("boot", 9.5, name=501)))])
    assert [change["name"] for change in changes_of(decoded) if change["op"] == "rename"] == ["9.5", "501"]


def test_ga4_changes_the_taxonomy_only_for_news_or_where_a_change_may_have_been_lost(reader_of):
    read = reader_of("ga4")

    def moves(offset, *categories, now_ms=NOW_MS):
        purchase = ga4(ga4_purchase("t", ga4_item("tea", *categories)))
        changes = changes_of(read([purchase], first_offset=offset, now_ms=now_ms))
        return [change["parent"] for change in changes if change["id"] == "tea"]

    assert moves(0, "Drinks") == ["category:Drinks"]
    assert moves(1, "Drinks") == moves(2) == moves(3, "Drinks") == []
    assert moves(4, "Sale") == ["category:Sale"]
    assert moves(4, "Sale") == ["category:Sale"]
    assert moves(5, "Sale") == []
    assert moves(6, "Sale", now_ms=NOW_MS + REMEMBER_MS + 1) == ["category:Sale"]


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("config", ["debezium", "shopify-debezium"])
def test_debezium(reader_of, config, wrapped):
    read = reader_of(config)
    categories = read(
        [
            debezium("r", {"id": 42, "parent_id": 0, "name": "Tea"}, wrapped),
            debezium("u", {"id": 0, "parent_id": None, "name": "Drinks"}, wrapped),
            debezium("d", {"id": 42}, wrapped),
            None,
            {"schema": None, "payload": None},
            debezium("t", None, wrapped),
        ],
        CATEGORIES_TOPIC,
    )
    assert [tuple(map(change.get, ["op", "id", "parent", "name"])) for change in changes_of(categories)] == [
        ("insert", "category:42", "category:0", "Tea"),
        ("insert", "category:0", None, "Drinks"),
        ("delete", "category:42", None, None),
    ]
    assert (categories.nulls, categories.filtered) == (1, 2)
    products = read(
        [
            debezium("c", {"id": 42, "category_id": 42, "name": "Assam"}, wrapped),
            debezium("u", {"id": 42, "parent_id": 7}, wrapped),
            debezium("d", {"id": 42}, wrapped),
        ],
        PRODUCTS_TOPIC,
    )
    assert [tuple(map(change.get, ["op", "id", "parent"])) for change in changes_of(products)] == [
        ("insert", 42, "category:42"),
        ("insert", 42, "category:7"),
        ("retire", 42, None),
    ]

"""Decoding the same baskets in the native format and as each preset's events."""

from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec
from confluent_kafka import TIMESTAMP_CREATE_TIME, Message

from benchmarks.harness.generator import Shape, generate
from benchmarks.harness.report import Table, target
from benchmarks.harness.timing import best_timed
from stream_miner.messages.decoding import Decoder, EventSettings

RECORDS_PER_POLL = 5_000
START = datetime(2025, 1, 1, tzinfo=UTC)
NOW_MS = int(START.timestamp() * 1000) + 365 * 86_400_000


def native(number, when, items):
    yield {"id": f"order-{number}", "ts": when, "items": [str(item) for item in items]}


def segment(number, when, items):
    products = [{"product_id": str(item), "name": "A product", "price": 9.5, "quantity": 1} for item in items]
    properties = {"order_id": f"order-{number}", "total": 40.5, "currency": "EUR", "products": products}
    yield {"type": "track", "event": "Order Completed", "timestamp": when, "properties": properties}


def ga4(number, when, items):
    products = [
        {
            "item_id": str(item),
            "item_name": "A product",
            "item_category": f"A{item % 9}",
            "item_category2": f"B{item % 99}",
        }
        for item in items
    ]
    purchase = {"name": "purchase", "params": {"transaction_id": f"order-{number}", "items": products}}
    yield {"client_id": "1.2", "timestamp_micros": int(when.timestamp() * 1e6), "events": [purchase]}


def shopify(number, when, items):
    lines = [
        {"product_id": item, "title": "A product", "price": "9.50", "current_quantity": 1} for item in items
    ]
    times = {"created_at": when, "updated_at": when, "cancelled_at": None}
    yield {"id": number, **times, "test": False, "currency": "EUR", "line_items": lines}


def order_lines(number, when, items):
    return ({"order_id": number, "ts": when, "product_id": str(item)} for item in items)


def clicks(number, when, items):
    return ({"visit_id": f"visit-{number}", "ts": when, "product_id": str(item)} for item in items)


def native_change(number, when, items):
    yield {"op": "insert", "id": number, "parent": f"category:{items[0]}", "name": "A product"}


def debezium(number, when, items):
    row = {"id": number, "parent_id": items[0], "name": "A product"}
    yield {"before": None, "after": row, "op": "c", "source": {"db": "shop", "table": "products"}}


# The kind of source, its preset (None for the native format), and the events that stand for one basket.
SOURCES = [
    ("baskets", None, native),
    ("baskets", "segment", segment),
    ("baskets", "ga4", ga4),
    ("baskets", "shopify", shopify),
    ("baskets", "order-lines", order_lines),
    ("baskets", "clicks", clicks),
    ("taxonomy", None, native_change),
    ("taxonomy", "debezium-categories", debezium),
    ("taxonomy", "debezium-products", debezium),
]


def decode_all(kind, preset, records):
    decoder = Decoder(EventSettings(**{kind: {"source": {"preset": preset}}}), "baskets", "taxonomy")
    read = 0
    for first in range(0, len(records), RECORDS_PER_POLL):
        decoded = decoder.decode(records[first : first + RECORDS_PER_POLL], NOW_MS)
        read += len(decoded.batch if kind == "baskets" else decoded.changes)
    assert read == len(records), f"{preset} read {read} of {len(records)} records"


def parse_all(records):
    decode = msgspec.json.Decoder().decode
    for record in records:
        decode(record.value())


def run(quick: bool) -> None:
    matrix = generate(Shape(1_000 if quick else 20_000, items=2_000)).matrix
    baskets = [items for items in matrix.tolil().rows if items]
    print(
        f"\nDecoding alone, on one core: {len(baskets):,} baskets of {matrix.nnz / len(baskets):.1f} items."
    )
    table = Table("Format", "Bytes a record", "Records a second", "Parsing the JSON alone", "Share")
    shares = {}
    for kind, preset, events_of in SOURCES:
        values = [
            msgspec.json.encode(event)
            for number, items in enumerate(baskets)
            for event in events_of(number, START + timedelta(seconds=number), items)
        ]
        stamp = (TIMESTAMP_CREATE_TIME, NOW_MS)
        records = [
            Message(kind, 0, offset, value=value, timestamp=stamp) for offset, value in enumerate(values)
        ]
        decode_all(kind, preset, records[:10])
        ours, _ = best_timed(partial(decode_all, kind, preset, records))
        parsing, _ = best_timed(partial(parse_all, records))
        rates = [int(round(len(records) / timing.seconds, -3)) for timing in (ours, parsing)]
        name, share = preset or f"native {kind}", parsing.seconds / ours.seconds
        table.row(name, sum(map(len, values)) // len(values), *rates, f"{share:.2f}")
        shares[name] = share
    short = [f"{name} {share:.2f}" for name, share in shares.items() if share < 1 / 3]
    figure = f"lower for {', '.join(short)}" if short else f"at least {min(shares.values()):.2f}"
    target("Each preset's share of the rate of parsing alone (a third)", figure, not short)

"""Events in the shapes that pipelines send."""

import json

WHEN = "2026-05-01T09:30:00.000Z"
WHEN_MS = 1_777_627_800_000
CATEGORIES_TOPIC = "shop.public.categories"
PRODUCTS_TOPIC = "shop.public.products"


def segment(event, order_id, products=()):
    properties = {"order_id": order_id, "products": [{"product_id": each, "price": 9.5} for each in products]}
    return {"type": "track", "event": event, "userId": "u1", "timestamp": WHEN, "properties": properties}


def ga4_item(item_id, *categories, name=None):
    levels = {f"item_category{level if level > 1 else ''}": each for level, each in enumerate(categories, 1)}
    return {"item_id": item_id, "item_name": name, "price": 9.5, **levels}


def ga4_purchase(transaction_id, *items):
    return {"name": "purchase", "params": {"transaction_id": transaction_id, "items": list(items)}}


def ga4(*events, **fields):
    return {"client_id": "1.2", "events": list(events), **fields}


def ga4_row(transaction_id, *items, event_name="purchase", **fields):
    """A row of the BigQuery export, as JSON: integers are text, and missing text is "(not set)"."""
    unset = dict.fromkeys(["item_id", "item_name", "item_category", "item_category2"], "(not set)")
    return {
        "event_date": "20260501",
        "event_timestamp": str(WHEN_MS * 1000),
        "event_name": event_name,
        "event_params": [{"key": "ga_session_id", "value": {"int_value": "1777627000"}}],
        "ecommerce": {"transaction_id": transaction_id},
        "items": [unset | {name: value for name, value in item.items() if value} for item in items],
        **fields,
    }


def shopify(order_id, products, **fields):
    lines = [{"id": line, "product_id": each, "quantity": 1} for line, each in enumerate(products)]
    created = "2026-05-01T05:30:00-04:00"
    times = {"created_at": created, "updated_at": created, "cancelled_at": None}
    return {"id": order_id, **times, "test": False, "line_items": lines, **fields}


def debezium(op, row, wrapped=False):
    payload = {
        "before": row if op == "d" else None,
        "after": None if op == "d" else row,
        "op": op,
        "ts_ms": 1,
    }
    return {"schema": {"type": "struct", "fields": []}, "payload": payload} if wrapped else payload


def debezium_key(row_id, wrapped=False):
    schema = {"type": "struct", "fields": [{"field": "id", "type": "int32"}]}
    return json.dumps({"schema": schema, "payload": {"id": row_id}} if wrapped else {"id": row_id}).encode()

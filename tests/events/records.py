"""Records as a consumer would hand them over, and a plain view of what a decoder makes of them."""

import json
from dataclasses import dataclass

from confluent_kafka import TIMESTAMP_CREATE_TIME

from stream_miner.messages.decoding import Decoder, EventSettings
from stream_miner.mining.batch import APPEND, DELETE, PUT

NOW_MS = 1_800_000_000_000
RECORD_MS = NOW_MS - 5_000
ACTIONS = {PUT: "put", APPEND: "append", DELETE: "delete"}


@dataclass
class StoredRecord:
    content: bytes | None
    on_topic: str = "transactions"
    at_offset: int = 0
    with_key: bytes | None = None
    at_ms: int = RECORD_MS
    timestamp_type: int = TIMESTAMP_CREATE_TIME
    with_headers: list | None = None

    def value(self):
        return self.content

    def key(self):
        return self.with_key

    def headers(self):
        return self.with_headers

    def topic(self):
        return self.on_topic

    def partition(self):
        return 0

    def offset(self):
        return self.at_offset

    def timestamp(self):
        return (self.timestamp_type, self.at_ms)


def records_of(values, topic="transactions", first_offset=0, key=None):
    """Bytes and None are values as they stand; anything else is written as JSON."""
    contents = [v if v is None or isinstance(v, bytes) else json.dumps(v).encode() for v in values]
    return [StoredRecord(content, topic, first_offset + i, key) for i, content in enumerate(contents)]


def decoder_of(labels=(), **events):
    return Decoder(EventSettings(**events), "transactions", "taxonomy", labels)


def decode(values, topic="transactions", key=None, **events):
    return decoder_of(**events).decode(records_of(values, topic, key=key), NOW_MS)


def baskets_of(batch):
    """(action, id, items) of each message."""
    actions = [ACTIONS[action] for action in batch.actions.tolist()]
    return list(zip(actions, batch.ids.tolist(), batch.item_lists(), strict=True))


def changes_of(decoded):
    """Every change, with arrays flattened."""
    documents = [json.loads(change) for _, change in decoded.changes]
    return [change for each in documents for change in (each if isinstance(each, list) else [each])]

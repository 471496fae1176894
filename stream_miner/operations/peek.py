"""How records of the input topics would be read, found without joining the group, committing or storing."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from itertools import islice
from typing import Any

from confluent_kafka import Message

from stream_miner.errors import RefusedError
from stream_miner.files.exports import basket_records
from stream_miner.kafka.reading import Reader
from stream_miner.messages.decoding import Decoder, DecoderUnavailableError
from stream_miner.messages.times import EPOCH
from stream_miner.mining.batch import Batch
from stream_miner.operations.servers import Servers


class Peek:
    def __init__(self, servers: Servers) -> None:
        settings = servers.settings
        self._servers = servers
        self._decoder = Decoder(
            settings.events,
            settings.kafka.transactions_topic,
            settings.kafka.taxonomy_topic,
            settings.mining.labels,
        )
        self._remarks: list[str] = []

    @property
    def remarks(self) -> list[str]:
        """What the readings so far do not show: topics with nothing to read, and paths that match nothing."""
        return self._remarks + self._decoder.warnings

    def readings(self, only_topic: str | None, limit: int, last: bool) -> Iterator[dict[str, Any]]:
        """Up to `limit` records of each topic: those that the service would read next, or else the last."""
        topics = self._decoder.basket_topics + self._decoder.taxonomy_topics
        if only_topic is not None and only_topic not in topics:
            raise RefusedError(f"{only_topic} is not an input topic. They are: {', '.join(topics)}.")
        for topic in topics if only_topic is None else [only_topic]:
            yield from map(self._reading, self._records(topic, limit, last))

    def _records(self, topic: str, limit: int, last: bool) -> list[Message]:
        extents = self._servers.topics.extents([topic])
        if not any(extent.end > extent.start for extent in extents.values()):
            self._remarks.append(f"Topic {topic} {'is empty' if extents else 'does not exist'}.")
            return []
        if last:
            # Where each record is a transaction, every second offset is a marker.
            first = {partition: extent.end - 2 * limit for partition, extent in extents.items()}
            return sorted(self._servers.records(topic, first), key=lambda record: record.timestamp()[1])[
                -limit:
            ]
        with closing(Reader(self._servers.settings)) as reader:
            first = {partition: commit.offset for partition, commit in reader.committed(extents).items()}
        records = list(islice(self._servers.records(topic, first), limit))
        if not records:
            self._remarks.append(
                f"The service has read all of topic {topic}; --last shows its newest records."
            )
        return records

    def _reading(self, record: Message) -> dict[str, Any]:
        try:
            decoded = self._decoder.decode([record], int(time.time() * 1000))
        except DecoderUnavailableError as error:
            raise OSError(error) from None
        documents = [json.loads(change) for _, change in decoded.changes]
        return {
            "topic": record.topic(),
            "partition": record.partition(),
            "offset": record.offset(),
            "baskets": list(_native_messages(decoded.batch)),
            "changes": [
                change for each in documents for change in (each if isinstance(each, list) else [each])
            ],
            "filtered": decoded.filtered,
            "error": decoded.refused[0][1] if decoded.refused else None,
            "value": None if (value := record.value()) is None else value.decode(errors="backslashreplace"),
        }


def _native_messages(batch: Batch) -> Iterator[dict[str, Any]]:
    """As `send` would write them, with a readable time."""
    for (key, value), time_ms in zip(basket_records(batch), batch.times.tolist(), strict=True):
        message = {"id": key, "ts": None} | json.loads(value)
        if message.get("deleted"):
            del message["items"]
        yield message | {"ts": (EPOCH + timedelta(milliseconds=time_ms)).isoformat()}

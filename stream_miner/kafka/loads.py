"""Loads: lists of taxonomy changes that apply whole or not at all, however many records they take.

Each record of a load has the key `load:ID:PART/COUNT`. The last part is the commit: the load takes effect
there, as one array of changes, and the parts before it do nothing by themselves. So a load whose sender
died changes nothing and holds up nothing, and other records may lie between its parts. Unlike a Kafka
transaction, this needs no further ACL, and works on the embedded broker too.
"""

import logging
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import uuid4

import msgspec

from stream_miner.kafka.reading import Reader, read_ranges
from stream_miner.kafka.topics import Topics
from stream_miner.messages.decoding import Decoded, Decoder, Record

_KEY = re.compile(rb"load:([0-9a-f]{32}):([1-9]\d{0,5})/([1-9]\d{0,5})")

log = logging.getLogger(__name__)


class LoadPart(NamedTuple):
    load: str
    number: int  # From 1.
    last: int

    @classmethod
    def of(cls, record: Record) -> "LoadPart | None":
        found = _KEY.fullmatch(record.key() or b"")
        return cls(found[1].decode(), int(found[2]), int(found[3])) if found else None


def new_load_keys(count: int) -> list[bytes]:
    """No other record has one of these keys, so compaction keeps every part."""
    load = uuid4().hex
    return [f"load:{load}:{number}/{count}".encode() for number in range(1, count + 1)]


class LoadDecoder:
    """Decodes as `decoder` does, but gives all the changes of a load at its last part.

    The parts of the latest load are cached. After a restart or a rebalance, they are read from Kafka again.
    """

    def __init__(self, decoder: Decoder, topics: Topics, new_reader: Callable[[], Reader]) -> None:
        self._decoder, self._topics, self._new_reader = decoder, topics, new_reader
        self._cached: dict[LoadPart, bytes] = {}

    def decode(self, records: Sequence[Record], now_ms: int) -> Decoded:
        """Raises KafkaException if earlier parts cannot be read for now."""
        decoded = self._decoder.decode(records, now_ms)
        changes, refused = [], list(decoded.refused)
        for index, change in decoded.changes:
            part = None if len(decoded.batch) else LoadPart.of(records[index])
            if part is None or part.last == 1:
                changes.append((index, change))
                continue
            self._cache(part, change)
            if part.number != part.last:
                continue
            parts = self._all_parts(part, records[index])
            if len(parts) == part.last:
                changes.append((index, _joined(parts)))
            else:
                cause = f"Only {len(parts)} of this load's {part.last} parts are on the topic and valid"
                refused.append((index, f"{cause}, so none was applied. Send the taxonomy again."))
        return decoded._replace(changes=changes, refused=sorted(refused))

    def _cache(self, part: LoadPart, change: bytes) -> None:
        if not any(cached.load == part.load for cached in self._cached):
            log.info("Taxonomy load %s has %d parts, and applies once all have come.", part.load, part.last)
            self._cached = {}
        self._cached[part] = change

    def _all_parts(self, last: LoadPart, commit: Record) -> list[bytes]:
        """The parts that exist, in order. Uncached ones are read from the topic, in doubling steps back."""
        found, self._cached = self._cached, {}
        wanted = [last._replace(number=number) for number in range(1, last.last + 1)]
        if len(found) < len(wanted):
            partition, end = (str(commit.topic()), commit.partition() or 0), commit.offset() or 0
            extent, step = self._topics.extents(partition[:1]).get(partition), last.last
            while extent and end > extent.start and len(found) < len(wanted):
                first = max(extent.start, end - step)
                for record in read_ranges(self._new_reader(), {partition: range(first, end)}):
                    if (part := LoadPart.of(record)) and part in wanted:
                        for _, change in self._decoder.decode([record], 0).changes:
                            found[part] = change
                end, step = first, 2 * step
        return [found[part] for part in wanted if part in found]


def _joined(parts: Sequence[bytes]) -> bytes:
    lists = (part if isinstance(part, list) else [part] for part in map(msgspec.json.decode, parts))
    return msgspec.json.encode([change for changes in lists for change in changes])

"""The last finished version and its taxonomy, from the model topic."""

import time

from stream_miner.publishing.marker import Marker
from stream_miner.publishing.model_topic import MARKER_KEY, NodeRecord, catalogue_of, read_marker, read_node
from stream_miner.reader.assembly import Published
from stream_miner.reader.feed import STUCK_SECONDS, Feed, UnreadableError
from stream_miner.reader.tally import Tally


class ModelFeed:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._tally = Tally()
        self._nodes: dict[bytes, NodeRecord | None] = {}
        self._marker: Marker | None = None
        self._published: Published | None = None
        self._has_reached_end = False
        self._whole_at = time.monotonic()

    @property
    def nothing_published(self) -> bool:
        return self._has_reached_end and not self._marker

    def newest(self) -> Published | None:
        """The last marker whose nodes have all been read. Markers older than the feed are passed over."""
        while records := self._feed.poll(0):
            for _, key, record in records:
                self._put(key, record.value())
        self._has_reached_end |= not self._feed.unfinished
        marker, last, now = self._marker, self._published, time.monotonic()
        if not marker or not self._has_reached_end:
            self._published, self._whole_at = None, now
        elif self._tally.matches(marker.nodes, marker.nodes_checksum):
            if last and self._tally.matches(last.marker.nodes, last.marker.nodes_checksum):
                catalogue = last.catalogue
            else:
                catalogue = catalogue_of(filter(None, self._nodes.values()))
            self._published, self._whole_at = Published(marker, catalogue), now
        elif now - self._whole_at > STUCK_SECONDS:
            raise UnreadableError(f"topic {self._feed.topic} lacks part of the taxonomy")
        return self._published

    def _put(self, key: bytes, value: bytes | None) -> None:
        if key == MARKER_KEY:
            self._marker = None if value is None else read_marker(value) or self._marker
            return
        self._tally.put(key, value)
        if value is None:
            self._nodes.pop(key, None)
        else:
            self._nodes[key] = read_node(value)

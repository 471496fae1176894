"""The model topic's content, kept in Redis too, so that the service's own copies do not need that topic."""

from typing import Any

import msgspec
import numpy as np

from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.marker import Marker, digest
from stream_miner.publishing.model_topic import (
    NodeRecord,
    catalogue_of,
    node_records,
    read_marker,
    same_taxonomy,
)
from stream_miner.reader.assembly import Published
from stream_miner.serialization.arrays import pack, unpack
from stream_miner.store.connection import Client

# A stale miner cannot lower the version. The taxonomy travels only when the script answers that it lacks it.
_WRITE = """#!lua flags=allow-oom
local version, marker, digest, taxonomy = unpack(ARGV)
local held = redis.call('HMGET', KEYS[1], 'version', 'digest')
if tonumber(held[1] or 0) > tonumber(version) then return 1 end
if taxonomy then
  redis.call('HSET', KEYS[1], 'digest', digest, 'taxonomy', taxonomy)
elseif held[2] ~= digest then
  return 0
end
if held[1] ~= version then redis.call('HSET', KEYS[1], 'version', version, 'marker', marker) end
return 1
"""


class ModelCopy:
    """One hash. One thread may write while another reads; each method raises RedisError in an outage."""

    def __init__(self, client: Client, key: str) -> None:
        self._client: Any = client
        self._key = key
        self._packed: tuple[Catalogue, bytes, int] | None = None
        self._unpacked: tuple[bytes, Catalogue] | None = None
        self.nothing_published = False

    def write(self, marker: Marker, catalogue: Catalogue) -> None:
        """Idempotent, and cheap while the taxonomy is the same."""
        if not self._packed or not same_taxonomy(self._packed[0], catalogue):
            nodes = msgspec.json.encode(list(node_records(catalogue)))
            taxonomy = pack({"nodes": np.frombuffer(nodes, np.uint8)})
            self._packed = catalogue, taxonomy, digest(taxonomy)
        _, taxonomy, taxonomy_digest = self._packed
        arguments = (_WRITE, 1, self._key, marker.version, msgspec.json.encode(marker), taxonomy_digest)
        if not self._client.eval(*arguments):
            self._client.eval(*arguments, taxonomy)

    def marker(self) -> Marker | None:
        """Of the last version published, or None before the first."""
        value = self._client.hget(self._key, "marker")
        return read_marker(value) if value else None

    def newest(self) -> Published | None:
        value, taxonomy_digest = self._client.hmget(self._key, "marker", "digest")
        if value and (not self._unpacked or self._unpacked[0] != taxonomy_digest):
            value, taxonomy_digest, taxonomy = self._client.hmget(self._key, "marker", "digest", "taxonomy")
            if taxonomy:
                nodes = msgspec.json.decode(unpack(taxonomy)["nodes"].data, type=list[NodeRecord])
                self._unpacked = taxonomy_digest, catalogue_of(nodes)
        marker = read_marker(value) if value else None
        self.nothing_published = not marker
        return Published(marker, self._unpacked[1]) if marker and self._unpacked else None

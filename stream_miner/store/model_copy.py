"""The last marker and the taxonomy in Redis, which is where the service's other instances read them.

They cannot use the model topic, which a deployment may lack, nor the checkpoint, which can be older than the
last version. A stale miner may overwrite this copy, but the leader writes it again every few seconds.
"""

from typing import Any

import msgspec
import numpy as np

from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.nodes import NodeRecords, read_catalogue, read_marker
from stream_miner.serialization.arrays import pack, unpack
from stream_miner.store.keyspace import Keyspace

# A full Redis refuses a plain HSET, and the other instances must still learn of new versions.
_HSET = "#!lua flags=allow-oom\nredis.call('HSET', KEYS[1], unpack(ARGV))"


class ModelCopy:
    """One hash. Its `digest` names the taxonomy, which travels only when it has changed."""

    def __init__(self, keys: Keyspace) -> None:
        self._client, self._key = keys.client, f"{keys.prefix}model"
        self._digest: bytes | None = None
        self._catalogue: Catalogue | None = None

    def write(self, marker: Marker, nodes: NodeRecords) -> None:
        digest = b"%d" % nodes.checksum.total
        fields: list[Any] = ["marker", msgspec.json.encode(marker)]
        if self._client.hget(self._key, "digest") != digest:
            array = np.frombuffer(b"[%b]" % b",".join(nodes.values.values()), np.uint8)
            fields += ["digest", digest, "taxonomy", pack({"nodes": array})]
        self._client.eval(_HSET, 1, self._key, *fields)

    def newest(self) -> tuple[Marker | None, Catalogue | None]:
        marker, digest = self._client.hmget(self._key, "marker", "digest")
        if digest != self._digest:
            marker, digest, taxonomy = self._client.hmget(self._key, "marker", "digest", "taxonomy")
            values = taxonomy and msgspec.json.decode(unpack(taxonomy)["nodes"].data, type=list[msgspec.Raw])
            self._digest, self._catalogue = digest, taxonomy and read_catalogue(values)
        return marker and read_marker(marker), self._catalogue

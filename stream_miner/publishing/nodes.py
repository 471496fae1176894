"""The records of the model topic: the taxonomy, with a record for each node, and then the marker."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.columns.text_rows import texts_of_bytes
from stream_miner.mining.taxonomy.catalogue import Catalogue, Node
from stream_miner.publishing.marker import MARKER_KEY, Checksum, Marker, digests
from stream_miner.publishing.records import decode_or_none
from stream_miner.publishing.rows import KeyedRows, Outgoing


class NodeRecord(msgspec.Struct, gc=False):
    id: str
    name: str
    parents: tuple[str, ...]
    counted: bool  # False for a deleted or ignored node.
    retired: bool


_encode = msgspec.json.Encoder().encode
_node_decoder = msgspec.json.Decoder(NodeRecord)
_marker_decoder = msgspec.json.Decoder(Marker)


def read_catalogue(values: Iterable[bytes]) -> Catalogue:
    records = filter(None, (decode_or_none(_node_decoder, value) for value in values))
    return Catalogue.of(
        Node(each.id, each.name, each.parents, not each.counted, each.retired) for each in records
    )


def read_marker(value: bytes) -> Marker | None:
    return decode_or_none(_marker_decoder, value)


class NodeRecords:
    """The value of each node's record by key. What `earlier` has of the same nodes is not encoded again."""

    def __init__(self, catalogue: Catalogue, earlier: "NodeRecords | None" = None) -> None:
        self.catalogue = catalogue
        self.values: dict[bytes, bytes] = {}
        codes = catalogue.labels.known
        # While the vocabulary is the same, a node keeps its code and stays known.
        if earlier and earlier.catalogue.vocabulary is catalogue.vocabulary:
            self.values, codes = dict(earlier.values), _changed_nodes(earlier.catalogue, catalogue)
        nodes = replace(catalogue, labels=replace(catalogue.labels, known=codes)).nodes()
        for node, counted in zip(nodes, (catalogue.ancestry.lengths[codes] > 0).tolist(), strict=True):
            record = NodeRecord(node.id, node.name, node.parents, counted, node.retired)
            self.values[_encode(("node", node.id))] = _encode(record)
        self.digests = digests(self.values.values())
        self.checksum = Checksum.of(self.digests)

    def describes(self, catalogue: Catalogue) -> bool:
        ours = self.catalogue
        return ours.vocabulary is catalogue.vocabulary and ours.revision == catalogue.revision


class NodeWriter(KeyedRows):
    """The model topic as the publisher knows it."""

    _nodes: NodeRecords | None = None

    def update(self, nodes: NodeRecords, marker: Marker) -> Iterator[Outgoing]:
        """The records of the nodes that differ, and then the marker."""
        version = marker.version
        self.release()
        if nodes is not self._nodes or self.disturbed:
            kept = self.positions(texts_of_bytes([*nodes.values, MARKER_KEY]))
            differs = (self.rows["digest"][kept[:-1]] != nodes.digests) | self.rows["lost"][kept[:-1]]
            yield from self.write(kept[:-1][differs], list(compress(nodes.values.values(), differs)), version)
            leaving = self.leaving(kept)
            yield from self.write(leaving, [None] * len(leaving), version)
            self._nodes, self.disturbed = nodes, False
        yield from self.write(self.positions(texts_of_bytes([MARKER_KEY])), [_encode(marker)], version)


def _changed_nodes(before: Catalogue, after: Catalogue) -> NDArray[np.int64]:
    old, new = before.labels, after.labels
    changed = [
        np.setxor1d(_edges(before), _edges(after), assume_unique=True) >> 32,
        np.setxor1d(old.known, new.known, assume_unique=True),
        np.setxor1d(old.deleted, new.deleted, assume_unique=True),
        np.setxor1d(old.retired, new.retired, assume_unique=True),
        np.array([code for code, _ in old.names.items() ^ new.names.items()], np.int64),
    ]
    return np.unique(np.concatenate(changed))


def _edges(catalogue: Catalogue) -> NDArray[np.int64]:
    children = np.repeat(np.arange(catalogue.size), catalogue.parents.lengths)
    edges: NDArray[np.int64] = children << 32 | catalogue.parents.values
    return edges

"""The model topic: the taxonomy, a record for each node, and the marker of the last finished version."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.taxonomy.catalogue import Catalogue, Node
from stream_miner.publishing.marker import Marker, checksum, digest
from stream_miner.publishing.records import decode_or_none
from stream_miner.publishing.topic import Diff, TopicLedger

MARKER_KEY = b'["version"]'


class NodeRecord(msgspec.Struct, gc=False):
    id: str
    name: str
    parents: tuple[str, ...]
    counted: bool
    """False for a deleted or ignored node."""
    retired: bool


_encode = msgspec.json.Encoder().encode
_node_decoder = msgspec.json.Decoder(NodeRecord)
_marker_decoder = msgspec.json.Decoder(Marker)


def node_records(catalogue: Catalogue) -> Iterator[NodeRecord]:
    counted = (catalogue.ancestry.lengths > 0)[catalogue.labels.known].tolist()
    for node, is_counted in zip(catalogue.nodes(), counted, strict=True):
        yield NodeRecord(node.id, node.name, node.parents, is_counted, node.retired)


def catalogue_of(records: Iterable[NodeRecord]) -> Catalogue:
    return Catalogue.of(
        Node(each.id, each.name, each.parents, not each.counted, each.retired) for each in records
    )


def same_taxonomy(before: Catalogue, after: Catalogue) -> bool:
    """True only among the catalogues of one engine, whose revisions can be compared."""
    return before.vocabulary is after.vocabulary and before.revision == after.revision


def read_node(value: bytes) -> NodeRecord | None:
    return decode_or_none(_node_decoder, value)


def read_marker(value: bytes) -> Marker | None:
    return decode_or_none(_marker_decoder, value)


class ModelLedger(TopicLedger):
    """What the model topic holds."""

    def __init__(self) -> None:
        super().__init__([])
        self.published: Catalogue | None = None

    def diff(self, catalogue: Catalogue, marker: Marker) -> "ModelDiff":
        """The nodes that changed, then the marker, which gains the number and checksum of the nodes."""
        rows, slot_of = self._slots.rows, self._slots.slot_of
        if self.published and self.published.vocabulary is catalogue.vocabulary and not self.stale:
            # Among the catalogues of one engine a node keeps its code, and stays known.
            labels = replace(catalogue.labels, known=_changed_nodes(self.published, catalogue))
            nodes, unchanged = node_records(replace(catalogue, labels=labels)), rows["held"].copy()
        else:
            nodes, unchanged = node_records(catalogue), np.zeros(len(rows), np.bool_)
        records = {}
        for node in nodes:
            key, value = _encode(("node", node.id)), _encode(node)
            slot = slot_of.get(key)
            if slot is not None and rows["intact"][slot] and rows["digest"][slot] == digest(value):
                unchanged[slot] = True
            else:
                records[key] = value
        unchanged[self._slots.find([*records, MARKER_KEY])] = False
        digests = int(rows["digest"][unchanged].sum()) + sum(map(digest, records.values()))
        count = int(unchanged.sum()) + len(records)
        records[MARKER_KEY] = _encode(
            msgspec.structs.replace(marker, nodes=count, nodes_checksum=checksum(digests))
        )
        return ModelDiff(self, catalogue, np.flatnonzero(unchanged), records)

    def _describe(self, slot: int, key: bytes, value: bytes) -> bool:
        return True  # A node's record is compared whole, by its digest.


class ModelDiff(Diff):
    def __init__(
        self,
        ledger: ModelLedger,
        catalogue: Catalogue,
        unchanged: NDArray[np.intp],
        records: dict[bytes, bytes],
    ) -> None:
        super().__init__(ledger, unchanged, list(records), records.values, {})
        self._model_ledger, self._catalogue = ledger, catalogue

    def commit(self) -> None:
        super().commit()
        self._model_ledger.published = self._catalogue


def _changed_nodes(before: Catalogue, after: Catalogue) -> NDArray[np.int64]:
    if same_taxonomy(before, after):
        return np.empty(0, np.int64)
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

"""Sets of nodes on their way out: as lists in the order of their ids, with each node's texts made once."""

from numbers import Integral
from typing import Any

import numpy as np

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.compiler.kernels import Array, object_kernel
from stream_miner.mining.taxonomy.catalogue import Catalogue


def id_text(node: Any) -> Any:
    """An integer stands for its decimal text, as in a basket."""
    return str(node) if isinstance(node, Integral) and not isinstance(node, bool) else node


class NodeLists:
    """Of `nodes`, or of just some of its `rows`.

    Each row of `places` ascends, points into `ids` and `names`, and is padded with their length.
    """

    def __init__(self, nodes: Array, catalogue: Catalogue, rows: Array | None = None) -> None:
        nodes = np.require(nodes, np.int32, ("C", "W"))
        rows = np.asarray(np.arange(len(nodes)) if rows is None else rows, np.int32)
        named = _nodes_named(nodes, rows, catalogue.size).tolist()
        self._codes, self._catalogue = sorted(named, key=catalogue.ids.__getitem__), catalogue
        self.ids = list(map(catalogue.ids.__getitem__, self._codes))
        self.places, self.sizes = _places(nodes, rows, np.array(self._codes, np.int32), catalogue.size)

    @property
    def names(self) -> list[str]:
        return list(map(self._catalogue.name, self._codes))

    def name_tuples(self) -> Array:
        rows = np.array([*self.names, ""], object)[self.places].tolist()
        tuples = (tuple(row[:size]) for row, size in zip(rows, self.sizes.tolist(), strict=True))
        return np.fromiter(tuples, object, len(rows))


# These keep the GIL: after a call for a few rules, waiting to get it back would be most of a request's time.
@object_kernel
def _nodes_named(nodes: Array, rows: Array, size: int) -> Array:
    found, seen, count = np.empty(size, np.int32), np.zeros(size, np.bool_), 0
    for row in rows:
        for column in range(nodes.shape[1]):
            node = nodes[row, column]
            if node >= 0 and not seen[node]:
                seen[node], found[count], count = True, node, count + 1
    return found[:count]


@object_kernel
def _places(nodes: Array, rows: Array, codes: Array, size: int) -> Pair:
    place_of = np.empty(size, np.int32)
    for place, code in enumerate(codes):
        place_of[code] = place
    places, sizes = np.empty((len(rows), nodes.shape[1]), np.int32), np.zeros(len(rows), np.int64)
    for index, row in enumerate(rows):
        for column in range(nodes.shape[1]):
            places[index, column] = len(codes)
            if nodes[row, column] >= 0:
                place, at = place_of[nodes[row, column]], sizes[index]
                while at and places[index, at - 1] > place:  # An insertion sort.
                    places[index, at], at = places[index, at - 1], at - 1
                places[index, at] = place
                sizes[index] += 1
    return places, sizes

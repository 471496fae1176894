"""Sets of nodes on their way out: as lists in the order of their ids, with each node's texts made once."""

from numbers import Integral
from typing import Any

import numpy as np

from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.taxonomy.catalogue import Catalogue


def id_text(node: Any) -> Any:
    """An integer stands for its decimal text, as in a basket."""
    return str(node) if isinstance(node, Integral) and not isinstance(node, bool) else node


class NodeLists:
    """Each row of `places` ascends, points into `ids` and `names`, and is padded with their length."""

    def __init__(self, nodes: Array, catalogue: Catalogue) -> None:
        codes = sorted(codes_in(nodes, catalogue).tolist(), key=catalogue.ids.__getitem__)
        self.ids = [catalogue.ids[code] for code in codes]
        self.names = [catalogue.name(code) for code in codes]
        place_of = np.full(catalogue.size + 1, len(codes), np.int32)  # The last is for the padding, -1.
        place_of[codes] = np.arange(len(codes))
        self.places = np.sort(place_of[nodes], axis=1)
        self.sizes = np.count_nonzero(nodes >= 0, axis=1)

    def of_rows(self, rows: Array) -> tuple[Array, Array]:
        """The places and sizes of these rows, without the columns that hold only padding."""
        sizes = self.sizes[rows]
        return self.places.take(rows, axis=0)[:, : sizes.max(initial=0)], sizes

    def name_tuples(self) -> Array:
        rows = np.array([*self.names, ""], object)[self.places].tolist()
        tuples = (tuple(row[:size]) for row, size in zip(rows, self.sizes.tolist(), strict=True))
        return np.fromiter(tuples, object, len(rows))

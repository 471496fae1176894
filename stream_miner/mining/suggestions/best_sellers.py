"""The best sellers with which `fill` completes a list. The marker carries them to readers."""

import numpy as np

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.constraints import allowed_nodes, nodes_of_kind
from stream_miner.mining.rules.settings import NodeKind, RuleSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue

_MOST: dict[NodeKind, int] = {"products": 100, "categories": 20}


def best_sellers(table: ItemsetTable, catalogue: Catalogue, settings: RuleSettings) -> tuple[str, ...]:
    """The commonest frequent products that may be a consequent, and then such categories. Ties go by id."""
    singles = np.flatnonzero(table.frequent & (table.nodes[:, 1:2] < 0).all(axis=1))
    sales = np.zeros(catalogue.size, np.int64)
    sales[table.nodes[singles, :1].ravel()] = table.counts[singles]
    sales *= allowed_nodes(settings.consequent, catalogue)
    found = []
    for kind, most in _MOST.items():
        codes = np.flatnonzero(sales * nodes_of_kind(kind, catalogue))
        if len(codes) > most:
            codes = codes[sales[codes] >= np.partition(sales[codes], -most)[-most]]
        ids = [catalogue.ids[code] for code in codes.tolist()]
        found += sorted(zip((-sales[codes]).tolist(), ids, strict=True))[:most]
    return tuple(node for _, node in found)

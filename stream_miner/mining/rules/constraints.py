"""Item constraints: which nodes may be in a rule's antecedent or consequent."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.settings import NodeKind, SideConstraints
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.hierarchy import mask_of


def allowed_nodes(side: SideConstraints, catalogue: Catalogue) -> NDArray[np.bool_]:
    """A mask over node codes. A retired node is never allowed."""
    allowed = ~catalogue.retired
    if side.nodes or side.subtrees:
        allowed &= _chosen(side.nodes, side.subtrees, catalogue)
    if side.exclude_nodes or side.exclude_subtrees:
        allowed &= ~_chosen(side.exclude_nodes, side.exclude_subtrees, catalogue)
    if side.levels:
        allowed &= np.isin(node_levels(catalogue), side.levels)
    if side.only:
        allowed &= nodes_of_kind(side.only, catalogue)
    return allowed


def node_levels(catalogue: Catalogue) -> NDArray[np.int64]:
    """Each node's shortest distance from a root."""
    return _distances_below(catalogue.parents.lengths == 0, catalogue)


def nodes_of_kind(kind: NodeKind, catalogue: Catalogue) -> NDArray[np.bool_]:
    has_children = catalogue.children.lengths > 0
    return has_children if kind == "categories" else ~has_children


def _chosen(nodes: Iterable[str], subtrees: Iterable[str], catalogue: Catalogue) -> NDArray[np.bool_]:
    listed, tops = (mask_of(catalogue.resolve(texts), catalogue.size) for texts in (nodes, subtrees))
    return listed | (_distances_below(tops, catalogue) >= 0)


def _distances_below(tops: NDArray[np.bool_], catalogue: Catalogue) -> NDArray[np.int64]:
    """Each node's shortest distance down from one of `tops`, or -1 if none is above it."""
    children = catalogue.children
    parent_of_edge = np.repeat(np.arange(catalogue.size), children.lengths)
    distances = np.where(tops, 0, -1)
    distance = 0
    while len(below := children.values[distances[parent_of_edge] == distance]):
        distance += 1
        distances[below[distances[below] < 0]] = distance
    return distances

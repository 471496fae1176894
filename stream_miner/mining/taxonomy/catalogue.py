"""An immutable view of the taxonomy and of every item seen. Models name nodes by its integer codes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.taxonomy.graph import Graph, codes_array
from stream_miner.mining.taxonomy.hierarchy import Hierarchy, mask_of, with_roots
from stream_miner.mining.taxonomy.paths import NodePath, path_in
from stream_miner.mining.taxonomy.vocabulary import Vocabulary


class Node(NamedTuple):
    id: str
    name: str
    parents: tuple[str, ...] = ()
    deleted: bool = False
    retired: bool = False


@dataclass(frozen=True, eq=False)
class Labels:
    """The codes of the taxonomy's nodes (`known`), their display names, and which are deleted or retired."""

    known: Array
    names: dict[int, str]
    deleted: Array
    retired: Array


@dataclass(frozen=True, eq=False)
class Catalogue:
    vocabulary: Vocabulary
    texts: Texts
    hierarchy: Hierarchy
    labels: Labels
    revision: int

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> "Catalogue":
        listed = list(nodes)
        ids = list(dict.fromkeys(chain.from_iterable((node.id, *node.parents) for node in listed)))
        vocabulary = Vocabulary()
        code = dict(zip(ids, vocabulary.encode(ids), strict=True))
        graph = Graph(Ragged.blank())
        for node in listed:
            graph.link(code[node.id], tuple(code[parent] for parent in node.parents))
        labels = Labels(
            codes_array(code[node.id] for node in listed),
            {code[node.id]: node.name for node in listed if node.name and node.name != node.id},
            codes_array(code[node.id] for node in listed if node.deleted),
            codes_array(code[node.id] for node in listed if node.retired),
        )
        hierarchy = Hierarchy.of(graph.rows(), labels.deleted)
        return cls(vocabulary, vocabulary.table.texts(), hierarchy, labels, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        """The vocabulary has a lock, and later ids, so the copy gets one of its own."""
        return _unpickled, (self.texts, self.hierarchy, self.labels, self.revision)

    @property
    def size(self) -> int:
        return len(self.texts)

    @cached_property
    def _decoded(self) -> tuple[list[str], dict[str, int]]:
        return self.vocabulary.decoded(self.texts)

    @property
    def ids(self) -> list[str]:
        """Ids by code. The list is shared with later catalogues, so it may be longer than `size`."""
        return self._decoded[0]

    def code(self, node_id: str) -> int:
        code = self._decoded[1].get(node_id, -1)
        return code if code < self.size else -1

    @property
    def names(self) -> dict[int, str]:
        return self.labels.names

    def name(self, code: int) -> str:
        return self.labels.names.get(code) or self.ids[code]

    @cached_property
    def parents(self) -> Ragged:
        known = self.hierarchy.parents
        return Ragged.join([known, Ragged.blank(self.size - len(known))])

    @cached_property
    def children(self) -> Ragged:
        return self.parents.transposed(self.size)

    @cached_property
    def ancestry(self) -> Ragged:
        return with_roots(self.hierarchy.ancestry, self.size)

    @cached_property
    def deleted(self) -> Array:
        return mask_of(self.labels.deleted, self.size)

    @cached_property
    def retired(self) -> Array:
        return mask_of(self.labels.retired, self.size)

    def nodes(self) -> Iterator[Node]:
        """The taxonomy's nodes, without the items that only baskets name."""
        ids, starts, parents = self.ids, self.parents.starts.tolist(), self.parents.values.tolist()
        deleted, retired = self.deleted.tolist(), self.retired.tolist()
        for code in self.labels.known.tolist():
            above = tuple(sorted(ids[parent] for parent in parents[starts[code] : starts[code + 1]]))
            yield Node(ids[code], self.name(code), above, deleted[code], retired[code])

    def resolve(self, references: Iterable[str]) -> Array:
        """The codes that these entries of a setting cover: the items with these ids, and `nodes_called`."""
        found = {code for text in references for code in (self.code(text), *self.nodes_called(text))}
        return codes_array(sorted(found - {-1}))

    def resolve_values(self, values: Mapping[str, float]) -> dict[int, float]:
        """Each covered code's value. The entry that covers fewest nodes wins, then an id, then the lowest."""

        def rank(text: str) -> tuple[int, bool, float]:
            nodes = self.nodes_called(text)
            return -len(nodes), self.code(text) in nodes, -values[text]

        ranked = sorted(values, key=rank)
        return {code: values[text] for text in ranked for code in self.resolve([text]).tolist()}

    def nodes_called(self, text: str) -> set[int]:
        """The taxonomy's node with this id. If it has none, its categories of this name or at this path.

        A category whose id is its bare name does not hide the namesakes that a file gave path ids.
        """
        code, by_name = self.code(text), self._categories_by_name
        if code < 0 or not self._in_taxonomy[code]:
            path = path_in(text)
            return by_name.get(text, set()) | (set() if path == (text,) else self._categories_at(path))
        namesakes = {other for other in by_name.get(text, ()) if path_in(self.ids[other])[-1] == text}
        # A childless node is a product, unless a namesake under the same parent has taken its children.
        parents = self.parents.row(code).tolist()
        if code in namesakes or any(self.parents.row(other).tolist() == parents for other in namesakes):
            return {code, *namesakes}
        return {code}

    def _categories_at(self, path: NodePath) -> set[int]:
        above = self._categories_at(path[:-1]) if len(path) > 1 else {-1}
        named = self._categories_by_name.get(path[-1], ())
        return {code for code in named if not above.isdisjoint(self.parents.row(code).tolist() or [-1])}

    @cached_property
    def _categories_by_name(self) -> dict[str, set[int]]:
        found = defaultdict(set)
        for code in np.flatnonzero(mask_of(self.hierarchy.parents.values, self.size)).tolist():
            found[self.name(code)].add(code)
            found[path_in(self.ids[code])[-1]].add(code)
        return dict(found)

    @cached_property
    def _in_taxonomy(self) -> Array:
        return mask_of(self.labels.known, self.size) & ~self.deleted


def _unpickled(texts: Texts, hierarchy: Hierarchy, labels: Labels, revision: int) -> Catalogue:
    vocabulary = Vocabulary()
    vocabulary.table.codes(texts)
    return Catalogue(vocabulary, vocabulary.table.texts(), hierarchy, labels, revision)

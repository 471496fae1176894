"""The taxonomy as changes edit it: a directed acyclic graph over codes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.limits import MAX_ANCESTORS, MAX_DEPTH, MAX_PARENTS
from stream_miner.mining.taxonomy.catalogue import Catalogue, Labels
from stream_miner.mining.taxonomy.changes import Change
from stream_miner.mining.taxonomy.graph import Graph, codes_array, with_rows
from stream_miner.mining.taxonomy.hierarchy import Hierarchy, mask_of
from stream_miner.mining.taxonomy.vocabulary import Vocabulary


class _State(NamedTuple):
    parents: tuple[int, ...] = ()
    deleted: bool = False
    retired: bool = False
    name: str | None = None
    known: bool = True


class Taxonomy:
    def __init__(self, vocabulary: Vocabulary, ignored: Iterable[str] = ()) -> None:
        self._vocabulary = vocabulary
        self._ignore = list(ignored)
        self._ignored = codes_array(sorted(set(vocabulary.encode(self._ignore))))  # as last resolved
        self._graph = Graph(Ragged.blank())
        self._known = bytearray()  # by code: whether a change has named the node
        self._names: dict[int, str] = {}
        self._deleted: set[int] = set()
        self._retired: set[int] = set()
        self.revision = 0
        self._hierarchy: Hierarchy | None = None
        self._catalogue: Catalogue | None = None
        # While a list of changes is applied: each touched node as it was, and the codes of the ids named.
        self._undo: dict[int, _State] = {}
        self._code: dict[str, int] = {}

    def apply(self, changes: Sequence[Change]) -> None:
        """Apply all the changes in order, or raise InputError and leave no trace of any."""
        named = ((change.id, *(change.parents or ()), *change.children) for change in changes)
        ids = list(dict.fromkeys(chain.from_iterable(named)))
        size = len(self._vocabulary.table)
        self._code = dict(zip(ids, self._vocabulary.encode(ids), strict=True))
        self._known += bytes(len(self._vocabulary.table) - len(self._known))
        self._undo = {node: self._state(node) for node in self._code.values()}
        try:
            for change in changes:
                self._apply(change)
            changed = {node: old for node, old in self._undo.items() if old != self._state(node)}
            moved = {node for node, old in changed.items() if old.parents != self._graph.parents[node]}
            self._check_limits(moved)
        except BaseException:
            for node, old in self._undo.items():
                self._set_state(node, old)
            self._graph.truncate(size)
            self._vocabulary.table.truncate(size)
            del self._known[size:]
            raise
        finally:
            self._undo, self._code = {}, {}
        self.revision += bool(changed)
        if moved or any(old.deleted != (node in self._deleted) for node, old in changed.items()):
            self._hierarchy = None

    def load_forest(self, names: Texts, edges: Array) -> bool:
        """Start from rows of (child, parent), as indexes into `names`, if they are a forest within limits.

        It makes no Python object for a node. Other edges give False, and are left to `apply`.
        """
        parent_of = np.full(len(names) + 1, len(names))
        parent_of[edges[:, 0]] = edges[:, 1]
        level = edges[:, 1]
        for _ in range(MAX_DEPTH - 1):
            level = parent_of[level]
            level = level[level < len(names)]
            if not len(level):
                break
        if self.revision or len(level) or np.count_nonzero(parent_of < len(names)) < len(edges):
            return False
        codes = self._vocabulary.table.codes(names)
        self._start_from(codes, codes[edges[:, 0]], Ragged(np.arange(len(edges) + 1), codes[edges[:, 1]]), 1)
        return True

    def _start_from(self, known: Array, children: Array, parents: Ragged, revision: int) -> None:
        self._graph = Graph(with_rows(Ragged.blank(), children, parents))
        self._known = bytearray(mask_of(known, len(self._vocabulary.table)))
        self.revision, self._hierarchy = revision, None

    def catalogue(self) -> Catalogue:
        last = self._catalogue
        if last and last.revision == self.revision and last.size == len(self._vocabulary.table):
            return last
        if self._hierarchy is None:
            self._hierarchy = Hierarchy.of(self._graph.rows(), codes_array([*self._deleted, *self._ignored]))
            self._graph = Graph(self._hierarchy.parents)
        if last and last.revision == self.revision:
            labels = last.labels
        else:
            known = np.flatnonzero(np.frombuffer(bytes(self._known), np.bool_)).astype(np.int32)
            labels = Labels(known, dict(self._names), codes_array(self._deleted), codes_array(self._retired))
        texts = self._vocabulary.table.texts()
        self._catalogue = Catalogue(self._vocabulary, texts, self._hierarchy, labels, self.revision)
        if self._ignore and not (last and last.labels is labels):
            ignored = self._catalogue.resolve(self._ignore)
            if not np.array_equal(ignored, self._ignored):  # A name in `ignore` now covers other categories.
                self._ignored, self._hierarchy, self._catalogue = ignored, None, None
                return self.catalogue()
        return self._catalogue

    def _apply(self, change: Change) -> None:
        node = self._code[change.id]
        if node in self._deleted and change.op in ("move", "rename"):
            raise InputError(f"cannot {change.op} {change.id!r}: it is deleted; insert it again first")
        self._known[node] = True
        if change.op == "delete":
            self._delete(node)
        elif change.op == "retire" and node not in self._deleted:
            self._retired.add(node)
        elif change.op == "insert":
            self._deleted.discard(node)
            self._retired.discard(node)
        if change.name is not None:
            self._names[node] = change.name
        if change.parents is not None:
            self._set_parents(change.id, change.parents)
        for child in change.children:
            self._set_parents(child, (change.id,))

    def _set_parents(self, node_id: str, parent_ids: tuple[str, ...]) -> None:
        for named in (node_id, *parent_ids):
            if self._code[named] in self._deleted:
                raise InputError(f"{named!r} is deleted, so is no parent or child; insert it again first")
            self._known[self._code[named]] = True
        node, parents = self._code[node_id], tuple(sorted(map(self._code.__getitem__, parent_ids)))
        if node in parents or (self._graph.children[node] and node in self._with_ancestors(parents)):
            raise InputError(f"putting {node_id!r} under {', '.join(map(repr, parent_ids))} makes a cycle")
        self._graph.link(node, parents)

    def _delete(self, node: int) -> None:
        for child in list(self._graph.children[node]):
            self._undo.setdefault(child, self._state(child))
            parents = {*self._graph.parents[child], *self._graph.parents[node]} - {node}
            if len(parents) > MAX_PARENTS:
                raise InputError(f"a child would be left with more parents than the limit of {MAX_PARENTS}")
            self._graph.link(child, tuple(sorted(parents)))
        self._set_state(node, _State(deleted=True))

    def _state(self, node: int) -> _State:
        flags = node in self._deleted, node in self._retired
        return _State(self._graph.parents[node], *flags, self._names.get(node), bool(self._known[node]))

    def _set_state(self, node: int, state: _State) -> None:
        self._graph.link(node, state.parents)
        self._known[node] = state.known
        (self._deleted.add if state.deleted else self._deleted.discard)(node)
        (self._retired.add if state.retired else self._retired.discard)(node)
        if state.name is None:
            self._names.pop(node, None)
        else:
            self._names[node] = state.name

    def _with_ancestors(self, nodes: Iterable[int], most: int = MAX_ANCESTORS) -> set[int]:
        found: set[int] = set()
        level = set(nodes)
        for _ in range(MAX_DEPTH):
            if not level:
                return found
            found |= level
            if len(found) > most:
                raise InputError(f"a node would have more ancestors than the limit of {MAX_ANCESTORS:,}")
            level = set(chain.from_iterable(map(self._graph.parents.__getitem__, level)))
        raise InputError(f"the taxonomy would be deeper than the limit of {MAX_DEPTH} levels")

    def _check_limits(self, moved: set[int]) -> None:
        reached, level = set(moved), moved
        while level:
            level = set().union(*map(self._graph.children.__getitem__, level)) - reached
            reached |= level
        groups = set(map(self._graph.parents.__getitem__, reached))
        above = self._with_ancestors(chain.from_iterable(groups), most=len(self._known))
        # In a tree the limit on depth is the tighter one.
        if len(above) > MAX_ANCESTORS and any(len(self._graph.parents[node]) > 1 for node in above | reached):
            for parents in groups:
                self._with_ancestors(parents)

    def to_arrays(self) -> dict[str, Array]:
        catalogue, names = self.catalogue(), Texts.of(list(self._names.values()))
        parents = catalogue.parents.take(catalogue.labels.known)
        return {
            "nodes": catalogue.labels.known,
            "parent_counts": parents.lengths.astype(np.int32),
            "parents": parents.values,
            "named": codes_array(self._names),
            "name_data": names.values,
            "name_offsets": names.starts,
            "deleted": catalogue.labels.deleted,
            "retired": catalogue.labels.retired,
            "revision": np.array([self.revision]),
        }

    def load(self, arrays: Mapping[str, Array]) -> None:
        nodes, parents = arrays["nodes"], Ragged.of_lengths(arrays["parent_counts"], arrays["parents"])
        self._start_from(nodes, nodes, parents, int(arrays["revision"][0]))
        names = Texts(arrays["name_offsets"], arrays["name_data"]).tolist()
        self._names = dict(zip(arrays["named"].tolist(), names, strict=True))
        self._deleted, self._retired = set(arrays["deleted"].tolist()), set(arrays["retired"].tolist())

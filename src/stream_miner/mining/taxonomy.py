"""The taxonomy as changes edit it: a directed acyclic graph over codes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from stream_miner.mining.catalogue import Catalogue, Labels, codes_array, hierarchy_of
from stream_miner.mining.changes import Change
from stream_miner.mining.compiled import Array
from stream_miner.mining.hierarchy import Hierarchy
from stream_miner.mining.limits import MAX_ANCESTORS, MAX_DEPTH, MAX_PARENTS
from stream_miner.mining.texts import Texts
from stream_miner.mining.vocabulary import Vocabulary

_TOO_DEEP = f"the taxonomy would be deeper than the limit of {MAX_DEPTH} levels"
_TOO_MANY_ANCESTORS = f"a node would have more ancestors than the limit of {MAX_ANCESTORS:,}"


class Taxonomy:
    def __init__(self, vocabulary: Vocabulary, ignored: Iterable[str] = ()) -> None:
        self._vocabulary = vocabulary
        self._ignored = vocabulary.encode(list(ignored))
        self._parents: dict[int, tuple[int, ...]] = {}
        self._children: defaultdict[int, set[int]] = defaultdict(set)
        self._names: dict[int, str] = {}
        self._deleted: set[int] = set()
        self._retired: set[int] = set()
        self.revision = 0
        self._hierarchy: Hierarchy | None = None
        self._catalogue: Catalogue | None = None
        # While a list of changes is applied: each touched node as it was, and the codes of the ids named.
        self._undo: dict[int, tuple[Any, ...]] = {}
        self._code: dict[str, int] = {}

    def apply(self, changes: Sequence[Change]) -> None:
        """Apply all the changes in order, or raise ValueError and apply none."""
        named = chain.from_iterable(
            (change.id, *(change.parents or ()), *change.children) for change in changes
        )
        ids = list(dict.fromkeys(named))
        self._code = dict(zip(ids, self._vocabulary.encode(ids), strict=True))
        try:
            for change in changes:
                self._apply(change)
            changed = {node for node, before in self._undo.items() if before != self._state(node)}
            moved = {node for node in changed if self._undo[node][:2] != self._state(node)[:2]}
            self._check_limits(moved)
        except ValueError:
            for node, before in self._undo.items():
                self._set_state(node, *before)
            raise
        finally:
            self._undo, self._code = {}, {}
        self.revision += bool(changed)
        if moved:
            self._hierarchy = None

    def catalogue(self) -> Catalogue:
        last = self._catalogue
        if last and last.revision == self.revision and last.size == len(self._vocabulary.table):
            return last
        if self._hierarchy is None:
            self._hierarchy = hierarchy_of(self._parents, codes_array([*self._deleted, *self._ignored]))
        if last and last.revision == self.revision:
            labels = last.labels
        else:
            known, deleted, retired = map(codes_array, (self._parents, self._deleted, self._retired))
            labels = Labels(known, dict(self._names), deleted, retired)
        texts = self._vocabulary.table.texts()
        self._catalogue = Catalogue(self._vocabulary, texts, self._hierarchy, labels, self.revision)
        return self._catalogue

    def _apply(self, change: Change) -> None:
        node = self._code[change.id]
        if node in self._deleted and change.op in ("move", "rename"):
            raise ValueError(f"cannot {change.op} {change.id!r}: it is deleted; insert it again first")
        self._touch(node)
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
            self._place(change.id, change.parents)
        for child in change.children:
            self._place(child, (change.id,))

    def _place(self, node_id: str, parent_ids: tuple[str, ...]) -> None:
        for named in (node_id, *parent_ids):
            code = self._code[named]
            if code in self._deleted:
                raise ValueError(
                    f"{named!r} cannot be a parent or a child: it is deleted; insert it again first"
                )
            if code not in self._undo:
                self._touch(code)
        node, parents = self._code[node_id], tuple(sorted(map(self._code.__getitem__, parent_ids)))
        if node in parents or (self._children.get(node) and node in self._with_ancestors(parents)):
            raise ValueError(
                f"putting {node_id!r} under {', '.join(map(repr, parent_ids))} would make a cycle"
            )
        self._link(node, parents)

    def _delete(self, node: int) -> None:
        for child in list(self._children.get(node, ())):
            self._touch(child)
            parents = {*self._parents[child], *self._parents[node]} - {node}
            if len(parents) > MAX_PARENTS:
                raise ValueError(f"a child would be left with more parents than the limit of {MAX_PARENTS}")
            self._link(child, tuple(sorted(parents)))
        self._set_state(node, (), True, False, None)

    def _link(self, node: int, parents: tuple[int, ...]) -> None:
        for parent in self._parents.get(node, ()):
            self._children[parent].discard(node)
        for parent in parents:
            self._children[parent].add(node)
        self._parents[node] = parents

    def _touch(self, node: int) -> None:
        if node not in self._undo:
            self._undo[node] = self._state(node)
            self._parents.setdefault(node, ())

    def _state(self, node: int) -> tuple[Any, ...]:
        return self._parents.get(node), node in self._deleted, node in self._retired, self._names.get(node)

    def _set_state(
        self, node: int, parents: tuple[int, ...] | None, deleted: bool, retired: bool, name: str | None
    ) -> None:
        self._link(node, parents or ())
        if parents is None:
            del self._parents[node]
        (self._deleted.add if deleted else self._deleted.discard)(node)
        (self._retired.add if retired else self._retired.discard)(node)
        self._names.pop(node, None)
        if name is not None:
            self._names[node] = name

    def _with_ancestors(self, nodes: Iterable[int]) -> set[int]:
        found, level = set(), set(nodes)
        for _ in range(MAX_DEPTH):
            if not level:
                return found
            found |= level
            if len(found) > MAX_ANCESTORS:
                raise ValueError(_TOO_MANY_ANCESTORS)
            level = set(chain.from_iterable(map(self._parents.__getitem__, level)))
        raise ValueError(_TOO_DEEP)

    def _check_limits(self, moved: set[int]) -> None:
        reached, level = set(moved), moved
        while level:
            level = set().union(*filter(None, map(self._children.get, level))) - reached
            reached |= level
        for parents in set(map(self._parents.__getitem__, reached)):
            self._with_ancestors(parents)

    def to_arrays(self) -> dict[str, Array]:
        names = Texts.of(list(self._names.values()))
        return {
            "nodes": codes_array(self._parents),
            "parent_counts": codes_array(map(len, self._parents.values())),
            "parents": codes_array(chain.from_iterable(self._parents.values())),
            "named": codes_array(self._names),
            "name_data": names.data,
            "name_offsets": names.offsets,
            "deleted": codes_array(self._deleted),
            "retired": codes_array(self._retired),
            "revision": np.array([self.revision]),
        }

    def load(self, arrays: Mapping[str, Array]) -> None:
        parents = iter(arrays["parents"].tolist())
        for node, count in zip(arrays["nodes"].tolist(), arrays["parent_counts"].tolist(), strict=True):
            self._link(node, tuple(next(parents) for _ in range(count)))
        names = Texts(arrays["name_data"], arrays["name_offsets"]).tolist()
        self._names = dict(zip(arrays["named"].tolist(), names, strict=True))
        self._deleted, self._retired = set(arrays["deleted"].tolist()), set(arrays["retired"].tolist())
        self.revision = int(arrays["revision"][0])

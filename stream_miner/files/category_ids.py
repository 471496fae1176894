"""Gives ids to the categories that a file knows only by name and path, so that no node's id changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from stream_miner.files.taxonomy_paths import Key, Outline
from stream_miner.mining.taxonomy.catalogue import Node
from stream_miner.mining.taxonomy.paths import NodePath, path_in, possible_ids

Deployed = Callable[[], Iterable[Node]]
"""Reads the nodes of the deployment that a file is for."""


def assign_ids(outline: Outline, deployed: Deployed) -> dict[Key, str]:
    """The id of each node. `deployed` is called only if the file leaves an id open.

    A category keeps the id of the deployed node of its name that has the same parent, or else that shares
    most products with it. A new one takes its name if that is free, and otherwise its path.
    """
    ids: dict[Key, str] = {key: key for key in outline.parents if isinstance(key, str)}
    paths = [key for key in outline.parents if isinstance(key, tuple)]
    nodes = [node for node in deployed() if not node.deleted] if paths else []
    if nodes:
        matcher = _Matcher(outline, nodes, ids)
        matcher.match_in_place(paths)
        matcher.match_moved(paths)
        matcher.match_in_place(paths)  # Those beneath a moved category.
    taken = set(ids.values())
    ids |= {path: path[-1] for path in outline.maybe_products if path not in ids and path[-1] not in taken}
    taken.update(ids.values(), (node.id for node in nodes))
    for path in sorted(paths, key=lambda path: (len(path), path)):  # So the file's order changes no id.
        if path not in ids:
            ids[path] = next(text for text in possible_ids(path) if text not in taken)
            taken.add(ids[path])
    return ids


class _Matcher:
    """Adds to `ids` the file's categories that the deployment has already."""

    def __init__(self, outline: Outline, nodes: list[Node], ids: dict[Key, str]) -> None:
        self._outline, self._ids, self._taken = outline, ids, set(ids.values())
        self._children: dict[Key, list[Key]] = defaultdict(list)
        self._by_name: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            for parent in node.parents:
                self._children[parent].append(node.id)
            if node.id not in self._taken:
                for name in {node.id, node.name, path_in(node.id)[-1]}:
                    self._by_name[name].append(node)

    def match_in_place(self, paths: list[NodePath]) -> None:
        """`paths` has parents before their children."""
        for path in paths:
            parent = self._ids.get(next(iter(self._outline.parents[path]), ""))
            found = [
                node.id
                for node in self._namesakes(path)
                if parent in node.parents or (len(path) == 1 and not node.parents)
            ]
            if found:
                self._match(path, max(sorted(found), key=lambda node: len(self._children[node])))

    def match_moved(self, paths: list[NodePath]) -> None:
        listed: dict[Key, list[Key]] = defaultdict(list)
        for child, parents in self._outline.parents.items():
            for parent in parents:
                listed[parent].append(child)
        pairs = []
        for path in paths:
            for node in self._namesakes(path):
                wanted, held = _beneath(path, listed), _beneath(node.id, self._children)
                ours = {key if isinstance(key, str) else key[-1] for key in wanted if not listed[key]}
                theirs = {key for key in held if not self._children[key]}
                if shared := len(ours & theirs):
                    # Where nested namesakes hold the same products, the upper ones pair up first.
                    pairs.append((-shared / len(ours | theirs), len(path), -len(held), path, node.id))
        for *_, path, node_id in sorted(pairs):
            if path not in self._ids and node_id not in self._taken:
                self._match(path, node_id)

    def _namesakes(self, path: NodePath) -> list[Node]:
        """The deployed nodes that the category may still turn out to be."""
        named = [] if path in self._ids else self._by_name.get(path[-1], [])
        return [node for node in named if node.id not in self._taken]

    def _match(self, path: NodePath, node_id: str) -> None:
        self._ids[path] = node_id
        self._taken.add(node_id)


def _beneath(top: Key, children: dict[Key, list[Key]]) -> set[Key]:
    found: set[Key] = set()
    level = {top}
    while level := {child for node in level for child in children[node]} - found:
        found |= level
    return found

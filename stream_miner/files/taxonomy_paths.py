"""Turns paths from the top of a taxonomy into nodes, and keeps apart those that only share a name."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from stream_miner.errors import InputError
from stream_miner.mining.limits import MAX_DEPTH
from stream_miner.mining.taxonomy.paths import SEPARATOR, NodePath

Key = str | NodePath
"""A node's id, or its path where the file gives it no id."""


@dataclass
class Outline:
    """A taxonomy as a file gives it. A node that is only ever a parent has no entry in `parents`."""

    parents: dict[Key, dict[Key, None]] = field(default_factory=dict)  # Sets that keep their order.
    names: dict[str, str] = field(default_factory=dict)
    maybe_products: set[NodePath] = field(default_factory=set)  # Or they are categories without children.
    levels: dict[str, dict[str, list[NodePath]]] = field(default_factory=dict)  # The steps that cells became.
    step_names: dict[str, str] = field(default_factory=dict)  # For the categories whose paths end so.

    def add(self, node: Key, parent: Key) -> None:
        self.parents.setdefault(node, {}).update({parent: None} if parent else {})

    def give_names(self, cells: Sequence[str], names: Sequence[str], level: str | None = None) -> None:
        """To the nodes with these ids, or to the categories that these cells of a level stand for."""
        for cell, name in filter(all, zip(cells, names, strict=True)):
            if level is None:
                self.names[cell] = name
            else:
                self.step_names |= {path[-1]: name for path in self.levels[level].get(cell, ()) if path}


def split_path(text: str) -> NodePath:
    # Where the separator has spaces, a bare ">" is part of a name, as in "TVs > Screens >50in".
    return tuple(filter(None, map(str.strip, text.split(SEPARATOR if SEPARATOR in text else ">"))))


def outline_of_paths(
    paths: Sequence[NodePath], ids: Sequence[str] = (), products: Collection[NodePath] | None = None
) -> Outline:
    """`ids` are those of the paths, if the file gives any.

    The id of each of the `products` is its name, which is all that baskets can say: one that lies on several
    paths has several parents. By default they are the paths' ends, unless the file lists categories too.
    """
    if (depth := max(map(len, paths), default=0)) > MAX_DEPTH + 1:
        raise InputError(f"a path has {depth:,} levels; the limit is {MAX_DEPTH}.")
    nodes = dict.fromkeys(path[:depth] for path in paths for depth in range(1, len(path) + 1))
    inner = {path[:-1] for path in nodes}
    id_of = {path: given for path, given in zip(paths, ids, strict=False) if path and given}
    if len(set(id_of.values())) < len(id_of):
        raise InputError(f"two paths have the id {Counter(id_of.values()).most_common(1)[0][0]!r}.")
    outline = Outline(names={given: path[-1] for path, given in id_of.items()})
    ends = [path for path in nodes if path not in inner and path not in id_of]
    if products is None and not inner.isdisjoint(filter(None, paths)):
        repeats = Counter(path[-1] for path in ends)
        outline.maybe_products = {path for path in ends if repeats[path[-1]] == 1}
    else:
        id_of |= {path: path[-1] for path in ends if products is None or path in products}
    for path in nodes:
        outline.add(id_of.get(path, path), id_of.get(path[:-1], path[:-1]))
    return outline

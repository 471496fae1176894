"""Turns paths from the top of a taxonomy into nodes, and keeps apart those that only share a name."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from stream_miner.errors import InputError

NodePath = tuple[str, ...]


@dataclass
class Outline:
    """A taxonomy as a file gives it. A node that is only ever a parent has no entry in `parents`."""

    parents: dict[str, dict[str, None]] = field(default_factory=dict)  # Sets that keep their order.
    names: dict[str, str] = field(default_factory=dict)

    def add(self, node: str, parent: str, name: str = "") -> None:
        self.parents.setdefault(node, {}).update({parent: None} if parent else {})
        if name:
            self.names[node] = name


def split_path(text: str) -> NodePath:
    # Where the separator has spaces, a bare ">" is part of a name, as in "TVs > Screens >50in".
    return tuple(filter(None, map(str.strip, text.split(" > " if " > " in text else ">"))))


def outline_of_paths(
    paths: Sequence[NodePath], ids: Sequence[str] = (), products: Collection[NodePath] | None = None
) -> Outline:
    """A node's id is the one given for its path, else its name, else (if that is shared) its whole path.

    `products` always go by their names, which is all that baskets can say: one that lies on several paths
    has several parents. By default they are the ends of the paths, unless the file lists categories too.
    """
    nodes = dict.fromkeys(path[:depth] for path in paths for depth in range(1, len(path) + 1))
    inner = {path[:-1] for path in nodes}
    id_of = {path: given for path, given in zip(paths, ids, strict=False) if path and given}
    if len(set(id_of.values())) < len(id_of):
        raise InputError(f"two paths have the id {Counter(id_of.values()).most_common(1)[0][0]!r}.")
    names = {given: path[-1] for path, given in id_of.items()}
    ends = [path for path in nodes if path not in inner and path not in id_of]
    if products is None:
        lists_categories = not inner.isdisjoint(filter(None, paths))
        repeats = Counter(path[-1] for path in ends)
        products = {path for path in ends if not lists_categories or repeats[path[-1]] == 1}
    id_of |= {path: path[-1] for path in ends if path in products}

    uses = Counter([*set(id_of.values()), *(path[-1] for path in nodes if path not in id_of)])
    outline = Outline(names=names)
    for path in nodes:
        if path not in id_of:
            shared = " > ".join(path) if len(path) > 1 else f"{path[0]} (top level)"
            id_of[path] = path[-1] if uses[path[-1]] == 1 else shared
        outline.add(id_of[path], id_of.get(path[:-1], ""))
    return outline

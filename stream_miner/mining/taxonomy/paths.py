"""The ids that a file's categories get when their names are taken: their paths, such as "Kiosk > Tobacco"."""

from collections.abc import Iterator
from itertools import count

NodePath = tuple[str, ...]

SEPARATOR = " > "
_TOP_LEVEL = " (top level)"


def possible_ids(path: NodePath) -> Iterator[str]:
    """The ids that the category at this path may take, best first, without end."""
    yield path[-1]
    yield SEPARATOR.join(path) if len(path) > 1 else path[0] + _TOP_LEVEL
    for number in count(2):
        yield SEPARATOR.join((f"({number})", *path))


def path_in(node_id: str) -> NodePath:
    """The path that an id spells. Its last step is the category's name."""
    return tuple(node_id.removesuffix(_TOP_LEVEL).split(SEPARATOR))

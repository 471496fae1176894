"""Editable parent and child links: immutable arrays, with dictionaries for the nodes that edits touch."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeVar

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array, once

Row = TypeVar("Row")


class _Overlay(dict[int, Row]):
    """Makes a Python object for a node only when a change reaches it."""

    def __init__(self, rows: Callable[[], Ragged], kind: Callable[[list[int]], Row]) -> None:
        self._rows, self._kind = rows, kind

    def __missing__(self, node: int) -> Row:
        rows = self._rows()
        self[node] = row = self._kind(rows.row(node).tolist() if node < len(rows.starts) - 1 else [])
        return row


class Graph:
    def __init__(self, parents: Ragged) -> None:
        self._base = parents
        self._edited: set[int] = set()
        self.parents: dict[int, tuple[int, ...]] = _Overlay(lambda: parents, tuple)
        self.children: dict[int, set[int]] = _Overlay(once(lambda: parents.transposed(len(parents))), set)

    def link(self, node: int, parents: tuple[int, ...]) -> None:
        for parent in self.parents[node]:
            self.children[parent].discard(node)
        for parent in parents:
            self.children[parent].add(node)
        self.parents[node] = parents
        self._edited.add(node)

    def truncate(self, size: int) -> None:
        """Forget the nodes from code `size` on, which must have no parents or children."""
        self._edited = {node for node in self._edited if node < size}

    def rows(self) -> Ragged:
        """Each node's parents."""
        edited = [self.parents[node] for node in self._edited]
        rows = Ragged.of_lengths(codes_array(map(len, edited)), codes_array(chain.from_iterable(edited)))
        return with_rows(self._base, codes_array(self._edited), rows)


def codes_array(codes: Iterable[int]) -> Array:
    return np.fromiter(codes, np.int32)


def with_rows(base: Ragged, nodes: Array, rows: Ragged) -> Ragged:
    """`base` with the rows of `nodes` replaced, and long enough for every node named."""
    if not len(nodes):
        return base
    size = max(len(base), nodes.max() + 1, rows.values.max(initial=0) + 1)
    source = np.minimum(np.arange(size), len(base))
    source[nodes] = np.arange(len(nodes)) + len(base) + 1
    return Ragged.join([base, Ragged.blank(1), rows]).take(source)

"""Baskets and their taxonomy in a form that neither side of a comparison mines directly."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import pairwise

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse


def rows_as_lists(matrix: sparse.csr_array, labels) -> list[list]:
    flat = np.array(labels, dtype=object)[matrix.indices].tolist()
    return [flat[start:stop] for start, stop in pairwise(matrix.indptr.tolist())]


def boolean_matrix(rows, columns, shape) -> sparse.csr_array:
    positions = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    return sparse.csr_array((np.ones(len(rows), bool), positions), shape=shape)


def ancestry_of(children, parents, nodes: int) -> sparse.csr_array:
    """True where the column is the row's node or one of its ancestors."""
    step = boolean_matrix(children, parents, (nodes, nodes))
    reached = level = sparse.eye_array(nodes, dtype=bool, format="csr")
    while level.nnz:
        level = level @ step
        reached = reached + level
    return reached


def matrix_of_lines(lines: pa.Table, edges) -> sparse.csr_array:
    """What a peer needs first, by the quickest means of Arrow and SciPy: extended baskets, over codes."""
    named = pa.array([node for edge in edges for node in edge], pa.string())
    columns = lines["order"], pa.chunked_array([named, *lines["product"].chunks])
    with ThreadPoolExecutor(2) as threads:
        orders, nodes = (each.combine_chunks() for each in threads.map(pc.dictionary_encode, columns))
    codes, shape = nodes.indices.to_numpy(), (len(orders.dictionary), len(nodes.dictionary))
    matrix = boolean_matrix(orders.indices.to_numpy(), codes[len(named) :], shape)
    return matrix @ ancestry_of(*codes[: len(named)].reshape(-1, 2).T, shape[1]) if edges else matrix


@dataclass(frozen=True, eq=False)
class Baskets:
    matrix: sparse.csr_array  # a row per basket, a column per node
    names: list[str]
    edges: list[tuple[str, str]] = field(default_factory=list)  # (child, parent)

    @classmethod
    def of(cls, item_lists, edges=()):
        codes: dict[str, int] = {}
        columns = [codes.setdefault(item, len(codes)) for items in item_lists for item in items]
        names = list(codes | dict.fromkeys(node for edge in edges for node in edge))
        rows = np.repeat(np.arange(len(item_lists)), [len(items) for items in item_lists])
        return cls(boolean_matrix(rows, columns, (len(item_lists), len(names))), names, list(edges))

    def __len__(self):
        return self.matrix.shape[0]

    def __getitem__(self, rows: slice):
        return replace(self, matrix=self.matrix[rows])

    def codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    def lists(self) -> list[list[str]]:
        """As a program that read JSON holds them: each item is its own string, not yet hashed."""
        return json.loads(msgspec.json.encode(rows_as_lists(self.matrix, self.names)))

    def messages(self, first_id=0) -> list[dict]:
        return [{"id": f"order-{n}", "items": items} for n, items in enumerate(self.lists(), first_id)]

    def lines(self) -> pa.Table:
        """As a shop exports them: a line for each item, with the order's number and the product's id."""
        orders = np.repeat(np.arange(len(self)) + 100_000, np.diff(self.matrix.indptr))
        return pa.table({"order": orders, "product": pa.array(self.names).take(self.matrix.indices)})

    def column(self) -> pa.Table:
        """The same as `lists`, and much quicker to make."""
        items = pa.array(self.names).take(self.matrix.indices)
        return pa.table({"items": pa.LargeListArray.from_arrays(self.matrix.indptr.astype(np.int64), items)})

    def ancestry(self) -> sparse.csr_array:
        codes = self.codes()
        return ancestry_of(*([codes[edge[side]] for edge in self.edges] for side in (0, 1)), len(codes))

    def extended(self) -> sparse.csr_array:
        """Each basket with its items' ancestors."""
        return self.matrix @ self.ancestry() if self.edges else self.matrix

    def moved(self, share: float, seed=0):
        """These baskets after a random share of the items has changed category, and the changes made."""
        random = np.random.default_rng(seed)
        parent_of = dict(self.edges)
        items = sorted(parent_of.keys() - set(parent_of.values()))
        categories = sorted({parent_of[item] for item in items})
        position = {category: index for index, category in enumerate(categories)}
        changes = []
        for item in random.choice(items, max(1, round(share * len(items))), replace=False).tolist():
            elsewhere = position[parent_of[item]] + random.integers(1, len(categories))
            parent_of[item] = categories[elsewhere % len(categories)]
            changes.append({"op": "move", "id": item, "parent": parent_of[item]})
        return replace(self, edges=list(parent_of.items())), changes

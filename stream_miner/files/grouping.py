"""Unites the lines that share a basket's id, wherever they lie in a table, in bounded memory."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_bytes import hashes
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array

TIME, ACTION, _EARLINESS = range(3)  # Fields that are no labels.
BYTES_IN_MEMORY = 64 << 20
_BUCKETS = 64


@dataclass
class Lines:
    """Each row has an id, the codes of items, and fields: a time, and by name the codes of labels, or 0."""

    ids: Texts
    items: Ragged
    fields: dict[int | str, Array]
    distinct: bool = False  # Whether the ids are known to be.

    def take(self, rows: Array) -> "Lines":
        fields = {name: values[rows] for name, values in self.fields.items()}
        return Lines(self.ids.take(rows), self.items.take(rows), fields)


def baskets_of(parts: Iterable[Lines]) -> Iterator[Lines]:
    """A row for each id, in the order of their first lines, with all their items and their latest time."""
    groups, total = _groups(parts), 0
    held = [next(groups), next(groups, None)]
    if held[0] and not held[1]:
        yield held[0]
        return

    def numbered() -> Iterator[Lines]:
        nonlocal total
        for lines in filter(None, chain((held.pop(0) for _ in range(2)), groups)):
            lines.fields[_EARLINESS] = -np.arange(total, total := total + len(lines.ids))
            yield lines

    # Sorted into buckets twice: by id, so that a basket's lines meet, and then back into the file's order.
    by_id = _buckets(numbered(), lambda lines: hashes(lines.ids) % _BUCKETS)
    for lines in _buckets(by_id, lambda lines: -lines.fields[_EARLINESS] * _BUCKETS // total):
        yield lines.take(np.argsort(-lines.fields[_EARLINESS]))


def _groups(parts: Iterable[Lines]) -> Iterator[Lines]:
    held, size = list[Lines](), 0
    for part in parts:
        if size > BYTES_IN_MEMORY:
            yield _united(held)
            held, size = [], 0
        held.append(part)
        size += sum(array.nbytes for array in (*part.ids.arrays, *part.items.arrays, *part.fields.values()))
    yield _united(held) if held else Lines(Texts.blank(), Ragged.blank(), {})


def _united(parts: list[Lines]) -> Lines:
    if len(parts) == 1 and parts[0].distinct:
        return parts[0]
    ids, items = Texts.join([part.ids for part in parts]), Ragged.join([part.items for part in parts])
    fields = {name: np.concatenate([part.fields[name] for part in parts]) for name in parts[0].fields}
    parts.clear()
    table = TextTable(min(len(ids), 1 << 18))
    codes = table.codes(ids)
    if len(table) == len(ids):
        return Lines(ids, items, fields)
    members = Ragged(np.arange(len(ids) + 1), codes).transposed(len(table))
    items = items.take(members.values)
    highest = {
        name: np.maximum.reduceat(each[members.values], members.starts[:-1]) for name, each in fields.items()
    }
    for name, each in fields.items():
        # Some exports give an order's labels on its first line only.
        if isinstance(name, str) and len(odd := np.flatnonzero((each > 0) & (each != highest[name][codes]))):
            cause = f"the lines of basket {ids.take(odd[:1]).tolist()[0]!r} differ in column {name!r}."
            raise InputError(f"{cause} If they are different baskets, name it as a further --basket-column.")
    return Lines(table.texts(), Ragged(items.starts[members.starts], items.values), highest)


def _buckets(parts: Iterable[Lines], bucket_of: Callable[[Lines], Array]) -> Iterator[Lines]:
    with tempfile.TemporaryFile() as file:
        offsets: list[list[int]] = [[] for _ in range(_BUCKETS)]
        for lines in parts:
            buckets = bucket_of(lines).astype(np.uint8)
            for bucket in np.flatnonzero(np.bincount(buckets)):
                offsets[bucket].append(file.tell())
                pickle.dump(lines.take(np.flatnonzero(buckets == bucket)), file)
        for pieces in filter(None, offsets):
            yield _united([pickle.load(file) for _ in map(file.seek, pieces)])

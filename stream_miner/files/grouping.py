"""Unites the lines that share a basket's id, wherever they lie in a table, in bounded memory."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.batch import Batch
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_table import hashes
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.label_column import LabelColumn as Coded

Numbered = tuple[Batch, Array]  # With each basket's place in the order of first lines.

BYTES_IN_MEMORY = 32 << 20
_BUCKETS = 64


def united(names: Texts, rows: Ragged, ids: Coded, times: Array, labels: Mapping[str, Coded]) -> Batch:
    """A basket for each id, with the items of all its rows and the latest of their times."""
    if len(ids.values) < len(rows):
        members = Ragged(np.arange(len(rows) + 1), np.array(ids.codes)).transposed(len(ids.values))
        order, firsts, rows = members.values, members.starts[:-1], rows.take(members.values)
        rows, times = (
            Ragged(rows.starts[members.starts], rows.values),
            np.maximum.reduceat(times[order], firsts),
        )
        labels = {name: _one_value(name, column, ids) for name, column in labels.items()}
    return Batch.from_codes(names, rows, ids.values, times).with_labels(labels)


def _one_value(name: str, label: Coded, ids: Coded) -> Coded:
    """Some exports give an order's fields on its first line only."""
    filled = np.flatnonzero(label.values.lengths[label.codes])
    codes = np.full(len(ids.values), -1)
    codes[ids.codes[filled]] = label.codes[filled]
    for row in filled[codes[ids.codes[filled]] != label.codes[filled]][:1]:
        basket = ids.values.row(ids.codes[row]).tobytes().decode()
        remedy = "If they are different baskets, name it as a further --basket-column."
        raise InputError(f"the lines of basket {basket!r} differ in column {name!r}. {remedy}")
    return Coded.coded(label.values, codes)


def united_across(parts: Iterable[Batch]) -> Iterator[Batch]:
    """The baskets in the order of their first lines. Within each part the ids are distinct."""
    groups = _groups(parts)
    first, second = next(groups), next(groups, None)
    if second is None:
        yield first
        return
    total = 0

    def numbered(batch: Batch) -> Numbered:
        nonlocal total
        total += len(batch)
        return batch, np.arange(total - len(batch), total)

    # Sorted into buckets twice: by id, so that a basket's lines meet, and then back into the file's order.
    by_id = _buckets(
        map(numbered, chain([first, second], groups)), lambda batch, _: hashes(batch.ids) % _BUCKETS
    )
    del first, second
    for batch, places in _buckets(by_id, lambda _, places: places * _BUCKETS // total):
        yield batch.take(places.argsort())


def _groups(parts: Iterable[Batch]) -> Iterator[Batch]:
    held, size = list[Batch](), 0
    for part in parts:
        if size > BYTES_IN_MEMORY:
            yield _joined(held)[0]
            held, size = [], 0
        held.append(part)
        size += sum(array.nbytes for array in part.to_arrays().values())
    yield _joined(held)[0]


def _joined(parts: list[Batch]) -> Numbered:
    """Also gives the row where each basket begins."""
    batch = Batch.join(parts)
    if len(parts) <= 1:
        return batch, np.arange(len(batch))
    ids = Coded.of(batch.ids)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(ids.codes), prepend=-1))
    return united(batch.names, batch.rows, ids, batch.times, batch.labels), firsts


def _buckets(parts: Iterable[Numbered], bucket_of: Callable[[Batch, Array], Array]) -> Iterator[Numbered]:
    with tempfile.TemporaryFile() as file:
        offsets: list[list[int]] = [[] for _ in range(_BUCKETS)]
        for batch, places in parts:
            buckets = bucket_of(batch, places)
            for bucket in np.unique(buckets).tolist():
                rows = np.flatnonzero(buckets == bucket)
                offsets[bucket].append(file.tell())
                pickle.dump((batch.take(rows), places[rows]), file)
        for bucket in filter(None, offsets):
            pieces = [pickle.load(file) for offset in bucket if file.seek(offset) >= 0]
            batch, firsts = _joined([piece for piece, _ in pieces])
            yield batch, np.concatenate([places for _, places in pieces])[firsts]

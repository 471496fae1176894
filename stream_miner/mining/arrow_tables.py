"""Rules and itemsets as Arrow batches, with no Python object for a row. Arrow is slow to import."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import pyarrow as pa

from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.compiler.kernels import THREADS, Array, in_threads
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.rules.measures import MEASURES
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue

_BATCH_ROWS = 1 << 16
_COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")


def rule_batches(rules: Rules) -> pa.RecordBatchReader:
    """In the order of the sequence."""
    compact = rules.compact()
    lists = _TextLists(compact.sides, rules.catalogue)

    def batch(rows: Array) -> pa.RecordBatch:
        part = compact.take(rows)
        antecedent, antecedent_names = lists.take(part.antecedent)
        consequent, consequent_names = lists.take(part.consequent)
        return pa.record_batch(
            {
                "antecedent": antecedent,
                "consequent": consequent,
                "antecedent_names": antecedent_names,
                "consequent_names": consequent_names,
                **{name: counts.astype(np.int64) for name, counts in zip(_COUNTS, part.counts, strict=True)},
                **{name: part.measure(name) for name in MEASURES},
                "exact": part.exact,
            }
        )

    return _reader(batch, rules.order)


def itemset_batches(table: ItemsetTable, catalogue: Catalogue) -> pa.RecordBatchReader:
    lists = _TextLists(table.nodes, catalogue)

    def batch(rows: Array) -> pa.RecordBatch:
        items, names = lists.take(rows)
        counts = table.counts[rows].astype(np.int64)
        numbers = {"size": table.sizes[rows], "count": counts, "support": counts / table.baskets}
        return pa.record_batch({"items": items, "names": names, **numbers, "exact": table.exact[rows]})

    return _reader(batch, np.arange(len(table)))


def _reader(batch: Callable[[Array], pa.RecordBatch], rows: Array) -> pa.RecordBatchReader:
    first = batch(rows[:_BATCH_ROWS])  # Even if empty, it has the schema.
    groups = (list(chunks(part, _BATCH_ROWS)) for part in chunks(rows[_BATCH_ROWS:], THREADS * _BATCH_ROWS))
    others = chain.from_iterable(in_threads(batch, group) for group in groups)
    return pa.RecordBatchReader.from_batches(first.schema, chain([first], others))


class _TextLists:
    def __init__(self, nodes: Array, catalogue: Catalogue) -> None:
        self._lists = lists = NodeLists(nodes, catalogue)
        self._ids = pa.array(lists.ids, pa.string())
        self._names = None if lists.names == lists.ids else pa.array(lists.names, pa.string())

    def take(self, rows: Array) -> tuple[pa.ListArray, pa.ListArray]:
        """The ids and the names of these rows. Without display names, the two share their memory."""
        places, sizes = self._lists.places.take(rows, axis=0), self._lists.sizes[rows]
        places, starts = places[places < len(self._ids)], np.append(0, sizes.cumsum()).astype(np.int32)
        ids = pa.ListArray.from_arrays(starts, self._ids.take(places))
        return ids, ids if self._names is None else pa.ListArray.from_arrays(starts, self._names.take(places))

"""One version as the rules topic holds it, which the miner knows from its ledger and a reader by reading."""

from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.splits import Splits
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.records import RECORDED_COUNTS

DEPARTURES_KEPT = 100

RECORDED_FIELDS = [
    *((name, np.float64) for name in (*RECORDED_COUNTS, "confidence")),
    ("version", np.int64),
    ("since", np.int64),
    ("exact", np.bool_),
]
SENT_FIELDS = [*RECORDED_FIELDS, ("previous_confidence", np.float64)]


class SentRules(NamedTuple):
    marker: Marker
    catalogue: Catalogue
    table: ItemsetTable
    splits: Splits
    rows: NDArray[np.void]
    """The `SENT_FIELDS` of each split."""
    departed: dict[bytes, int]
    """The keys of the last rules that left, newest first, and the versions in which they did."""


def last_departed(departed: dict[bytes, int]) -> dict[bytes, int]:
    return dict(nlargest(DEPARTURES_KEPT, departed.items(), key=itemgetter(1)))

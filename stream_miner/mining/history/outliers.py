"""Finds out whether a few large baskets, such as wholesale orders, hold nearly all the itemsets."""

from math import comb

import numpy as np

from stream_miner.mining.history.history import HistorySnapshot

_MOST_OUTLIERS = 0.1  # of the baskets
_SUBSETS_KEPT = 0.01
_LONGEST = 6  # with longer subsets, the very largest basket alone would decide


def suggested_max_basket_size(history: HistorySnapshot, max_length: int, min_count: int) -> int | None:
    """The largest size that leaves only a hundredth of the baskets' subsets, if few baskets exceed it.

    They must also number `min_count`, the support threshold, or they make nothing frequent by themselves.
    """
    sizes = [segment.block.sizes()[segment.live] for segment in history.segments]
    baskets = np.bincount(np.concatenate([np.zeros(0, np.int32), *sizes]), minlength=1)
    length = min(max_length or _LONGEST, _LONGEST)
    subsets = np.cumsum(baskets * [float(comb(size, length)) for size in range(len(baskets))])
    size = int(np.flatnonzero((subsets <= subsets[-1] * _SUBSETS_KEPT) & (baskets > 0)).max(initial=0))
    outliers = int(baskets[size + 1 :].sum())
    return size if size and min_count <= outliers <= len(history) * _MOST_OUTLIERS else None

"""Counts how often the candidates without an entry have occurred lately, in a sketch of one byte each.

A member's border bound must cover all of them. Raised by whichever occurs, it reaches a threshold of ten or
so within a few updates. The sketch gives each its own bound: the border bound as it was when the counting
began, plus its counter. Candidates that share a counter only make that bound higher.
"""

from typing import Any

import numpy as np

from stream_miner.mining.compiler.kernels import Array, inner

SATURATED = 255
HIGHEST_SKETCHED = 128  # threshold. At higher ones chance hardly moves a border bound
STRIPES = 64  # each belongs to one thread at a time, with the roots whose positions have that remainder
_LEAST_BYTES, _MOST_BYTES = 1 << 16, 1 << 26
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def new_sketch(entries: int, nodes: int, threshold: int) -> Array:
    """More candidates occur in a larger trie, and where the baskets hold more `nodes` of its roots.

    The higher the threshold, the more of them may share a counter.
    """
    wanted = (entries + nodes) * 24 // max(threshold, 8)
    size = min(max(1 << wanted.bit_length(), _LEAST_BYTES), _MOST_BYTES)
    return np.full((STRIPES, size // STRIPES), 0, np.uint8)  # an untouched page would fault twice


@inner
def is_sketched(stripe: Array, border_bound: int, threshold: int) -> bool:
    """A bound that is far under the threshold can stand being raised by every candidate."""
    return len(stripe) > 0 and threshold <= HIGHEST_SKETCHED and border_bound >= threshold * 3 // 4 - 3


@inner
def counter_of(stripe: Array, parent: int, node: int) -> Any:
    """A parent's counters lie in the order of the nodes, so that it touches few lines of the cache."""
    start = np.uint64(parent) * _MULTIPLIER >> np.uint64(32)
    return start + np.uint64(node) & np.uint64(len(stripe) - 1)

"""Thresholds are decided in integers, from the decimal as written: 7 of 100 meets 0.07."""

from fractions import Fraction
from functools import lru_cache

import numpy as np

from stream_miner.mining.compiled import Array


@lru_cache(maxsize=1024)
def as_written(number: float) -> Fraction:
    return Fraction(repr(float(number)))


def least_count(fraction: Fraction, totals: Array | int) -> Array:
    """The smallest count that is at least `fraction` of each total."""
    totals = np.asarray(totals, np.int64)
    if max(fraction.numerator * int(totals.max(initial=1)), fraction.denominator) >= 2**63:
        totals = totals.astype(object)
    return np.asarray(-(-totals * fraction.numerator // fraction.denominator), np.int64)


def at_least(counts: Array, fraction: Fraction, totals: Array | int) -> Array:
    return np.asarray(counts >= least_count(fraction, totals))

"""Thresholds are decided in integers, from the decimal as written: 7 of 100 meets 0.07."""

from fractions import Fraction
from functools import lru_cache

import numpy as np

from stream_miner.mining.compiler.kernels import Array

_MAX_COUNT = 2**31


@lru_cache(maxsize=1024)
def as_written(number: float) -> Fraction:
    return Fraction(repr(float(number)))


@lru_cache(maxsize=1024)
def shortened(fraction: Fraction) -> Fraction:
    """A fraction with small terms that every ratio of two counts meets or misses just as it does this one."""
    near = fraction.limit_denominator(_MAX_COUNT)
    if near >= fraction:
        return near
    # The next fraction up in the Farey sequence.
    denominator = -pow(near.numerator, -1, near.denominator) % near.denominator
    denominator += (_MAX_COUNT - denominator) // near.denominator * near.denominator
    return Fraction((near.numerator * denominator + 1) // near.denominator, denominator)


def least_count(fraction: Fraction, totals: Array | int) -> Array:
    """The smallest count that is at least `fraction` of each total."""
    totals = np.asarray(totals, np.int64)
    largest = int(totals.max(initial=1))
    if largest <= _MAX_COUNT:
        fraction = shortened(fraction)
    if max(fraction.numerator * largest, fraction.denominator) >= 2**63:
        totals = totals.astype(object)
    return np.asarray(-(-totals * fraction.numerator // fraction.denominator), np.int64)

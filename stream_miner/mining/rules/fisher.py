"""Fisher's exact test for a positive association, and Holm's correction for testing many rules."""

import math

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.compiler.kernels import inner, kernel

_NEGLIGIBLE = 1e-13  # a term this small beside the sum ends a tail
_ROUNDING = 1e-9  # lets a p-value that equals its bar, such as 1/20, meet it
_MOST_REMEMBERED = 1 << 16


def holm(p_values: NDArray[np.float64], level: float) -> NDArray[np.bool_]:
    """Which tests are significant, with a chance of at most `level` that any of them is so by luck."""
    ascending = np.sort(p_values)
    bars = level * (1 + _ROUNDING) / np.arange(len(p_values), 0, -1)
    first_failure = float(ascending[ascending > bars].min(initial=np.inf))
    return p_values < first_failure


@kernel
def fisher_p(
    both: NDArray[np.float64],
    antecedent: NDArray[np.float64],
    consequent: NDArray[np.float64],
    totals: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The chance that independent sides share at least `both` baskets: a hypergeometric upper tail."""
    p_values, size = np.empty(len(both)), 1
    while size < min(len(both), _MOST_REMEMBERED):
        size *= 2
    remembered = np.zeros((size, 2))  # Counts recur. Each row is a count and its log factorial, at first 0.
    for i, baskets in enumerate(totals):
        leading, following = min(antecedent[i], baskets), min(consequent[i], baskets)
        shared = min(both[i], leading, following)  # estimated counts need not agree with each other
        # Sum away from the mean, where terms shrink. The lower tail is the upper one of the opposite rule.
        below_mean = shared * baskets <= leading * following
        if below_mean:
            shared, following = leading - shared + 1, baskets - following
        tail = _upper_tail(shared, leading, following, baskets, remembered)
        p_values[i] = 1 - tail if below_mean else tail
    return p_values


@inner
def _upper_tail(
    shared: float, leading: float, following: float, baskets: float, remembered: NDArray[np.float64]
) -> float:
    only_leading, only_following = leading - shared, following - shared
    neither = baskets - leading - only_following
    if min(only_leading, only_following) < 0:
        return 0.0
    log_first = -_log_factorial(baskets, remembered)
    for margin in (leading, baskets - leading, following, baskets - following):
        log_first += _log_factorial(margin, remembered)
    for cell in (shared, only_leading, only_following, neither):
        log_first -= _log_factorial(cell, remembered)
    term = total = step = 1.0
    while term > _NEGLIGIBLE * total:
        term *= (only_leading - step + 1) * (only_following - step + 1) / ((shared + step) * (neither + step))
        total += term
        step += 1
    return math.exp(log_first) * total


@inner
def _log_factorial(count: float, remembered: NDArray[np.float64]) -> float:
    at = np.uint64(np.int64(count) & (len(remembered) - 1))
    if remembered[at, 0] != count:
        remembered[at, 0], remembered[at, 1] = count, math.lgamma(count + 1)
    return float(remembered[at, 1])

"""Fisher's exact test for a positive association, and Holm's correction for testing many rules."""

import math

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.compiler.kernels import inner, kernel

_NEGLIGIBLE = 1e-13  # a term this small beside the sum ends a tail
_ROUNDING = 1e-9  # lets a p-value that equals its bar, such as 1/20, meet it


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
    p_values = np.empty(len(both))
    for i, baskets in enumerate(totals):
        leading, following = min(antecedent[i], baskets), min(consequent[i], baskets)
        shared = min(both[i], leading, following)  # estimated counts need not agree with each other
        # Sum away from the mean, where terms shrink. The lower tail is the upper one of the opposite rule.
        below_mean = shared * baskets <= leading * following
        if below_mean:
            shared, following = leading - shared + 1, baskets - following
        tail = _upper_tail(shared, leading, following, baskets)
        p_values[i] = 1 - tail if below_mean else tail
    return p_values


@inner
def _upper_tail(shared: float, leading: float, following: float, baskets: float) -> float:
    only_leading, only_following = leading - shared, following - shared
    neither = baskets - leading - only_following
    if min(only_leading, only_following) < 0:
        return 0.0
    log_first = -math.lgamma(baskets + 1)
    for margin in (leading, baskets - leading, following, baskets - following):
        log_first += math.lgamma(margin + 1)
    for cell in (shared, only_leading, only_following, neither):
        log_first -= math.lgamma(cell + 1)
    term = total = step = 1.0
    while term > _NEGLIGIBLE * total:
        term *= (only_leading - step + 1) * (only_following - step + 1) / ((shared + step) * (neither + step))
        total += term
        step += 1
    return math.exp(log_first) * total

"""Exact comparisons of products of counts, which may be far past 64 bits."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Factors = Sequence[NDArray[np.int64]]

_ROUNDING = 2.0**-44  # above the relative error of a float product of a hundred factors


def product_at_least(left: Factors, ratio: Fraction, right: Factors) -> NDArray[np.bool_]:
    """Whether prod(left) >= ratio * prod(right), element by element. Floats decide all but near ties."""

    def difference(at: NDArray[np.intp], kind: DTypeLike, numerator: int, denominator: int) -> NDArray[Any]:
        above, below = (_product([factor[at] for factor in side], kind) for side in (left, right))
        return np.asarray(above * denominator - below * numerator)

    rough = _product(left, np.float64)
    margin = rough - float(ratio) * _product(right, np.float64)
    verdicts: NDArray[np.bool_] = margin >= 0
    near = np.abs(margin) <= _ROUNDING * rough

    # Near products under 2^105 differ by less than 2^63, which wrapping integers give exactly.
    small = rough < float(2**105 // ratio.denominator)
    ties = np.flatnonzero(near & small)
    wrapped = difference(ties, np.uint64, ratio.numerator % 2**64, ratio.denominator % 2**64)
    verdicts[ties] = wrapped.view(np.int64) >= 0
    ties = np.flatnonzero(near & ~small)
    verdicts[ties] = difference(ties, object, ratio.numerator, ratio.denominator) >= 0
    return verdicts


def _product(factors: Factors, kind: DTypeLike) -> NDArray[Any]:
    product = factors[0].astype(kind)
    for factor in factors[1:]:
        product *= factor.astype(kind)
    return product

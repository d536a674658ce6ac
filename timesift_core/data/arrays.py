"""Array helpers with no knowledge of the product."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def ratio(top: Array | float, bottom: Array | float) -> Array:
    """Divide, without a warning where that is undefined.

    Returns:
        `top / bottom`, and NaN where `bottom` is zero.

    Examples:
        >>> ts.ratio(np.array([1, 1]), np.array([2, 0])).tolist()
        [0.5, nan]
    """
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def finite_mean(values: Array, axis: int | None = None) -> Array:
    """The mean of the finite values, and NaN without a warning where there are none."""
    finite = np.isfinite(values)
    return ratio(np.where(finite, values, 0).sum(axis=axis), finite.sum(axis=axis))


def side_by_side(columns: Sequence[Array]) -> Array | None:
    """The columns as one table; None if there are none."""
    return np.column_stack(columns) if columns else None


def correlation(a: Array, b: Array) -> Array:
    """Pearson's correlation along the last axis.

    Returns:
        An array without that axis; NaN where either side is constant.

    Examples:
        >>> ts.correlation(np.array([[1, 2, 3], [5, 5, 5]]), np.array([6, 4, 2])).tolist()
        [-1.0, nan]
    """
    varies = (np.ptp(a, axis=-1) > 0) & (np.ptp(b, axis=-1) > 0)
    a = a - a.mean(axis=-1, keepdims=True)
    b = b - b.mean(axis=-1, keepdims=True)
    spreads = np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))
    return ratio((a * b).sum(axis=-1), varies * spreads)


def expit(eta: Array | float) -> Array:
    """The logistic function, without overflow and without loading scipy.

    Returns:
        The probability that each log-odds stands for.

    Examples:
        >>> ts.expit(np.log([1, 3])).round(2).tolist()
        [0.5, 0.75]
    """
    return np.asarray(1 / (1 + np.exp(-np.maximum(eta, -700))))

"""What a metric's array function is given, and the arithmetic that most of them share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats


class Batch(NamedTuple):
    """One truth `[n]`, and the estimates of C candidates: `[C, n]`, or `[C, n, K]` probabilities.

    Nothing is missing, every weight is positive, and there is at least one row.
    """

    truth: NDArray[Any]
    estimate: NDArray[Any]
    weights: Floats | None
    n_classes: int
    event: int
    estimator: str

    def mean(self, values: NDArray[Any]) -> Floats:
        """The weighted mean over rows, which are the last axis."""
        if self.weights is None:
            return values.sum(axis=-1) / len(self.truth)
        return (values * self.weights).sum(axis=-1) / self.weights.sum()

    def mean_product(self, left: Floats, right: Floats) -> Floats:
        """The weighted mean of `left * right` over rows, without storing the products."""
        if self.weights is None:
            return np.vecdot(left, right) / len(self.truth)
        return np.vecdot(left * self.weights, right) / self.weights.sum()

    def class_sizes(self) -> NDArray[Any]:
        """The rows, or the weight, in each true class."""
        return np.bincount(self.truth, self.weights, self.n_classes)


def average_classes(values: Floats, sizes: NDArray[Any], estimator: str, *, skip: bool) -> Floats:
    """The macro or macro_weighted mean of `[C, K]` values.

    With `skip`, a class whose value is NaN is left out. Without, it makes the mean NaN.
    """
    shares = sizes if estimator == "macro_weighted" else np.ones_like(sizes)
    if skip:
        shares = shares * ~np.isnan(values)
    return (np.where(shares > 0, values, 0) * shares).sum(axis=-1) / shares.sum(axis=-1)

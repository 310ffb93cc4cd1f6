"""What a metric's array function is given, and the arithmetic that most of them share."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints


class Batch(NamedTuple):
    """One truth `[n]`, and the estimates of C candidates: `[C, n]`, or `[C, n, K]` probabilities.

    Nothing is missing, every weight is positive, and there is at least one row. With `starts`, the
    rows are several samples end to end, each of `sizes` rows, and a mean has an entry for each.
    """

    truth: NDArray[Any]
    estimate: NDArray[Any]
    weights: Floats | None
    n_classes: int
    event: int
    estimator: str
    starts: Ints | None = None
    sizes: Ints | None = None

    def mean(self, values: NDArray[Any]) -> Floats:
        """The weighted mean over rows, which are the last axis."""
        if self.weights is not None:
            return self._total(values * self.weights) / self._total(self.weights)
        return self._total(values) / (len(self.truth) if self.sizes is None else self.sizes)

    def mean_product(self, left: Floats, right: Floats) -> Floats:
        """The weighted mean of `left * right` over rows. One sample need not store the products."""
        if self.starts is not None:
            return self.mean(left * right)
        if self.weights is None:
            return np.vecdot(left, right) / len(self.truth)
        return np.vecdot(left * self.weights, right) / self.weights.sum()

    def first(self, values: Floats) -> Floats:
        """Each sample's first value, in the shape of a mean."""
        return values[..., 0] if self.starts is None else values.take(self.starts, axis=-1)

    def by_row(self, values: Floats) -> Floats:
        """Values in the shape of a mean, made to broadcast against the rows."""
        if self.sizes is None:
            return values[..., None]
        return values if len(self.sizes) == 1 else values.repeat(self.sizes, axis=-1)

    def samples(self) -> Iterator["Batch"]:
        """Each sample by itself."""
        assert self.starts is not None
        labels = self.n_classes, self.event, self.estimator
        for start, stop in pairwise([*self.starts.tolist(), len(self.truth)]):
            weights = None if self.weights is None else self.weights[start:stop]
            yield Batch(self.truth[start:stop], self.estimate[:, start:stop], weights, *labels)

    def _total(self, values: NDArray[Any]) -> Floats:
        if self.starts is None:
            return values.sum(axis=-1)
        return np.add.reduceat(values, self.starts, axis=-1, dtype=np.float64)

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

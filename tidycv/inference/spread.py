"""Standard errors with their degrees of freedom, and the t intervals and tests that follow."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints


@frozen(eq=False)
class Spread:
    """A standard error for each of several estimates. NaN means that there is none."""

    error: Floats
    freedom: Floats | float

    def limits(self, centre: Floats, level: float) -> tuple[Floats, Floats]:
        """The two-sided t interval."""
        from scipy.special import stdtrit

        reach = self.error * stdtrit(self.freedom, (1 + level) / 2)
        return centre - reach, centre + reach

    def p_values(self, centre: Floats) -> Floats:
        """The two-sided t test of zero. Estimates that never differ from zero get 1."""
        from scipy.special import stdtr

        with np.errstate(all="ignore"):
            statistic = np.where((centre == 0) & (self.error == 0), 0, centre / self.error)
        return 2 * stdtr(self.freedom, -np.abs(statistic))


def known_mean(scores: Floats, axis: int = -1) -> Floats:
    """The mean along an axis, skipping NaN."""
    known = ~np.isnan(scores)
    with np.errstate(all="ignore"):
        return np.where(known, scores, 0).sum(axis=axis) / known.sum(axis=axis)


def known_moments(scores: Floats, axis: int = -1) -> tuple[Floats, Floats, Ints]:
    """The mean and the sample variance along an axis, skipping NaN, and the count of values."""
    known = ~np.isnan(scores)
    count = known.sum(axis=axis, keepdims=True)
    with np.errstate(all="ignore"):
        mean = np.where(known, scores, 0).sum(axis=axis, keepdims=True) / count
        squares = np.where(known, (scores - mean) ** 2, 0).sum(axis=axis, keepdims=True)
        variance = np.where(count > 1, squares / (count - 1), np.nan)
    return mean.squeeze(axis), variance.squeeze(axis), count.squeeze(axis)


def corrected_spread(scores: Floats, ratio: float, units: float) -> Spread:
    """Nadeau and Bengio's error of the mean of J scores: sqrt((1/J + ratio) s^2).

    `ratio` is the held-out size over the training size. However often a few `units` are
    resampled, they give no more degrees of freedom than one less than their number.
    """
    _, variance, count = known_moments(scores)
    with np.errstate(all="ignore"):
        return Spread(np.sqrt((1 / count + ratio) * variance), np.minimum(count, units) - 1.0)


def mean_spread(values: Floats, weights: Floats, units: Ints | None) -> Spread:
    """The error of a weighted mean along the last axis.

    `units` number the independent clusters from 0. With None, `weights` count independent rows.
    """
    total = weights.sum()
    deviations = values - (values @ weights / total)[..., None]
    count = total if units is None else units.max() + 1.0
    with np.errstate(all="ignore"):
        variance = summed_squares(deviations, weights, units) / total**2 * count / (count - 1)
    return Spread(np.sqrt(variance), count - 1)


def summed_squares(influence: Floats, weights: Floats, units: Ints | None) -> Floats:
    """The sum of the squared influence of each independent unit, for each row of `influence`."""
    if units is None:
        return influence**2 @ weights
    return np.array([np.square(np.bincount(units, row * weights)).sum() for row in influence])


def serial_spread(scores: Floats, terms: int) -> Spread:
    """The error of the mean of a dependent series, from its `terms` slowest cosines.

    This is the equal-weighted cosine estimator. Gaps in a series are closed up.
    """
    from scipy.fft import dct

    error, freedom = np.full((2, len(scores)), np.nan)
    for index, row in enumerate(scores):
        series = row[~np.isnan(row)]
        used = terms * len(series) // len(row)
        if used:
            slowest = dct(series - series.mean(), norm="ortho")[1 : used + 1]
            error[index], freedom[index] = np.sqrt(np.mean(slowest**2) / len(series)), used
    return Spread(error, freedom)


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment, which bounds the chance of any false positive. NaN is not a test."""
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(p_values[tested])]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)

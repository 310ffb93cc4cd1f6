"""Metrics for numeric predictions."""

import math
from functools import partial

import numpy as np

from tidycv.arguments import check_flag, check_number
from tidycv.arrays import Floats
from tidycv.metrics.batch import Batch
from tidycv.metrics.metric import metric

_POSITIVE = (0.0, math.inf)
# A spread this small, beside the size of the numbers, is rounding error.
_ROUNDING = 2e-14


def _squared_errors(batch: Batch) -> Floats:
    errors = batch.estimate - batch.truth
    return np.square(errors, out=errors)


def _absolute_errors(batch: Batch) -> Floats:
    errors = batch.estimate - batch.truth
    return np.abs(errors, out=errors)


def _centred(batch: Batch, values: Floats) -> Floats:
    # Taking off the first value leaves a constant exactly zero, which its mean would not.
    shifted = values - batch.by_row(batch.first(values))
    shifted -= batch.by_row(batch.mean(shifted))
    return shifted


def _variance(batch: Batch, centred: Floats, size: Floats) -> Floats:
    """The variance, or NaN if it is only the rounding error of numbers of this `size`."""
    variance = batch.mean_product(centred, centred)
    return np.where(variance > (_ROUNDING * size) ** 2, variance, np.nan)


@metric("numeric", "minimize", of_rows=True, finish=np.sqrt, bounds=_POSITIVE)
def rmse(batch: Batch) -> Floats:
    """Root mean squared error, in the outcome's units.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [1, 2, 3, 4], ".pred": [1, 2, 3, 8]})
    >>> tc.rmse(data, truth="y", estimate=".pred").row(0)
    ('rmse', 'standard', 2.0)
    """
    return _squared_errors(batch)


@metric("numeric", "minimize", of_rows=True, bounds=_POSITIVE)
def mse(batch: Batch) -> Floats:
    """Mean squared error.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.mse(pl.DataFrame({"y": [1, 2], ".pred": [1, 5]}), truth="y").row(0)
    ('mse', 'standard', 4.5)
    """
    return _squared_errors(batch)


@metric("numeric", "minimize", of_rows=True, bounds=_POSITIVE)
def mae(batch: Batch) -> Floats:
    """Mean absolute error.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [1, 2], ".pred": [1, 3], "w": [1, 9]})
    >>> tc.mae(data, truth="y", case_weights="w").row(0)
    ('mae', 'standard', 0.9)
    """
    return _absolute_errors(batch)


@metric(
    "numeric",
    "maximize",
    bounds=(0.0, 1.0),
    takes_samples=True,
    undefined_when="the predictions or the true values are all the same",
)
def rsq(batch: Batch) -> Floats:
    """R squared as the squared correlation of truth and prediction.

    It ignores bias, scale and even sign. `rsq_trad` does not.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.rsq(pl.DataFrame({"y": [1, 2, 3, 4], ".pred": [4, 3, 2, 1]}), truth="y").row(0)
    ('rsq', 'standard', 1.0)
    """
    truth, estimate = _centred(batch, batch.truth), _centred(batch, batch.estimate)
    of_truth = _variance(batch, truth, batch.first(batch.truth))
    # A constant prediction near zero still carries the rounding of the values it came from.
    of_estimate = _variance(
        batch, estimate, np.abs(batch.first(batch.estimate)) + np.sqrt(of_truth)
    )
    covariance = batch.mean_product(truth, estimate)
    return np.minimum((covariance / of_truth) * (covariance / of_estimate), 1.0)


@metric(
    "numeric",
    "maximize",
    bounds=(-math.inf, 1.0),
    takes_samples=True,
    undefined_when="the true values are all the same",
)
def rsq_trad(batch: Batch) -> Floats:
    """R squared as 1 - SSE/SST. It is negative for predictions that are worse than the mean.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.rsq_trad(pl.DataFrame({"y": [1, 2, 3, 4], ".pred": [4, 3, 2, 1]}), truth="y").row(0)
    ('rsq_trad', 'standard', -3.0)
    """
    total = _variance(batch, _centred(batch, batch.truth), batch.first(batch.truth))
    return 1 - batch.mean(_squared_errors(batch)) / total


@metric("numeric", "minimize", of_rows=True, bounds=_POSITIVE, undefined_when="a true value is 0")
def mape(batch: Batch) -> Floats:
    """Mean absolute error as a percentage of the true value. It is null if a true value is 0.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.mape(pl.DataFrame({"y": [2, 4], ".pred": [3, 4]}), truth="y").row(0)
    ('mape', 'standard', 25.0)
    """
    return 100 * _absolute_errors(batch) / np.where(batch.truth == 0, np.nan, np.abs(batch.truth))


@metric(
    "numeric",
    "minimize",
    of_rows=True,
    bounds=(0.0, 200.0),
    undefined_when="a true value and its prediction are both 0",
)
def smape(batch: Batch) -> Floats:
    """Mean absolute error as a percentage of the mean size of truth and prediction.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.smape(pl.DataFrame({"y": [1, 4], ".pred": [3, 4]}), truth="y").row(0)
    ('smape', 'standard', 50.0)
    """
    return 200 * (_absolute_errors(batch) / (np.abs(batch.truth) + np.abs(batch.estimate)))


@metric(
    "numeric",
    "maximize",
    bounds=(-1.0, 1.0),
    undefined_when="there is one row, or truth and prediction are one constant",
    checks={"bias": check_flag, "frequency": check_flag},
)
def ccc(batch: Batch, bias: bool = False, frequency: bool = False) -> Floats:
    """Lin's concordance correlation: how close the points are to the line of equality.

    With `bias=True` the variances divide by n, not n - 1. With `frequency=True` the case weights
    count repeated rows, so n is their sum.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.ccc(pl.DataFrame({"y": [1, 2, 3], ".pred": [2, 3, 4]}), truth="y").row(0)
    ('ccc', 'standard', 0.666...)
    """
    truth, estimate = _centred(batch, batch.truth), _centred(batch, batch.estimate)
    spread = batch.mean_product(truth, truth) + batch.mean_product(estimate, estimate)
    gap = batch.mean(batch.estimate - batch.truth) ** 2
    if not bias:
        weights = np.ones(len(truth)) if batch.weights is None else batch.weights
        rows = weights.sum() if frequency else weights.sum() ** 2 / (weights @ weights)
        gap *= 1 - 1 / rows
    return 2 * batch.mean_product(truth, estimate) / (spread + gap)


@metric(
    "numeric",
    "minimize",
    of_rows=True,
    bounds=_POSITIVE,
    checks={"delta": partial(check_number, low=0, ends=False)},
)
def huber_loss(batch: Batch, delta: float = 1.0) -> Floats:
    """Huber's loss: half the squared error up to `delta` (by default 1), and linear beyond it.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.huber_loss(pl.DataFrame({"y": [0, 0], ".pred": [1, 4]}), truth="y", delta=2).row(0)
    ('huber_loss', 'standard', 3.25)
    """
    errors = _absolute_errors(batch)
    capped = np.minimum(errors, delta)
    return capped * (errors - capped / 2)


@metric(
    "numeric",
    "minimize",
    of_rows=True,
    bounds=_POSITIVE,
    undefined_when="a true value is not a count, or a prediction is negative or rules it out",
)
def poisson_log_loss(batch: Batch) -> Floats:
    """Mean negative Poisson log-likelihood of observed counts, given their predicted means.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.poisson_log_loss(pl.DataFrame({"y": [0, 1], ".pred": [2, 1]}), truth="y").row(0)
    ('poisson_log_loss', 'standard', 1.5)
    """
    from scipy.special import gammaln

    counts, means = batch.truth, batch.estimate
    losses = means - np.where(counts > 0, counts * np.log(means), 0) + gammaln(counts + 1)
    valid = (counts == np.floor(counts)) & (means >= 0) & np.isfinite(losses)
    return np.where(valid, losses, np.nan)

"""Metrics of calibration: a logistic regression of the truth on the predicted log-odds."""

import math
from typing import Any

import numpy as np

from tidycv.arrays import Bools, Floats
from tidycv.metrics.batch import Batch
from tidycv.metrics.metric import metric

_MOST_STEPS = 200
_TOLERANCE = 1e-9
_CERTAIN = "a prediction of exactly 0 or 1 is wrong"


def _calibrate(batch: Batch, *, slope: bool) -> Floats:
    is_event = batch.truth == batch.event
    weights = np.ones(len(is_event)) if batch.weights is None else batch.weights
    logits = np.log(batch.estimate[:, :, batch.event] / batch.estimate[:, :, 1 - batch.event])
    return np.array([_coefficient(is_event, row, weights, slope) for row in logits])


def _coefficient(is_event: Bools, logits: Floats, weights: Floats, slope: bool) -> float:
    finite = np.isfinite(logits)
    if not finite.all():
        # A certain prediction adds nothing to the likelihood if right; if wrong, no fit exists.
        if ((logits > 0) != is_event)[~finite].any():
            return math.nan
        is_event, logits, weights = is_event[finite], logits[finite], weights[finite]
    if is_event.all() or not is_event.any():
        return math.nan
    ones = np.ones(len(logits))
    if not slope:
        return float(_maximise(ones[None], logits, is_event, weights)[0])
    events, others = logits.compress(is_event), logits.compress(~is_event)
    if min(events.max() - others.min(), others.max() - events.min()) < 1e-12:
        return math.nan
    centred = logits - logits.mean()
    spread = np.abs(centred).max()
    return float(_maximise(np.array([ones, centred / spread]), 0.0, is_event, weights)[1] / spread)


def _maximise(design: Floats, offset: Any, is_event: Bools, weights: Floats) -> Floats:
    """Logistic coefficients for the rows of `design`, by Newton steps that never overshoot."""

    def slope_at(coefficients: Floats) -> tuple[Floats, Floats]:
        fitted = 1 / (1 + np.exp(-(coefficients @ design + offset)))
        return design @ (weights * (is_event - fitted)), fitted

    coefficients = np.zeros(len(design))
    gradient, fitted = slope_at(coefficients)
    for _ in range(_MOST_STEPS):
        curvature = (design * (weights * fitted * (1 - fitted))) @ design.T
        try:
            step = np.linalg.solve(curvature, gradient)
        except np.linalg.LinAlgError:
            break
        size = np.abs(coefficients).max() + 1
        if np.abs(step).max() < _TOLERANCE * size:
            return coefficients + step
        step *= min(1, 4 * size / np.abs(step).max())
        rise = gradient @ step
        gradient, fitted = slope_at(coefficients + step)
        while gradient @ step < -rise / 4 < 0:
            step, rise = step / 2, rise / 2
            gradient, fitted = slope_at(coefficients + step)
        coefficients = coefficients + step
    return np.full(len(design), np.nan)


@metric(
    "prob",
    "target",
    target=1.0,
    estimators=(),
    undefined_when=f"the classes' probabilities do not overlap or do not vary, or {_CERTAIN}",
)
def calibration_slope(batch: Batch) -> Floats:
    """The slope of a logistic regression of a two-class truth on the predicted log-odds.

    It is best at 1. Below 1 the probabilities are too extreme, as overfitting makes them.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [0, 0, 0, 1, 0, 1, 1, 1], "p": [0.1] * 4 + [0.9] * 4})
    >>> round(tc.calibration_slope(data, truth="y", estimate="p")[".estimate"][0], 6)
    0.5
    """
    return _calibrate(batch, slope=True)


@metric(
    "prob",
    "target",
    target=0.0,
    estimators=(),
    uses_event=True,
    undefined_when=f"the truth has only one class, or {_CERTAIN}",
)
def calibration_intercept(batch: Batch) -> Floats:
    """Calibration in the large: the shift in log-odds that would make the mean prediction right.

    The slope is held at 1. It is best at 0. Below 0 the event's probabilities are too high, as
    down-sampling makes them.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": [0, 0, 1], "p": [0.5, 0.5, 0.5]})
    >>> tc.calibration_intercept(data, truth="y", estimate="p").row(0)
    ('calibration_intercept', 'binary', -0.693...)
    """
    return _calibrate(batch, slope=False)

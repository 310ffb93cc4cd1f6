"""Metrics for predicted probabilities."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tidycv.arrays import Bools, Floats
from tidycv.metrics.batch import Batch, average_classes
from tidycv.metrics.metric import metric
from tidycv.metrics.ranking import areas_under_roc, recall_and_precision
from tidycv.pieces import cached_slices

_Area = Callable[[Bools, Floats, Floats | None], Floats]
_EPSILON = float(np.finfo(np.float64).eps)
_PRECISION_AREA: dict[str, Any] = {
    "bounds": (0.0, 1.0),
    "estimators": ("macro", "macro_weighted"),
    "uses_event": True,
    "ranks_only": True,
    "undefined_when": "no row is truly an event, or a macro mean covers a class with no rows",
}


def _against_rest(area: _Area, batch: Batch, level: int) -> Floats:
    return area(batch.truth == level, batch.estimate[:, :, level], batch.weights)


def _over_classes(area: _Area, batch: Batch) -> Floats:
    if batch.estimator == "binary":
        return _against_rest(area, batch, batch.event)
    areas = [_against_rest(area, batch, level) for level in range(batch.n_classes)]
    return average_classes(np.column_stack(areas), batch.class_sizes(), batch.estimator, skip=False)


def _hand_till(batch: Batch) -> Floats:
    present = np.flatnonzero(batch.class_sizes()).tolist()
    members = {level: np.flatnonzero(batch.truth == level) for level in present}
    total = np.zeros(len(batch.estimate))
    if len(present) < 2:
        return total * np.nan
    for level, own in members.items():
        rivals = [rows for rival, rows in members.items() if rival != level]
        shares = np.ascontiguousarray(batch.estimate[:, :, level])
        for some in cached_slices(len(rivals), len(total) * len(own)):
            pairs = [np.append(own, rival) for rival in rivals[some]]
            rows, sizes = np.concatenate(pairs), np.array([len(pair) for pair in pairs])
            weights = None if batch.weights is None else batch.weights[rows]
            areas = areas_under_roc(
                batch.truth[rows] == level, shares.take(rows, axis=1), weights, sizes
            )
            # In turn, so that the runs change no digit.
            total = reduce(np.add, areas.T, total)
    return total / (len(present) * (len(present) - 1))


def _roc_areas(batch: Batch) -> Floats:
    if batch.estimator == "binary":
        scores = batch.estimate[:, :, batch.event]
        return areas_under_roc(batch.truth == batch.event, scores, batch.weights, batch.sizes)
    if batch.sizes is not None:
        return np.column_stack([_roc_areas(sample) for sample in batch.samples()])
    if batch.estimator == "hand_till":
        return _hand_till(batch)
    return _over_classes(areas_under_roc, batch)


def _trapezoids(is_event: Bools, scores: Floats, weights: Floats | None) -> Floats:
    curves = (recall_and_precision(is_event, score, weights) for score in scores)
    return np.array([(x[1:] - x[:-1]) @ (y[1:] + y[:-1]) / 2 for _, x, y in curves])


def _steps(is_event: Bools, scores: Floats, weights: Floats | None) -> Floats:
    curves = (recall_and_precision(is_event, score, weights) for score in scores)
    return np.array([(x[1:] - x[:-1]) @ y[1:] for _, x, y in curves])


@metric(
    "prob",
    "maximize",
    bounds=(0.0, 1.0),
    estimators=("hand_till", "macro", "macro_weighted"),
    ranks_only=True,
    takes_samples=True,
    undefined_when="the truth has only one class, or a macro mean covers a class with no rows",
)
def roc_auc(batch: Batch) -> Floats:
    """Area under the ROC curve: the chance that an event scores higher than a non-event.

    With more than two classes the default is Hand and Till's mean over pairs of classes.
    `estimator="macro"` or `"macro_weighted"` sets each class against the rest.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": ["ill", "well", "ill"], ".pred_ill": [0.9, 0.4, 0.3]})
    >>> tc.roc_auc(data, truth="y", estimate=".pred_ill").row(0)
    ('roc_auc', 'binary', 0.5)
    """
    return _roc_areas(batch)


@metric("prob", "maximize", **_PRECISION_AREA)
def pr_auc(batch: Batch) -> Floats:
    """Area under the precision-recall curve, by trapezoids.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.pr_auc(pl.DataFrame({"y": [0, 1], "p": [0.8, 0.3]}), truth="y", estimate="p").row(0)
    ('pr_auc', 'binary', 0.25)
    """
    return _over_classes(_trapezoids, batch)


@metric("prob", "maximize", **_PRECISION_AREA)
def average_precision(batch: Batch) -> Floats:
    """The mean, over true events, of the precision at the threshold that finds each.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.average_precision(pl.DataFrame({"y": [0, 1], "p": [0.8, 0.3]}), "y", "p").row(0)
    ('average_precision', 'binary', 0.5)
    """
    return _over_classes(_steps, batch)


@metric("prob", "minimize", of_rows=True, bounds=(0.0, 1.0))
def brier_class(batch: Batch) -> Floats:
    """Brier score: the mean squared error of the event's probability.

    With more than two classes it is half the sum over classes, so it still runs from 0 to 1.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.brier_class(pl.DataFrame({"y": [0, 1], "p": [0.5, 1.0]}), "y", "p").row(0)
    ('brier_class', 'binary', 0.125)
    """
    if batch.n_classes == 2:
        errors = batch.estimate[:, :, batch.event] - (batch.truth == batch.event)
        return np.square(errors, out=errors)
    errors = batch.estimate - (batch.truth[:, None] == np.arange(batch.n_classes))
    return np.einsum("cnk,cnk->cn", errors, errors) / 2


@metric("prob", "minimize", of_rows=True, bounds=(0.0, math.inf))
def mn_log_loss(batch: Batch) -> Floats:
    """Log loss: the mean of minus the log of the probability given to the true class.

    Probabilities are kept 2.2e-16 away from 0 and 1, so the loss is finite.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.mn_log_loss(pl.DataFrame({"y": [0, 1], "p": [0.5, 0.5]}), "y", "p").row(0)
    ('mn_log_loss', 'binary', 0.693...)
    """
    given = batch.estimate[:, np.arange(len(batch.truth)), batch.truth]
    return -np.log(given.clip(_EPSILON, 1 - _EPSILON))

"""Metrics for predicted classes."""

from functools import partial
from typing import Any

import numpy as np

from tidycv.arguments import check_choice, check_number
from tidycv.arrays import Floats
from tidycv.metrics.batch import Batch
from tidycv.metrics.metric import alias, metric
from tidycv.metrics.tallies import table_of, tally, tally_of

_AVERAGES = ("macro", "macro_weighted", "micro")
_RATE: dict[str, Any] = {"bounds": (0.0, 1.0), "estimators": _AVERAGES, "uses_event": True}
_NO_EVENTS = "no row is truly an event"
_NONE_PREDICTED = "no row is predicted to be an event"
_ONE_CLASS = "a class has no true rows"
_KAPPA_POWERS = {"none": 0, "linear": 1, "quadratic": 2}


def _mistakes(batch: Batch) -> Floats:
    return (batch.estimate != batch.truth).astype(np.float64)


def _complement(share: Floats) -> Floats:
    return 1 - share


def _sensitivity(batch: Batch) -> Floats:
    counts = tally_of(batch)
    return counts.combine(counts.sensitivity, batch)


@metric(
    "class", "maximize", bounds=(0.0, 1.0), losses=_mistakes, finish=_complement, takes_samples=True
)
def accuracy(batch: Batch) -> Floats:
    """The share of rows whose class is predicted correctly.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": ["a", "a", "b", "b"], ".pred_class": ["a", "b", "b", "b"]})
    >>> tc.accuracy(data, truth="y", estimate=".pred_class").row(0)
    ('accuracy', 'binary', 0.75)
    """
    return batch.mean(batch.estimate == batch.truth)


@metric(
    "class",
    "maximize",
    bounds=(-1.0, 1.0),
    undefined_when="truth and prediction are all one class",
    checks={"weighting": partial(check_choice, options=tuple(_KAPPA_POWERS))},
)
def kap(batch: Batch, weighting: str = "none") -> Floats:
    """Cohen's kappa: agreement beyond what chance would give.

    For ordered classes, `weighting="linear"` or `"quadratic"` makes far misses cost more.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.kap(pl.DataFrame({"y": [1, 1, 0, 0], ".pred_class": [1, 0, 0, 0]}), truth="y").row(0)
    ('kap', 'binary', 0.5)
    """
    table = table_of(batch)
    positions = np.arange(table.shape[1])
    distance = np.abs(positions[:, None] - positions)
    cost = (distance > 0) * distance ** _KAPPA_POWERS[weighting]
    predicted, actual = table.sum(axis=2), table.sum(axis=1)
    by_chance = np.vecdot(predicted @ cost, actual) / actual.sum(axis=1)
    return 1 - (table * cost).sum(axis=(1, 2)) / by_chance


@metric("class", "maximize", undefined_when=_NO_EVENTS, **_RATE)
def sens(batch: Batch) -> Floats:
    """Sensitivity: the share of true events that are predicted to be events.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> data = pl.DataFrame({"y": ["ill", "ill", "well"], ".pred_class": ["ill", "well", "well"]})
    >>> tc.sens(data, truth="y", event="ill").row(0)
    ('sens', 'binary', 0.5)
    """
    return _sensitivity(batch)


@metric("class", "maximize", undefined_when=_NO_EVENTS, **_RATE)
def recall(batch: Batch) -> Floats:
    """Recall, another name for sensitivity: the share of true events that are found.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.recall(pl.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 0, 0]}), truth="y").row(0)
    ('recall', 'binary', 0.5)
    """
    return _sensitivity(batch)


@metric("class", "maximize", undefined_when="every row is truly an event", **_RATE)
def spec(batch: Batch) -> Floats:
    """Specificity: the share of true non-events that are predicted to be non-events.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.spec(pl.DataFrame({"y": [1, 0, 0], ".pred_class": [1, 1, 0]}), truth="y").row(0)
    ('spec', 'binary', 0.5)
    """
    counts = tally_of(batch)
    return counts.combine(counts.specificity, batch)


@metric("class", "maximize", undefined_when=_NONE_PREDICTED, **_RATE)
def precision(batch: Batch) -> Floats:
    """Precision: the share of predicted events that are true events.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.precision(pl.DataFrame({"y": [1, 0, 0], ".pred_class": [1, 1, 0]}), truth="y").row(0)
    ('precision', 'binary', 0.5)
    """
    counts = tally_of(batch)
    return counts.combine(counts.tp / (counts.tp + counts.fp), batch)


@metric("class", "maximize", undefined_when=f"{_NONE_PREDICTED}, or {_ONE_CLASS}", **_RATE)
def ppv(batch: Batch) -> Floats:
    """Positive predictive value: the chance that a predicted event is a true one.

    It equals `precision`, but is null if a class has no true rows, or if a class that it
    covers is never predicted.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.ppv(pl.DataFrame({"y": [1, 0, 0], ".pred_class": [1, 1, 0]}), truth="y").row(0)
    ('ppv', 'binary', 0.5)
    """
    counts = tally_of(batch)
    values = np.where(counts.one_sided, np.nan, counts.tp / (counts.tp + counts.fp))
    return counts.combine(values, batch, skip=False)


@metric(
    "class", "maximize", undefined_when=f"every prediction is the event, or {_ONE_CLASS}", **_RATE
)
def npv(batch: Batch) -> Floats:
    """Negative predictive value: the chance that a predicted non-event is a true one.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.npv(pl.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 0, 0]}), truth="y").row(0)
    ('npv', 'binary', 0.5)
    """
    counts = tally_of(batch)
    values = np.where(counts.one_sided, np.nan, counts.tn / (counts.tn + counts.fn))
    return counts.combine(values, batch, skip=False)


@metric(
    "class",
    "maximize",
    undefined_when=f"{_NO_EVENTS}, or {_NONE_PREDICTED}",
    checks={"beta": partial(check_number, low=0, ends=False)},
    **_RATE,
)
def f_meas(batch: Batch, beta: float = 1.0) -> Floats:
    """The F measure: the harmonic mean of precision and recall.

    Recall counts `beta` times as much as precision; the default, 1, gives the F1 score.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.f_meas(pl.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 1, 1]}), truth="y").row(0)
    ('f_meas', 'binary', 0.8)
    """
    counts = tally_of(batch)
    hits, misses = (1 + beta**2) * counts.tp, beta**2 * counts.fn + counts.fp
    defined = (counts.tp + counts.fp > 0) & (counts.tp + counts.fn > 0)
    return counts.combine(np.where(defined, hits / (hits + misses), np.nan), batch)


@metric("class", "maximize", bounds=(0.0, 1.0), estimators=_AVERAGES, undefined_when=_ONE_CLASS)
def bal_accuracy(batch: Batch) -> Floats:
    """Balanced accuracy: the mean of sensitivity and specificity.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.bal_accuracy(pl.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 0, 0]}), "y").row(0)
    ('bal_accuracy', 'binary', 0.75)
    """
    counts = tally_of(batch)
    return counts.combine((counts.sensitivity + counts.specificity) / 2, batch, skip=False)


@metric("class", "maximize", bounds=(-1.0, 1.0), estimators=_AVERAGES, undefined_when=_ONE_CLASS)
def j_index(batch: Batch) -> Floats:
    """Youden's J: sensitivity plus specificity, less 1.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.j_index(pl.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 0, 0]}), truth="y").row(0)
    ('j_index', 'binary', 0.5)
    """
    counts = tally_of(batch)
    return counts.combine(counts.sensitivity + counts.specificity - 1, batch)


@metric(
    "class",
    "maximize",
    bounds=(-1.0, 1.0),
    undefined_when="the truth or the prediction has only one class",
)
def mcc(batch: Batch) -> Floats:
    """Matthews' correlation between the true and the predicted class.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.mcc(pl.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 0, 0]}), truth="y").row(0)
    ('mcc', 'binary', 0.5)
    """
    tp, fp, fn, tn = tally(table_of(batch))
    spreads = np.vecdot(tp + fp, tn + fn) * np.vecdot(tp + fn, tn + fp)
    return (tp * tn - fp * fn).sum(axis=1) / np.sqrt(spreads)


sensitivity = alias("sensitivity", sens)
specificity = alias("specificity", spec)

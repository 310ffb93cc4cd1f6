"""Metrics from held-out predictions, for all candidates at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import counted
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger, RunNote, bytes_per_row
from tidycv.evaluation.ties import join_ties
from tidycv.fitting.task import Task
from tidycv.metrics import Metric
from tidycv.metrics.batch import Batch
from tidycv.notes import Note

_RANK_METRICS = ("roc_auc", "pr_auc", "average_precision")
_STRETCH_BYTES = 2**17
# Squares of more than this overflow.
_TOO_LARGE = 1e150
_EVERY = slice(None), slice(None)


def score_rows(
    task: Task,
    metrics: Sequence[Metric],
    predictions: Floats,
    rows: Ints,
    thresholds: Floats,
    weights: Floats | None = None,
) -> Floats:
    """A score for each candidate and metric. Every candidate has predicted all of `rows`.

    `thresholds` broadcasts against (candidates, rows). `weights` multiply the case weights.
    """
    truth, weights, estimates = _inputs(task, metrics, predictions, rows, thresholds, weights)
    classes, event = len(task.outcome.classes), task.outcome.modelled_class
    return np.column_stack(
        [
            metric.score(truth, estimate, weights=weights, n_classes=classes, event=event)
            for metric, estimate in zip(metrics, estimates, strict=True)
        ]
    )


def _inputs(
    task: Task,
    metrics: Sequence[Metric],
    predictions: Floats,
    rows: Ints,
    thresholds: Floats,
    weights: Floats | None = None,
) -> tuple[NDArray[Any], Floats | None, list[NDArray[Any]]]:
    """The truth, the weights, and what each metric scores: classes, or the predictions."""
    outcome, truth = task.outcome, task.y[rows]
    if task.weights is not None:
        weights = task.weights[rows] if weights is None else weights * task.weights[rows]
    decided: NDArray[Any] = predictions
    if any(metric.kind == "class" for metric in metrics):
        decided = outcome.decide(predictions, thresholds)
    estimates = [decided if metric.kind == "class" else predictions for metric in metrics]
    return truth.astype(np.int64) if outcome.classes else truth, weights, estimates


def common_rows(task: Task, predictions: Floats, rows: Ints) -> tuple[Bools, Bools, int]:
    """The candidates that predicted anything, and the scorable rows that all of those predicted.

    Also the number of rows that only some of them predicted.
    """
    predicted = task.outcome.is_predicted(predictions)
    if not task.usable.all():
        predicted &= task.usable[rows]
    live = np.logical_or.reduce(predicted, axis=1)
    if len(predicted) == 1:
        return live, predicted[0], 0
    by_all = np.logical_and.reduce(predicted[live]) & live.any()
    return live, by_all, int(predicted.any(axis=0).sum() - by_all.sum())


def score_folds(job: Job, ledger: Ledger, folds: Iterable[int]) -> None:
    """Score each of these folds. Small ones go together, which changes no digit."""
    for stretch in _stretches(job, folds):
        _score_stretch(job, ledger, stretch)


def _stretches(job: Job, folds: Iterable[int]) -> Iterator[range]:
    """Runs of consecutive folds whose predictions fit in the cache."""
    offsets, most = job.folds.offsets, _STRETCH_BYTES // bytes_per_row(job)
    stretch = range(0)
    for fold in folds:
        if stretch and (fold != stretch.stop or offsets[fold + 1] - offsets[stretch.start] > most):
            yield stretch
            stretch = range(0)
        stretch = range(stretch.start if stretch else fold, fold + 1)
    if stretch:
        yield stretch


def _score_stretch(job: Job, ledger: Ledger, folds: range) -> None:
    edges, span = job.folds.offsets[folds.start : folds.stop + 1], slice(folds.start, folds.stop)
    predictions, rows = ledger.window(job, folds), job.folds.held_out[edges[0] : edges[-1]]
    if job.roundings.any():
        for start, stop in pairwise((edges - edges[0]).tolist()):
            join_ties(predictions[:, start:stop], job.roundings)
    live, keep, disputed = common_rows(job.task, predictions, rows)
    given = sizes = edges[1:] - edges[:-1]
    if not keep.all():
        sizes = np.diff(np.append(0, keep.cumsum())[edges - edges[0]])
    if len(folds) > 1 and (disputed or not sizes.all()):
        for fold in folds:
            _score_stretch(job, ledger, range(fold, fold + 1))
        return
    _note_disputed(ledger, disputed, folds.start)
    ledger.scored[live, span] = sizes
    if sizes.all():
        thresholds = ledger.thresholds[:, span]
        if job.task.outcome.classes and len(folds) > 1:
            thresholds = thresholds.repeat(given, axis=1)
        _score(job, ledger, folds, predictions, rows, thresholds, live, keep, sizes)
    elif (ledger.status[:, span] == DONE).any():
        message = "No held-out row has both an outcome and a prediction, so there is no score."
        ledger.score_notes.append(RunNote(Note("undefined-metric", message), folds.start))


def score_pooled(job: Job, ledger: Ledger) -> None:
    """Score the folds of one row each, all together."""
    assert ledger.predictions is not None
    # A fold can also hold blank rows, which are never scored.
    rows, single = job.folds.held_out, len(job.folds.held_out) == len(job.folds)
    thresholds = ledger.thresholds if single else ledger.thresholds[:, job.folds.fold_of_held_out]
    if job.roundings.any():
        join_ties(ledger.predictions, job.roundings)
    live, keep, disputed = common_rows(job.task, ledger.predictions, rows)
    _note_disputed(ledger, disputed, None)
    if count := np.count_nonzero(keep):
        sizes = np.array([count])
        _score(job, ledger, None, ledger.predictions, rows, thresholds, live, keep, sizes)
    ledger.scored[live] = keep if single else np.add.reduceat(keep * 1, job.folds.offsets[:-1])
    for index, metric in enumerate(job.metrics):
        if metric.name in _RANK_METRICS:
            message = (
                f"Leave-one-out {metric.name} is too low: pooling pushes each prediction away from "
                "its own truth, so a null model gets an AUC of 0. Use vfold_cv() for this metric."
            )
            ledger.score_notes.append(RunNote(Note("pooled-auc", message)))
        elif metric.name == "rsq" and count:
            negative = _covariances(job.task, ledger.predictions, rows, keep) < 0
            ledger.scores[negative, 0, index] = np.nan
            if negative.any():
                message = (
                    "rsq is null, because the pooled predictions are negatively correlated with "
                    "the truth: the model does no better than the mean. See rsq_trad."
                )
                where = tuple(np.flatnonzero(negative).tolist())
                ledger.score_notes.append(RunNote(Note("undefined-metric", message), None, where))


def _covariances(task: Task, predictions: Floats, rows: Ints, keep: Bools) -> Floats:
    """Of each candidate's predictions with the truth, up to a positive factor."""
    if not keep.all():
        predictions, rows = predictions[:, keep], rows[keep]
    truth = task.y[rows]
    if task.weights is None:
        return predictions @ (truth - truth.sum() / len(truth))
    weights = task.weights[rows]
    return predictions @ (weights * (truth - weights @ truth / weights.sum()))


def _note_disputed(ledger: Ledger, rows: int, fold: int | None) -> None:
    if rows:
        message = (
            f"Some candidates could not predict {counted(rows, 'held-out row')}. So that "
            "dropping hard rows cannot win, every candidate is scored without them."
        )
        ledger.score_notes.append(RunNote(Note("common-rows", message), fold))


def _twins(probabilities: Floats) -> tuple[slice | Bools, slice | Ints]:
    """The candidates that differ from the one before, as thresholds do not, and each one's twin."""
    later, earlier = probabilities[1:], probabilities[:-1]
    if not len(later) or not (later[:, 0, 0] == earlier[:, 0, 0]).any():
        return _EVERY
    differs = np.append(True, (later != earlier).any(axis=(1, 2)))
    return differs, differs.cumsum() - 1


def _score(
    job: Job,
    ledger: Ledger,
    folds: range | None,
    predictions: Floats,
    rows: Ints,
    thresholds: Floats,
    live: Bools,
    keep: Bools,
    sizes: Ints,
) -> None:
    """Score the `live` candidates on the rows to `keep`, of which each fold has `sizes`."""
    outcome, first = job.task.outcome, 0 if folds is None else folds.start
    if not live.all():
        predictions, thresholds = predictions[live], thresholds[live]
    if not keep.all():
        predictions, rows = predictions.compress(keep, axis=1), rows[keep]
        if outcome.classes and thresholds.shape[1] > 1:
            thresholds = thresholds[:, keep]
    truth, weights, estimates = _inputs(job.task, job.metrics, predictions, rows, thresholds)
    classes, starts = len(outcome.classes), sizes.cumsum() - sizes
    scores = np.empty((len(predictions), len(sizes), len(job.metrics)))
    for index, (metric, estimate) in enumerate(zip(job.metrics, estimates, strict=True)):
        labels = classes, outcome.modelled_class, metric.estimator_for(classes)
        distinct, copies = _twins(estimate) if metric.kind == "prob" else _EVERY
        batch = Batch(truth, estimate[distinct], weights, *labels, starts, sizes)
        scores[:, :, index] = metric.score_samples(batch)[copies]
    ledger.scores[live, first : first + len(sizes)] = scores
    undefined = np.isnan(scores)
    for at, index in np.argwhere(undefined.any(axis=0)).tolist() if undefined.any() else ():
        metric, fold = job.metrics[index], None if folds is None else first + at
        message = f"{metric.name} is undefined, and null, when {metric.undefined_when}."
        own = predictions[undefined[:, at, index], starts[at] : starts[at] + sizes[at]]
        if not np.abs(own).max() < _TOO_LARGE:
            message = (
                f"{metric.name} is null, since a prediction is too large to compute with. "
                "Look for an extreme value among the held-out rows' predictors."
            )
        where = tuple(np.flatnonzero(live)[undefined[:, at, index]].tolist())
        ledger.score_notes.append(RunNote(Note("undefined-metric", message), fold, where))

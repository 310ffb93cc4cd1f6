"""Metrics from held-out predictions, for all candidates at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import counted
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger, RunNote
from tidycv.fitting.task import Task
from tidycv.metrics import Metric
from tidycv.notes import Note

_RANK_METRICS = ("roc_auc", "pr_auc", "average_precision")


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
    outcome, truth = task.outcome, task.y[rows]
    if task.weights is not None:
        weights = task.weights[rows] if weights is None else weights * task.weights[rows]
    decided = None
    if any(metric.kind == "class" for metric in metrics):
        decided = outcome.decide(predictions, thresholds)
    observed = truth.astype(np.int64) if outcome.classes else truth
    scores = np.empty((len(predictions), len(metrics)))
    for index, metric in enumerate(metrics):
        scores[:, index] = metric.score(
            observed,
            decided if decided is not None and metric.kind == "class" else predictions,
            weights=weights,
            n_classes=len(outcome.classes),
            event=outcome.modelled_class,
        )
    return scores


def common_rows(task: Task, predictions: Floats, rows: Ints) -> tuple[Bools, Bools, int]:
    """The candidates that predicted anything, and the scorable rows that all of those predicted.

    Also the number of rows that only some of them predicted.
    """
    predicted = task.outcome.is_predicted(predictions) & task.usable[rows]
    live = np.logical_or.reduce(predicted, axis=1)
    if len(predicted) == 1:
        return live, predicted[0], 0
    by_all = np.logical_and.reduce(predicted[live]) & live.any()
    return live, by_all, int(predicted.any(axis=0).sum() - by_all.sum())


def score_folds(job: Job, ledger: Ledger, folds: Iterable[int]) -> None:
    """Score each of these folds."""
    for fold in folds:
        predictions = ledger.window(job, range(fold, fold + 1))
        thresholds = ledger.thresholds[:, fold, None]
        live, keep = _score(job, ledger, fold, predictions, job.folds.assessment(fold), thresholds)
        ledger.scored[live, fold] = np.count_nonzero(keep)
        if not keep.any() and (ledger.status[:, fold] == DONE).any():
            message = "No held-out row has both an outcome and a prediction, so there is no score."
            ledger.score_notes.append(RunNote(Note("undefined-metric", message), fold))


def score_pooled(job: Job, ledger: Ledger) -> None:
    """Score the folds of one row each, all together."""
    assert ledger.predictions is not None
    # A fold can also hold blank rows, which are never scored.
    rows, folds = job.folds.held_out, job.folds.fold_of_held_out
    thresholds = ledger.thresholds[:, folds if job.task.outcome.classes else [0]]
    live, keep = _score(job, ledger, None, ledger.predictions, rows, thresholds)
    ledger.scored[live] = np.bincount(folds[keep], minlength=len(job.folds))
    for index, metric in enumerate(job.metrics):
        if metric.name in _RANK_METRICS:
            message = (
                f"Leave-one-out {metric.name} is too low: pooling pushes each prediction away from "
                "its own truth, so a null model gets an AUC of 0. Use vfold_cv() for this metric."
            )
            ledger.score_notes.append(RunNote(Note("pooled-auc", message)))
        elif metric.name == "rsq" and keep.any():
            truth = job.task.y[rows[keep]]
            weights = 1 if job.task.weights is None else job.task.weights[rows[keep]]
            centred = truth - np.average(truth, weights=weights * np.ones(len(truth)))
            negative = ledger.predictions[:, keep] @ (weights * centred) < 0
            ledger.scores[negative, 0, index] = np.nan
            if negative.any():
                message = (
                    "rsq is null, because the pooled predictions are negatively correlated with "
                    "the truth: the model does no better than the mean. See rsq_trad."
                )
                where = tuple(np.flatnonzero(negative).tolist())
                ledger.score_notes.append(RunNote(Note("undefined-metric", message), None, where))


def _score(
    job: Job, ledger: Ledger, fold: int | None, predictions: Floats, rows: Ints, thresholds: Floats
) -> tuple[Bools, Bools]:
    live, keep, disputed = common_rows(job.task, predictions, rows)
    if disputed:
        message = (
            f"Some candidates could not predict {counted(disputed, 'held-out row')}. So that "
            "dropping hard rows cannot win, every candidate is scored without them."
        )
        ledger.score_notes.append(RunNote(Note("common-rows", message), fold))
    if not keep.any():
        return live, keep
    if not live.all():
        predictions, thresholds = predictions[live], thresholds[live]
    if not keep.all():
        predictions, rows = predictions[:, keep], rows[keep]
        thresholds = thresholds if thresholds.shape[1] == 1 else thresholds[:, keep]
    scores = score_rows(job.task, job.metrics, predictions, rows, thresholds)
    ledger.scores[live, fold or 0] = scores
    undefined = np.isnan(scores)
    if undefined.any():
        for index in np.flatnonzero(undefined.any(axis=0)):
            metric = job.metrics[index]
            message = f"{metric.name} is undefined, and null, when {metric.undefined_when}."
            where = tuple(np.flatnonzero(live)[undefined[:, index]].tolist())
            ledger.score_notes.append(RunNote(Note("undefined-metric", message), fold, where))
    return live, keep

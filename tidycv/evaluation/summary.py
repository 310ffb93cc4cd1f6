"""A finished run read as arrays: mean scores, and one candidate's held-out predictions."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from tidycv.arguments import check_type
from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import UsageError, listing, suggestion
from tidycv.evaluation.job import Job, choose_metrics
from tidycv.evaluation.ledger import NOT_RUN, Ledger
from tidycv.evaluation.scoring import score_folds, score_pooled
from tidycv.inference.spread import known_moments
from tidycv.metrics import Metric, MetricsLike


@frozen(eq=False)
class Summary:
    """Indexed by candidate and metric. `n` counts the folds that have a score."""

    mean: Floats
    n: Ints
    std_err: Floats


@frozen(eq=False)
class HeldOut:
    """One candidate's scorable predictions. `rows` repeat where resamples do."""

    rows: Ints
    folds: Ints
    predictions: Floats
    thresholds: Floats


def honest_folds(job: Job) -> Bools:
    """Every fold but the apparent one, which is scored on its own training rows."""
    honest = np.ones(len(job.folds), dtype=bool)
    if job.resamples.apparent is not None:
        honest[job.resamples.apparent] = False
    return honest


def fold_scores(job: Job, ledger: Ledger) -> Floats:
    """The scores that count, by candidate, fold and metric."""
    if job.pooled or job.resamples.apparent is None:
        return ledger.scores
    return ledger.scores[:, honest_folds(job)]


def summarise(job: Job, ledger: Ledger) -> Summary:
    """Each candidate's mean score and R's standard error of it."""
    if job.pooled:
        mean = ledger.scores[:, 0].copy()
        return Summary(mean, ~np.isnan(mean) * ledger.scored.sum(axis=1)[:, None], mean * np.nan)
    mean, variance, n = known_moments(fold_scores(job, ledger), axis=1)
    return Summary(mean, n, np.sqrt(variance / np.maximum(n, 1)))


def metric_position(job: Job, metric: str | Metric | None) -> int:
    """Where a metric stands among the run's. None means the first."""
    if not isinstance(metric, Metric | None):
        check_type("metric", metric, str, "one metric, or its name")
    names = [each.name for each in job.metrics]
    name = metric.name if isinstance(metric, Metric) else names[0] if metric is None else metric
    if name not in names:
        raise UsageError(
            f"This run has the metrics {listing(names, 20)}, not {name!r}."
            f"{suggestion(str(name), names) or ' Add it to `metrics`, or use compute_metrics().'}"
        )
    return names.index(name)


def saved_predictions(ledger: Ledger) -> Floats:
    """The held-out predictions, aligned with `job.folds.held_out`."""
    if ledger.predictions is None:
        raise UsageError(
            "This needs the held-out predictions, which were not saved. Run again without "
            "control_resamples(save_pred=False)."
        )
    return ledger.predictions


def held_out(job: Job, ledger: Ledger, candidate: int) -> HeldOut:
    """A candidate's predictions of rows that have a truth, without the apparent fold."""
    predictions = saved_predictions(ledger)[candidate]
    rows, folds = job.folds.held_out, job.folds.fold_of_held_out
    keep = job.task.outcome.is_predicted(predictions) & job.task.usable[rows]
    keep &= honest_folds(job)[folds]
    folds = folds[keep]
    return HeldOut(rows[keep], folds, predictions[keep], ledger.thresholds[candidate, folds])


def rescore(job: Job, ledger: Ledger, metrics: MetricsLike | None) -> tuple[Job, Ledger]:
    """The same run under other metrics, with no refitting."""
    saved_predictions(ledger)
    job = evolve(job, metrics=choose_metrics(metrics, job.task, job.candidates, job.pooled))
    scores = np.full((*ledger.scores.shape[:2], len(job.metrics)), np.nan)
    ledger = evolve(ledger, scores=scores, scored=np.zeros_like(ledger.scored), score_notes=[])
    if job.pooled:
        score_pooled(job, ledger)
    else:
        score_folds(job, ledger, np.flatnonzero((ledger.status != NOT_RUN).any(axis=0)).tolist())
    return job, ledger

"""A model's score on its own rows, corrected by the bootstrap for having been fitted to them."""

from __future__ import annotations

import math

import numpy as np
import polars as pl
from attrs import evolve

from tidycv.arrays import Floats
from tidycv.errors import FitError, counted
from tidycv.evaluation.branches import plan_branches
from tidycv.evaluation.job import Job
from tidycv.evaluation.scoring import score_rows
from tidycv.fitting.predicting import threshold_of
from tidycv.folds import Folds
from tidycv.frames import float_series
from tidycv.inference.spread import known_mean
from tidycv.notes import collecting, note, report
from tidycv.studies.refitting import predict_folds, score_predicted

METHODS = ("optimism", ".632", ".632+")
# The most pairs of a truth and a prediction that the no-information score is taken over.
_MOST_PAIRS = 10**6


def validate(job: Job, method: str) -> pl.DataFrame:
    """Correct the apparent scores. The job's folds are bootstraps, then the apparent sample."""
    folds, last = job.folds, len(job.folds) - 1
    everyone, threshold = np.arange(folds.n_rows), threshold_of(job.task.plan.spec)
    if method == "optimism":
        folds = Folds.from_rows(folds.n_rows, [everyone] * len(folds), folds.kept)

    fitted, scores = None, np.full((len(folds), len(job.metrics)), np.nan)
    with collecting() as notes:
        for fold, values in predict_folds(job, plan_branches(job), folds):
            scores[fold] = score_predicted(job, values, folds.assessment(fold), threshold)
            if fold == last:
                fitted = values
            elif method == "optimism":
                sample = folds.analysis(fold)
                own = score_predicted(job, values[sample], sample, threshold)
                with np.errstate(invalid="ignore"):
                    scores[fold] = own - scores[fold]
    if fitted is None:
        causes = [item.message for item in notes if item.code == "fold-failed"]
        raise FitError(f"The model could not be fitted to all the rows: {causes[-1]}")
    report(notes)
    _note_gaps(job, scores[:last])

    apparent, mean = scores[last], known_mean(scores[:last], axis=0)
    with np.errstate(invalid="ignore"):
        estimate = apparent - mean if method == "optimism" else 0.368 * apparent + 0.632 * mean
        if method == ".632+":
            estimate += _overfitting(job, apparent, mean, _no_information(job, fitted, threshold))
        optimism = apparent - estimate
    return pl.DataFrame(
        [
            pl.Series(".metric", [metric.name for metric in job.metrics]),
            float_series("apparent", apparent),
            float_series("optimism", optimism),
            float_series(".estimate", estimate),
            pl.Series(".method", [method] * len(job.metrics)),
        ]
    )


def _note_gaps(job: Job, scores: Floats) -> None:
    for metric, gaps in zip(job.metrics, np.isnan(scores).sum(axis=0).tolist(), strict=True):
        if gaps:
            note(
                "undefined-metric",
                f"{metric.name} has no value in {gaps:,} of {counted(len(scores), 'sample')}, so "
                "its correction rests on the others. It has none where a fit failed, or when "
                f"{metric.undefined_when}.",
            )


def _overfitting(job: Job, apparent: Floats, out_of_bag: Floats, chance: Floats) -> Floats:
    """What .632+ adds to .632, from how far the score falls towards that of no information."""
    triples = zip(job.metrics, apparent, chance, strict=True)
    informative = np.array([metric.loss_of(a) < metric.loss_of(c) for metric, a, c in triples])
    with np.errstate(all="ignore"):
        fall, room = out_of_bag - apparent, chance - apparent
        rate = np.where(informative, np.clip(fall / room, 0, 1), 0)
        added = np.where(rate < 1, fall, room) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
    return np.where(np.isnan(chance), np.nan, np.where(rate > 0, added, 0))


def _no_information(job: Job, fitted: Floats, threshold: float) -> Floats:
    """The scores when every truth is paired with every prediction, or with a sample of them."""
    task = job.task
    rows = np.flatnonzero(task.outcome.is_predicted(fitted) & task.usable)
    case = np.ones(len(rows)) if task.weights is None else task.weights[rows]
    # A user's own metric may take no weights, so equal truths cannot be merged for it.
    weighted = task.weights is not None or all(m.source is not None for m in job.metrics)
    truths, shares = rows, case
    if weighted:
        _, first, value = np.unique(task.y[rows], return_index=True, return_inverse=True)
        truths, shares = rows[first], np.bincount(value, case).astype(np.float64)
    if len(truths) * len(rows) <= _MOST_PAIRS:
        left, right = np.divmod(np.arange(len(truths) * len(rows)), len(rows))
        truths, weights = truths[left], shares[left] * case[right]
    else:
        generator, copies = np.random.default_rng(job.seed), math.ceil(_MOST_PAIRS / len(rows))
        left = np.tile(np.arange(len(rows)), copies)
        right = generator.permutation(left)
        truths, weights = rows[left], case[left] * case[right]
    return score_rows(
        evolve(task, weights=None),
        job.metrics,
        fitted[rows[right]][None],
        truths,
        np.array(threshold),
        weights if weighted else None,
    )[0]

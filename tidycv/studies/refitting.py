"""What several studies need of the fold loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from attrs import evolve

from tidycv.arrays import Floats, Ints
from tidycv.evaluation.branches import Branch
from tidycv.evaluation.control import Control
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger, bytes_per_row
from tidycv.evaluation.run import advance, close
from tidycv.evaluation.scoring import score_rows
from tidycv.fitting.encoding import Encoding
from tidycv.fitting.plan import Preprocessor
from tidycv.fitting.task import Task
from tidycv.folds import Folds
from tidycv.recipes import Recipe
from tidycv.recipes.actions import trace

_BATCH_BYTES = 2**27


def serial(control: Control) -> Control:
    """The control of a run that is itself one piece of a larger one."""
    return evolve(control, n_jobs=1, progress=False, save_pred=False, extract=None)


def predict_folds(
    job: Job, branches: Sequence[Branch], folds: Folds
) -> Iterator[tuple[int, Floats]]:
    """Fit the job's one candidate to other folds, and yield each finished fold's predictions.

    Nothing is scored, and only a batch of predictions is held at a time.
    """
    control = evolve(job.control, save_pred=False, extract=None)
    job = evolve(job, folds=folds, metrics=(), pooled=False, control=control)
    ledger = Ledger.open(job)
    keeping = evolve(job, control=evolve(control, save_pred=True))
    step = max(1, _BATCH_BYTES // (int(folds.assessment_sizes.max()) * bytes_per_row(job)))
    for start in range(0, len(folds), step):
        batch = range(len(folds))[start : start + step]
        ledger.make_room(job, batch)
        advance(keeping, branches, ledger, batch, np.arange(1))
        for fold in batch:
            if ledger.status[0, fold] == DONE:
                yield fold, ledger.window(job, range(fold, fold + 1))[0]
    close(job, ledger)


def score_predicted(job: Job, predictions: Floats, rows: Ints, threshold: float) -> Floats:
    """Each metric of one candidate, on those of `rows` that have a truth and a prediction."""
    keep = job.task.outcome.is_predicted(predictions) & job.task.usable[rows]
    if not keep.all():
        predictions, rows = predictions[keep], rows[keep]
    return score_rows(job.task, job.metrics, predictions[None], rows, np.array(threshold))[0]


def mean_of_known(values: Floats) -> Floats:
    """The mean over the first axis, skipping NaN; NaN where there is nothing else."""
    known = ~np.isnan(values)
    with np.errstate(all="ignore"):
        return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)


def declared_inputs(task: Task, preprocessor: Preprocessor) -> tuple[str, ...]:
    """The data's columns that the formula or the recipe offers as predictors."""
    if isinstance(preprocessor, Recipe):
        return preprocessor.columns_with_role("predictor")
    assert task.terms is not None
    return task.terms.predictor_columns


def used_inputs(task: Task, encoding: Encoding) -> tuple[str, ...]:
    """The data's columns that reach the model, directly or through a step."""
    prepped, recipe = encoding.recipe, task.plan.recipe
    if prepped is None or recipe is None:
        return declared_inputs(task, task.plan.preprocessor)
    _, needed = trace(prepped.actions, prepped.predictors, prepped.outcome)
    return tuple(name for name in recipe.roles if name in needed)


def metric_column(job: Job, repeats: int = 1) -> pl.Series:
    """`.metric`: the job's metrics in order, `repeats` times over."""
    return pl.Series(".metric", [metric.name for metric in job.metrics] * repeats)

"""Running a job again, as one part of a larger study."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve

from tidycv.arrays import Floats, Ints
from tidycv.evaluation.branches import Branch
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, Ledger
from tidycv.evaluation.run import advance, batches, close
from tidycv.evaluation.scoring import score_rows
from tidycv.folds import Folds


def as_part(job: Job) -> Job:
    """The job as one item of a larger run, which has the workers and wants only its scores."""
    return job.with_control(n_jobs=1, progress=False, save_pred=False, extract=None)


def predict_folds(
    job: Job, branches: Sequence[Branch], folds: Folds
) -> Iterator[tuple[int, Floats]]:
    """Fit the job's one candidate to other folds, and yield each finished fold's predictions.

    Nothing is scored, and only a batch of predictions is held at a time.
    """
    job = evolve(job, folds=folds, metrics=(), pooled=False)
    job = job.with_control(save_pred=False, extract=None)
    ledger = Ledger.open(job)
    for batch in batches(job, range(len(folds))):
        ledger.make_room(job, batch)
        advance(job.with_control(save_pred=True), branches, ledger, batch, np.arange(1))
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

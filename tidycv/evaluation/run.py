"""The fold loop: shortcuts first, then a plain fit for whatever they left, then the scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tidycv.arrays import Ints
from tidycv.errors import FitError
from tidycv.evaluation.across_folds import predict_across_folds
from tidycv.evaluation.branches import Branch, plan_branches
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.fold import evaluate_fold
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, NOT_RUN, FoldResult, Ledger, bytes_per_row
from tidycv.evaluation.scoring import score_folds, score_pooled
from tidycv.notes import report

# Predictions that are not saved are scored, and let go, in batches of about this size.
_BATCH_BYTES = 2**27


def run_job(job: Job) -> Ledger:
    """Evaluate every candidate on every fold."""
    ledger = Ledger.open(job)
    advance(job, plan_branches(job), ledger, range(len(job.folds)), np.arange(len(job.candidates)))
    close(job, ledger)
    return ledger


def advance(
    job: Job, branches: Sequence[Branch], ledger: Ledger, folds: range, candidates: Ints
) -> None:
    """Evaluate some candidates on a stretch of folds, and score those folds."""
    keeps_all = job.control.save_pred or job.pooled
    for batch in [folds] if keeps_all else _batches(job, folds):
        if not keeps_all:
            ledger.make_room(job, batch)
        for branch in branches:
            predict_across_folds(job, branch, ledger, batch, candidates.tolist())
        pending = ledger.status[candidates, batch.start : batch.stop] == NOT_RUN
        items = [
            (batch[index], tuple(candidates[pending[:, index]].tolist()))
            for index in np.flatnonzero(pending.any(axis=0))
        ]
        threads = job.task.plan.spec.engine.releases_gil
        for result in dispatch(
            _evaluate, (job, branches), items, job.control, releases_gil=threads, label="Folds"
        ):
            ledger.record(job, result)
        if not job.pooled:
            score_folds(job, ledger, batch)


def close(job: Job, ledger: Ledger) -> None:
    """Finish a run: raise if it has nothing to show, and otherwise warn once for each code."""
    if job.pooled:
        score_pooled(job, ledger)
    if not job.control.save_pred:
        ledger.predictions = None
    ledger.notes.sort(key=lambda item: -1 if item.fold is None else item.fold)
    notes = [item.note for item in ledger.notes]
    if not (ledger.status == DONE).any():
        cause = next(note.message for note in notes if note.code == "fold-failed")
        raise FitError(f"Every fold failed. The first did so with: {cause}")
    if not ledger.scored.any():
        cause = next((f" {note.message}" for note in notes if note.code == "novel-level"), "")
        raise FitError(
            "No held-out row has both an outcome and a prediction, so nothing can be scored."
            f"{cause or ' Check the assessment rows for missing values.'}"
        )
    report([*notes, *(item.note for item in ledger.score_notes)])


def _evaluate(
    common: tuple[Job, Sequence[Branch]], item: tuple[int, tuple[int, ...]]
) -> FoldResult:
    return evaluate_fold(*common, *item)


def _batches(job: Job, folds: range) -> Iterator[range]:
    largest = int(job.folds.assessment_sizes.max()) * bytes_per_row(job)
    step = max(1, _BATCH_BYTES // largest)
    return (folds[start : start + step] for start in range(0, len(folds), step))

"""The fold loop: shortcuts first, then a plain fit for whatever they left, then the scores."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Literal, TypeVar

import numpy as np

from tidycv.arrays import Ints
from tidycv.errors import FitError
from tidycv.evaluation.across_folds import predict_across_folds
from tidycv.evaluation.branches import Branch, check_data, plan_branches
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.fold import evaluate_fold
from tidycv.evaluation.interruption import interrupted_note, keeping
from tidycv.evaluation.job import Job
from tidycv.evaluation.ledger import DONE, NOT_RUN, FoldResult, Ledger, RunNote, bytes_per_row
from tidycv.evaluation.progress import one_bar
from tidycv.evaluation.scoring import score_folds, score_pooled
from tidycv.notes import report

Results = TypeVar("Results")

# Predictions that are not saved are scored, and let go, in batches of about this size.
_BATCH_BYTES = 2**27
_SCORED_ALONE_BYTES = 2**15
# Trees and neighbours take several milliseconds on so many cells.
_LONG_CELLS = 2**15
# Running processes repay a run of so many cells in all. Threads seldom repay so few in a fold.
_LONG_RUN, _FEW_CELLS = 10_000, 2**12


def run_job(job: Job) -> Ledger:
    """Evaluate every candidate on every fold."""
    return _fill(job, Ledger.open(job))


def run_as(kind: Callable[[Job, Ledger], Results], job: Job) -> Results:
    """`run_job`, as results of this kind. If it is stopped, its finished folds are kept as such."""
    ledger = Ledger.open(job)
    with keeping(lambda: kind(job, ledger) if close_early(job, ledger) else None):
        return kind(job, _fill(job, ledger))


def advance(
    job: Job, branches: Sequence[Branch], ledger: Ledger, folds: range, candidates: Ints
) -> None:
    """Evaluate some candidates on a stretch of folds, and score those folds."""
    keeps_all = job.control.save_pred or job.pooled
    with one_bar(job.control, "Folds", len(folds)) as progress:
        for batch in [folds] if keeps_all else batches(job, folds):
            if not keeps_all:
                ledger.make_room(job, batch)
            onward = [
                predict_across_folds(job, each, ledger, batch, candidates.tolist())
                for each in branches
            ]
            pending = ledger.status[candidates, batch.start : batch.stop] == NOT_RUN
            items = [
                (batch[index], tuple(candidates[pending[:, index]].tolist()))
                for index in pending.any(axis=0).nonzero()[0]
            ]
            progress.advance(len(batch) - len(items))
            _fit_and_score(job, onward, ledger, batch, items)


def close(job: Job, ledger: Ledger) -> None:
    """Finish a run: raise if it has nothing to show, and otherwise warn once for each code."""
    _settle(job, ledger)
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


def close_early(job: Job, ledger: Ledger) -> bool:
    """Score the finished folds of a run that was stopped, and note it. False if there are none."""
    if not (ledger.status == DONE).any():
        return False
    ran = (ledger.status != NOT_RUN).any(axis=0)
    if ledger.predictions is not None:
        # Folds before those in hand are already scored.
        in_hand = ran & (job.folds.offsets[:-1] >= ledger.start)
        if not job.pooled:
            score_folds(job, ledger, np.flatnonzero(in_hand).tolist())
        _settle(job, ledger)
    ledger.score_notes = list(dict.fromkeys(ledger.score_notes))
    ledger.notes.insert(0, RunNote(interrupted_note(int(ran.sum()), len(ran))))
    return True


def _fill(job: Job, ledger: Ledger) -> Ledger:
    branches = plan_branches(job, may_wait=True)
    advance(job, branches, ledger, range(len(job.folds)), np.arange(len(job.candidates)))
    close(job, ledger)
    return ledger


def _settle(job: Job, ledger: Ledger) -> None:
    if job.pooled:
        score_pooled(job, ledger)
    if not job.control.save_pred:
        ledger.predictions = None
    ledger.notes.sort(key=lambda item: -1 if item.fold is None else item.fold)


def _fit_and_score(
    job: Job,
    branches: Sequence[Branch],
    ledger: Ledger,
    batch: range,
    items: Sequence[tuple[int, tuple[int, ...]]],
) -> None:
    threads, unscored = job.suits_threads(), batch.start
    results = dispatch(
        _evaluate,
        (job, branches),
        items,
        job.control,
        releases_gil=threads,
        label="Folds",
        untimed=_sure_helpers(job, len(items), threads),
    )
    # Scoring a fold at once overlaps the other threads' fits. Small ones are quicker together.
    at_once = threads and not job.pooled and _fold_bytes(job) >= _SCORED_ALONE_BYTES
    unchecked = branches[0].unchecked
    with closing(results):
        for result in results:
            if unchecked and len(result.predictions) < len(result.candidates):
                check_data(job)
                unchecked = False
            ledger.record(job, result)
            if at_once and result.fold == unscored:
                score_folds(job, ledger, [unscored])
                unscored += 1
    if not job.pooled:
        score_folds(job, ledger, range(unscored, batch.stop))


def _sure_helpers(job: Job, folds: int, threads: bool) -> Literal["threads", "processes"] | None:
    """The helpers, if any, that the size of the folds alone shows to pay."""
    cells = math.prod(job.task.shape)
    if threads and cells >= _FEW_CELLS:
        return "threads" if job.engine.releases_gil and cells >= _LONG_CELLS else None
    return "processes" if cells * folds >= _LONG_RUN else None


def _evaluate(
    common: tuple[Job, Sequence[Branch]], item: tuple[int, tuple[int, ...]]
) -> FoldResult:
    return evaluate_fold(*common, *item)


def batches(job: Job, folds: range) -> Iterator[range]:
    """Stretches of these folds whose predictions are small enough to hold together."""
    step = max(1, _BATCH_BYTES // _fold_bytes(job))
    return (folds[start : start + step] for start in range(0, len(folds), step))


def _fold_bytes(job: Job) -> int:
    """The most that one fold's predictions take."""
    return int(job.folds.assessment_sizes.max()) * bytes_per_row(job)

"""What a run has found so far, in arrays with an entry for each candidate and fold."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import define, field, frozen
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints
from tidycv.evaluation.job import Job
from tidycv.fitting.predicting import threshold_of
from tidycv.limits import PREDICTION_BYTES, check_limit
from tidycv.notes import Note

NOT_RUN, DONE, FAILED = 0, 1, 2


@frozen
class RunNote:
    """A note with its place. None stands for every fold, or every candidate."""

    note: Note
    fold: int | None = None
    candidates: tuple[int, ...] | None = None


@define(eq=False)
class FoldResult:
    """One fold's findings, by candidate. A candidate with no predictions failed."""

    fold: int
    candidates: tuple[int, ...]
    predictions: dict[int, Floats] = field(factory=dict)
    fitted: dict[int, int] = field(factory=dict)
    extracts: dict[int, Any] = field(factory=dict)
    notes: list[RunNote] = field(factory=list)


@define(eq=False)
class Ledger:
    """`status`, `fitted`, `scored` and `thresholds` are indexed by candidate and fold.

    `scores` adds an axis of metrics; a pooled job has one entry in place of its folds.
    `predictions[candidate]` is aligned with `job.folds.held_out[start:]`, and is NaN where there
    is none. A run that saves no predictions holds only those of the folds in hand.
    """

    status: NDArray[np.int8]
    fitted: Ints
    scored: Ints
    thresholds: Floats
    scores: Floats
    predictions: Floats | None = None
    start: int = 0
    notes: list[RunNote] = field(factory=list)
    score_notes: list[RunNote] = field(factory=list)
    extracts: dict[tuple[int, int], Any] = field(factory=dict)

    @classmethod
    def open(cls, job: Job) -> Ledger:
        """An empty ledger, with room for every prediction if they are to be kept."""
        shape = len(job.candidates), len(job.folds)
        fix = "Use fewer candidates or fewer resamples."
        size = shape[0] * shape[1] * (9 + 8 * len(job.metrics) * (not job.pooled))
        check_limit("The bytes of the scores", size, PREDICTION_BYTES, fix)
        thresholds = np.array([[threshold_of(candidate.plan.spec)] for candidate in job.candidates])
        ledger = cls(
            status=np.zeros(shape, dtype=np.int8),
            fitted=np.zeros(shape, dtype=np.int32),
            scored=np.zeros(shape, dtype=np.int32),
            thresholds=np.broadcast_to(thresholds, shape),
            scores=np.full((shape[0], 1 if job.pooled else shape[1], len(job.metrics)), np.nan),
        )
        if job.control.save_pred or job.pooled:
            ledger.make_room(job, range(len(job.folds)))
        return ledger

    def make_room(self, job: Job, folds: range) -> None:
        """Hold the predictions of these folds, in place of any others."""
        span = job.folds.span_of(folds)
        self.start, stop = span.start, span.stop
        fix = "Use fewer candidates, or larger folds."
        if job.control.save_pred and not job.pooled:
            fix = "Pass control=control_resamples(save_pred=False), or use fewer candidates."
        size = (stop - self.start) * bytes_per_row(job)
        check_limit("The bytes of the saved predictions", size, PREDICTION_BYTES, fix)
        shape = job.task.outcome.shape(len(job.candidates), stop - self.start)
        self.predictions = np.full(shape, np.nan)

    def window(self, job: Job, folds: range) -> Floats:
        """A view of every candidate's predictions for these folds."""
        assert self.predictions is not None
        span = job.folds.span_of(folds)
        return self.predictions[:, span.start - self.start : span.stop - self.start]

    def record(self, job: Job, result: FoldResult) -> None:
        """Take in one fold's findings."""
        fold = result.fold
        window = self.window(job, range(fold, fold + 1))
        for candidate, values in result.predictions.items():
            window[candidate] = values
            self.fitted[candidate, fold] = result.fitted[candidate]
        self.extracts.update({(fold, index): value for index, value in result.extracts.items()})
        self.notes.extend(result.notes)
        self.status[result.candidates, fold] = [
            DONE if candidate in result.predictions else FAILED for candidate in result.candidates
        ]


def bytes_per_row(job: Job) -> int:
    """The memory that all candidates' predictions of one row take."""
    return 8 * len(job.candidates) * max(1, len(job.task.outcome.classes))

"""Nested tuning: each outer fold chooses a candidate from its own analysis rows alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import TypeAlias

import numpy as np
import polars as pl
from attrs import evolve, frozen

from tidycv.arguments import check_count
from tidycv.arrays import Ints
from tidycv.evaluation.branches import plain_branches, plan_branches
from tidycv.evaluation.candidates import Candidate, only_candidate
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.fold import evaluate_fold, recording
from tidycv.evaluation.job import Job, make_job
from tidycv.evaluation.ledger import FoldResult, Ledger
from tidycv.evaluation.run import close, run_job
from tidycv.evaluation.scoring import score_folds
from tidycv.evaluation.summary import summarise
from tidycv.fitting.predicting import threshold_of
from tidycv.fitting.task import Task
from tidycv.folds import Folds
from tidycv.frames import gather
from tidycv.notes import Note, collecting, report
from tidycv.resampling import Resamples, inner_resamples
from tidycv.studies.pieces import serial
from tidycv.studies.ranking import best_candidate
from tidycv.studies.training_scores import on_analysis_rows
from tidycv.studies.tuning import resolve_grid

Inner: TypeAlias = int | Callable[..., Resamples]


@frozen(eq=False)
class Winner:
    """The candidate that an outer fold chose, its row of the grid, and its mean inner score."""

    candidate: Candidate
    row: pl.DataFrame
    score: float


@frozen(eq=False)
class Nesting:
    """Each outer fold's winner, and the job that tunes in the same way on all the rows."""

    winners: Mapping[int, Winner]
    final: Job


@frozen(eq=False)
class _Search:
    """`size` is the count of candidates, if each fold is to find its own grid."""

    tuning: Job
    inner: Inner
    size: int | None


def run_nested(tuning: Job, inner: Inner, grid: object) -> tuple[Job, Ledger, Nesting]:
    """Evaluate the search that `tuning` describes on each of its folds, as one candidate."""
    tuning = evolve(tuning, resamples=evolve(tuning.resamples, run_seed=tuning.seed))
    # Bad data and a bad `inner` are errors of the call, not failures of a fold.
    plan_branches(evolve(tuning, grid=None, candidates=tuning.candidates[:1]))
    final = _on_all_rows(tuning, inner)

    # The one candidate tells readers what kind of predictions these are. It is never fitted.
    (procedure,) = only_candidate(tuning.candidates[0].plan)
    undecided = dict.fromkeys(tuning.candidates[0].params)
    job = evolve(tuning, grid=None, candidates=(evolve(procedure, params=undecided),))
    search = _Search(tuning, inner, int(grid) if isinstance(grid, Integral) else None)
    ledger, winners = _open(job), {}
    threads = job.task.plan.spec.engine.releases_gil
    folds = range(len(job.folds))
    for result, winner in dispatch(
        _tune_fold, search, folds, job.control, releases_gil=threads, label="Outer folds"
    ):
        ledger.record(job, result)
        if winner is not None:
            winners[result.fold] = winner
    _finish(job, ledger, winners)
    return job, ledger, Nesting(dict(sorted(winners.items())), final)


def score_winners_on_analysis_rows(job: Job, nesting: Nesting) -> tuple[Job, Ledger]:
    """Refit each outer fold's winner, and score it on the rows that it was given."""
    job = on_analysis_rows(job)
    ledger = _open(job)
    with collecting():
        for fold, winner in nesting.winners.items():
            ledger.record(job, _evaluate_winner(job, winner, fold))
        _finish(job, ledger, nesting.winners)
    return job, ledger


def _on_all_rows(tuning: Job, inner: Inner) -> Job:
    outer = resamples = tuning.resamples
    if outer.ordered and isinstance(inner, Integral):
        # The outer slices already keep the design's gap between fitting and assessing.
        check_count("inner", inner)
    else:
        rows = np.arange(outer.data.height)
        whole = evolve(outer, folds=Folds.from_rows(len(rows), [rows], [rows]), apparent=None)
        with collecting():
            resamples = inner_resamples(whole, 0, inner)
    task, control = evolve(tuning.task, units=resamples.units()), tuning.control
    return make_job(
        task,
        resamples,
        grid=tuning.grid,
        metrics=tuning.metrics,
        seed=tuning.seed,
        control=evolve(control, save_pred=False, extract=None),
    )


def _tune_fold(search: _Search, fold: int) -> tuple[FoldResult, Winner | None]:
    tuned, winner = FoldResult(fold, (0,)), None
    with recording(tuned, [0]):
        with collecting() as notes:
            winner = _choose(search, fold)
        report(Note(item.code, f"While tuning on inner folds: {item.message}") for item in notes)
    if winner is None:
        return tuned, None
    result = _evaluate_winner(search.tuning, winner, fold)
    result.notes.extend(tuned.notes)
    return result, winner


def _choose(search: _Search, fold: int) -> Winner:
    outer = search.tuning
    resamples = inner_resamples(outer.resamples, fold, search.inner)
    task = _narrowed(outer.task, outer.folds.analysis(fold), resamples)
    grid = outer.grid if search.size is None else resolve_grid(task, search.size, outer.seed)
    control = serial(outer.control)
    job = make_job(task, resamples, grid=grid, metrics=outer.metrics[:1], control=control)
    ledger = run_job(job)
    best = best_candidate(job, ledger, 0)
    assert job.grid is not None
    return Winner(job.candidates[best], job.grid[best], float(summarise(job, ledger).mean[best, 0]))


def _narrowed(task: Task, rows: Ints, resamples: Resamples) -> Task:
    """The task on some rows. Reading it afresh could change its mode or its classes."""
    return evolve(
        task,
        frame=resamples.data,
        truth=gather(task.truth, rows),
        y=task.y[rows],
        trials=None if task.trials is None else task.trials[rows],
        weights=None if task.weights is None else task.weights[rows],
        usable=task.usable[rows],
        units=resamples.units(),
    )


def _evaluate_winner(job: Job, winner: Winner, fold: int) -> FoldResult:
    job = evolve(job, grid=None, candidates=(winner.candidate,))
    return evaluate_fold(job, plain_branches(job, [0]), fold, [0])


def _open(job: Job) -> Ledger:
    return Ledger.open(evolve(job, control=evolve(job.control, save_pred=True)))


def _finish(job: Job, ledger: Ledger, winners: Mapping[int, Winner]) -> None:
    ledger.thresholds = ledger.thresholds.copy()
    for fold, winner in winners.items():
        ledger.thresholds[0, fold] = threshold_of(winner.candidate.plan.spec)
    if not job.pooled:
        score_folds(job, ledger, range(len(job.folds)))
    close(job, ledger)

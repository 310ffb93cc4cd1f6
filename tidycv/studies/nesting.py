"""Nested tuning: each outer fold chooses a candidate from its own analysis rows alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing
from numbers import Integral
from typing import TypeAlias, TypeVar

import numpy as np
from attrs import evolve, frozen

from tidycv.arguments import check_count
from tidycv.arrays import Ints
from tidycv.evaluation.branches import Branch, check_data, plain_branches, plan_branches
from tidycv.evaluation.candidates import Candidate, only_candidate
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.fold import evaluate_fold, recording
from tidycv.evaluation.interruption import keeping
from tidycv.evaluation.job import Job, make_job
from tidycv.evaluation.ledger import FoldResult, Ledger
from tidycv.evaluation.run import close, close_early, run_job
from tidycv.evaluation.scoring import score_folds
from tidycv.evaluation.summary import summarise
from tidycv.fitting.predicting import threshold_of
from tidycv.fitting.task import Task
from tidycv.folds import Folds
from tidycv.frames import gather
from tidycv.notes import Note, collecting, report
from tidycv.resampling import Resamples, inner_resamples
from tidycv.studies.ranking import best_candidate
from tidycv.studies.refitting import as_part
from tidycv.studies.training_scores import on_analysis_rows
from tidycv.studies.tuning import resolve_grid

Results = TypeVar("Results")
Inner: TypeAlias = int | Callable[..., Resamples]


@frozen(eq=False)
class Winner:
    """The candidate that an outer fold chose, and its mean inner score."""

    candidate: Candidate
    score: float


@frozen(eq=False)
class Nesting:
    """Each outer fold's winner, and the job that tunes in the same way on all the rows."""

    winners: Mapping[int, Winner]
    final: Job


@frozen(eq=False)
class _Search:
    """`size` is the count of candidates, if each fold is to find its own grid.

    `branch` serves every winner, if the candidates all have one preprocessor.
    """

    tuning: Job
    branch: Branch | None
    inner: Inner
    size: int | None


def run_nested(
    kind: Callable[[Job, Ledger, Nesting], Results], tuning: Job, inner: Inner, grid: object
) -> Results:
    """Evaluate the search that `tuning` describes on each of its folds, as one candidate."""
    tuning = evolve(tuning, resamples=evolve(tuning.resamples, run_seed=tuning.seed))
    # Bad data and a bad `inner` are errors of the call, not failures of a fold.
    recipe, branch = tuning.task.plan.recipe, None
    if recipe is not None and recipe.tunables():
        check_data(tuning)
    else:
        branch = evolve(plan_branches(tuning)[0], members=(0,))
    final = _on_all_rows(tuning, inner)

    # The one candidate tells readers what kind of predictions these are. It is never fitted.
    (procedure,) = only_candidate(tuning.candidates[0].plan)
    undecided = dict.fromkeys(tuning.candidates[0].params)
    job = evolve(tuning, tuned=False, candidates=(evolve(procedure, params=undecided),))
    search = _Search(tuning, branch, inner, int(grid) if isinstance(grid, Integral) else None)
    ledger = _open(job)
    winners: dict[int, Winner] = {}

    def results() -> Results:
        return kind(job, ledger, Nesting(dict(sorted(winners.items())), final))

    threads, folds = job.suits_threads(), range(len(job.folds))
    found = dispatch(
        _tune_fold,
        search,
        folds,
        job.control,
        releases_gil=threads,
        label="Outer folds",
        untimed=None if threads else "processes",
    )
    with keeping(lambda: results() if close_early(job, ledger) else None), closing(found):
        for result, winner in found:
            if winner is not None:
                winners[result.fold] = winner
            _record(job, ledger, result, winner)
    _finish(job, ledger)
    return results()


def score_winners_on_analysis_rows(job: Job, nesting: Nesting) -> tuple[Job, Ledger]:
    """Refit each outer fold's winner, and score it on the rows that it was given."""
    job = on_analysis_rows(job)
    ledger = _open(job)
    with collecting():
        for fold, winner in nesting.winners.items():
            _record(job, ledger, _evaluate_winner(job, winner, fold), winner)
        _finish(job, ledger)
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
        grid=tuning.candidates,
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
    result = _evaluate_winner(search.tuning, winner, fold, search.branch)
    result.notes.extend(tuned.notes)
    return result, winner


def _choose(search: _Search, fold: int) -> Winner:
    outer = search.tuning
    resamples = inner_resamples(outer.resamples, fold, search.inner)
    task = _narrowed(outer.task, outer.folds.analysis(fold), resamples)
    grid = outer.candidates if search.size is None else resolve_grid(task, search.size, outer.seed)
    job = make_job(task, resamples, grid=grid, metrics=outer.metrics[:1], control=outer.control)
    ledger = run_job(as_part(job))
    best = best_candidate(job, ledger, 0)
    return Winner(job.candidates[best], float(summarise(job, ledger).mean[best, 0]))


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


def _evaluate_winner(
    job: Job, winner: Winner, fold: int, branch: Branch | None = None
) -> FoldResult:
    job = evolve(job, tuned=False, candidates=(winner.candidate,))
    return evaluate_fold(job, [branch] if branch else plain_branches(job, [0]), fold, [0])


def _open(job: Job) -> Ledger:
    ledger = Ledger.open(job.with_control(save_pred=True))
    return evolve(ledger, thresholds=ledger.thresholds.copy())


def _record(job: Job, ledger: Ledger, result: FoldResult, winner: Winner | None) -> None:
    if winner is not None:
        ledger.thresholds[0, result.fold] = threshold_of(winner.candidate.plan.spec)
    ledger.record(job, result)


def _finish(job: Job, ledger: Ledger) -> None:
    if not job.pooled:
        score_folds(job, ledger, range(len(job.folds)))
    close(job, ledger)

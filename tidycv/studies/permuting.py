"""A resampled score against those that shuffled outcomes get."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl
from attrs import evolve, frozen

from tidycv.arrays import Floats, Ints
from tidycv.errors import FitError, UsageError, counted
from tidycv.evaluation.dispatch import dispatch
from tidycv.evaluation.job import Job
from tidycv.evaluation.run import run_job
from tidycv.evaluation.summary import summarise
from tidycv.fitting.task import Task, bind
from tidycv.folds import Folds
from tidycv.frames import float_series, frame_of, gather
from tidycv.inference.spread import known_mean
from tidycv.notes import collecting, note
from tidycv.resampling.strata import members
from tidycv.seeds import derive_seed
from tidycv.studies.inputs import declared_inputs
from tidycv.studies.refitting import as_part

_SHUFFLE_KEY = 0x5AFF1E
# Scores that differ only by rounding are tied, and a tie counts against the model.
_TIE = 1e-10


@frozen(eq=False)
class Shuffler:
    """Draws, for each row, the row whose outcome it is given.

    `blocks` has a matrix for each size of group, with a group's rows in each of its rows.
    """

    method: str
    n_rows: int
    rows: Ints
    groups: Ints | None = None
    blocks: tuple[Ints, ...] = ()

    @classmethod
    def of(cls, task: Task, ordered: bool) -> Shuffler:
        """The widest shuffle that keeps the dependence between the task's rows."""
        n_rows, rows = task.frame.height, np.flatnonzero(task.usable)
        if ordered or task.units is None:
            return cls("circular shifts" if ordered else "rows shuffled", n_rows, rows)
        _, first, groups = np.unique(task.units[rows], return_index=True, return_inverse=True)
        if np.array_equal(task.y[rows], task.y[rows[first]][groups]):
            return cls("groups shuffled", n_rows, rows, groups, (rows[first],))
        return cls("rows shuffled in groups", n_rows, rows, None, tuple(_blocks(rows, groups)))

    def draw(self, generator: np.random.Generator) -> Ints:
        source, rows = np.arange(self.n_rows), self.rows
        if self.groups is not None:
            source[rows] = generator.permutation(self.blocks[0])[self.groups]
        elif self.blocks:
            for block in self.blocks:
                source[block] = generator.permuted(generator.permutation(block), axis=1)
        elif self.method == "circular shifts":
            source[rows] = np.roll(rows, generator.integers(len(rows)))
        else:
            source[rows] = generator.permutation(rows)
        return source


def permutation_table(job: Job, times: int) -> pl.DataFrame:
    """Test the job's one metric against `times` runs on shuffled outcomes."""
    weights, (metric,) = job.task.plan.weights, job.metrics
    if weights is not None and job.frequency_weights is not None:
        raise UsageError(
            f"permutation_test() shuffles single cases, but {weights.column!r} makes each row "
            "stand for several. Repeat each row by its count, and leave the weights out."
        )
    observed = _score(job.with_control(save_pred=False, extract=None))
    if np.isnan(observed):
        raise UsageError(
            f"{metric.name} is undefined for this model, so it cannot be tested. "
            "Choose another `metric`."
        )
    common = as_part(job), Shuffler.of(job.task, job.resamples.ordered)
    threads, null = job.suits_threads(), np.empty(times)
    for number, score in dispatch(
        _shuffled_score, common, range(times), job.control, releases_gil=threads, label="Shuffles"
    ):
        null[number] = score
    return _table(job, observed, null, common[1].method)


def _table(job: Job, observed: float, null: Floats, method: str) -> pl.DataFrame:
    (metric,) = job.metrics
    if gaps := int(np.isnan(null).sum()):
        note(
            "undefined-metric",
            f"{metric.name} has no value in {gaps:,} of {counted(len(null), 'shuffle')}. Each "
            "counts against the model, so the p-value is too large. Choose another `metric`.",
        )
    worse = metric.loss_of(null) > metric.loss_of(observed) + _TIE * abs(observed)
    return pl.DataFrame(
        [
            pl.Series(".metric", [metric.name]),
            pl.Series(".estimate", [observed]),
            float_series("null_mean", known_mean(null[None])),
            pl.Series("p.value", [(1 + np.count_nonzero(~worse)) / (1 + len(null))]),
            pl.Series("times", [len(null)]),
            pl.Series(".method", [method]),
        ]
    )


def _score(job: Job) -> float:
    return float(summarise(job, run_job(job)).mean[0, 0])


def _shuffled_score(common: tuple[Job, Shuffler], number: int) -> tuple[int, float]:
    job, shuffler = common
    source = shuffler.draw(np.random.default_rng(derive_seed(job.seed, _SHUFFLE_KEY, number)))
    strata, inputs = job.resamples.strata, declared_inputs(job.task, job.task.plan.preprocessor)
    # Folds that were balanced on the true outcome alone would give it an unfair advantage.
    folds = job.folds if strata is None or strata in inputs else _following(job.folds, source)
    with collecting():
        try:
            return number, _score(evolve(job, task=_shuffled(job.task, source), folds=folds))
        except FitError:
            return number, np.nan


def _shuffled(task: Task, source: Ints) -> Task:
    recipe = task.plan.recipe
    if recipe is None:
        trials = None if task.trials is None else task.trials[source]
        return evolve(task, truth=gather(task.truth, source), y=task.y[source], trials=trials)
    columns = [gather(c, source) if c.name == recipe.outcome else c for c in task.frame]
    return bind(task.plan, frame_of(columns), task.units)


def _following(folds: Folds, source: Ints) -> Folds:
    """Folds in which each row stands where the source of its outcome stood."""

    def moved(rows: Ints) -> Ints:
        return np.repeat(np.arange(len(source)), np.bincount(rows, minlength=len(source))[source])

    analysis = None if folds.kept is None else [moved(rows) for rows in folds.kept]
    assessment = [moved(folds.assessment(fold)) for fold in range(len(folds))]
    return Folds.from_rows(folds.n_rows, assessment, analysis)


def _blocks(rows: Ints, groups: Ints) -> Iterator[Ints]:
    by_size: dict[int, list[Ints]] = {}
    for positions in members(groups):
        by_size.setdefault(len(positions), []).append(rows[positions])
    return (np.array(same) for same in by_size.values())

"""A resampling job: tidycv's side, the spellings of its peer, and when the two agree."""

from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import evolve, frozen

import tidycv as tc
from tests.benchmarks.data import Data


def vfold(v=10, **options):
    return partial(tc.vfold_cv, v=v, seed=1, **options)


TEN_FOLDS = vfold()
_FEWER_SPLITS = {"v": 4, "repeats": 1, "times": 5}


def formula(spec, text="y ~ ."):
    return lambda frame: tc.workflow(text, spec)


def recipe(steps, spec):
    return lambda frame: tc.workflow(steps(tc.recipe("y ~ .", frame)), spec)


@frozen
class Job:
    """`workflow` and the partial `folds` take the frame. `grid` has one parameter, ascending.

    Mean scores must agree within `tolerance`, for every metric and candidate. Where the sides draw
    their own random numbers (`random`), it widens with the root of the rows for tiny data. Where
    their candidates differ in meaning (`best_only`), each metric's best value is compared.
    `run` replaces `fit_resamples` or `tune_grid`, and `rival` is False where the other side is a
    yardstick that does not do the same job in another library.
    """

    name: str
    data: Data
    workflow: Callable
    peers: list
    folds: Callable = TEN_FOLDS
    grid: dict | None = None
    tolerance: float = 1e-6
    random: bool = False
    best_only: bool = False
    run: Callable | None = None
    target: float = 1
    rival: bool = True
    memory: bool = False
    r: str | None = None

    def ours(self, frame, **options):
        """All that is timed on tidycv's side: frame in, table of metrics out."""
        workflow, folds = self.workflow(frame), self.folds(frame)
        if self.run:
            return self.run(workflow, folds)
        if self.grid:
            return workflow.tune_grid(folds, grid=self.grid, **options).collect_metrics()
        return workflow.fit_resamples(folds, **options).collect_metrics()

    def scores(self, table):
        """Each metric's mean for each candidate, in the order of the grid."""
        table = table.sort(
            name for name in (*(self.grid or ()), "wflow_id", ".metric") if name in table
        )
        return {metric: part["mean"].to_numpy() for (metric,), part in table.group_by(".metric")}

    def gap(self, ours, theirs):
        """The largest difference in the scores that the peer gives, or None if it gives none."""
        gaps = []
        for metric, values in theirs.items():
            sides = np.array([ours[metric], np.atleast_1d(values)])
            if self.best_only:
                sides = sides.min(1) if metric in ("rmse", "brier_class") else sides.max(1)
            gaps.append(np.abs(sides[0] - sides[1]).max())
        return float(np.max(gaps)) if gaps else None

    def tiny(self):
        """The same job on few rows and few splits."""
        data, given = self.data.tiny(), self.folds.keywords
        fewer = {name: min(given[name], n) for name, n in _FEWER_SPLITS.items() if name in given}
        widening = 2 * (self.data.rows / data.rows) ** 0.5 if self.random else 1
        folds = partial(self.folds, **fewer)
        return evolve(self, data=data, folds=folds, tolerance=self.tolerance * widening)

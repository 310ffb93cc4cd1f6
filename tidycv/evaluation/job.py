"""A run's inputs, all checked before any fitting starts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve, frozen

from tidycv import metrics as builtin
from tidycv.arguments import check_type
from tidycv.arrays import Floats
from tidycv.engines.contract import Engine
from tidycv.errors import UsageError
from tidycv.evaluation.candidates import Candidate, grid_candidates, only_candidate
from tidycv.evaluation.control import Control
from tidycv.fitting.plan import Plan
from tidycv.fitting.predicting import gives_probabilities
from tidycv.fitting.task import Task, bind
from tidycv.folds import Folds
from tidycv.metrics import Metric, MetricsLike, as_metrics
from tidycv.resampling import Resamples
from tidycv.seeds import Seed, as_integer_seed, derive_seed


@frozen(eq=False)
class Job:
    """`tuned` says that the candidates come from a grid.

    `folds` are those of `resamples`, unless a study scores other rows. With `pooled`, metrics
    come from all held-out rows together, because each fold has only one.
    """

    task: Task
    resamples: Resamples
    folds: Folds
    tuned: bool
    candidates: tuple[Candidate, ...]
    metrics: tuple[Metric, ...]
    seed: int
    control: Control
    pooled: bool

    @property
    def engine(self) -> Engine:
        return self.task.plan.spec.engine

    def suits_threads(self, *, plain: bool = False) -> bool:
        """Whether a fold, or else a `plain` fit, spends most of its time outside Python's lock."""
        cells, shortcuts = math.prod(self.task.shape), self.takes_shortcuts and not plain
        return self.engine.suits_threads(cells, self.task.outcome.mode, shortcuts=shortcuts)

    @cached_property
    def roundings(self) -> Floats:
        """Each candidate's `Engine.rounding`."""
        engine, mode = self.engine, self.task.outcome.mode
        return np.array([engine.rounding(each.plan.spec.args, mode) for each in self.candidates])

    @property
    def crosses_folds(self) -> bool:
        """Whether the engine has a shortcut across folds."""
        return type(self.engine).cross_predict is not Engine.cross_predict

    @property
    def takes_shortcuts(self) -> bool:
        """An `extract` function needs each fold's own plain fit."""
        return self.control.shortcuts and self.control.extract is None

    @property
    def frequency_weights(self) -> Floats | None:
        """The case weights, if they count rows."""
        weights = self.task.plan.weights
        return self.task.weights if weights is not None and weights.kind == "frequency" else None

    def with_control(self, **changes: Any) -> Job:
        return evolve(self, control=evolve(self.control, **changes))

    def fold_seed(self, fold: int) -> int:
        return derive_seed(self.seed, fold)


def bind_to_resamples(plan: Plan, resamples: Resamples) -> Task:
    """The task of fitting `plan` to the data behind `resamples`."""
    check_type("resamples", resamples, Resamples, "made by vfold_cv(), bootstraps() or the like")
    return bind(plan, resamples.data, resamples.units())


def run_seed(resamples: Resamples, seed: Seed) -> int:
    """The user's seed or, by default, one that follows from the resamples."""
    return resamples.run_seed if seed is None else as_integer_seed(seed)


def make_job(
    task: Task,
    resamples: Resamples,
    *,
    grid: pl.DataFrame | tuple[Candidate, ...] | None = None,
    metrics: MetricsLike | None = None,
    seed: Seed = None,
    control: Control | None = None,
) -> Job:
    """Check every candidate and metric against the task."""
    control = Control() if control is None else control
    check_type("control", control, Control, "made by control_resamples()")
    if isinstance(grid, pl.DataFrame):
        candidates = grid_candidates(task.plan, grid)
    else:
        candidates = grid or only_candidate(task.plan)
    for candidate in candidates:
        candidate.plan.spec.engine.check(candidate.plan.spec.args, task.outcome.mode)
    if task.plan.spec.threshold is not None and not (
        task.outcome.classes and has_probabilities(candidates)
    ):
        raise UsageError("A threshold needs probabilities, which this model does not give.")
    folds = resamples.folds
    pooled = resamples.design == "loo" or 1 < len(folds) == len(folds.held_out)
    chosen = choose_metrics(metrics, task, candidates, pooled)
    integer = run_seed(resamples, seed)
    return Job(
        task, resamples, folds, grid is not None, candidates, chosen, integer, control, pooled
    )


def has_probabilities(candidates: Sequence[Candidate]) -> bool:
    """Whether every candidate gives real class probabilities."""
    return all(gives_probabilities(candidate.plan.spec) for candidate in candidates)


def choose_metrics(
    metrics: MetricsLike | None, task: Task, candidates: Sequence[Candidate], pooled: bool
) -> tuple[Metric, ...]:
    """The defaults, or the user's metrics if each suits the outcome and the model."""
    outcome = task.outcome
    probabilities = bool(outcome.classes) and has_probabilities(candidates)
    if metrics is None:
        if not outcome.classes:
            return builtin.rmse, builtin.rsq
        defaults = builtin.accuracy, builtin.brier_class, builtin.roc_auc
        return defaults[: 1 if not probabilities else 2 if pooled else 3]
    chosen = as_metrics(metrics)
    for metric in chosen:
        if (metric.kind == "numeric") == bool(outcome.classes):
            example = "accuracy or roc_auc" if outcome.classes else "rmse or mae"
            raise UsageError(
                f"{metric.name} does not suit a {outcome.mode} of {outcome.name!r}. "
                f"Use a metric such as {example}, or change the model's mode."
            )
        if metric.kind == "prob" and not probabilities:
            raise UsageError(
                f"{metric.name} needs probabilities, which this model does not give. "
                "Use a metric of classes, such as accuracy."
            )
        metric.estimator_for(len(outcome.classes))
        if metric.needs_event(len(outcome.classes)):
            outcome.require_event(metric.name)
    if task.plan.weights is not None and task.plan.weights.kind == "frequency":
        return tuple(metric.for_frequency_weights() for metric in chosen)
    return chosen

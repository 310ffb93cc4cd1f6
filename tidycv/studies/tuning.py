"""A tuning job from a grid, which may be only a count of candidates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import polars as pl

from tidycv.arguments import check_count
from tidycv.errors import UsageError
from tidycv.evaluation.control import Control
from tidycv.evaluation.job import Job, bind_to_resamples, make_job, run_seed
from tidycv.fitting.plan import Plan
from tidycv.fitting.task import Task
from tidycv.fitting.training import engine_seed, learn_encoding
from tidycv.metrics import MetricsLike
from tidycv.notes import collecting
from tidycv.parameters import (
    Parameter,
    Tunable,
    Tune,
    as_grid,
    default_parameter,
    grid_space_filling,
    parameter,
)
from tidycv.parameters.tables import check_size
from tidycv.resampling import Resamples
from tidycv.seeds import Seed

Grid: TypeAlias = int | Mapping[str, Any] | pl.DataFrame


def tuning_job(
    plan: Plan,
    resamples: Resamples,
    *,
    grid: Grid,
    metrics: MetricsLike | None = None,
    seed: Seed = None,
    control: Control | None = None,
) -> Job:
    """The job of evaluating every candidate in `grid`."""
    task = bind_to_resamples(plan, resamples)
    integer = run_seed(resamples, seed)
    table = resolve_grid(task, grid, integer)
    return make_job(task, resamples, grid=table, metrics=metrics, seed=integer, control=control)


def resolve_grid(task: Task, grid: Grid, seed: int) -> pl.DataFrame:
    """A frame of candidates. For a count, the ranges may depend on the task's rows."""
    tunables = task.plan.tunables()
    if not tunables:
        raise UsageError(
            "Nothing is marked for tuning. Set an argument to tune(), or use fit_resamples()."
        )
    if isinstance(grid, Integral):
        size = check_count("grid", grid)
        check_size(size)
        grid = grid_space_filling(*_ranges(task, tunables, size, seed), size=size, seed=seed)
    return as_grid(grid, tunables)


def _ranges(task: Task, tunables: Sequence[Tunable], size: int, seed: int) -> list[Parameter]:
    plan, ranges = task.plan, {}
    if plan.recipe is not None:
        columns = len(plan.recipe.columns_with_role("predictor"))
        ranges = {t.id: default_parameter(t, columns) for t in plan.recipe.tunables()}
    if not plan.spec.tunables():
        return list(ranges.values())
    if ranges:
        plan = plan.finalize(grid_space_filling(*ranges.values(), size=3).row(0, named=True))
    fixed = {name: value for name, value in plan.spec.args.items() if not isinstance(value, Tune)}
    with collecting():
        data = learn_encoding(task, plan.preprocessor, None, seed, check=True).fitted_data()
        for tunable in plan.spec.tunables():
            ranges[tunable.id] = default_parameter(tunable, len(data.names))
            values = plan.spec.engine.suggest(
                tunable.argument, data, fixed, size, engine_seed(seed)
            )
            if values is not None:
                ranges[tunable.id] = parameter(tunable.id, values=sorted(values))
    return [ranges[tunable.id] for tunable in tunables]

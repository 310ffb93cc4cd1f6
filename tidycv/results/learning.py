"""Learning curves: the table and its plot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from tidycv import plots
from tidycv.evaluation.branches import plan_branches
from tidycv.evaluation.job import Job
from tidycv.frames import FrameLike, as_frame, require_columns
from tidycv.notes import collecting, report
from tidycv.results.uncertainty.intervals import Intervals
from tidycv.studies.learning import Sizes, entry_orders, run_stage, subsets_of, target_sizes

if TYPE_CHECKING:
    from plotnine import ggplot

_COLUMNS = ("rows", ".metric", ".set", "mean", ".lower", ".upper")


def learning_table(job: Job, sizes: Sizes) -> pl.DataFrame:
    """Mean scores and their intervals, by size, set and metric."""
    targets, branches, orders = target_sizes(job, sizes), plan_branches(job), entry_orders(job)
    found, seen = [], set()
    with collecting() as notes:
        for target in targets:
            subsets = subsets_of(job, orders, target)
            # Whole groups can make two sizes the same.
            if (lengths := tuple(map(len, subsets))) in seen:
                continue
            seen.add(lengths)
            stage = run_stage(job, branches, subsets)
            for name, run in stage.runs.items():
                for metric, *values, _, _ in Intervals(*run).conf_int().iter_rows():
                    found.append((stage.rows, metric, name, *values))
    report(notes)
    types = (pl.Int64, pl.String, pl.String, pl.Float64, pl.Float64, pl.Float64)
    return pl.DataFrame(found, schema=list(zip(_COLUMNS, types, strict=True)), orient="row")


def plot_learning_curve(table: FrameLike) -> ggplot:
    """Draw the table that a workflow's `learning_curve()` gives.

    A wide gap between the two lines is overfitting. A held-out line that is still improving at
    the right says that more rows would help.

    Examples
    --------
    >>> import tidycv as tc
    >>> model = tc.workflow("Fertility ~ Education", tc.linear_reg())
    >>> table = model.learning_curve(tc.vfold_cv(tc.datasets.swiss(), v=4, seed=1))
    >>> tc.plot_learning_curve(table).labels.title
    'Learning curve'
    """
    frame = as_frame(table, "table")
    require_columns(frame.columns, _COLUMNS, "plot_learning_curve()")
    return plots.plot_learning(frame)

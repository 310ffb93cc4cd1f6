"""Runs that every way of working in parallel must reproduce, and a way to start a script."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

import tidycv as tc
from tests.support import quietly


def sample(rows=300, columns=4):
    """One row has a level of its own and one a missing value, so that runs leave notes."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, columns))
    y = x[:, 0] + x[:, 1] * x[:, 2] + generator.normal(size=rows)
    x[5, 1] = np.nan
    group = ["lonely", *generator.choice(["a", "b", "c"], rows - 1)]
    frame = pl.DataFrame(x, schema=[f"x{index}" for index in range(columns)])
    return frame.with_columns(group=pl.Series(group), y=y)


DATA = sample()
FOLDS = tc.vfold_cv(DATA, v=6, seed=1)
TREE = tc.workflow("y ~ .", tc.decision_tree(cost_complexity=tc.tune()))
GRID = {"cost_complexity": [0.001, 0.01, 0.1]}


def forest(**control):
    flow = tc.workflow("y ~ .", tc.rand_forest(trees=5))
    return flow.fit_resamples(FOLDS, control=tc.control_resamples(**control))


def tree_grid(**control):
    return TREE.tune_grid(FOLDS, grid=GRID, control=tc.control_resamples(**control))


def wide_recipe(**control):
    """Large enough that BLAS would split its sums between threads."""
    data = sample(4000, 40)
    steps = tc.recipe("y ~ .", data).step_impute_mean("x1")
    steps = steps.step_normalize(tc.all_numeric_predictors()).step_pca(tc.starts_with("x"))
    settings = tc.control_resamples(extract=lambda fit: fit.tidy()["estimate"][1], **control)
    folds = tc.vfold_cv(data, v=3, seed=1)
    return tc.workflow(steps, tc.linear_reg()).fit_resamples(folds, control=settings)


def nested(**control):
    return TREE.tune_nested(FOLDS, inner=3, grid=GRID, control=tc.control_resamples(**control))


def mapped(**control):
    models = {"tree": tc.decision_tree(), "forest": tc.rand_forest(trees=3)}
    flows = tc.workflow_set({"all": "y ~ .", "some": "y ~ x0 + x2"}, models)
    return flows.workflow_map(resamples=FOLDS, control=tc.control_resamples(**control))


RUNS = [forest, tree_grid, wide_recipe, nested, mapped]


def findings(run, **control):
    """All that a run found, as plain values that are equal only if every bit is."""
    with quietly():
        results = run(**control)
    tables = []
    for each in results.values() if run is mapped else [results]:
        tables += [each.collect_metrics(False), each.collect_predictions(), each.collect_notes()]
        if run is wide_recipe:
            tables.append(each.collect_extracts())
    return [table.rows() for table in tables]


def start_script(folder, source, *arguments, **options):
    """Run a script with no `__main__` guard, in a process group of its own."""
    path = folder / "script.py"
    path.write_text(source, encoding="utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen(
        [sys.executable, str(path), *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(Path(tc.__file__).parents[1])},
        text=True,
        start_new_session=True,
        **pipes,
    )


def stopping_after(fits, **control):
    calls = count()

    def extract(_):
        if next(calls) == fits:
            raise KeyboardInterrupt

    return tc.control_resamples(n_jobs=1, extract=extract, **control)

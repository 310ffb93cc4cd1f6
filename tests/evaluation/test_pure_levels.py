"""Folds in which some levels have one outcome get the predictions and notes of the plain loop."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tidycv as tc
from tests.support import quietly
from tidycv.engines.linear import GlmEngine

WEIGHTS = ["frequency", "sampling"]
TERMS = ["g + a + b", "a + g + offset(b / 2)", "a + b + I(a - b) + g", "a + g * I(w > 1)"]
RESAMPLERS = [
    lambda data: tc.vfold_cv(data, v=4, repeats=2, seed=1),
    lambda data: tc.bootstraps(data, times=4, seed=1),
    lambda data: tc.mc_cv(data, times=3, seed=1),
    lambda data: tc.rolling_origin(data, initial=len(data) // 2, assess=40, skip=len(data) // 7),
]


def frame(rng, rows, levels, pure, is_logit, share=0.03):
    """The levels in `pure` have no events. Some rows lack a predictor, and some have no weight."""
    x = rng.normal(size=(rows, 2))
    codes = rng.choice(np.setdiff1d(np.arange(levels), pure), rows)
    rare = rng.random(rows) < share * len(pure)
    codes[rare] = rng.choice(pure, rare.sum())
    eta = x @ [0.7, -0.4]
    y = rng.random(rows) < 1 / (1 + np.exp(-eta)) if is_logit else rng.poisson(np.exp(eta))
    x[rng.random(rows) < 0.01, 1] = np.nan
    columns = {"a": x[:, 0], "b": x[:, 1], "g": [f"g{code:02}" for code in codes]}
    return pl.DataFrame(columns | {"w": rng.integers(0, 4, rows), "y": (y * ~rare).astype(int)})


def workflow_of(kind, data, spec):
    if kind == "recipe":
        steps = tc.recipe("y ~ a + b + g", data).step_dummy("g")
        return tc.workflow(steps.step_normalize(tc.all_numeric_predictors()), spec)
    if kind in WEIGHTS:
        return tc.workflow("y ~ a + b + g", spec).add_case_weights("w", kind)
    return tc.workflow(f"y ~ {kind}", spec)


def run(workflow, folds, **control):
    with quietly():
        return workflow.fit_resamples(folds, control=tc.control_resamples(n_jobs=1, **control))


def assert_same(found, expected):
    assert found.collect_notes().rows() == expected.collect_notes().rows()
    assert found.collect_rows().equals(expected.collect_rows())
    values = [each.collect_predictions() for each in (found, expected)]
    name = ".pred" if ".pred" in values[0].columns else ".pred_1"
    # Relative, so that the pure levels' tiny predictions count too.
    assert_allclose(values[0][name], values[1][name], rtol=1e-6)


@pytest.mark.parametrize("kind", ["recipe", *WEIGHTS, *TERMS])
@pytest.mark.parametrize("seed", range(8))
def test_the_loop_agrees(seed, kind):
    rng, is_logit = np.random.default_rng(seed), bool(seed // 4 % 2)
    rows, levels = [(300, 4), (1200, 7), (4000, 30)][seed % 3]
    data = frame(rng, rows, levels, [[2], [0], [0, 3], [1, 2]][rng.integers(4)], is_logit)
    workflow = workflow_of(kind, data, tc.logistic_reg() if is_logit else tc.poisson_reg())
    folds = RESAMPLERS[seed % 4](data)
    expected = run(workflow, folds, shortcuts=False)
    assert "separation" in expected.collect_notes()["code"]
    assert_same(run(workflow, folds), expected)


@pytest.mark.parametrize(("pure", "share"), [([2], 0.03), ([0, 3], 0.03), ([0], 0.6)])
def test_no_fold_needs_a_fit_of_its_own(pure, share, monkeypatch):
    data = frame(np.random.default_rng(1), 1500, 5, pure, is_logit=True, share=share)
    workflow, folds = tc.workflow("y ~ a + b + g", tc.logistic_reg()), tc.vfold_cv(data, 5, seed=1)
    expected = run(workflow, folds, shortcuts=False)
    monkeypatch.setattr(GlmEngine, "predict_many", None)
    monkeypatch.setattr(GlmEngine, "fit", None)
    assert_same(run(workflow, folds), expected)


def test_pure_levels_that_cross():
    data = frame(np.random.default_rng(3), 2000, 5, [2], is_logit=True, share=0.1)
    data = data.with_columns(h=pl.col("a") > 1.3).with_columns(y=pl.col("y") * ~pl.col("h"))
    workflow, folds = tc.workflow("y ~ b + g + h", tc.logistic_reg()), tc.vfold_cv(data, 3, seed=1)
    assert_same(run(workflow, folds), run(workflow, folds, shortcuts=False))


def test_a_level_that_is_pure_in_one_fold_is_named_there_alone():
    data = frame(np.random.default_rng(2), 1500, 5, [2, 3], is_logit=True).drop_nans()
    first = (pl.col("g") == "g03") & pl.col("g").is_first_distinct()
    data = data.with_columns(y=pl.when(first).then(1).otherwise("y"))
    workflow, folds = tc.workflow("y ~ a + b + g", tc.logistic_reg()), tc.vfold_cv(data, 5, seed=1)
    found = run(workflow, folds)
    assert_same(found, run(workflow, folds, shortcuts=False))
    assert found.collect_notes()["message"].str.contains("gg03").sum() == 1

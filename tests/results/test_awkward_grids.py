"""Grids with a candidate that cannot be fitted, or with values of mixed types."""

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor

import tidycv as tc
from tests.support import quietly

RNG = np.random.default_rng(2)
X, Z = RNG.normal(size=(2, 40))
DATA = pl.DataFrame({"x": X, "z": Z, "y": X + RNG.normal(size=40) / 4})
FOLDS = tc.vfold_cv(DATA, v=4, seed=1)
CURVE = tc.workflow(tc.recipe("y ~ x", DATA).step_poly("x", degree=tc.tune()), tc.linear_reg())
FIRST_FAILS = {"degree": [45, 1]}


def test_nested_tuning_survives_a_first_candidate_that_fails():
    with pytest.warns(tc.TidycvWarning, match="fold-failed.*degree 45"):
        results = CURVE.tune_nested(FOLDS, inner=2, grid=FIRST_FAILS)
    assert results.collect_choices()["degree"].to_list() == [1] * 4


def test_a_race_drops_a_candidate_that_has_no_score():
    with pytest.warns(tc.TidycvWarning, match="fold-failed"):
        race = CURVE.tune_race(FOLDS, grid=FIRST_FAILS).collect_race()
    assert race.select("folds", "dropped", "p.value").rows() == [(3, True, None), (4, False, None)]


@pytest.mark.parametrize("shortcuts", [True, False])
def test_misread_labels_that_only_the_first_candidate_uses_are_not_fitted(shortcuts):
    data = DATA.with_columns(kind=pl.Series(["a", "b"] * 16 + ["A "] * 4 + [None] * 4))
    steps = tc.recipe("y ~ x + kind", data).step_filter_missing(
        tc.all_predictors(), threshold=tc.tune()
    )
    with pytest.warns(tc.TidycvWarning, match="fold-failed.*'kind'"):
        results = tc.workflow(steps, tc.linear_reg()).tune_grid(
            tc.vfold_cv(data, v=2, seed=1),
            grid={"threshold": [0.9, 0.0]},
            metrics="rmse",
            control=tc.control_resamples(shortcuts=shortcuts),
        )
    assert results.collect_metrics()["n"][0] == 0


def test_a_count_and_a_share_of_one_are_different_candidates():
    tree = tc.sklearn_model(DecisionTreeRegressor(), max_features=tc.tune())
    grid = {"max_features": [1, 1.0, "log2"]}
    results = tc.workflow("y ~ x + z", tree).tune_grid(FOLDS, grid=grid, metrics="rmse")
    best = results.select_best()
    assert results.collect_predictions(best)[".config"].unique().equals(best[".config"])
    fit = results.fit_best(parameters={"max_features": 1.0})
    assert fit.extract_fit_engine().max_features_ == 2
    assert len(results.autoplot().data) == 3


def test_an_infinite_score_ranks_last():
    worst = tc.new_metric(
        "worst", lambda y, p: 1.0 if p.std() > 0.1 else np.inf, direction="minimize"
    )
    lasso = tc.workflow("y ~ x + z", tc.linear_reg(penalty=tc.tune()))
    with quietly():
        results = lasso.tune_grid(FOLDS, grid={"penalty": [100, 0.01]}, metrics=worst)
    assert results.select_best()["penalty"][0] == 0.01


def test_a_metric_that_ties_every_threshold_chooses_the_usual_one():
    data = DATA.with_columns(high=pl.col("y") + pl.col("z") > 0)
    flow = tc.workflow("high ~ x", tc.logistic_reg().set_threshold(tc.tune()))
    folds = tc.vfold_cv(data, v=2, strata="high", seed=1)
    results = flow.tune_grid(folds, grid={"threshold": [0.1, 0.45, 0.9]}, metrics="roc_auc")
    assert results.select_best()["threshold"][0] == 0.45


def test_a_candidate_is_named_by_equal_numbers_or_by_a_row_of_any_table():
    results = CURVE.tune_grid(FOLDS, grid={"degree": [1, 2]})
    assert set(results.collect_predictions({"degree": np.float64(2)})["degree"]) == {2}
    assert CURVE.finalize(results.conf_int().row(-1, named=True)).fit(DATA).tidy().height == 3
    with pytest.raises(tc.UsageError, match="must name one candidate"):
        results.collect_predictions({"degree": np.array([1, 2])})

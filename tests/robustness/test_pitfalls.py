"""Small inputs on which other tools give a wrong number, or none."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import tidycv as tc
from tests.robustness.samples import DATA, folds_of, least_squares
from tests.support import quietly


def score(metric, truth, estimate, **arguments):
    frame = pl.DataFrame({"t": truth, "e": estimate, "w": [1, 9, 1, 1, 1, 1][: len(truth)]})
    return metric(frame, truth="t", estimate="e", **arguments)[".estimate"][0]


def test_scores_of_zeros_and_ones_are_of_the_ones():
    truth, scores = [0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]
    assert score(tc.roc_auc, truth, scores) == 1
    assert score(tc.brier_class, truth, scores) == approx(0.025)


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("no", "yes"), ("No", "Yes")])
def test_the_slope_keeps_its_sign_however_the_outcome_is_written(classes):
    data = pl.DataFrame({"y": [classes[i] for i in (0, 0, 1, 0, 1, 1)], "x": range(6)})
    assert tc.logistic_reg().fit("y ~ x", data).tidy()["estimate"][1] == approx(1.214, abs=5e-4)


def test_rare_events_are_spread_over_the_folds():
    data = pl.DataFrame({"y": [1] * 10 + [0] * 190})
    folds = tc.vfold_cv(data, 10, strata="y", seed=1)
    assert [fold.assessment()["y"].sum() for fold in folds] == [1] * 10
    with pytest.warns(tc.TidycvWarning, match="rare-stratum"):
        tc.vfold_cv(data[3:], 10, strata="y", seed=1)


def test_rsq_of_constant_predictions_is_null():
    with pytest.warns(tc.TidycvWarning, match="undefined-metric") as caught:
        assert score(tc.rsq, [1, 2, 3], [2, 2, 2]) is None
    assert len(caught) == 1


def test_n_counts_the_folds_where_a_metric_is_defined():
    data = pl.DataFrame({"x": [2, 2, 2, 1, 5, 3, 4, 7, 9], "y": [1, 2, 3, 1, 6, 2, 5, 6, 8]})
    folds = tc.manual_rset(data, assessment=[[0, 1, 2], [3, 4, 5], [6, 7, 8]])
    with pytest.warns(tc.TidycvWarning, match="undefined-metric"):
        results = tc.workflow("y ~ x", tc.linear_reg()).fit_resamples(folds)
    assert results.collect_metrics()["n"].to_list() == [3, 2]


def test_the_two_r_squareds_of_reversed_predictions():
    assert score(tc.rsq, [1, 2, 3, 4], [4, 3, 2, 1]) == approx(1)
    assert score(tc.rsq_trad, [1, 2, 3, 4], [4, 3, 2, 1]) == approx(-3)


def test_the_later_of_two_equal_columns_is_aliased():
    data = pl.DataFrame({"y": [1, 2, 3, 5], "a": [1, 2, 3, 4], "b": [1, 2, 3, 4]})
    with pytest.warns(tc.TidycvWarning, match="aliased"):
        fit = tc.linear_reg().fit("y ~ a + b", data)
    assert fit.tidy()["estimate"].to_list()[1:] == [approx(1.3), None]
    assert fit.collect_notes()["code"].to_list() == ["aliased"]


def test_quasi_separation_names_its_term():
    data = pl.DataFrame({"y": [0, 1, 0, 1, 1, 1], "x": [0, 0, 0, 0, 1, 1]})
    with pytest.warns(tc.TidycvWarning, match="separation.*'x'"):
        tc.logistic_reg().fit("y ~ x", data)


def test_a_split_that_corrects_no_row_is_pruned():
    data = pl.DataFrame({"x": range(1, 9), "y": [0, 0, 0, 0, 0, 1, 0, 0]})
    spec = tc.decision_tree(min_n=6, cost_complexity=0.01).set_mode("classification")
    with quietly():
        assert spec.fit("y ~ x", data).nodes().height == 1


@pytest.mark.parametrize("dummies", [False, True])
def test_a_level_with_one_row_costs_only_that_row(dummies):
    data = pl.DataFrame({"g": ["a"] * 10 + ["b"] * 10 + ["c"], "y": np.arange(21.0)})
    steps = tc.recipe("y ~ g", data).step_dummy("g") if dummies else "y ~ g"
    with pytest.warns(tc.TidycvWarning, match=r"'g'.*'c' \(1 row\)"):
        results = tc.workflow(steps, tc.linear_reg()).fit_resamples(folds_of(data))
    assert results.collect_metrics()["n"].to_list() == [3, 3]
    assert results.collect_predictions().filter(pl.col(".pred").is_null())[".row"].to_list() == [20]


@pytest.mark.parametrize("gap", [None, float("nan")])
def test_a_missing_predictor_keeps_its_row(gap):
    fit = tc.linear_reg().fit("y ~ x", pl.DataFrame({"x": [0, 1, 2], "y": [0, 3, 3]}))
    predicted = fit.predict(pl.DataFrame({"x": [1.0, gap, 3.0, 4.0]}))[".pred"]
    assert predicted.to_list() == [approx(2), None, approx(5), approx(6.5)]


def test_a_logged_outcome_is_scored_on_its_own_scale():
    workflow = tc.workflow(tc.recipe("y ~ x", DATA).step_log("y"), tc.linear_reg())
    fit, logged = workflow.fit(DATA), np.log(DATA["y"].to_numpy())
    intercept, slope = least_squares(logged, DATA["x"])
    expected = intercept + slope * DATA["x"].to_numpy()
    assert fit.predict(DATA.drop("y"))[".pred"].to_numpy() == approx(expected)
    assert fit.augment(DATA)["y"].to_numpy() == approx(logged)
    held_out = workflow.fit_resamples(folds_of(DATA)).collect_predictions().sort(".row")
    assert held_out["y"].to_numpy() == approx(logged)


def test_weights_reach_the_score():
    assert score(tc.mae, [1, 1], [1, 2], case_weights="w") == approx(0.9)


def test_a_null_model_gets_no_credit_from_leave_one_out():
    with pytest.warns(tc.TidycvWarning, match="undefined-metric"):
        results = tc.workflow("y ~ 1", tc.null_model()).fit_resamples(tc.loo_cv(DATA[:12]))
    assert results.collect_metrics()["mean"][1] is None


def test_formulas_mean_what_they_mean_in_r():
    data = DATA.select("y", age="x", x="w", **{"yield": pl.col("k") + 1})
    fit = tc.linear_reg().fit("y ~ I((age - 50)^2) + I(x^(1/3)) + log(yield)", data)
    columns = (data["age"] - 50) ** 2, np.cbrt(data["x"]), np.log(data["yield"])
    assert fit.tidy()["estimate"].to_numpy() == approx(least_squares(data["y"], *columns))


def test_delong_variance_with_a_tie():
    data = pl.DataFrame({"t": [0, 0, 0, 1, 1, 1], "a": [0.1, 0.4, 0.5, 0.4, 0.7, 0.9], "b": 0.5})
    test = tc.roc_test(data, "t", "a", "b")
    assert test["auc_1"][0] == approx(5 / 6)
    assert test["statistic"][0] == approx((5 / 6 - 1 / 2) / np.sqrt(1 / 27))

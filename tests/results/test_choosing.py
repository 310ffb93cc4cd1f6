"""Choosing a candidate, and what a failure does to the choice."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.base import BaseEstimator, RegressorMixin

import tidycv as tc
from tests.robustness.samples import DATA, folds_of

# Predicting `value` has errors 9, 10 and 11 less `value`: their mean has standard error 0.577.
THREE = pl.DataFrame({"x": [0, 0, 1, 1, 2, 2], "y": [9, 9, 10, 10, 11, 11]})
FOLDS = tc.manual_rset(THREE, assessment=[[0, 1], [2, 3], [4, 5]])


class Constant(RegressorMixin, BaseEstimator):
    """Predicts `value`. Past 9 it cannot be fitted without the rows where x is 0."""

    def __init__(self, value=0):
        self.value = value

    def fit(self, x, y):
        if self.value > 99 or (self.value > 9 and x.min() > 0):
            raise RuntimeError("no luck")
        self.fitted_ = True
        return self

    def predict(self, x):
        return np.full(len(x), float(self.value))


def tune(values, metrics=tc.mae):
    workflow = tc.workflow("y ~ x", tc.sklearn_model(Constant(), value=tc.tune()))
    return workflow.tune_grid(FOLDS, grid={"value": values}, metrics=metrics)


@pytest.fixture(scope="module")
def tuned():
    return tune([4.3, 5.0, 4.0, 4.5, 4.95])


def test_the_summary_is_the_mean_and_its_standard_error(tuned):
    best = tuned.show_best(n=3)
    assert best["value"].to_list() == [5, 4.95, 4.5]
    assert best.select("mean", "n", "std_err").row(0) == approx((5, 3, 1 / np.sqrt(3)))


def test_one_standard_error_takes_the_simplest_within_it(tuned):
    assert tuned.select_by_one_std_err("value")["value"][0] == 4.5
    assert tuned.select_by_one_std_err("-value")["value"][0] == 5


@pytest.mark.parametrize(("limit", "value"), [(0, 5), (2, 4.95), (15, 4.3), (25, 4)])
def test_percent_loss_takes_the_simplest_within_it(tuned, limit, value):
    assert tuned.select_by_pct_loss("value", limit=limit)["value"][0] == value


def test_a_candidate_can_be_named_in_four_ways(tuned):
    row = tuned.select_best()
    for choice in ("best", row, row[".config"][0], {"value": 5}):
        assert set(tuned.collect_predictions(choice)[".pred"]) == {5}
    assert set(tuned.fit_best().predict(THREE)[".pred"]) == {5}
    assert set(tuned.fit_best(parameters={"value": 4}).predict(THREE)[".pred"]) == {4}
    with pytest.raises(tc.UsageError, match="matches 0"):
        tuned.collect_predictions({"value": 7})


@pytest.mark.parametrize(
    ("name", "values", "simplest"),
    [
        ("cost_complexity", [0.8, 0.95, 0.9], 0.95),
        ("min_n", [70, 90, 80], 90),
        ("tree_depth", [29, 28, 30], 28),
    ],
)
def test_ties_go_to_the_simpler_model(name, values, simplest):
    workflow = tc.workflow("y ~ z", tc.decision_tree(**{name: tc.tune()}))
    tuned = workflow.tune_grid(folds_of(DATA), grid={name: values}, metrics=tc.rmse)
    assert tuned.collect_metrics()["mean"].n_unique() == 1
    assert tuned.select_best()[name][0] == simplest


def test_the_direction_of_each_metric_is_known():
    workflow = tc.workflow("y ~ x", tc.nearest_neighbor(neighbors=tc.tune()))
    tuned = workflow.tune_grid(folds_of(DATA), grid={"neighbors": [1, 9, 39]})
    for metric, best in (("rmse", pl.Series.min), ("rsq", pl.Series.max)):
        scores = tuned.collect_metrics().filter(pl.col(".metric") == metric)["mean"]
        assert tuned.show_best(metric)["mean"][0] == best(scores)


def test_a_candidate_that_failed_somewhere_cannot_beat_a_complete_one():
    with pytest.warns(tc.TidycvWarning, match="fold-failed.*no luck"):
        tuned = tune([4, 10, 100])
    assert tuned.show_best().select("value", "mean", "n").rows() == [
        (4, 6, 3),
        (10, 0.5, 2),
        (100, None, 0),
    ]
    assert tuned.select_by_one_std_err("-value")["value"][0] == 4
    assert tuned.collect_notes().filter(code="fold-failed").height == 4


def test_a_run_in_which_everything_fails_raises():
    with pytest.raises(tc.FitError, match="Every fold failed.*no luck"):
        tune([100, 200])


def test_mistaken_choices_are_named(tuned):
    with pytest.raises(tc.UsageError, match="'mae', not 'rmse'"):
        tuned.select_best("rmse")
    with pytest.raises(tc.UsageError, match="metric="):
        tuned.select_by_one_std_err(tc.mae)
    with pytest.raises(tc.UsageError, match="`order`.*'value'"):
        tuned.select_by_pct_loss("depth")


@pytest.mark.parametrize("verb", ["select_best", "select_by_pct_loss", "fit_best"])
def test_a_better_mean_that_null_scores_cost_the_choice_is_noted(verb):
    # At 0.6, only x = 1 is called an event, and the second fold holds out no such row.
    data = pl.DataFrame({"x": [0] * 12 + [1] * 12, "y": [1, 0, 0] * 4 + [1] * 10 + [0] * 2})
    folds = tc.manual_rset(data, assessment=[[0, 1, 12], [3, 4]])
    flow = tc.workflow("y ~ x", tc.logistic_reg().set_event(1).set_threshold(tc.tune()))
    with pytest.warns(tc.TidycvWarning, match="undefined-metric"):
        results = flow.tune_grid(folds, grid={"threshold": [0.1, 0.6]}, metrics=tc.precision)
    assert results.collect_metrics()["mean"].to_list() == approx([(2 / 3 + 1 / 2) / 2, 1])
    with pytest.warns(tc.TidycvWarning, match="passes over 1 candidate with a better mean"):
        getattr(results, verb)()


def test_a_set_says_that_a_failed_fold_is_left_out_only_where_it_failed():
    models = {"frail": tc.sklearn_model(Constant(10)), "firm": tc.sklearn_model(Constant(1))}
    with pytest.warns(tc.TidycvWarning, match="fold-failed"):
        results = tc.workflow_set({"x": "y ~ x"}, models).workflow_map(
            "fit_resamples", resamples=FOLDS, metrics=tc.rmse
        )
    assert "A failed fold is left out only where it failed" in str(results)

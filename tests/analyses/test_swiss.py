"""Swiss fertility under four designs. The figures are caret's, on the rows that caret drew."""

import json

import numpy as np
import pytest

import tidycv as tc
from tests.analyses.figures import assert_shown
from tests.support import shared_path

SWISS = tc.datasets.swiss().drop("province")
MODEL = tc.workflow("Fertility ~ .", tc.linear_reg())
METRICS = tc.metric_set(tc.rmse, tc.rsq, tc.mae)


def caret_rows(name):
    return json.loads(shared_path("splits/swiss.json").read_text())[name]


def test_holdout():
    split = tc.manual_split(SWISS, training=caret_rows("train"))
    table = MODEL.last_fit(split, metrics=METRICS).collect_metrics()
    assert_shown(table[".estimate"], "6.410914 0.5946201 5.651552")


def test_leave_one_out():
    table = MODEL.fit_resamples(tc.loo_cv(SWISS), metrics=METRICS).collect_metrics()
    assert_shown(table["mean"], "7.738618 0.6128307 6.116021")


@pytest.mark.parametrize(
    ("name", "figures"),
    [("folds", "7.126707 0.6863589 6.046966"), ("repeated_folds", "7.304991 0.7211256 6.030067")],
)
def test_ten_folds(name, figures):
    folds = tc.manual_rset(SWISS, assessment=caret_rows(name))
    assert_shown(MODEL.fit_resamples(folds, metrics=METRICS).collect_metrics()["mean"], figures)


def test_chunks_in_time_predict_only_later_rows():
    folds = tc.rolling_origin(SWISS, initial=27, assess=10, skip=9)
    found = MODEL.fit_resamples(folds).collect_predictions()
    x = np.c_[np.ones(47), SWISS.drop("Fertility").to_numpy()]
    y = SWISS["Fertility"].to_numpy()
    expected = [x[n : n + 10] @ np.linalg.lstsq(x[:n], y[:n])[0] for n in (27, 37)]
    np.testing.assert_allclose(found[".pred"], np.concatenate(expected))


def test_the_632_bootstrap_lies_above_the_apparent_error():
    table = MODEL.bootstrap_validate(SWISS, times=50, method=".632", metrics="rmse", seed=1)
    apparent = MODEL.fit(SWISS).augment(SWISS)[".resid"].pow(2).mean() ** 0.5
    assert table["apparent"].item() == pytest.approx(apparent)
    assert table[".estimate"].item() > apparent


def test_picking_predictors_gets_an_independent_estimate():
    steps = tc.recipe("Fertility ~ .", SWISS).step_select_best(tc.all_predictors(), k=tc.tune())
    nested = MODEL.update_recipe(steps).tune_nested(
        tc.vfold_cv(SWISS, v=4, seed=1), inner=3, grid={"k": [1, 3, 5]}
    )
    assert sorted(nested.collect_predictions()[".row"]) == list(range(47))

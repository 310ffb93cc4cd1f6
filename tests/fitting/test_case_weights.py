import numpy as np
import polars as pl
import pytest
from pytest import approx

import tidycv as tc
from tests.robustness.samples import DATA, folds_of

LM = tc.linear_reg()
REPEATED = DATA[np.repeat(np.arange(60), DATA["w"])]


def weighted(steps, kind, spec=LM):
    return tc.workflow(steps, spec).add_case_weights("w", kind)


@pytest.mark.parametrize(
    ("steps", "spec"),
    [
        ("y ~ x + g", LM),
        ("y ~ ns(x, 3)", LM),
        (tc.recipe("y ~ x + z", DATA).step_normalize("x"), LM),
        ("c ~ x + z", tc.logistic_reg()),
    ],
)
def test_frequency_weights_are_repeated_rows(steps, spec):
    found = weighted(steps, "frequency", spec).fit(DATA).tidy(conf_int=True).drop("term")
    expected = tc.workflow(steps, spec).fit(REPEATED).tidy(conf_int=True).drop("term")
    assert found.to_numpy() == approx(expected.to_numpy(), rel=1e-5)


def test_precision_and_sampling_weights_share_estimates_but_not_errors():
    x, y, w = np.column_stack([np.ones(60), DATA["x"]]), DATA["y"].to_numpy(), DATA["w"].to_numpy()
    bread = np.linalg.inv(x.T * w @ x)
    estimates = bread @ (x.T * w @ y)
    residuals = y - x @ estimates
    scores = x * (w * residuals)[:, None]
    variances = {
        "precision": bread * (w @ residuals**2) / 58,
        "sampling": bread @ scores.T @ scores @ bread * 60 / 59,
    }
    for kind, variance in variances.items():
        table = weighted("y ~ x", kind).fit(DATA).tidy()
        assert table["estimate"].to_numpy() == approx(estimates)
        assert table["std.error"].to_numpy() == approx(np.sqrt(variance.diagonal()))


def test_weights_reach_each_fold_s_fit_and_score():
    folds, expected = folds_of(DATA), []
    for fold in folds:
        train, test = fold.analysis(), fold.assessment()
        mean = np.average(train["y"], weights=train["w"])
        expected.append(np.average((test["y"] - mean).abs(), weights=test["w"]))
    results = weighted("y ~ 1", "precision").fit_resamples(folds, metrics=tc.mae)
    assert results.collect_metrics(summarize=False)[".estimate"].to_list() == approx(expected)


@pytest.mark.parametrize("dot", [str, lambda f: tc.recipe(f, DATA.select("y", "x", "w"))])
def test_the_dot_leaves_the_weights_out_and_prediction_does_not_need_them(dot):
    fit = weighted(dot("y ~ ."), "precision").fit(DATA.select("y", "x", "w"))
    assert fit.tidy()["term"].to_list() == ["(Intercept)", "x"]
    assert fit.predict(DATA.select("x")).height == 60


@pytest.mark.parametrize("weight", [0, None])
def test_rows_with_no_weight_are_dropped_and_counted(weight):
    data = DATA.with_columns(w=pl.when(pl.col("k") > 0).then(1).otherwise(weight))
    fit = weighted("y ~ x", "precision").fit(data)
    expected = LM.fit("y ~ x", DATA.filter(pl.col("k") > 0)).tidy()
    assert fit.tidy().drop("term").to_numpy() == approx(expected.drop("term").to_numpy())
    assert "55 used of 60" in repr(fit)


@pytest.mark.parametrize(
    ("weight", "cause"), [(-1, "negative"), (0.5, "whole numbers"), (0, "all zero")]
)
def test_impossible_weights_are_refused(weight, cause):
    with pytest.raises(tc.DataError, match=cause):
        weighted("y ~ x", "frequency").fit(DATA.with_columns(w=weight))


def test_naming_the_weights_in_a_term_does_not_bring_them_into_the_dot():
    fit = weighted("y ~ . + log(w)", "precision").fit(DATA.select("y", "x", "w"))
    assert fit.tidy()["term"].to_list() == ["(Intercept)", "x", "log(w)"]

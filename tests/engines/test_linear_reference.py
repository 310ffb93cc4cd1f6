"""The lm and glm engines against R's answers."""

import pickle
from functools import cache

import numpy as np
import pytest
from attrs import evolve
from numpy.testing import assert_allclose

from tests.support import r_answers
from tidycv.engines.contract import TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.linear import GlmEngine, LmEngine
from tidycv.notes import collecting

R = r_answers("lm_glm")
CASES = R["cases"]
each_case = pytest.mark.parametrize("name", CASES)


def floats(values):
    return None if values is None else np.array(values, dtype=float)


def data_of(case):
    return ModelData(
        x=floats(case["x"]).reshape(len(case["y"]), len(case["names"])),
        names=tuple(case["names"]),
        terms=tuple(case["terms"]),
        intercept=case["intercept"],
        y=floats(case["y"]),
        offset=floats(case.get("offset")),
        trials=floats(case.get("trials")),
        weights=floats(R["weights"]) if "kind" in case else None,
        weight_kind=case.get("kind"),
    )


def fit(case, data):
    if "family" not in case:
        return LmEngine().fit(data, {}, 0)
    return GlmEngine().fit(data, {"family": case["family"], "link": case["link"]}, 0)


@cache
def fitted(name):
    with collecting() as notes:
        model = fit(CASES[name], data_of(CASES[name]))
    return pickle.loads(pickle.dumps(model)), [item.code for item in notes]


def assert_close(name, actual, expected):
    tolerance = 1e-6 if "family" in CASES[name] else 1e-8
    assert_allclose(floats(actual), floats(expected), rtol=tolerance, atol=tolerance / 10)


@each_case
def test_coefficients(name):
    (model, codes), expected = fitted(name), CASES[name]["tidy"]
    table = model.tidy(TidyOptions())
    assert table.columns == list(expected)
    assert table["term"].to_list() == expected["term"]
    for column in table.columns[1:]:
        assert_close(name, table[column].to_list(), expected[column])
    assert table["estimate"].null_count() == expected["estimate"].count(None)
    assert codes == ["aliased"] * (None in expected["estimate"])


@each_case
def test_glance(name):
    table, expected = fitted(name)[0].glance(), CASES[name]["glance"]
    assert table.columns == list(expected)
    assert_close(name, table.row(0), list(expected.values()))


@pytest.mark.parametrize("name", [name for name in CASES if "limits" in CASES[name]])
def test_coefficient_intervals(name):
    case = CASES[name]
    table = fitted(name)[0].tidy(TidyOptions(conf_int=True, conf_level=0.9))
    limits = table.select("conf.low", "conf.high").to_numpy()
    if "family" not in case:
        assert_close(name, limits, case["limits"])
        return
    estimated = table["estimate"].is_not_null().to_numpy()
    assert_close(name, limits[estimated], case["exact_limits"])
    # confint() interpolates, which costs it a small share of the interval's width.
    gaps = np.abs(limits - floats(case["limits"]))[estimated]
    assert (gaps < 1e-3 * np.diff(limits[estimated])).all()


@each_case
def test_predictions(name):
    model, case = fitted(name)[0], CASES[name]
    new = data_of(case).take(np.arange(4))
    assert_close(name, model.predict(new), case["predicted"])
    for kind in {"conf_int", "pred_int"} & set(case):
        assert_close(name, np.column_stack(model.interval(new, kind, 0.9)), case[kind])


@each_case
def test_sandwich_errors(name):
    for key, clusters in (("rows", None), ("clusters", np.array(R["clusters"]))):
        for robust, expected in CASES[name]["sandwich"][key].items():
            table = fitted(name)[0].tidy(TidyOptions(robust=robust, clusters=clusters))
            assert_close(name, table["std.error"].drop_nulls(), expected)


@each_case
def test_diagnostics(name):
    model, case = fitted(name)[0], CASES[name]
    table = model.diagnostics().head(6)
    assert table.columns == list(case["diagnostics"])
    assert_close(name, table.to_numpy().T, list(case["diagnostics"].values()))
    row, rstudent, p, bonferroni = case["outlier"].values()
    assert_close(name, model.outlier_test().row(0), [row, rstudent, p, min(bonferroni or 1, 1)])


@pytest.mark.parametrize("name", [name for name in CASES if "vif" in CASES[name]])
def test_vif(name):
    table, expected = fitted(name)[0].vif(), floats(CASES[name]["vif"])
    assert table["term"].to_list() == list(dict.fromkeys(CASES[name]["terms"]))
    assert_close(name, table.drop("term").to_numpy()[:, : expected.shape[1]], expected)


@each_case
def test_native_results_and_summary(name):
    model, case = fitted(name)[0], CASES[name]
    table, native = model.tidy(TidyOptions()).drop_nulls(), model.native
    assert list(native.params.index) == table["term"].to_list()
    assert_close(name, native.bse, table["std.error"])
    assert_close(name, native.pvalues, table["p.value"])
    assert native.df_resid == case["glance"]["df.residual"]
    if "iterations" in case:
        assert_close(name, native.deviance, case["glance"]["deviance"])
        assert f"Fisher scoring iterations: {case['iterations']}" in map(str, model.summary())


@pytest.mark.parametrize("name", ["lm_precision", "poisson_precision"])
def test_sampling_weights_give_sandwich_errors_on_any_scale(name):
    case, data = CASES[name], data_of(CASES[name])
    model = fit(case, evolve(data, weights=data.weights * 1000, weight_kind="sampling"))
    table = model.tidy(TidyOptions())
    expected = floats(case["sandwich"]["rows"]["HC0"]) * np.sqrt(40 / 39)
    assert_close(name, table["estimate"], case["tidy"]["estimate"])
    assert_close(name, table["std.error"], expected)
    assert_close(name, model.native.bse, expected)
    assert model.glance()["AIC"].item() is None


def test_wald_odds_ratios_and_importance():
    model, expected = fitted("logit")[0], CASES["logit"]["tidy"]
    table = model.tidy(TidyOptions(conf_int=True, conf_method="wald", exponentiate=True))
    estimate, error = floats(expected["estimate"]), floats(expected["std.error"])
    assert_close("logit", table["estimate"], np.exp(estimate))
    assert_close("logit", table["std.error"], error)
    assert_close("logit", table["conf.high"], np.exp(estimate + 1.959963984540054 * error))
    sizes = np.sort(np.abs(expected["statistic"][1:]))[::-1]
    assert_close("logit", model.importance()["importance"], sizes)

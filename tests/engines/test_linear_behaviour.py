"""Notes, errors and small traps of the lm and glm engines."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from tests.support import shared_csv
from tidycv.engines.contract import TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.linear import GlmEngine, LmEngine
from tidycv.errors import DataError, UsageError
from tidycv.notes import collecting

LM, LOGIT, POISSON = LmEngine(), GlmEngine("binomial"), GlmEngine("poisson")


def make(y, columns, **extra):
    x = np.column_stack(list(columns.values())).astype(float)
    extra.setdefault("terms", tuple(columns))
    return ModelData(x=x, names=tuple(columns), y=np.array(y, dtype=float), **extra)


def fit(engine, data, **args):
    with collecting() as notes:
        return engine.fit(data, args, 0), notes


def blamed(engine, data, **args):
    (item,) = fit(engine, data, **args)[1]
    assert item.code == "separation"
    return [name for name in data.names if repr(name) in item.message]


def noise(n, count, seed=0):
    rng = np.random.default_rng(seed)
    return {f"n{i}": rng.normal(size=n) for i in range(count)}


def test_a_later_copy_of_a_column_is_null():
    model, notes = fit(LM, make([1, 2, 3, 5], {"a": [1, 2, 3, 4], "b": [1, 2, 3, 4]}))
    assert model.tidy(TidyOptions())["estimate"].to_list()[1:] == [pytest.approx(1.3), None]
    assert [item.code for item in notes] == ["aliased"]
    with pytest.raises(DataError, match="'b' is infinite"):
        model.vif()


def test_more_columns_than_rows():
    data = make([1, 4, 2], noise(3, 5))
    model, _ = fit(LM, data)
    table = model.tidy(TidyOptions(conf_int=True))
    assert table["estimate"].is_null().to_list() == [False] * 3 + [True] * 3
    assert table["conf.low"].null_count() == 6
    assert model.glance()["sigma"].item() is None
    assert model.diagnostics()[".hat"].to_list() == [1, 1, 1]
    assert_allclose(model.predict(data), data.y)


@pytest.mark.parametrize(("event", "sign"), [(1, 1), (0, -1)])
def test_log_odds_are_the_events_and_probabilities_keep_class_order(event, sign):
    data = make([0, 0, 1, 0, 1, 1], {"x": range(6)}, classes=("no", "yes"), event=event)
    model, notes = fit(LOGIT, data)
    assert model.tidy(TidyOptions())["estimate"][1] == pytest.approx(sign * 1.214, abs=5e-4)
    assert model.predict(data).argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 1]
    assert notes == []


@pytest.mark.parametrize("engine", [LM, LOGIT])
def test_identical_rows_get_identical_predictions(engine):
    data = make(np.arange(200) % 3 == 0, noise(200, 21))
    model, _ = fit(engine, data)
    for copies in (1, 7, 3001):
        rows = data.take(np.full(copies, 5))
        assert set(model.predict(rows)) == {model.predict(data)[5]}


def test_many_rows_far_from_zero_recover_an_exact_line():
    columns = {name: np.round(1024 * v) / 1024 + 2**20 for name, v in noise(40_000, 2).items()}
    model, _ = fit(LM, make(3 + 2 * columns["n0"] - columns["n1"], columns))
    assert_allclose(model.tidy(TidyOptions())["estimate"][1:], [2, -1], rtol=1e-12)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_quasi_separation_names_its_term(link):
    data = make([0, 1, 0, 1, 1, 1], {"x": [0, 0, 0, 0, 1, 1]})
    assert blamed(LOGIT, data, link=link) == ["x"]


def test_only_a_separated_coefficient_has_no_profile_interval():
    model, _ = fit(LOGIT, make([0, 1, 0, 1, 1, 1], {"x": [0, 0, 0, 0, 1, 1]}))
    # The intercept rests on two events in four rows.
    limit = brentq(lambda b: 8 * np.log(np.cosh(b / 2)) - 3.841458820694124, 0, 9)
    high = model.tidy(TidyOptions(conf_int=True))["conf.high"].to_list()
    assert high == [pytest.approx(limit, rel=1e-6), None]


def test_the_affairs_leak_is_named():
    frame = shared_csv("affairs.csv").with_columns(
        pl.col("sex") == "male",
        pl.col("child") == "yes",
        rootAffair=pl.col("nbaffairs").sqrt() // 1,
    )
    data = make(frame["nbaffairs"] > 0, frame.cast(pl.Float64).to_dict())
    assert blamed(LOGIT, data) == ["nbaffairs", "rootAffair"]


@pytest.mark.parametrize(("n", "count"), [(60, 6), (3000, 6), (600, 100)])
def test_separation_by_a_combination_spares_the_innocent(n, count):
    columns = noise(n, count)
    assert blamed(LOGIT, make(columns["n1"] + columns["n4"] > 0.2, columns)) == ["n1", "n4"]


def test_a_wide_model_that_separates_noise_blames_every_term():
    model, _ = fit(LOGIT, make(np.arange(150) % 2, noise(150, 100)))
    assert (model.fit.separation.rows, len(model.fit.separation.culprits)) == (150, 100)


@pytest.mark.parametrize(("level", "names"), [(2, ["gc"]), (0, ["gb", "gc"])])
def test_a_level_with_no_counts(level, names):
    group = np.arange(90) % 3
    y = np.random.default_rng(1).poisson(2, 90) * (group != level)
    columns = noise(90, 1) | {"gb": group == 1, "gc": group == 2}
    assert blamed(POISSON, make(y, columns, terms=("n0", "g", "g"))) == names


def test_an_outcome_that_never_varies():
    (item,) = fit(LOGIT, make(np.zeros(20), noise(20, 2)))[1]
    assert (item.code, "same value" in item.message) == ("separation", True)


@pytest.mark.parametrize("extreme", [1e2, 1e6, 1e9])
def test_strong_effects_and_extreme_rows_are_not_separation(extreme):
    x = np.linspace(-1, 1, 400)
    y = x > 0
    y[[198, 201]] = True, False
    x[-1] = extreme
    assert fit(LOGIT, make(y, {"x": x}))[1] == []


def test_too_few_iterations_and_fractional_counts_are_notes():
    columns = noise(50, 2)
    y = np.random.default_rng(2).poisson(np.exp(columns["n0"]))
    assert [n.code for n in fit(POISSON, make(y, columns), maxit=1)[1]] == ["not-converged"]
    assert [n.code for n in fit(POISSON, make(y / 2, columns))[1]] == ["non-integer-counts"]
    assert fit(POISSON, make(y / 2, columns), family="quasipoisson")[1] == []


@pytest.mark.parametrize(
    ("engine", "y", "extra", "message"),
    [
        (POISSON, [1, -2, 3], {}, "is -2.0 in 1 row"),
        (LOGIT, [0, 1, 2], {"classes": ("a", "b", "c")}, "multinom_reg"),
        (LOGIT, [0, 1, 2], {}, "shares from 0 to 1"),
        (GlmEngine("Gamma"), [0, 1, 2], {}, "values above 0"),
        (POISSON, [0, 1, 1], {"trials": np.ones(3)}, "logistic_reg"),
    ],
)
def test_bad_outcomes(engine, y, extra, message):
    with pytest.raises(DataError, match=message):
        fit(engine, make(y, noise(3, 1), **extra))


@pytest.mark.parametrize(
    ("engine", "args", "message"),
    [
        (LM, {"penalty": 1}, "glmnet"),
        (LOGIT, {"famly": "binomial"}, "Did you mean 'family'"),
        (LOGIT, {"family": "gamma"}, "Did you mean 'Gamma'"),
        (LOGIT, {"link": "sqrt"}, "`link` must be one of"),
        (LOGIT, {"maxit": 0}, "`maxit`"),
        (LOGIT, {"family": "poisson"}, "cannot classify"),
    ],
)
def test_bad_arguments(engine, args, message):
    with pytest.raises(UsageError, match=message):
        engine.check(args, engine.modes[-1])


def test_requests_that_do_not_apply():
    data = make([0, 0, 1, 0, 1, 1], {"x": range(6)})
    model, _ = fit(LOGIT, data)
    with pytest.raises(UsageError, match="conf_int"):
        model.interval(data, "pred_int", 0.95)
    with pytest.raises(DataError, match="at least 2 clusters"):
        model.tidy(TidyOptions(clusters=np.zeros(6, dtype=int)))

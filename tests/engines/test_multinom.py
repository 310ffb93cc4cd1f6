import pickle

import numpy as np
import pytest
from attrs import evolve

from tests.support import r_answers
from tidycv.engines.contract import TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.penalised import MultinomEngine
from tidycv.errors import DataError, FitError, UsageError
from tidycv.notes import collecting

R = r_answers("multinom")
DATA = ModelData(
    x=np.array(R["x"], dtype=float),
    names=tuple("abc"),
    terms=tuple("abc"),
    y=np.array(R["y"], dtype=float),
    classes=tuple("abcd"),
)
WEIGHTS = np.array(R["weights"], dtype=float)
CASES = {
    "plain": DATA,
    "weighted": evolve(DATA, weights=WEIGHTS, weight_kind="frequency"),
    "no_intercept": evolve(DATA, intercept=False),
}


def fit(data):
    return MultinomEngine().fit(data, {}, 0)


def errors(data, **options):
    return fit(data).tidy(TidyOptions(**options))["std.error"].to_numpy()


def with_column(values):
    names = (*DATA.names, "new")
    return evolve(DATA, x=np.column_stack([DATA.x, values]), names=names, terms=names)


@pytest.mark.parametrize("case", CASES)
def test_tables_and_probabilities_match_nnet(case):
    model, expected = fit(CASES[case]), R[case]
    table = model.tidy(TidyOptions(conf_int=True))
    assert table.columns == list(expected["tidy"])
    for name, values in expected["tidy"].items():
        assert table[name].to_list() == pytest.approx(values, abs=2e-6)
    glance = model.glance().row(0, named=True)
    for name in ("edf", "deviance", "AIC"):
        assert glance[name] == pytest.approx(expected[name], rel=1e-9)
    np.testing.assert_allclose(model.predict(DATA)[:10], expected["probabilities"], atol=1e-6)


def test_exponentiating_gives_odds_ratios():
    table = fit(DATA).tidy(TidyOptions(conf_int=True, exponentiate=True))
    for name in ("estimate", "conf.low"):
        np.testing.assert_allclose(table[name], np.exp(R["plain"]["tidy"][name]), rtol=1e-5)


def test_importance_is_the_largest_statistic():
    largest = np.abs(R["plain"]["tidy"]["statistic"]).reshape(3, 4).max(axis=0)[1:]
    expected = dict(zip("abc", largest, strict=True))
    assert dict(fit(DATA).importance().rows()) == pytest.approx(expected, abs=1e-5)


def test_sandwich_errors_match_statsmodels():
    from statsmodels.discrete.discrete_model import MNLogit

    model = MNLogit(DATA.y, np.column_stack([np.ones(150), DATA.x]))
    plain = model.fit(disp=0, cov_type="HC0").bse.T.ravel()
    np.testing.assert_allclose(errors(DATA, robust="HC0"), plain, rtol=1e-6)
    np.testing.assert_allclose(errors(DATA, robust="HC1"), plain * np.sqrt(150 / 138), rtol=1e-6)
    survey = plain * np.sqrt(150 / 149)
    sampled = evolve(DATA, weights=np.full(150, 40.0), weight_kind="sampling")
    np.testing.assert_allclose(errors(sampled), survey, rtol=1e-6)
    twice = np.tile(np.arange(150), 2)
    np.testing.assert_allclose(errors(DATA.take(twice), clusters=twice), survey, rtol=1e-6)


def test_frequency_weights_are_repeated_rows_in_a_sandwich():
    repeated = DATA.take(np.repeat(np.arange(150), R["weights"]))
    np.testing.assert_allclose(
        errors(CASES["weighted"], robust="HC1"), errors(repeated, robust="HC1"), rtol=1e-6
    )


@pytest.mark.parametrize("values", [DATA.x[:, 0] - 2 * DATA.x[:, 2], np.full(150, 0.1)])
def test_an_aliased_column_gets_null_coefficients(values):
    data = with_column(values)
    with collecting() as notes:
        model = fit(data)
    assert [(item.code, "'new'" in item.message) for item in notes] == [("aliased", True)]
    table = model.tidy(TidyOptions())
    assert table.filter(table["term"] == "new")["estimate"].to_list() == [None] * 3
    np.testing.assert_allclose(model.predict(data)[:10], R["plain"]["probabilities"], atol=1e-6)


@pytest.mark.parametrize(
    "values", [DATA.y, DATA.y == 2, (np.arange(150) % 2) * (DATA.y != 1), np.arange(150) == 9]
)
def test_separation_names_the_term(values):
    with collecting() as notes:
        model = fit(with_column(values))
    assert [item.code for item in notes] == ["separation"]
    assert "chiefly by 'new'." in notes[0].message
    assert np.isfinite(model.tidy(TidyOptions())["std.error"].to_numpy()).all()


def test_an_extreme_row_is_not_separation():
    x = DATA.x.copy()
    x[np.flatnonzero(DATA.y == 1)[0], 0] = 500
    with collecting() as notes:
        fit(evolve(DATA, x=x))
    assert notes == []


def test_the_reference_is_the_first_class_with_rows():
    model = fit(evolve(DATA, y=DATA.y + 1, classes=("none", *DATA.classes)))
    expected = np.column_stack([np.zeros(10), R["plain"]["probabilities"]])
    np.testing.assert_allclose(model.predict(DATA)[:10], expected, atol=1e-6)
    assert model.describe()[0] == "Log-odds of each class against 'a'"


@pytest.mark.parametrize("intercept", [True, False])
def test_a_model_without_predictors(intercept):
    data = evolve(DATA.select(np.arange(0)), intercept=intercept)
    model = fit(data)
    expected = np.bincount(R["y"]) / 150 if intercept else np.full(4, 0.25)
    np.testing.assert_allclose(model.predict(data)[0], expected, atol=1e-8)
    assert model.tidy(TidyOptions()).height == 3 * intercept


def test_a_fit_pickles_and_prints():
    model = pickle.loads(pickle.dumps(fit(DATA)))
    assert model.summary()[-1] == f"AIC: {R['plain']['AIC']:.5g}"
    assert "(Intercept)" in repr(model.native)


def test_refusals():
    with pytest.raises(UsageError, match="set_engine\\('glmnet'\\)"):
        MultinomEngine().check({"penalty": 1}, "classification")
    with pytest.raises(UsageError, match="no argument 'decay'"):
        MultinomEngine().check({"decay": 1}, "classification")
    with pytest.raises(FitError, match="only the class 'c'"):
        fit(DATA.take(np.flatnonzero(DATA.y == 2)))
    with pytest.raises(FitError, match="'new' are too large"):
        fit(with_column(DATA.y * 1e200))
    with pytest.raises(UsageError, match="robust='HC0'"):
        errors(DATA, robust="HC3")
    with pytest.raises(DataError, match="at least 2 clusters"):
        errors(DATA, clusters=np.zeros(150, dtype=int))

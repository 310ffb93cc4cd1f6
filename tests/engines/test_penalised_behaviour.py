import pickle

import numpy as np
import pytest
from attrs import evolve

from tests.engines.test_penalised_shortcuts import FAMILIES, simulate
from tidycv.engines.contract import TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.penalised import PenalisedEngine
from tidycv.errors import DataError, FitError, UsageError
from tidycv.notes import collecting


def fit(family, data, penalty=0.05, **args):
    return PenalisedEngine(family).fit(data, {"penalty": penalty, **args}, 0)


def estimates(model, **options):
    return model.tidy(TidyOptions(**options))["estimate"].to_numpy()


def one_column(x, y, **fields):
    x, y = np.array(x, dtype=float), np.array(y, dtype=float)
    return ModelData(x=x[:, None], names=("x",), terms=("x",), y=y, **fields)


def test_the_lasso_shrinks_a_standardised_slope_by_the_penalty():
    model = fit("gaussian", one_column([-2, -2, 2, 2], [0, 2, 6, 8]), 1)
    np.testing.assert_allclose(estimates(model), [4, (3 - 1) / 2])
    assert model.importance().rows() == [("x", pytest.approx(2))]
    assert model.tidy(TidyOptions()).columns == ["term", "estimate", "penalty"]
    assert model.describe()[0] == "Lasso (gaussian), penalty 1, mixture 1: 1 of 1 column kept"


def test_no_penalty_gives_the_logistic_slope_of_the_event():
    data = one_column(range(6), [0, 0, 1, 0, 1, 1], classes=("no", "yes"))
    of_yes, of_no = fit("binomial", data, 0), fit("binomial", evolve(data, event=0), 0)
    assert estimates(of_yes)[1] == pytest.approx(1.214, abs=5e-4)
    assert estimates(of_no, exponentiate=True)[1] == pytest.approx(np.exp(-1.214), abs=5e-4)
    np.testing.assert_allclose(of_no.predict(data), of_yes.predict(data), atol=1e-9)
    assert of_yes.predict(data)[5, 1] > 0.9


def test_separation_is_noted_only_without_a_penalty():
    data = one_column([0, 0, 0, 0, 1, 1], [0, 1, 0, 1, 1, 1], classes=("no", "yes"))
    candidates = [{"penalty": 0}, {"penalty": 1e-10}]
    with collecting() as notes:
        answers = PenalisedEngine("binomial").predict_many(data, data, candidates, 0)
        fit("binomial", data, 1e-10)
        fit("binomial", data, 0)
    assert [item.code for item in notes] == ["separation"]
    assert answers[0] is None
    np.testing.assert_allclose(answers[1][:, 1], [0.5, 0.5, 0.5, 0.5, 1, 1], atol=1e-6)


@pytest.mark.parametrize("mixture", [1, 0.5, 0])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_fit_to_hundreds_of_columns_meets_the_optimality_conditions(family, mixture):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 400)) + rng.normal(size=(60, 1))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = {"gaussian": x[:, 399], "binomial": x[:, 399] > 0, "poisson": rng.poisson(1e3, 60)}[family]
    names = tuple(map(str, range(400)))
    classes = ("a", "b") if family == "binomial" else ()
    data = ModelData(x=x, names=names, terms=names, y=y.astype(float), classes=classes)
    model = fit(family, data, 0.02, mixture=mixture)
    residual = data.y - model.predict(data).reshape(60, -1)[:, -1]
    slopes = estimates(model)[1:]
    pull = x.T @ residual / 60 - 0.02 * (1 - mixture) * slopes
    assert residual.mean() == pytest.approx(0, abs=1e-5)
    np.testing.assert_allclose(
        pull[slopes != 0], 0.02 * mixture * np.sign(slopes[slopes != 0]), atol=1e-5
    )
    assert np.abs(pull).max() <= 0.02 * mixture + 1e-5


@pytest.mark.parametrize("family", FAMILIES)
def test_frequency_weights_are_repeated_rows(family):
    data, copies = simulate(family, "plain"), np.arange(90) % 3 + 1
    weighted = fit(family, evolve(data, weights=copies * 1.0, weight_kind="frequency"))
    repeated = fit(family, data.take(np.repeat(np.arange(90), copies)))
    np.testing.assert_allclose(weighted.predict(data), repeated.predict(data), atol=1e-6)
    assert weighted.glance().row(0) == pytest.approx(repeated.glance().row(0))


@pytest.mark.parametrize("family", FAMILIES)
def test_without_predictors_every_row_gets_the_mean(family):
    data = simulate(family, "plain").select(np.arange(0))
    mean = np.bincount(data.y.astype(int)) / 90 if data.classes else data.y.mean()
    model = fit(family, data)
    np.testing.assert_allclose(model.predict(data)[0], mean, atol=1e-7)
    assert model.importance().height == 0


@pytest.mark.parametrize("family", FAMILIES)
def test_fits_pickle_and_predict_no_rows(family):
    data = simulate(family, "weighted")
    engine = pickle.loads(pickle.dumps(PenalisedEngine(family)))
    model = engine.fit(data, {"penalty": 0.05}, 0)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(data), model.predict(data)
    )
    assert len(model.predict(data.take(np.arange(0)))) == 0
    assert repr(model.native).startswith("Lasso")


def test_a_constant_outcome_or_a_single_row_gives_an_intercept():
    for data in (one_column([1, 2, 3], [0.1, 0.1, 0.1]), one_column([1], [0.1])):
        model = fit("gaussian", data, mixture=0.5)
        assert estimates(model).tolist() == [0.1, 0]
        assert model.glance()["dev.ratio"][0] is None


def test_a_class_without_rows_gets_probability_zero():
    data = simulate("multinomial", "plain")
    data = data.take(np.flatnonzero(data.y != 1))
    model = fit("multinomial", data)
    assert (model.predict(data)[:, 1] == 0).all()
    np.testing.assert_allclose(model.predict(data).sum(axis=1), 1)
    assert model.tidy(TidyOptions())["class"].unique(maintain_order=True).to_list() == list("acd")


@pytest.mark.parametrize(
    ("args", "mode", "words"),
    [
        ({}, "regression", "needs a `penalty`"),
        ({"penalty": -1}, "regression", "at least 0, not -1"),
        ({"penalty": [0.1, 1]}, "regression", "must be a number"),
        ({"penalty": 1, "mixture": 1.5}, "regression", "at most 1"),
        ({"penalty": 1, "mixtur": 1}, "regression", "Did you mean 'mixture'"),
        ({"penalty": 1}, "classification", "logistic_reg"),
    ],
)
def test_bad_arguments_are_refused(args, mode, words):
    with pytest.raises(UsageError, match=words):
        PenalisedEngine("gaussian").check(args, mode)


@pytest.mark.parametrize(
    ("family", "data", "error", "words"),
    [
        ("poisson", one_column([1, 2], [1, -2]), DataError, "has -2"),
        ("poisson", one_column([1, 2], [0, 0]), FitError, "0 in every row"),
        (
            "binomial",
            one_column([1, 2], [1, 1], classes=("a", "b")),
            FitError,
            "only the class 'b'",
        ),
        ("binomial", one_column([1, 2], [0, 2], classes=tuple("abc")), DataError, "multinom_reg"),
        ("gaussian", one_column([1e200, 2], [0, 1]), FitError, "'x' are too large"),
        ("poisson", one_column([1e200, 2], [0, 1]), FitError, "'x' are too large"),
        (
            "multinomial",
            one_column([1, 2], [0, 1], classes=("a", "b"), offset=np.ones(2)),
            UsageError,
            "no offset",
        ),
    ],
)
def test_unsuitable_data_is_refused(family, data, error, words):
    with pytest.raises(error, match=words):
        fit(family, data)


def test_intervals_are_refused():
    with pytest.raises(UsageError, match="no standard errors"):
        estimates(fit("gaussian", simulate("gaussian", "plain")), conf_int=True)


@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_on_more_columns_than_rows_equals_its_closed_form(intercept):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 400)), rng.normal(size=40)
    x[:, 0] += 1e7
    names = tuple(map(str, range(400)))
    data = ModelData(x=x, names=names, terms=names, y=y, intercept=intercept)
    model = PenalisedEngine("gaussian").fit(data, {"penalty": 0.5, "mixture": 0}, 0)
    level = y.mean() * intercept
    u, d, _ = np.linalg.svd((x - x.mean(axis=0) * intercept) / x.std(axis=0), full_matrices=False)
    ridge = 40 * 0.5 / np.sqrt(np.mean((y - level) ** 2))
    expected = level + u @ (d**2 / (d**2 + ridge) * (u.T @ (y - level)))
    np.testing.assert_allclose(model.predict(data), expected, atol=1e-6)

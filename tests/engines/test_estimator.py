import math
import pickle

import numpy as np
import pytest
from scipy.linalg.blas import ddot
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR, LinearSVC, NuSVR
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from tests.engines.tree_support import model_data, random_data
from tidycv.engines.estimator import SklearnEngine, mode_of
from tidycv.engines.estimator_kernel import radial_kernel
from tidycv.engines.estimator_radial import RadialEngine
from tidycv.errors import FitError, UsageError
from tidycv.notes import collecting

LINE = model_data([-1, 0, 1], [-2, 0, 2])


def weighted(kind):
    return model_data([0, 1], [0, 10], weights=np.array([1.0, 9.0]), weight_kind=kind)


def test_arguments_are_parameters_and_the_users_estimator_is_untouched():
    ridge = Ridge(alpha=100)
    engine = SklearnEngine(ridge)
    ridge.set_params(fit_intercept=False)
    model = engine.fit(LINE, {"alpha": 2}, 0)
    assert model.predict(LINE) == pytest.approx([-1, 0, 1])  # The slope is 4 / (2 + alpha).
    assert model.native.fit_intercept
    assert ridge.alpha == engine.estimator.alpha == 100
    assert not hasattr(ridge, "coef_")


def test_nested_parameters_follow_a_replaced_step():
    step = Ridge()
    engine = SklearnEngine(make_pipeline(FunctionTransformer(), LinearRegression()))
    model = engine.fit(LINE, {"linearregression__alpha": 2, "linearregression": step}, 0)
    assert model.predict(LINE) == pytest.approx([-1, 0, 1])
    assert step.alpha == 1


def test_only_an_unset_random_state_gets_the_seed():
    engine = SklearnEngine(make_pipeline(ExtraTreeRegressor()))
    assert engine.fit(LINE, {}, 2**32 + 5).native[0].random_state == 5
    assert engine.fit(LINE, {"extratreeregressor__random_state": 1}, 5).native[0].random_state == 1


def test_automatic_early_stopping_is_turned_off():
    engine = SklearnEngine(HistGradientBoostingRegressor(max_iter=1))
    assert engine.fit(LINE, {}, 0).native.early_stopping is False


def test_probabilities_have_a_column_for_every_class():
    data = model_data([1, 2, 3, 4], [0, 2, 2, 2], classes=("a", "b", "c"))
    engine = SklearnEngine(DummyClassifier())
    assert engine.gives_probabilities({})
    model = engine.fit(data, {}, 0)
    assert model.predict(data).tolist() == [[0.25, 0, 0.75]] * 4
    assert model.predict(data.take(np.arange(0))).shape == (0, 3)


def test_a_classifier_without_probabilities_marks_its_class():
    data = model_data([-2, -1, 1, 2], [2, 2, 0, 0], classes=("a", "b", "c"))
    engine = SklearnEngine(LinearSVC())
    assert not engine.gives_probabilities({})
    assert engine.fit(data, {}, 0).predict(data).tolist() == [[0, 0, 1]] * 2 + [[1, 0, 0]] * 2


@pytest.mark.parametrize(
    "classes, key", [(("b", "a"), "a"), (("1", "0"), 0), (("FALSE", "TRUE"), True)]
)
def test_class_weights_are_named_by_level(classes, key):
    data = model_data([0, 0], [0, 1], classes=classes)
    engine = SklearnEngine(LogisticRegression(class_weight={key: 3}, tol=1e-10))
    assert engine.fit(data, {}, 0).predict(data)[0] == pytest.approx([0.25, 0.75])
    with pytest.raises(UsageError, match="`class_weight` names 'z'"):
        engine.fit(data, {"class_weight": {"z": 3}}, 0)


@pytest.mark.parametrize("kind", ["frequency", "precision", "sampling"])
@pytest.mark.parametrize(
    "estimator", [DummyRegressor(), make_pipeline(StandardScaler(), DummyRegressor())]
)
def test_weights_reach_the_fit(estimator, kind):
    assert SklearnEngine(estimator).fit(weighted(kind), {}, 0).predict(LINE).tolist() == [9] * 3


def test_an_estimator_without_weights_takes_only_repeated_rows():
    engine = SklearnEngine(KNeighborsRegressor(10))
    assert engine.fit(weighted("frequency"), {}, 0).predict(LINE).tolist() == [9] * 3
    with pytest.raises(UsageError, match="KNeighborsRegressor cannot take these case weights"):
        engine.fit(weighted("sampling"), {}, 0)


def test_rows_are_not_repeated_for_an_estimator_that_holds_some_out():
    model = SklearnEngine(RidgeCV(store_cv_results=True)).fit(weighted("frequency"), {}, 0)
    assert len(model.native.cv_results_) == 2


@pytest.mark.parametrize(
    "estimator, keeps",
    [
        (Ridge(), False),
        (DecisionTreeRegressor(), True),
        (make_pipeline(StandardScaler(), Ridge()), False),
        (make_pipeline(StandardScaler(), "passthrough", DecisionTreeRegressor()), True),
        (make_pipeline(StandardScaler(), SimpleImputer(), Ridge()), True),
    ],
)
def test_missing_predictors_are_kept_where_the_estimator_takes_them(estimator, keeps):
    engine, data = SklearnEngine(estimator), random_data(0, "value", missing=keeps)
    assert engine.keeps_missing is keeps
    assert np.isfinite(engine.fit(data, {}, 0).predict(data)).all()


def test_an_estimator_that_works_in_place_leaves_the_data_alone():
    data = model_data([1, 2, 6], [1, 2, 3])
    engine = SklearnEngine(make_pipeline(StandardScaler(copy=False), Ridge(copy_X=False)))
    engine.fit(data, {}, 0).predict(data)
    assert data.x.ravel().tolist() == [1, 2, 6]


@pytest.mark.parametrize(
    "estimator",
    [
        *(Ridge(), Lasso(0.01), ElasticNet(0.01), LinearRegression(fit_intercept=False)),
        *(SVR(), SVR(gamma=3.0), SVR(epsilon=1e3), SVR(kernel="poly"), NuSVR(gamma="auto")),
    ],
    ids=repr,
)
@pytest.mark.parametrize("columns", [[0], [0, 1, 4]])
def test_values_are_the_estimators_own(estimator, columns):
    train, new = (random_data(seed, "value", 300).select(np.array(columns)) for seed in (1, 2))
    model = SklearnEngine(estimator).fit(train, {}, 0)
    np.testing.assert_allclose(model.predict(new), model.native.predict(new.x), atol=1e-11)
    with pytest.raises(FitError, match="infinity"):
        model.predict(model_data(np.full((1, len(columns)), np.inf)))


@pytest.mark.parametrize("estimator", [SVR(), NuSVR(nu=0.8)], ids=repr)
@pytest.mark.parametrize("kind", [None, "frequency", "sampling"])
@pytest.mark.parametrize("shift", [0, 10])
def test_a_shared_kernel_gives_each_candidate_its_own_fit(estimator, kind, shift):
    rng = np.random.default_rng(shift)
    x, weights = rng.normal(size=(800, 3)), rng.integers(1, 3, 700).astype(float)
    y = np.sin(x).sum(axis=1) + rng.normal(size=800)
    train = model_data(x[:700] + shift, y[:700], weights=kind and weights, weight_kind=kind)
    new, engine = model_data(x[700:] + shift), RadialEngine(estimator)
    shared = [{}, {"C": 10}, {"gamma": "auto"}, {"gamma": 2.0}]
    others = [{"kernel": "linear"}, {"max_iter": 2}]
    found = engine.predict_many(train, new, shared + others, 0)
    for args, values in zip(shared, found, strict=False):
        np.testing.assert_allclose(values, engine.fit(train, args, 0).predict(new), atol=1e-11)
    assert found[len(shared) :] == [None, None]


@pytest.mark.parametrize("estimator", [SVR(), NuSVR(nu=0.02)], ids=repr)
def test_a_fit_with_few_support_vectors_gets_no_kernel(estimator):
    x = np.linspace(-3, 3, 800)
    data = model_data(x, np.sin(x))
    assert RadialEngine(estimator).predict_many(data, data, [{}], 0) == [None]


def test_a_kernel_rounds_as_libsvms_own_does():
    # So far from zero, the order of the sums decides how some entries round.
    x = np.random.default_rng(0).normal(size=(1200, 2)) + 25
    squares = [ddot(row, row) for row in x]
    expected = [
        [math.exp(-(squares[i] + squares[j] - 2 * ddot(x[i], x[j]))) for j in range(i)]
        for i in range(len(x))
    ]
    found = radial_kernel(x, 1.0)[np.tril_indices(len(x), -1)]
    np.testing.assert_array_equal(np.float32(found), np.float32(np.concatenate(expected)))
    assert radial_kernel(x + 1e4, 1.0) is None


def test_warnings_become_notes():
    with collecting() as notes:
        SklearnEngine(LogisticRegression(max_iter=1)).fit(random_data(0, "two"), {}, 0)
    assert {item.code for item in notes} == {"engine-warning"}
    assert any("LogisticRegression warned: lbfgs failed" in item.message for item in notes)


def test_errors_become_fit_errors_with_their_cause():
    with pytest.raises(FitError, match="LogisticRegression could not be fitted") as caught:
        SklearnEngine(LogisticRegression()).fit(
            model_data([1, 2], [0, 0], classes=("a", "b")), {}, 0
        )
    assert isinstance(caught.value.__cause__, ValueError)
    with pytest.raises(FitError, match="KNeighborsRegressor could not predict"):
        SklearnEngine(KNeighborsRegressor(9)).fit(LINE, {}, 0).predict(LINE)


def test_importance_is_the_estimators_own_if_it_has_one():
    assert SklearnEngine(DecisionTreeRegressor()).fit(LINE, {}, 0).importance().rows() == [
        ("x0", 1)
    ]
    with pytest.raises(UsageError, match="permutation_importance"):
        SklearnEngine(Ridge()).fit(LINE, {}, 0).importance()


def test_engine_and_model_pickle_and_print_without_an_address():
    engine = SklearnEngine(make_pipeline(FunctionTransformer(model_data), Ridge()))
    args = {"functiontransformer": "passthrough", "ridge__alpha": 2}
    engine, model = pickle.loads(pickle.dumps((engine, engine.fit(LINE, args, 0))))
    assert model.predict(LINE) == pytest.approx([-1, 0, 1])
    assert "0x" not in repr((engine, model, model.describe()))


def test_the_mode_is_the_estimators():
    assert (mode_of(Ridge()), mode_of(make_pipeline(LinearSVC()))) == (
        "regression",
        "classification",
    )
    with pytest.raises(UsageError, match="Ridge is for regression"):
        SklearnEngine(Ridge()).check({}, "classification")


@pytest.mark.parametrize(
    "estimator, message",
    [(Ridge, r"such as Ridge\(\)"), (KMeans(), "not a KMeans"), ("ridge", "not a str")],
)
def test_only_a_classifier_or_a_regressor_will_do(estimator, message):
    with pytest.raises(UsageError, match=message):
        SklearnEngine(estimator)


@pytest.mark.parametrize(
    "args, message",
    [({"ridge__alhpa": 1}, "Did you mean 'ridge__alpha'"), ({"ridge__alpha": -1}, "'alpha'")],
)
def test_bad_parameters_are_refused_before_fitting(args, message):
    with pytest.raises(UsageError, match=message):
        SklearnEngine(make_pipeline(Ridge())).check(args, "regression")

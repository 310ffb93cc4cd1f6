"""What every engine that is not a linear model must do alike."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from attrs import evolve

from tests.engines.tree_support import OUTCOMES, model_data, random_data, written_out
from tidycv.engines.neighbors import NeighborsEngine
from tidycv.engines.trees import BoostEngine, ForestEngine, TreeEngine
from tidycv.errors import FitError

ENGINES = {
    "tree": (TreeEngine(), {"min_n": 4, "cost_complexity": 0}),
    "forest": (ForestEngine(), {"trees": 5}),
    "boost": (BoostEngine(), {"trees": 3, "tree_depth": 3}),
    "neighbors": (NeighborsEngine(), {}),
}
pytestmark = pytest.mark.parametrize("name", ENGINES)


def fit(name, data):
    engine, args = ENGINES[name]
    engine.check(args, data.mode)
    return engine.fit(data, args, 7)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_order_of_the_rows_does_not_matter(name, outcome):
    missing = ENGINES[name][0].keeps_missing
    data, new = random_data(0, outcome, missing=missing), random_data(1, outcome)
    shuffled = data.take(np.random.default_rng(0).permutation(len(data)))
    np.testing.assert_allclose(
        fit(name, shuffled).predict(new), fit(name, data).predict(new), 1e-12
    )


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_order_of_the_columns_does_not_matter(name, outcome):
    data, order = random_data(0, outcome), np.array([3, 0, 4, 2, 1])
    new = model_data(np.random.default_rng(0).integers(0, 5, (50, 5)))
    reordered = fit(name, data.select(order)).predict(new.select(order))
    np.testing.assert_allclose(reordered, fit(name, data).predict(new), 1e-12)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_frequency_weights_are_repeated_rows(name, outcome):
    data, new = random_data(0, outcome, weight_kind="frequency"), random_data(1, outcome)
    expected = fit(name, written_out(data)).predict(new)
    np.testing.assert_allclose(fit(name, data).predict(new), expected, 1e-12)


def test_other_weights_pull_the_prediction(name):
    weights = np.tile([1.0, 9.0], 100)
    data = model_data(np.zeros(200), np.tile([0, 1], 100), weights=weights, weight_kind="sampling")
    assert fit(name, data).predict(data)[0] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("shift, scale", [(2.0**40, 1), (0, 2.0**-60), (0, 2.0**200)])
def test_a_columns_units_do_not_matter(name, shift, scale):
    data, new = random_data(0, "value").select(np.arange(3)), random_data(1, "value")
    new = new.select(np.arange(3))
    moved = fit(name, evolve(data, x=shift + scale * data.x))
    expected = fit(name, data).predict(new)
    np.testing.assert_allclose(moved.predict(evolve(new, x=shift + scale * new.x)), expected, 1e-9)


@pytest.mark.parametrize("seen", [(0, 2), (1, 2), (1,)])
def test_a_class_without_rows_keeps_its_column(name, seen):
    data = random_data(0, "three")
    data = data.take(np.flatnonzero(np.isin(data.y, seen)))
    probabilities = fit(name, data).predict(data)
    assert tuple(np.flatnonzero(probabilities.any(axis=0))) == seen
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == data.y).mean() > 0.75


@pytest.mark.parametrize("outcome, shape", [("value", (0,)), ("two", (0, 2))])
def test_no_new_rows_give_no_predictions(name, outcome, shape):
    data = random_data(0, outcome)
    assert fit(name, data).predict(data.take(np.arange(0))).shape == shape


def test_a_column_without_information_is_harmless(name):
    filler = np.nan if ENGINES[name][0].keeps_missing else 0.1
    x = np.column_stack([np.repeat([0, 1], 30), np.full(60, filler), np.full(60, 1e300)])
    predictions = fit(name, model_data(x, x[:, 0])).predict(model_data([[0, 5, 5], [1, 5, 5]]))
    assert predictions[0] < 0.3 < 0.7 < predictions[1]


def test_no_predictors_is_a_clear_error(name):
    data = model_data(np.empty((9, 0)), np.arange(9))
    assert ENGINES[name][0].predict_many(data, data, [{}], 0) == [None]
    with pytest.raises(FitError, match="at least one predictor.*null_model"):
        fit(name, data)


def test_models_pickle_and_print_without_an_address(name):
    data = random_data(0, "two")
    model = fit(name, data)
    engine, copy = pickle.loads(pickle.dumps((ENGINES[name][0], model)))
    np.testing.assert_array_equal(copy.predict(data), model.predict(data))
    assert engine == ENGINES[name][0]
    assert "0x" not in repr((engine, model, model.summary()))


def test_threads_give_the_same_answer_and_leave_the_data_alone(name):
    data = random_data(0, "value")
    data.x.flags.writeable = data.y.flags.writeable = False
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda _: fit(name, data).predict(data), range(3)))
    np.testing.assert_array_equal(answers, [fit(name, data).predict(data)] * 3)

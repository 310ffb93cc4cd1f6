import numpy as np
import pytest
from attrs import evolve

from tests.engines.tree_support import (
    OUTCOMES,
    assert_shortcut_is_exact,
    model_data,
    native_predictions,
    random_data,
    stored_data,
)
from tests.support import r_answers
from tidycv.engines.trees import ForestEngine
from tidycv.errors import UsageError
from tidycv.notes import collecting

ENGINE = ForestEngine()


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_predictions_and_importance_are_close_to_rangers(outcome):
    """The bootstrap draws differ, so the two forests agree only up to their own noise."""
    stored, ranger = r_answers("rpart"), r_answers("ranger")[outcome]
    model = ENGINE.fit(stored_data(stored["train"], outcome), {}, 0)
    assert model.describe() == (f"500 trees, mtry {ranger['mtry']}, min_n {ranger['min_n']}",)
    gap = model.predict(stored_data(stored["new"], outcome)) - ranger["predictions"]
    assert np.abs(gap).mean() < 0.05 * np.std(ranger["predictions"])
    assert dict(model.importance().rows()) == pytest.approx(ranger["importance"], rel=0.15)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("seed, weight_kind", list(enumerate([None, "frequency", "sampling"])))
def test_fewer_trees_from_the_largest_forest_are_what_fitting_gives(seed, weight_kind, outcome):
    train = random_data(seed, outcome, missing=seed == 1, weight_kind=weight_kind)
    candidates = [{"trees": n, **rest} for n in (3, 1, 6.0) for rest in ({}, {"mtry": 4})]
    assert_shortcut_is_exact(ENGINE, train, random_data(9, outcome, missing=True), candidates)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_native_is_the_same_forest_on_the_users_columns(outcome):
    data = random_data(0, outcome, missing=True).select(np.array([3, 0, 2, 1]))
    model = ENGINE.fit(data, {"trees": 6}, 0)
    assert len(model.native.estimators_) == model.native.n_estimators == 6
    np.testing.assert_allclose(native_predictions(model, data), model.predict(data), atol=1e-12)


def test_the_seed_matters():
    data = random_data(0, "value")
    first, second = (ENGINE.fit(data, {"trees": 2}, seed).predict(data) for seed in (0, 2**63))
    assert (first != second).any()


def test_an_outlier_does_not_blur_the_other_values():
    data = model_data([-1e30, *range(100)], [0] * 51 + [1] * 50)
    model = ENGINE.fit(data, {"trees": 10}, 0)
    assert model.predict(model_data([10, 90, 1e300])) == pytest.approx([0, 1, 1], abs=1e-12)


def test_the_outcomes_units_do_not_matter():
    data = model_data(np.repeat([0, 1], 30), np.repeat([0, 1], 30))
    model = ENGINE.fit(evolve(data, y=1e-20 * data.y), {"trees": 3}, 0)
    np.testing.assert_allclose(model.predict(data) * 1e20, data.y, atol=1e-12)


def test_engine_arguments_reach_the_trees():
    args = {"trees": 2, "max_depth": 2, "max_samples": 0.5, "importance": "impurity"}
    ENGINE.check(args, "regression")
    tree = ENGINE.fit(random_data(0, "value"), args, 0).native.estimators_[0].tree_
    assert (tree.max_depth, tree.weighted_n_node_samples[0]) == (2, 60)


def test_too_large_an_mtry_is_lowered_with_a_note_of_its_own():
    data = random_data(0, "value")
    with collecting() as notes:
        answers = ENGINE.predict_many(data, data, [{"trees": 2, "mtry": m} for m in (5, 9)], 0)
        assert (answers[1], notes) == (None, [])
        lowered = ENGINE.fit(data, {"trees": 2, "mtry": 9}, 0)
    assert [item.code for item in notes] == ["argument-lowered"]
    np.testing.assert_array_equal(lowered.predict(data), answers[0])


def test_suggested_mtry_spans_the_columns():
    data = random_data(0, "value")
    assert ENGINE.suggest("mtry", data, {}, 3, 0) == [1, 3, 5]
    assert ENGINE.suggest("mtry", data, {}, 30, 0) == [1, 2, 3, 4, 5]
    assert ENGINE.suggest("trees", data, {}, 3, 0) is None


@pytest.mark.parametrize("args", [{"trees": 0}, {"mtry": 0.5}, {"n_jobs": 2}, {"max_samples": 2}])
def test_bad_arguments_are_refused(args):
    with pytest.raises(UsageError, match=next(iter(args))):
        ENGINE.check(args, "regression")

import pickle

import numpy as np
import pytest
from attrs import evolve

from tests.engines.tree_support import OUTCOMES, model_data, random_data
from tidycv.engines.contract import Setting, TidyOptions
from tidycv.engines.null import NullEngine
from tidycv.errors import UsageError
from tidycv.folds import Folds

ENGINE = NullEngine()
ROWS = np.arange(30)
DESIGNS = {
    "v-fold": Folds.from_rows(30, [ROWS[start::4] for start in range(4)]),
    "leave-one-out": Folds(30, ROWS, np.arange(31)),
    "bootstrap": Folds.from_rows(30, [ROWS[20:], ROWS[:3]], [ROWS % 20, 3 + ROWS // 2]),
}


def test_the_weighted_mean_needs_no_predictors():
    data = model_data(np.empty((2, 0)), [0, 10], weights=np.array([1.0, 9.0]))
    model = pickle.loads(pickle.dumps(ENGINE.fit(data, {}, 0)))
    assert model.predict(data).tolist() == [9, 9]
    assert model.tidy(TidyOptions()).rows() == [("(Intercept)", 9)]


def test_class_shares_include_a_class_without_rows():
    data = model_data([np.nan] * 4, [0, 1, 1, 1], classes=("a", "b", "c"))
    model = ENGINE.fit(data, {}, 0)
    assert model.predict(data).tolist() == [[0.25, 0.75, 0]] * 4
    assert model.describe()[0].rows() == [("a", 0.25), ("b", 0.75), ("c", 0)]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("weighted", [False, True])
def test_all_folds_at_once_give_what_fitting_gives(design, outcome, weighted):
    data, folds = random_data(0, outcome, 30, weight_kind="sampling"), DESIGNS[design]
    weights = np.where(ROWS % 7, data.weights, 0) if weighted else np.ones(30)
    y = np.where(weights > 0, data.y, np.nan)
    data = evolve(data, y=y, weights=weights if weighted else None)
    answer = ENGINE.cross_predict(data, folds, [Setting({}), Setting({})])
    assert answer.vouched.tolist() == [[True] * len(folds)] * 2
    for fold in range(len(folds)):
        rows = folds.analysis(fold)
        model = ENGINE.fit(data.take(rows[weights[rows] > 0]), {}, 0)
        expected = model.predict(data.take(folds.assessment(fold)))
        np.testing.assert_allclose(answer.values[1, folds.span(fold)], expected, 1e-12, strict=True)


def test_a_fold_with_no_weight_left_is_not_vouched_for():
    data = model_data([0, 0, 0], [1, 2, 3], weights=np.array([0.0, 1.0, 0.0]))
    answer = ENGINE.cross_predict(data, Folds(3, np.arange(3), np.arange(4)), [Setting({})])
    assert answer.vouched.tolist() == [[True, False, True]]


def test_arguments_and_intervals_are_refused():
    with pytest.raises(UsageError, match="no argument 'penalty'. It takes none"):
        ENGINE.check({"penalty": 1}, "regression")
    with pytest.raises(UsageError, match="estimates only"):
        ENGINE.fit(model_data([1], [1]), {}, 0).tidy(TidyOptions(conf_int=True))

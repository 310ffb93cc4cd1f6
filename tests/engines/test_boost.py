import pickle

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from tests.engines.tree_support import (
    OUTCOMES,
    assert_shortcut_is_exact,
    model_data,
    native_predictions,
    random_data,
)
from tidycv.engines.trees import BoostEngine, boost_grower
from tidycv.engines.trees.boost import _node_arrays
from tidycv.engines.trees.booster import fit_booster
from tidycv.errors import UsageError

ENGINE = BoostEngine()


def test_each_tree_closes_a_fixed_share_of_the_gap():
    data = model_data(np.repeat([0, 1], 9), np.repeat([-1, 1], 9))
    # A leaf of 9 rows under a penalty of 1 takes 9/10 of its mean residual, times the rate of 0.3.
    expected = data.y * (1 - (1 - 0.3 * 9 / 10) ** 15)
    np.testing.assert_allclose(ENGINE.fit(data, {}, 0).predict(data), expected, rtol=1e-6)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("seed, weight_kind", list(enumerate([None, "sampling"])))
def test_fewer_trees_from_the_largest_fit_are_what_fitting_gives(seed, weight_kind, outcome):
    train = random_data(seed, outcome, missing=seed == 0, weight_kind=weight_kind)
    candidates = [{"trees": n, "tree_depth": 2, "mtry": m} for n in (3, 1) for m in (2, 5)]
    assert_shortcut_is_exact(ENGINE, train, random_data(9, outcome, missing=True), candidates)


def test_large_data_is_not_split_behind_the_users_back():
    x = np.arange(10_500) % 7
    native = ENGINE.fit(model_data(x, x), {"trees": 2}, 0).native
    assert not native.do_early_stopping_
    assert native.n_iter_ == 2


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_native_takes_the_users_columns_on_any_number_of_threads(outcome):
    data = random_data(0, outcome).select(np.array([4, 0, 1]))
    with threadpool_limits(2, user_api="openmp"):
        model = ENGINE.fit(data, {"trees": 2, "tree_depth": 3}, 0)
    with threadpool_limits(1, user_api="openmp"):
        again = ENGINE.fit(data, {"trees": 2, "tree_depth": 3}, 0)
        np.testing.assert_array_equal(native_predictions(again, data), model.predict(data))


def test_importance_is_each_terms_share_of_the_gain():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5)
    data = model_data(x, x @ [1, 3], names=("weak", "a strong one"))
    model = ENGINE.fit(data, {"trees": 1, "l2_regularization": 0}, 0)
    assert dict(model.importance().rows()) == pytest.approx({"a strong one": 0.9, "weak": 0.1})


@pytest.mark.parametrize(
    "args, message",
    [
        ({"loss_reduction": 0.1}, "cannot take `loss_reduction`"),
        ({"early_stopping": True}, "tune `trees` instead"),
        ({"learn_rate": 0}, "`learn_rate` must be a number that is above 0"),
        ({"max_bins": 256}, "at most 255"),
        ({"learning_rate": 0.1}, "Did you mean 'learn_rate'"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(UsageError, match=message):
        ENGINE.check(args, "regression")


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(
    ("rows", "weights"),
    [(2, None), (200, None), (1020, None), (3000, None), (510, [1, 2]), (600, [0.3, 1, 2.71])],
)
@pytest.mark.parametrize(
    "limits", [{}, {"max_leaf_nodes": None, "max_depth": 4, "max_features": 0.5}]
)
def test_bins_and_records_are_scikit_learns_own(outcome, rows, weights, limits):
    weights = weights and np.resize(weights, rows).astype(float)
    data = random_data(rows, outcome, rows, missing=rows > 2)
    noise = np.random.default_rng(0).normal(size=(4, rows))
    noise[0, 1::7] = np.nan
    shapes = [noise[0], noise[1].clip(0), 1 + noise[2] * 1e-14, noise[3], np.ones(rows)]
    x, y = np.column_stack([data.x, *shapes]), data.y
    kind = HistGradientBoostingClassifier if data.classes else HistGradientBoostingRegressor
    ours, theirs = (
        kind(max_iter=4, min_samples_leaf=2, random_state=0, **limits) for _ in range(2)
    )
    with threadpool_limits(1):
        # The plain fit is only for a version that has changed.
        ours.fit = None
        fit_booster(ours, x, y, weights)
        theirs.fit(x, y, weights)
    for own, other in zip(_node_arrays(ours), _node_arrays(theirs), strict=True):
        assert walked(own) == walked(other)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(x), theirs.predict(x))


def walked(nodes, at=0):
    """A tree's records, whatever order they are stored in."""
    # Some versions keep the empty bins between equal edges.
    names = [name for name in nodes.dtype.names if name not in ("bin_threshold", "left", "right")]
    below = () if nodes["is_leaf"][at] else (nodes["left"][at], nodes["right"][at])
    return nodes[names][at].tolist(), [walked(nodes, child) for child in below]


def test_a_version_that_grows_trees_otherwise_gets_its_plain_fit(monkeypatch):
    data = random_data(0, OUTCOMES[0])
    lean = BoostEngine().fit(data, {}, 0).predict(data)
    monkeypatch.setattr(boost_grower, "_FIELDS", ())
    np.testing.assert_array_equal(BoostEngine().fit(data, {}, 0).predict(data), lean)

"""Trees on merged copies of rows, held to scikit-learn's on the rows written out."""

import attrs
import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.engines.tree_support import OUTCOMES, model_data, random_data, written_out
from tidycv.engines.trees import TreeEngine, builder, copies, dividing

ENGINE = TreeEngine()


@pytest.fixture(autouse=True)
def any_size_is_merged(monkeypatch):
    monkeypatch.setattr(copies, "_FEWEST_CELLS", 0)


def counted_rows(seed, rows=600):
    """Measures, a rating and a rare indicator, on float32's grid, each row up to nine times."""
    rng = np.random.default_rng(seed)
    x = np.column_stack(
        [rng.normal(size=(rows, 3)), rng.integers(0, 5, rows), rng.random(rows) < 0.05]
    )
    x = x.astype(np.float32).astype(float)
    y = x @ rng.normal(size=5) + rng.normal(size=rows)
    x[:, :2][rng.random((rows, 2)) < [0, 0.01, 0.3][seed % 3]] = np.nan
    counts = rng.integers(1, 10, rows).astype(float)
    return model_data(x, y, weights=counts, weight_kind="frequency")


def plain_tree(kind, data, min_n, **params):
    rows = written_out(data)
    assert copies.arrange(rows).copies.sum() == len(rows)
    tree = kind(min_samples_split=min_n, min_samples_leaf=round(min_n / 3), **params)
    return tree.fit(rows.x, rows.y)


@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_limits_count_copies(monkeypatch, seed, public):
    if public:
        monkeypatch.setattr(builder, "_build", None)
    data, min_n = counted_rows(seed), [6, 20, 45, 150][seed % 4]
    model = ENGINE.fit(data, {"cost_complexity": 0, "min_n": min_n}, 0)
    plain = plain_tree(DecisionTreeRegressor, data, min_n, max_depth=30)
    np.testing.assert_allclose(model.predict(data), plain.predict(data.x), atol=1e-10)
    assert sorted(model.tree.count) == sorted(plain.tree_.n_node_samples)


@pytest.mark.parametrize("seed", range(12))
def test_a_new_gap_goes_where_it_would_among_the_copies(seed):
    data = counted_rows(seed)
    model = ENGINE.fit(data, {"cost_complexity": 0, "min_n": 300}, 0)
    plain = plain_tree(DecisionTreeRegressor, data, 300).tree_
    splits = plain.children_left >= 0
    np.testing.assert_array_equal(model.tree.count, plain.n_node_samples)
    np.testing.assert_array_equal(model.tree.missing_left[splits], plain.missing_go_to_left[splits])


def test_entropy_counts_copies():
    data = counted_rows(0)
    data = attrs.evolve(data, y=1.0 * (data.y > 0), classes=("a", "b"))
    args = {"cost_complexity": 0, "min_n": 300, "criterion": "entropy"}
    plain = plain_tree(DecisionTreeClassifier, data, 300, criterion="entropy")
    found = ENGINE.fit(data, args, 0).predict(data)
    np.testing.assert_array_equal(found.argmax(axis=1), plain.predict(data.x))


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("seed", range(6))
def test_weights_and_shuffled_copies_break_ties_alike(seed, outcome):
    data = random_data(seed, outcome, rows=400, missing=seed % 2, weight_kind="frequency")
    rows = written_out(data)
    rows = rows.take(np.random.default_rng(seed).permutation(len(rows)))
    one, other = (ENGINE.fit(each, {"cost_complexity": 0, "min_n": 6}, 0) for each in (data, rows))
    assert one.nodes().equals(other.nodes())


@pytest.mark.parametrize("seed", range(24))
def test_a_sweep_counts_copies(monkeypatch, seed):
    monkeypatch.setattr(dividing, "_FEWEST_CELLS", 0)
    monkeypatch.setattr(dividing, "_NODE_COST", 0)
    monkeypatch.setattr(dividing, "repays_a_tree", lambda *_: seed % 5)
    monkeypatch.setattr(dividing, "ties_are_rare", lambda *_: True)
    train, new = counted_rows(seed), counted_rows(seed + 1)
    args = {"cost_complexity": [0, 0.002][seed // 12], "min_n": [6, 20, 90, 400][seed % 4]}
    (found,) = ENGINE.predict_many(train, new, [args], 0)
    np.testing.assert_allclose(found, ENGINE.fit(train, args, 0).predict(new), atol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_even_halves_can_be_too_small(criterion):
    counts = np.array([20.0, 20.0])
    data = model_data([0, 1], [0, 1], classes=("a", "b"), weights=counts, weight_kind="frequency")
    args = {"criterion": criterion, "min_n": 2}
    sizes = [len(ENGINE.fit(data, args | {"min_samples_leaf": n}, 0).tree) for n in (20, 21)]
    assert sizes == [3, 1]


def test_a_table_of_millions_needs_no_rows_written_out():
    counts = np.array([3e8, 1e8, 1e8, 4e8])
    data = model_data(
        [0, 0, 1, 1], [0, 1, 0, 1], classes=("a", "b"), weights=counts, weight_kind="frequency"
    )
    model = ENGINE.fit(data, {}, 0)
    np.testing.assert_allclose(model.predict(data)[:, 1], [0.25, 0.25, 0.8, 0.8])
    assert model.glance()["nobs"][0] == 900_000_000

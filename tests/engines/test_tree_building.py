import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from tests.engines.tree_support import OUTCOMES, model_data, random_data
from tidycv.engines.trees import ForestEngine, TreeEngine, builder, stages
from tidycv.engines.trees.inputs import in_order


@pytest.mark.parametrize("size", [5, 1024, 3000])
def test_lines_are_sorted_to_their_last_bit(size):
    noise = np.random.default_rng(size).normal(size=size)
    gaps = np.where(noise > 0.5, np.nan, noise)
    lines = np.array([noise, noise * 1e-14 - 1, noise.round(), gaps, -gaps, noise * 1e-320])
    ordered, order = in_order(lines)
    np.testing.assert_array_equal(ordered, np.sort(lines))
    np.testing.assert_array_equal(lines.take(order), ordered)
    np.testing.assert_array_equal(np.sort(order).ravel(), np.arange(lines.size))


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize(("engine", "args"), [(TreeEngine(), {}), (ForestEngine(), {"trees": 5})])
def test_the_builder_grows_what_the_estimator_grows(monkeypatch, engine, args, missing, outcome):
    data = random_data(1, outcome, missing=missing, weight_kind="sampling")
    with monkeypatch.context() as patch:
        patch.setattr(builder, "new_tree", None)
        direct = engine.fit(data, args, 0).predict(data)
    # To call this raises a TypeError, as a changed signature would.
    monkeypatch.setattr(builder, "_build", None)
    np.testing.assert_array_equal(engine.fit(data, args, 0).predict(data), direct)


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("depth", [3, 7, 30])
def test_stages_grow_the_tree_of_one_fit(monkeypatch, missing, weighted, depth):
    rng = np.random.default_rng(depth)
    levels, numbers = rng.geometric(0.06, 4000) % 80, rng.normal(size=(4000, 2))
    y = numbers.sum(axis=1) + 2 * np.sin(levels) + rng.normal(size=4000)
    numbers[missing & (rng.random(numbers.shape) < 0.1)] = np.nan
    x = np.column_stack([numbers, levels[:, None] == np.arange(80)])
    weights = rng.uniform(0.5, 2, 4000) if weighted else None
    grafts, grafted = [], stages._grafted
    monkeypatch.setattr(stages, "_grafted", lambda *args: grafts.append(1) or grafted(*args))
    data = model_data(x, y, weights=weights, weight_kind="sampling" if weighted else None)
    model = TreeEngine().fit(data, {"cost_complexity": 0, "tree_depth": depth}, 0)
    plain = DecisionTreeRegressor(max_depth=depth, min_samples_split=20, min_samples_leaf=7)
    assert grafts
    np.testing.assert_allclose(model.predict(data), plain.fit(x, y, weights).predict(x), atol=1e-10)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_stages_break_ties_alike_in_any_order_of_rows(criterion):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 9, 3000), rng.integers(0, 90, (3000, 1)) == np.arange(90)])
    data = model_data(x, (x[:, 0] + rng.integers(0, 9, 3000)) // 6, classes=("a", "b", "c"))
    args = {"cost_complexity": 0, "min_n": 6, "criterion": criterion}
    one, other = (TreeEngine().fit(data.take(rng.permutation(3000)), args, 0) for _ in range(2))
    assert one.nodes().equals(other.nodes())
    np.testing.assert_allclose(one.predict(data), one.native.predict_proba(x))

import attrs
import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from tests.engines.tree_support import OUTCOMES, model_data, random_data
from tidycv import pieces
from tidycv.engines.trees import ForestEngine, TreeEngine, builder, dividing, stages
from tidycv.engines.trees.grow import grow
from tidycv.engines.trees.inputs import in_order
from tidycv.engines.trees.sweep.search import Sweep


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
    grafts, grafted = [], stages.grafted
    monkeypatch.setattr(stages, "grafted", lambda *args: grafts.append(1) or grafted(*args))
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


def awkward_rows(seed):
    """Ties in the columns and the outcome, twin columns, gaps, weights and a huge offset."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(100, 500))
    x = rng.normal(size=(rows, 5)) * rng.choice([1, 3, 1000], 5)
    signal = (x / x.std(axis=0))[:, :3].sum(axis=1) * rng.integers(0, 3) + rng.normal(size=rows)
    x = np.column_stack([x.round(), x[:, 0] > 1, x[:, 0] <= 1, -x[:, rng.integers(0, 5)].round()])
    x[rng.random(x.shape) < rng.choice([0, 0, 0.01, 0.4], 8) * (seed % 2)] = np.nan
    weights = [None, rng.uniform(0.1, 3, rows), 10.0 ** rng.integers(-9, 9, rows)][seed % 5 // 2]
    classes = ("a", "b", "c")[: rng.choice([0, 0, 2, 3])]
    if classes:
        y = np.digitize(signal, [0, 1][: len(classes) - 1]).astype(float)
    else:
        y = [signal, signal.round(), signal + 1e9, np.exp(4 * signal)][rng.integers(0, 4)]
    kind = None if weights is None else "sampling"
    return model_data(x, y, classes=classes, weights=weights, weight_kind=kind)


@pytest.fixture
def small_nodes_are_large(monkeypatch):
    monkeypatch.setattr(dividing, "_NODE_COST", 0)
    monkeypatch.setattr(dividing, "_LARGE_ROWS", 12)
    monkeypatch.setattr(dividing, "_FEWEST_CELLS", 0)


@pytest.fixture
def branches_are_swept(monkeypatch):
    monkeypatch.setattr(dividing, "_FEWEST_CELLS", 0)
    monkeypatch.setattr(dividing, "repays_a_tree", lambda *_: True)
    monkeypatch.setattr(dividing, "ties_are_rare", lambda *_: True)


def growth(seed):
    params = {"max_depth": 3 + seed % 20, "min_samples_split": 4, "random_state": 0}
    return params | {"min_samples_leaf": [1, 3, 7, 30][seed % 7 // 2]}


def assert_same_tree(data, params):
    # No two columns mirror each other in a new row of halves.
    swept, plain = (grow(data, params, 0, new) for new in (data.x[:1] * 0 + 0.5, None))
    np.testing.assert_equal(attrs.asdict(swept), attrs.asdict(plain))


@pytest.mark.usefixtures("small_nodes_are_large")
@pytest.mark.parametrize("seed", range(60))
def test_a_sweep_finds_the_splits_of_scikit_learn(seed):
    assert_same_tree(awkward_rows(seed), growth(seed))


def mixed_rows(seed):
    """Measures, ratings, factors and rare indicators, with few enough ties to sweep a branch."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(200, 900))
    kinds = [
        rng.normal(size=(rows, 2)),
        rng.normal(size=(rows, 1)).round(1),
        rng.integers(0, [2, 3, 5, 7, 32], (rows, 5)),
        rng.integers(0, 2, (rows, 1)) == [0, 1],
        rng.integers(0, 25, (rows, 1)) == np.arange(25),
        np.ones((rows, 1)),
    ]
    x = np.column_stack([kind for kind in kinds if rng.random() < 0.6] or kinds).astype(float)
    y = x @ rng.normal(size=x.shape[1]) + rng.normal(size=rows)
    if seed % 3 == 0:
        x[rng.random(x.shape) < rng.choice([0, 0, 0.02, 0.3], x.shape[1])] = np.nan
    classes = ("a", "b", "c") if seed % 8 == 0 else ()
    y = np.digitize(y, np.quantile(y, [0.3, 0.6])) if classes else y
    weights = rng.uniform(0.1, 3, rows) if seed % 4 < 2 else None
    names, kind = tuple(f"x{at:02}" for at in range(x.shape[1])), "sampling"
    return model_data(x, y, names, classes=classes, weights=weights, weight_kind=kind)


@pytest.mark.usefixtures("branches_are_swept")
@pytest.mark.parametrize("seed", range(80))
def test_a_sweep_finds_the_branches_of_scikit_learn(monkeypatch, seed):
    if seed % 5:
        monkeypatch.setattr(dividing, "_NODE_COST", 0)
    if seed % 2:
        monkeypatch.setattr(pieces, "BLOCK_CELLS", 1000)
    data, args = mixed_rows(seed), {"cost_complexity": [0, 0, 0.002][seed % 3], "min_n": 10 + seed}
    assert_same_tree(data, growth(seed))
    train, new = data.take(np.arange(100, len(data))), data.take(np.arange(100))
    (found,) = TreeEngine().predict_many(train, new, [args], 0)
    np.testing.assert_allclose(found, TreeEngine().fit(train, args, 0).predict(new), atol=1e-12)


@pytest.mark.usefixtures("branches_are_swept")
def test_columns_that_mirror_only_in_training_are_told_apart():
    rng = np.random.default_rng(0)
    new = model_data([[0, 0], [1, 1], [np.nan, 1]])
    for flags in rng.integers(0, 2, (10, 60, 1)) == [0, 1]:
        train = model_data(flags, flags[:, 0] + rng.normal(size=60))
        (found,) = TreeEngine().predict_many(train, new, [{}], 0)
        np.testing.assert_array_equal(found, TreeEngine().fit(train, {}, 0).predict(new))


@pytest.mark.usefixtures("small_nodes_are_large")
@pytest.mark.parametrize("seed", range(20))
def test_branches_left_ungrown_would_have_been_pruned(seed):
    data, cp = awkward_rows(seed), [0.01, 0.02, 0.05][seed % 3]
    params = {"max_depth": 30, "min_samples_split": 4, "min_samples_leaf": 1, "random_state": 0}
    short, whole = (grow(data, params, least) for least in (cp, 0))
    assert len(short) < len(whole)
    assert short.pruned(cp).right.tolist() == whole.pruned(cp).right.tolist()
    cps = np.array([cp])
    np.testing.assert_allclose(short.predict_pruned(data.x, cps), whole.predict_pruned(data.x, cps))


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize(("rows", "width", "depth"), [(5000, 9, 30), (1100, 90, 4), (70_000, 2, 3)])
def test_a_divided_tree_is_the_tree_of_one_fit(monkeypatch, rows, width, depth, missing):
    rng = np.random.default_rng(depth)
    x = rng.integers(0, 5000, (rows, width)).astype(float)
    y = x[:, -2:].sum(axis=1) + 1000 * rng.normal(size=rows)
    x[missing & (rng.random(x.shape) < 0.1)] = np.nan
    cuts, search = [], Sweep.cuts
    monkeypatch.setattr(Sweep, "cuts", lambda *args: cuts.append(search(*args)) or cuts[-1])
    data, args = model_data(x, y), {"cost_complexity": 0, "tree_depth": depth}
    plain = DecisionTreeRegressor(max_depth=depth, min_samples_split=20, min_samples_leaf=7)
    expected = plain.fit(x, y).predict(x)
    np.testing.assert_allclose(TreeEngine().fit(data, args, 0).predict(data), expected)
    assert not cuts
    np.testing.assert_allclose(TreeEngine().predict_many(data, data, [args], 0)[0], expected)
    assert all(each.splits.any() for each in cuts[:3])
    assert cuts

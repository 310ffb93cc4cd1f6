import numpy as np
import polars as pl
import pytest
from attrs import evolve

from tests.engines.tree_support import (
    OUTCOMES,
    assert_shortcut_is_exact,
    model_data,
    native_predictions,
    random_data,
)
from tidycv.engines.trees import TreeEngine
from tidycv.errors import LimitError, UsageError

ENGINE = TreeEngine()
FULL = {"min_n": 2, "cost_complexity": 0}


def conditions(data):
    return ENGINE.fit(data, FULL, 0).nodes()["condition"].to_list()[1:]


def test_nodes_and_rules_of_a_small_tree():
    x = [[20, 0], [30, 0], [33, 0], [34, 0], [40, 0], [35, 1]]
    names = {"names": ("age", "regionnorth"), "terms": ("age", "region")}
    model = ENGINE.fit(model_data(x, [0, 0, 1, 1, 1, 0], classes=("no", "yes"), **names), FULL, 0)
    assert model.nodes().to_dict(as_series=False) == {
        "node": [0, 1, 2, 3, 4],
        "parent": [None, 0, 0, 2, 2],
        "depth": [0, 1, 1, 2, 2],
        "condition": [None, "age < 31.5", "age >= 31.5", "region != north", "region = north"],
        "leaf": [False, True, False, True, True],
        "n": [6, 2, 4, 3, 1],
        "share": [1, 2 / 6, 4 / 6, 3 / 6, 1 / 6],
        "prediction": ["no", "no", "yes", "yes", "no"],
        ".pred_no": [0.5, 1, 0.25, 0, 1],
        ".pred_yes": [0.5, 0, 0.75, 1, 0],
    }
    assert model.describe()[1].text.splitlines()[1:4] == [
        "root: 6, no (0.500, 0.500)",
        "  age < 31.5: 2, no (1.000, 0.000) *",
        "  age >= 31.5: 4, yes (0.250, 0.750)",
    ]
    assert model.importance().rows() == [("age", 1.5), ("region", 1.5)]
    assert model.glance().rows() == [(3, 2, 0.0, 0.0, 6)]


def test_a_value_on_the_threshold_goes_right():
    model = ENGINE.fit(model_data([1, 3], [10, 20]), FULL, 0)
    new = model_data([1.999, 2])
    assert model.predict(new).tolist() == native_predictions(model, new).tolist() == [10, 20]
    assert model.nodes().schema["prediction"] == pl.Float64


@pytest.mark.parametrize(
    "low, high",
    [(1e9 + 0.001, 1e9 + 0.002), (1e-30, 2e-30), (1.0, np.nextafter(1, 2)), (1e308, 1.7e308)],
)
def test_any_two_values_can_be_parted_and_the_rule_parts_them(low, high):
    data = model_data([low, high], [0, 1])
    assert ENGINE.fit(data, FULL, 0).predict(data).tolist() == [0, 1]
    assert low < float(conditions(data)[0].removeprefix("x0 < ")) <= high


@pytest.mark.parametrize("shift, scale", [(1e9, 1), (0, 1e-12), (0, 1e30)])
def test_the_outcomes_units_do_not_matter(shift, scale):
    data = random_data(0, "value")
    moved = ENGINE.fit(evolve(data, y=shift + scale * data.y), {}, 0).predict(data)
    np.testing.assert_allclose(
        (moved - shift) / scale, ENGINE.fit(data, {}, 0).predict(data), atol=1e-6
    )


def test_a_constant_outcome_gives_one_leaf():
    model = ENGINE.fit(model_data(np.arange(30), np.full(30, 0.1)), FULL, 0)
    assert model.nodes()["prediction"].to_list() == [0.1]
    assert model.importance().rows() == [("x0", 0.0)]


def test_rules_say_where_missing_values_go():
    x = [1, 2, 3, 4, np.nan]
    assert conditions(model_data(x, [0, 0, 1, 1, 0])) == ["x0 < 2.5 or missing", "x0 >= 2.5"]
    assert conditions(model_data(x, [0, 0, 1, 1, 1])) == ["x0 < 2.5", "x0 >= 2.5 or missing"]
    assert conditions(model_data(x, [0, 0, 0, 0, 1])) == ["x0 is not missing", "x0 is missing"]


def test_a_missing_value_never_seen_in_training_follows_the_majority():
    model = ENGINE.fit(model_data([1, 2, 3], [5, 5, 9]), FULL, 0)
    assert model.predict(model_data([np.nan])).tolist() == [5]


def test_long_rules_are_cut_short():
    model = ENGINE.fit(model_data(np.arange(128), np.arange(128)), FULL, 0)
    assert model.describe()[1].text.endswith("... and 55 more nodes")


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("seed", range(6))
def test_the_table_the_predictions_and_native_agree(seed, outcome):
    data = random_data(seed, outcome, missing=seed > 0)
    model = ENGINE.fit(data, {"min_n": 5, "cost_complexity": 0.005}, 0)
    leaves = model.nodes().filter("leaf")
    reached = np.bincount(model.tree.leaf_of(data.x))
    assert reached[leaves["node"]].tolist() == leaves["n"].to_list()
    assert model.native.get_n_leaves() == leaves.height
    np.testing.assert_allclose(native_predictions(model, data), model.predict(data))


def test_native_predicts_labels_in_the_outcomes_order():
    data = model_data([1, 2], [0, 1], classes=("z", "a"))
    assert ENGINE.fit(data, FULL, 0).native.predict(data.x).tolist() == ["z", "a"]


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(
    "seed, weight_kind", list(enumerate([None, None, "frequency", "sampling"]))
)
def test_pruning_one_tree_gives_what_fitting_gives(seed, weight_kind, outcome):
    train = random_data(seed, outcome, missing=seed % 2, weight_kind=weight_kind)
    own = ENGINE.fit(train, FULL, 0).cp_table()["CP"].head(4)
    candidates = [
        {"cost_complexity": cp, **growth}
        for cp in (0, 0.003, 0.02, 2, *own)
        for growth in ({}, {"min_n": 2}, {"min_n": 2, "tree_depth": 3})
    ]
    assert_shortcut_is_exact(ENGINE, train, random_data(9, outcome, missing=True), candidates)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("count", [1, 5, 500])
def test_suggested_values_each_give_another_tree(outcome, count):
    data = random_data(0, outcome)
    on_offer = ENGINE.fit(data, {"min_n": 6, "cost_complexity": 0}, 0).cp_table().height - 1
    cps = ENGINE.suggest("cost_complexity", data, {"min_n": 6}, count, 0)
    sizes = [len(ENGINE.fit(data, {"min_n": 6, "cost_complexity": cp}, 0).tree) for cp in cps]
    assert len(set(sizes)) == len(cps) == min(count, on_offer)
    assert sizes == sorted(sizes, reverse=True)
    assert min(sizes) > 1


def test_nothing_is_suggested_without_a_split_or_for_another_argument():
    assert ENGINE.suggest("cost_complexity", model_data([1, 2], [1, 2]), {}, 5, 0) is None
    assert ENGINE.suggest("min_n", random_data(0, "two"), {}, 5, 0) is None


def test_engine_arguments_reach_scikit_learn():
    data = random_data(0, "three")
    model = ENGINE.fit(data, {**FULL, "min_samples_leaf": 15.0, "criterion": "entropy"}, 0)
    assert model.nodes()["n"].min() >= 15
    assert model.native.criterion == "entropy"
    assert len(ENGINE.fit(data, {"min_n": 10**30, "tree_depth": 10**30}, 0).tree) == 1


def test_frequency_weights_too_large_to_write_out_are_refused():
    data = model_data([1, 2], [1, 2], weights=np.array([1e12, 1]), weight_kind="frequency")
    with pytest.raises(LimitError, match="kind='sampling'"):
        ENGINE.fit(data, {}, 0)


@pytest.mark.parametrize(
    "args, message",
    [
        ({"cost_complexity": -1}, "`cost_complexity` must be a number that is at least 0"),
        ({"tree_depth": 0}, "`tree_depth` must be a whole number"),
        ({"min_n": 2.5}, "`min_n` must be a whole number"),
        ({"criterion": "gini"}, "`criterion` must be one of 'squared_error'"),
        ({"tree_dept": 3}, "Did you mean 'tree_depth'"),
        ({"ccp_alpha": 0.1}, "no argument 'ccp_alpha'"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(UsageError, match=message):
        ENGINE.check(args, "regression")

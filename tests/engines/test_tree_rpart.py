"""The single tree against rpart's stored answers, and against the definition of pruning."""

import numpy as np
import pytest

from tests.engines.tree_support import OUTCOMES, model_data, random_data, stored_data
from tests.support import r_answers
from tidycv.engines.trees import TreeEngine

R = r_answers("rpart")
ENGINE = TreeEngine()
each_case = pytest.mark.parametrize(
    "case",
    R["cases"],
    ids=lambda case: "-".join(map(str, [case["outcome"], *case["args"].values()])),
)


def fitted(case, **args):
    weights = {"weights": np.array(R["train"]["w"]), "weight_kind": "sampling"}
    data = stored_data(R["train"], case["outcome"], **(weights if case["weighted"] else {}))
    return ENGINE.fit(data, case["args"] | args, 0)


@each_case
def test_splits_predictions_and_importance_are_rparts(case):
    model = fitted(case)
    nodes = model.nodes()
    assert nodes["leaf"].sum() == model.glance()["leaves"][0] == case["leaves"]
    ours = sorted(
        (condition.split(" < ")[0], nodes["n"][parent], float(condition.split(" < ")[1]))
        for parent, condition in nodes.select("parent", "condition").rows()[1:]
        if " < " in condition
    )
    theirs = sorted(zip(*case["splits"].values(), strict=True))
    assert [split[:2] for split in ours] == [split[:2] for split in theirs]
    assert [split[2] for split in ours] == pytest.approx([split[2] for split in theirs], rel=1e-7)
    new = stored_data(R["new"], case["outcome"])
    np.testing.assert_allclose(model.predict(new), case["predictions"], atol=1e-11)
    used = {term: value for term, value in model.importance().rows() if value}
    assert used == pytest.approx(case["importance"], rel=1e-10)
    assert list(used) == list(case["importance"])


def exact_table(table):
    """rpart's table, with each CP replaced by the point where the next tree really breaks even.

    rpart's own CP is now and then an approximation, and may list a tree that no cp makes best.
    """
    rows = [list(row) for row in table]
    position = 0
    while position < len(rows) - 1:
        _, splits, error = rows[position]
        slopes = [(error - e) / (s - splits) for _, s, e in rows[position + 1 :]]
        best = max(k for k, slope in enumerate(slopes) if slope > max(slopes) - 1e-11)
        rows[position][0] = slopes[best]
        del rows[position + 1 : position + 1 + best]
        position += 1
    return np.array(rows)


@each_case
def test_cp_table_is_rparts(case):
    table = fitted(case).cp_table()
    assert table.columns == ["CP", "nsplit", "rel_error"]
    approximate = case["outcome"] == "two" and (case["weighted"] or case["args"]["min_n"] == 10)
    expected = exact_table(case["cp_table"]) if approximate else case["cp_table"]
    np.testing.assert_allclose(table.to_numpy(), expected, atol=1e-11)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_defaults_are_rparts(outcome):
    defaults = {"cost_complexity": 0.01, "min_n": 20, "tree_depth": 30}
    case = next(c for c in R["cases"] if c["outcome"] == outcome and c["args"] == defaults)
    model = ENGINE.fit(stored_data(R["train"], outcome), {}, 0)
    np.testing.assert_allclose(model.cp_table().to_numpy(), case["cp_table"], atol=1e-11)


def test_a_split_that_misclassifies_as_many_rows_is_pruned():
    data = model_data(np.arange(1, 9), [0, 0, 0, 0, 0, 1, 0, 0], classes=("0", "1"))
    model = ENGINE.fit(data, {"min_n": 6, "cost_complexity": 0.01}, 0)
    assert model.nodes()["leaf"].to_list() == [True]
    assert model.cp_table().rows() == [(0.01, 0, 1.0)]
    np.testing.assert_array_equal(model.predict(data), np.tile([7 / 8, 1 / 8], (8, 1)))


def test_each_cp_of_the_table_gives_its_own_row():
    case = {"outcome": "three", "weighted": False, "args": {"min_n": 10}}
    for cp, splits, _ in fitted(case, cost_complexity=0).cp_table().rows():
        assert fitted(case, cost_complexity=cp).glance()["leaves"][0] == splits + 1


def best_subtree(tree, alpha, node=0):
    """The least cost and the fewest leaves that reach it, straight from the definition."""
    as_leaf = tree.risk[node] + alpha
    if tree.right[node] < 0:
        return as_leaf, 1
    cost, leaves = np.add(
        best_subtree(tree, alpha, node + 1), best_subtree(tree, alpha, tree.right[node])
    )
    return (cost, leaves) if cost < as_leaf - 1e-9 else (as_leaf, 1)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("seed", range(4))
def test_pruning_keeps_the_smallest_subtree_of_least_cost(seed, outcome):
    data = random_data(seed, outcome, rows=200)
    full = ENGINE.fit(data, {"min_n": 3, "cost_complexity": 0}, 0).tree
    for cp in (0.002, 0.005, 0.01, 0.015, 0.03, 0.1):
        cost, leaves = best_subtree(full, cp * full.risk[0])
        row = ENGINE.fit(data, {"min_n": 3, "cost_complexity": cp}, 0).glance().row(0, named=True)
        assert row["leaves"] == leaves
        assert row["rel_error"] + cp * leaves == pytest.approx(cost / full.risk[0])

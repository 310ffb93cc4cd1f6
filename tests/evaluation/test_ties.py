"""Predictions that should be equal are, so that no rank metric orders them by rounding."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.evaluation.test_shortcuts import run
from tests.support import quietly
from tidycv.engines.penalised import PenalisedEngine
from tidycv.evaluation.ties import join_ties


def auc_of(results):
    return results.collect_metrics().filter(pl.col(".metric") == "roc_auc")["mean"].item()


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("spec", [tc.logistic_reg(), tc.multinom_reg()], ids=["glm", "nnet"])
def test_levels_with_one_share_of_events_tie(spec, shortcuts):
    # A third of each of a, b and c are events, and so are two thirds of d.
    sizes = {"a": 3, "b": 21, "c": 12, "d": 6}
    rows = [(g, int(i % 3 <= (g == "d"))) for g, size in sizes.items() for i in range(size)]
    held = [("a", 1), ("a", 1), ("b", 0), ("c", 0), ("c", 0), ("d", 1)]
    data = pl.DataFrame(rows + held, schema=["g", "y"], orient="row")
    folds = tc.manual_rset(data, assessment=[np.arange(len(rows), len(data))])
    results = run(tc.workflow("y ~ g", spec), folds, None, shortcuts=shortcuts)
    # Of nine pairs, six tie and three are in order.
    assert auc_of(results) == pytest.approx(6 / 9)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize(("penalty", "mixture"), [(0.01, 0), (1, 0), (0.01, 1), (0.02, 0.5)])
def test_levels_with_the_same_counts_tie_under_a_penalty(penalty, mixture, shortcuts):
    # Levels b to e each have seven events in nine rows, and level a has one.
    rows = [(g, int(i < (1 if g == "a" else 7))) for i in range(9) for g in "abcde"]
    held = [("b", 1), ("b", 1), ("b", 1), ("c", 1), ("d", 0), ("e", 0), ("e", 0), ("a", 0)]
    data = pl.DataFrame(rows + held, schema=["g", "y"], orient="row")
    folds = tc.manual_rset(data, assessment=[np.arange(len(rows), len(data))])
    flow = tc.workflow("y ~ g", tc.logistic_reg(penalty=penalty, mixture=mixture))
    results = run(flow, folds, None, shortcuts=shortcuts)
    # Of sixteen pairs, twelve tie and four are in order.
    assert auc_of(results) == pytest.approx(10 / 16)


def test_a_gentle_slope_is_not_taken_for_ties():
    # Each value comes twice, and lies within the tolerance of the next.
    logits = np.append(np.arange(100).repeat(2) * 5e-7, 2.0)
    events = 1 / (1 + np.exp(-logits))
    probabilities = np.column_stack([1 - events, events])[None]
    join_ties(probabilities, np.array([1e-6]))
    np.testing.assert_array_equal(probabilities[0, :, 1], events)


def test_a_heavy_penalty_keeps_the_order_of_its_predictions():
    data = pl.DataFrame({"x": [0, 0, 1, 1, 2, 2, 3, 3] * 3, "y": [0, 0, 0, 0, 1, 1, 1, 1] * 3})
    folds = tc.manual_rset(data, assessment=[np.arange(8)])
    spec = tc.logistic_reg(penalty=1e7, mixture=0)
    results = run(tc.workflow("y ~ x", spec), folds, None)
    assert auc_of(results) == 1


@pytest.mark.parametrize("shortcuts", [True, False])
def test_levels_with_one_share_of_a_class_tie_among_three_classes(shortcuts):
    # A quarter of every level is of class 0. Class 1 is commonest in b, then a, then c.
    counts = {"a": (4, 6, 6), "b": (3, 6, 3), "c": (7, 7, 14)}
    rows = [(g, y) for g, own in counts.items() for y in np.repeat(["0", "1", "2"], own).tolist()]
    held = [("a", "0"), ("a", "0"), ("b", "1"), ("c", "2")]
    data = pl.DataFrame(rows + held, schema=["g", "y"], orient="row")
    folds = tc.manual_rset(data, assessment=[np.arange(len(rows), len(data))])
    results = run(tc.workflow("y ~ g", tc.multinom_reg()), folds, None, shortcuts=shortcuts)
    assert results.collect_predictions()[".pred_0"].n_unique() == 1
    # Of six pairs of classes, the two that class 0 leads tie, and four are in order.
    assert auc_of(results) == pytest.approx(5 / 6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "column"), [(tc.logistic_reg, ".pred_1"), (tc.poisson_reg, ".pred")]
)
def test_a_fold_whose_lasso_drops_every_column_predicts_one_value(model, column, seed, monkeypatch):
    # Joining ties would hide a trace of a column.
    monkeypatch.setattr(PenalisedEngine, "rounding", lambda *_: 0.0)
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(200, 3))
    y = (x[:, 0] + 2 * generator.normal(size=200) > 0) * 1
    folds = tc.vfold_cv(pl.DataFrame(x).with_columns(y=y), seed=1)
    # The first column enters where the penalty falls below its covariance with the outcome.
    fitted = [(x[split.analysis_rows], y[split.analysis_rows]) for split in folds]
    entries = np.array([np.abs((y - y.mean()) @ x / x.std(axis=0)).max() / 180 for x, y in fitted])
    for penalty in np.convolve(np.sort(entries), [0.5, 0.5], "valid"):
        found = run(tc.workflow("y ~ .", model(penalty=penalty)), folds, None).collect_predictions()
        values = found.group_by("id", maintain_order=True).agg(pl.col(column).n_unique())[column]
        assert (values == 1).to_list() == (entries < penalty).tolist()


def two_levels(seed, values):
    y = np.random.default_rng(seed).integers(0, values, 40)
    return tc.vfold_cv(pl.DataFrame({"g": ["a", "b"] * 20, "y": y}), v=5, strata="g", seed=seed)


@pytest.mark.parametrize(
    ("spec", "values", "column"),
    [
        (tc.logistic_reg(penalty=0.1, mixture=0), 2, ".pred_1"),
        (tc.poisson_reg(), 3, ".pred"),
        (tc.poisson_reg(penalty=0.1, mixture=0), 3, ".pred"),
    ],
)
def test_a_fold_whose_levels_have_one_mean_predicts_one_value(spec, values, column):
    for folds in (two_levels(seed, values) for seed in range(8)):
        totals = [split.analysis().group_by("g").sum()["y"] for split in folds]
        found = run(tc.workflow("y ~ g", spec), folds, None).collect_predictions()
        counts = found.group_by("id", maintain_order=True).agg(pl.col(column).n_unique())[column]
        assert counts.to_list() == [each.n_unique() for each in totals]


@pytest.mark.parametrize("shortcuts", [True, False])
def test_leave_one_out_ties_the_rows_of_a_level_and_class(shortcuts):
    generator = np.random.default_rng(35)
    data = pl.DataFrame({"g": generator.choice(list("abc"), 60), "y": generator.integers(0, 2, 60)})
    others = ((pl.col("y").sum() - pl.col("y")) / (pl.len() - 1)).over("g")
    expected = tc.roc_auc(data.with_columns(p=others), truth="y", estimate="p", event=1)
    with quietly():
        results = tc.workflow("y ~ g", tc.logistic_reg()).fit_resamples(
            tc.loo_cv(data), metrics=tc.roc_auc, control=tc.control_resamples(shortcuts=shortcuts)
        )
    assert auc_of(results) == pytest.approx(expected[".estimate"].item())


def test_neighbours_with_equal_shares_of_the_vote_tie():
    generator = np.random.default_rng(4)
    data = pl.DataFrame({name: generator.integers(1, 6, 100) for name in "abc"})
    folds = tc.vfold_cv(data.with_columns(y=generator.integers(0, 2, 100)), v=5, seed=4)
    spec = tc.nearest_neighbor("classification", weight_func="rectangular")
    found = run(tc.workflow("y ~ .", spec), folds, None).collect_predictions()
    for shares in found.partition_by("id"):
        assert shares[".pred_1"].n_unique() == shares[".pred_1"].round(10).n_unique()


def test_equal_weights_leave_a_trees_auc_as_it_is():
    generator = np.random.default_rng(5)
    data = pl.DataFrame({"a": generator.normal(size=200), "b": generator.normal(size=200)})
    folds = tc.vfold_cv(data.with_columns(y=generator.integers(0, 2, 200), w=0.1), v=5, seed=5)
    tree = tc.workflow("y ~ a + b", tc.decision_tree("classification", cost_complexity=0))
    weighted = tree.add_case_weights("w", "sampling")
    assert auc_of(run(weighted, folds, None)) == pytest.approx(auc_of(run(tree, folds, None)))


def test_of_lassos_that_drop_every_column_the_largest_penalty_is_best():
    generator = np.random.default_rng(4)
    data = pl.DataFrame({"a": generator.normal(size=100), "b": generator.normal(size=100)})
    folds = tc.vfold_cv(data.with_columns(y=generator.integers(0, 2, 100)), v=5, seed=4)
    lasso = tc.workflow("y ~ .", tc.logistic_reg(penalty=tc.tune()))
    grid = {"penalty": np.logspace(-3, 0, 20).tolist()}
    assert (
        lasso.tune_grid(folds, grid=grid, metrics=tc.mn_log_loss).select_best()["penalty"][0] == 1
    )


def test_a_slight_slope_keeps_its_order_where_one_value_repeats():
    events = 1 / (1 + np.exp(-np.append(np.random.default_rng(0).random(50), [0, 0]) * 4e-4))
    probabilities = np.column_stack([1 - events, events])[None]
    join_ties(probabilities, np.array([1e-6]))
    np.testing.assert_array_equal(probabilities[0, :, 1], events)


def test_a_trend_in_huge_counts_is_kept():
    data = pl.DataFrame({"x": np.arange(120.0), "y": 1e7 + np.arange(120) // 15})
    results = run(tc.workflow("y ~ x", tc.poisson_reg()), tc.vfold_cv(data, v=5, seed=1), None)
    # Steps of 1 stray from their line by about 1 over the root of 12.
    assert results.collect_metrics()["mean"][0] == pytest.approx(12**-0.5, rel=0.05)

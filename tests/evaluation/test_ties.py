"""Predictions that should be equal are, so that no rank metric orders them by rounding."""

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tests.evaluation.test_shortcuts import run
from tidycv.evaluation.ties import join_ties


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("spec", [tc.logistic_reg(), tc.multinom_reg()], ids=["glm", "nnet"])
def test_levels_with_one_share_of_events_tie(spec, shortcuts):
    # A third of each of a, b and c are events, and so are two thirds of d.
    sizes = {"a": 3, "b": 21, "c": 12, "d": 6}
    rows = [(g, int(i % 3 <= (g == "d"))) for g, size in sizes.items() for i in range(size)]
    held = [("a", 1), ("a", 1), ("b", 0), ("c", 0), ("c", 0), ("d", 1)]
    data = pl.DataFrame(rows + held, schema=["g", "y"], orient="row")
    folds = tc.manual_rset(data, assessment=[np.arange(len(rows), len(data))])
    scores = run(tc.workflow("y ~ g", spec), folds, None, shortcuts=shortcuts).collect_metrics()
    # Of nine pairs, six tie and three are in order.
    assert scores.filter(pl.col(".metric") == "roc_auc")["mean"].item() == pytest.approx(6 / 9)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize(("penalty", "mixture"), [(0.01, 0), (1, 0), (0.01, 1), (0.02, 0.5)])
def test_levels_with_the_same_counts_tie_under_a_penalty(penalty, mixture, shortcuts):
    # Levels b to e each have seven events in nine rows, and level a has one.
    rows = [(g, int(i < (1 if g == "a" else 7))) for i in range(9) for g in "abcde"]
    held = [("b", 1), ("b", 1), ("b", 1), ("c", 1), ("d", 0), ("e", 0), ("e", 0), ("a", 0)]
    data = pl.DataFrame(rows + held, schema=["g", "y"], orient="row")
    folds = tc.manual_rset(data, assessment=[np.arange(len(rows), len(data))])
    flow = tc.workflow("y ~ g", tc.logistic_reg(penalty=penalty, mixture=mixture))
    scores = run(flow, folds, None, shortcuts=shortcuts).collect_metrics()
    # Of sixteen pairs, twelve tie and four are in order.
    assert scores.filter(pl.col(".metric") == "roc_auc")["mean"].item() == pytest.approx(10 / 16)


def test_a_gentle_slope_is_not_taken_for_ties():
    # Each value comes twice, and lies within the tolerance of the next.
    logits = np.append(np.arange(100).repeat(2) * 5e-7, 2.0)
    events = 1 / (1 + np.exp(-logits))
    probabilities = np.column_stack([1 - events, events])[None]
    join_ties(probabilities, shrunk=True)
    np.testing.assert_array_equal(probabilities[0, :, 1], events)


def test_a_heavy_penalty_keeps_the_order_of_its_predictions():
    data = pl.DataFrame({"x": [0, 0, 1, 1, 2, 2, 3, 3] * 3, "y": [0, 0, 0, 0, 1, 1, 1, 1] * 3})
    folds = tc.manual_rset(data, assessment=[np.arange(8)])
    spec = tc.logistic_reg(penalty=1e7, mixture=0)
    scores = run(tc.workflow("y ~ x", spec), folds, None).collect_metrics()
    assert scores.filter(pl.col(".metric") == "roc_auc")["mean"].item() == 1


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
    scores = results.collect_metrics()
    assert scores.filter(pl.col(".metric") == "roc_auc")["mean"].item() == pytest.approx(5 / 6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "column"), [(tc.logistic_reg, ".pred_1"), (tc.poisson_reg, ".pred")]
)
def test_a_fold_whose_lasso_drops_every_column_predicts_one_value(model, column, seed):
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

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tidycv as tc
from tests.inference.runs import errors, fold_scores, limits, lm, simulated, widened_rmse

DATA = simulated()
GROUPED = tc.vfold_cv(DATA, v=4, repeats=5, group="site", seed=1)


def reach(scores, ratio, freedom):
    return stats.t.ppf(0.975, freedom) * np.sqrt((1 / len(scores) + ratio) * scores.var(ddof=1))


@pytest.mark.parametrize(
    ("folds", "ratio", "freedom"),
    [(GROUPED, 1 / 3, 11), (tc.vfold_cv(DATA, 30, seed=1), 1 / 29, 29)],
)
def test_small_folds_raise_the_upper_limit_of_a_loss(folds, ratio, freedom):
    results = lm().fit_resamples(folds, metrics="rmse")
    scores, table = fold_scores(results, "rmse"), results.conf_int()
    variance = (1 / len(scores) + ratio) * scores.var(ddof=1)
    assert limits(table) == widened_rmse(results, variance, freedom)
    assert table[".estimate"][0] == pytest.approx(scores.mean())
    assert table[".method"][0] == "corrected t, widened"


def test_a_bounded_metric_stretches_towards_its_pooled_score():
    results = lm().fit_resamples(GROUPED, metrics="rsq")
    scores, held_out = fold_scores(results, "rsq"), results.collect_predictions()
    pooled = np.corrcoef(held_out["y"], held_out[".pred"])[0, 1] ** 2
    assert pooled < scores.mean()
    half = reach(scores, 1 / 3, 11)
    assert limits(results.conf_int()) == pytest.approx((pooled - half, scores.mean() + half))


@pytest.mark.parametrize("method", [None, "conservative"])
def test_leaving_out_each_of_many_small_groups_covers_the_truth(method):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1500))
    data = pl.DataFrame({"x": x, "y": x + noise, "site": np.arange(1500) // 3})
    results = lm().fit_resamples(tc.group_vfold_cv(data, "site", seed=1))
    table = results.conf_int(method=method, times=5)
    (rmse, low, high), (rsq, least, most) = table.select(".estimate", ".lower", ".upper").rows()
    # The noise has variance 1, which is half of the outcome's. The folds' means miss both.
    assert rmse < 0.95 < 1 < high
    assert low < 1
    assert least < 0.5 < 0.6 < rsq < most


def test_a_users_total_is_not_pooled():
    total = tc.new_metric(
        "total", lambda truth, estimate: np.abs(truth - estimate).sum(), direction="minimize"
    )
    results = lm().fit_resamples(GROUPED, metrics=total)
    scores = fold_scores(results, "total")
    half = reach(scores, 1 / 3, 11)
    assert limits(results.conf_int()) == pytest.approx((scores.mean() - half, scores.mean() + half))


def test_without_predictions_only_the_skew_is_allowed_for():
    control = tc.control_resamples(save_pred=False)
    results = lm().fit_resamples(GROUPED, control=control)
    scores = fold_scores(results, "rmse")
    upper = scores.mean() * np.exp(reach(scores, 1 / 3, 11) / scores.mean())
    assert limits(results.conf_int())[1] == pytest.approx(upper)


def test_a_perfect_model_keeps_limits_of_zero():
    data = DATA.with_columns(x=pl.col("y").sign(), y=pl.col("y").sign())
    folds = tc.vfold_cv(data, 4, group="site", seed=1)
    results = tc.workflow("y ~ x", tc.decision_tree(mode="regression")).fit_resamples(folds)
    assert limits(results.conf_int()) == (0, 0)


def test_a_test_set_of_few_groups_reaches_at_least_the_log_t_limit():
    # The groups' errors are much alike in size, so the bootstrap t alone would stop short.
    sizes = np.repeat(np.tile([0.5, 1.5, 1.5, 1.5], 2), 2)
    data = pl.DataFrame({"y": sizes * np.tile([1, -1], 8), "site": np.arange(16) // 2})
    split = tc.initial_split(data, 0.5, group="site", seed=3)
    results = tc.workflow("y ~ 1", tc.null_model()).last_fit(split, metrics="mse")
    losses = (errors(results) ** 2).reshape(4, 2).mean(axis=1)
    share = stats.t.ppf(0.975, 3) * stats.sem(losses) / losses.mean()
    upper = losses.mean() * min(np.exp(share), 1 + 2 * share)
    assert losses.std() > 0
    assert limits(results.conf_int())[1] == pytest.approx(upper, rel=0.06)


@pytest.mark.parametrize(
    ("v", "repeats", "freedom"), [(5, 4, 9), (12, 2, 11), (5, 2, 9), (12, 1, 11)]
)
def test_repeats_earn_a_tree_few_degrees_of_freedom(v, repeats, freedom):
    folds = tc.vfold_cv(DATA, v, repeats, seed=1)
    tree = tc.workflow("y ~ x", tc.decision_tree()).fit_resamples(folds, metrics="rmse")
    line = lm().fit_resamples(folds, metrics="rmse")
    scores = fold_scores(tree, "rmse")
    half = reach(scores, 1 / (v - 1), freedom)
    assert limits(tree.conf_int()) == pytest.approx((scores.mean() - half, scores.mean() + half))
    gaps = scores - fold_scores(line, "rmse")
    half = reach(gaps, 1 / (v - 1), freedom)
    table = tc.compare({"tree": tree, "line": line})
    assert limits(table) == pytest.approx((gaps.mean() - half, gaps.mean() + half))


def test_two_groups_at_most_double_the_reach():
    data = DATA.with_columns(
        y=pl.col("y") * (1 + 3 * (pl.col("site") % 2)), site=pl.col("site") % 2
    )
    results = lm().fit_resamples(tc.group_vfold_cv(data, "site", seed=1), metrics="mae")
    scores = fold_scores(results, "mae")
    assert limits(results.conf_int())[1] == pytest.approx(scores.mean() + 2 * reach(scores, 1, 1))


def test_large_groups_of_different_levels_leave_rsq_alone():
    data = simulated(600).with_columns(pl.col("x", "y") + 10 * pl.col("site"))
    results = lm().fit_resamples(tc.group_vfold_cv(data, "site", seed=1))
    scores, table = fold_scores(results, "rsq"), results.conf_int()
    half = reach(scores, 1 / 11, 11)
    assert limits(table, 1) == pytest.approx((scores.mean() - half, scores.mean() + half))
    assert table[".method"].to_list() == ["corrected t, widened", "corrected t"]

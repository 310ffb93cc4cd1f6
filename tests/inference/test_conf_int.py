import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tidycv as tc
from tests.inference.runs import errors, fold_scores, limits, lm, logistic, simulated, widened_rmse
from tests.support import quietly
from tidycv.engines.linear.engines import LmEngine
from tidycv.results.uncertainty.evidence import draw_seed

DATA = simulated()


def t_interval(centre, variance, freedom, level=0.95):
    return pytest.approx(stats.t.interval(level, freedom, centre, np.sqrt(variance)))


@pytest.mark.parametrize(
    ("folds", "ratio", "freedom"),
    [
        (tc.vfold_cv(DATA, v=5, seed=1), 1 / 4, 4),
        (tc.vfold_cv(DATA, v=5, repeats=3, seed=1), 1 / 4, 14),
        (tc.mc_cv(DATA, prop=0.75, times=8, seed=1), 1 / 3, 7),
        (
            tc.vfold_cv(DATA.with_columns(site=np.arange(60) // 2), 3, group="site", seed=1),
            1 / 2,
            2,
        ),
    ],
)
def test_corrected_t(folds, ratio, freedom):
    results = lm().fit_resamples(folds)
    scores, table = fold_scores(results, "rmse"), results.conf_int(0.9)
    variance = (1 / len(scores) + ratio) * scores.var(ddof=1)
    assert table.columns == [".metric", ".estimate", ".lower", ".upper", ".method", ".config"]
    assert limits(table) == t_interval(scores.mean(), variance, freedom, 0.9)
    assert table[".method"][0] == "corrected t"


def test_a_bootstrap_trains_on_its_distinct_rows_and_skips_the_apparent_sample():
    samples = tc.bootstraps(DATA, times=10, apparent=True, seed=1)
    results = lm().fit_resamples(samples)
    scores = fold_scores(results, "rmse")[:10]
    distinct = sum(len(set(split.analysis_rows)) for split in samples[:10])
    variance = (1 / 10 + (600 - distinct) / distinct) * scores.var(ddof=1)
    assert limits(results.conf_int()) == t_interval(scores.mean(), variance, 9)


def test_limits_stay_inside_the_range():
    table = logistic().fit_resamples(tc.vfold_cv(DATA, v=2, seed=2)).conf_int(0.9999)
    assert limits(table) == (0, 1)


def test_scores_that_never_vary_are_flagged():
    data = DATA.with_columns(x=pl.col("y").sign())
    results = tc.workflow("sick ~ x", tc.decision_tree()).fit_resamples(
        tc.vfold_cv(data, 3, seed=1)
    )
    assert "no variation" in results.conf_int()[".method"][0]


def test_leave_one_out_uses_the_rows_losses():
    results = lm().fit_resamples(tc.loo_cv(DATA))
    losses, table = errors(results) ** 2, results.conf_int()
    assert np.square(limits(table)) == t_interval(losses.mean(), losses.var(ddof=1) / 60, 59)
    assert limits(table, 1) == (None, None)
    assert table[".method"].to_list() == ["t on row losses", "none: not a mean of row losses"]


def test_leave_one_out_accuracy_is_a_proportion():
    table = logistic().fit_resamples(tc.loo_cv(DATA)).conf_int()
    share = table[".estimate"][0]
    assert limits(table) == t_interval(share, share * (1 - share) / 59, 59)


def test_frequency_weights_repeat_the_losses_and_sampling_weights_do_not():
    weights = DATA["w"].to_numpy()
    counted, sampled = (
        lm().add_case_weights("w", kind).fit_resamples(tc.loo_cv(DATA), metrics="mae")
        for kind in ("frequency", "sampling")
    )
    losses = np.abs(errors(counted))
    copies = np.repeat(losses, weights)
    mean, n = copies.mean(), len(copies)
    assert limits(counted.conf_int()) == t_interval(mean, copies.var(ddof=1) / n, n - 1)
    variance = (weights * (losses - mean)).var(ddof=1) * 60 / n**2
    assert limits(sampled.conf_int()) == t_interval(mean, variance, 59)


def test_a_test_set_with_frequency_weights_is_its_repeated_rows():
    copies = DATA[np.repeat(np.arange(60), DATA["w"])]
    weighted = logistic().add_case_weights("w", "frequency")
    one = weighted.last_fit(tc.manual_split(DATA, training=range(30))).conf_int()
    two = (
        logistic()
        .last_fit(tc.manual_split(copies, training=range(DATA["w"][:30].sum())))
        .conf_int()
    )
    for row in range(3):
        assert limits(one, row) == pytest.approx(limits(two, row))


@pytest.mark.parametrize(
    ("rows", "kind", "method"),
    [
        (2_000, None, "bootstrap t of test rows"),
        (12_000, None, "t on blocks of test rows"),
        (12_000, "frequency", "t on blocks of test rows"),
        (12_000, "sampling", "t on blocks of test rows"),
    ],
)
def test_a_test_sets_interval_is_close_to_the_normal_one(rows, kind, method):
    data = simulated(rows).with_columns(w=4)
    workflow = lm() if kind is None else lm().add_case_weights("w", kind)
    results = workflow.last_fit(tc.initial_split(data, 0.5, seed=1), metrics="mae")
    losses, table = np.abs(errors(results)), results.conf_int()
    independent = len(losses) * (4 if kind == "frequency" else 1)
    # An error from 50 blocks is itself uncertain by a tenth.
    width = pytest.approx(2 * 1.96 * losses.std() / np.sqrt(independent), rel=0.3)
    assert np.diff(limits(table))[0] == width
    assert table[".method"][0] == method
    assert table.equals(results.conf_int())


def test_a_test_sets_limits_come_from_its_seeded_draws():
    metrics = tc.metric_set(tc.mse, tc.rsq)
    results = lm().last_fit(tc.manual_split(DATA, training=range(30)), metrics=metrics)
    drawn = np.random.default_rng(draw_seed(results.job)).integers(30, size=(1000, 30))
    losses, table = errors(results) ** 2, results.conf_int()
    pivots = (losses[drawn].mean(axis=1) - losses.mean()) / losses[drawn].std(axis=1)
    expected = losses.mean() - losses.std() * np.quantile(pivots, [0.975, 0.025])
    assert limits(table) == pytest.approx(expected)
    x, y = DATA[30:].select("x", "y").to_numpy().T
    tail = stats.norm.cdf(np.sqrt(30 / 29) * stats.t.ppf(0.025, 29))
    expected = np.quantile(stats.pearsonr(x[drawn], y[drawn], axis=1)[0] ** 2, [tail, 1 - tail])
    assert limits(table, 1) == pytest.approx(expected)


@pytest.mark.parametrize("groups", [40, 2_000])
def test_a_large_test_set_counts_its_groups(groups):
    data = simulated(groups).with_row_index("person")
    split = tc.initial_split(pl.concat([data] * (12_000 // groups)), 0.5, group="person", seed=1)
    results = lm().last_fit(split, metrics="mae")
    losses, table = np.abs(errors(results))[: groups // 2], results.conf_int()
    expected = np.diff(stats.t.interval(0.95, len(losses) - 1, scale=stats.sem(losses)))
    # With a group in each block, the jackknife of a mean is exact.
    assert np.diff(limits(table)) == pytest.approx(expected, rel=1e-8 if groups == 40 else 0.3)


def test_printing_does_not_load_scipy_stats():
    script = (
        "import sys, tidycv as tc; data = tc.datasets.swiss(); "
        "workflow = tc.workflow('Fertility ~ Education', tc.null_model()); "
        "repr(workflow.fit_resamples(tc.vfold_cv(data, seed=1), metrics='rmse')); "
        "repr(workflow.last_fit(tc.initial_split(data, seed=1), metrics='rmse')); "
        "print('scipy.stats' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_copies_inside_groups_add_no_certainty():
    data = DATA.with_row_index("person")
    once, often = (
        lm().last_fit(tc.initial_split(each, 0.5, group="person", seed=1)).conf_int()
        for each in (data, pl.concat([data] * 9))
    )
    assert limits(often) == pytest.approx(limits(once))
    assert often[".method"][0] == "bootstrap t of test groups"


def test_time_slices_use_their_slowest_cosines():
    results = lm().fit_resamples(tc.sliding_window(DATA, lookback=19, assess_stop=4, step=4))
    scores = fold_scores(results, "rmse")
    # 40 held-out rows allow int(0.4 * 40 ** (2 / 3)) = 4 terms.
    waves = np.cos(np.pi * np.outer([1, 2, 3, 4], np.arange(10) + 0.5) / 10)
    variance = np.mean((np.sqrt(2 / 10) * waves @ scores) ** 2) / 10
    assert limits(results.conf_int()) == widened_rmse(results, variance, 4)


def test_a_few_overlapping_slices_have_no_interval():
    table = lm().fit_resamples(tc.rolling_origin(DATA, initial=30, assess=20)).conf_int()
    assert limits(table) == (None, None)
    assert table[".method"][0] == "none: too few separate time slices"


def test_a_time_split_draws_periods():
    table = lm().last_fit(tc.initial_time_split(DATA, 0.5)).conf_int()
    assert table[".method"][0] == "bootstrap of test periods"


def test_ledell_counts_ties_as_half():
    data = DATA.with_columns(pl.col("x").round())
    results = logistic().fit_resamples(tc.vfold_cv(data, v=3, seed=1))
    share, squares = (data["sick"] == "yes").mean(), []
    for fold in results.collect_predictions().partition_by("id"):
        score, sick = fold[".pred_yes"].to_numpy(), (fold["sick"] == "yes").to_numpy()
        wins = (np.sign(score[sick, None] - score[~sick]) + 1) / 2
        influence = [
            (wins.mean(1) - wins.mean()) / share,
            (wins.mean(0) - wins.mean()) / (1 - share),
        ]
        squares.append(np.mean(np.concatenate(influence) ** 2))
    table = results.conf_int(method="ledell")
    assert limits(table, 2) == t_interval(table[".estimate"][2], np.mean(squares) / 60, np.inf)
    assert table[".method"].to_list() == ["corrected t", "corrected t", "LeDell"]


def test_printing_shows_the_interval_and_never_warns():
    tuned = tc.workflow("y ~ x", tc.nearest_neighbor(neighbors=tc.tune()))
    unsaved = tc.control_resamples(save_pred=False)
    with quietly():
        runs = {
            "corrected t": tuned.tune_grid(
                tc.vfold_cv(DATA, 3, seed=1), grid={"neighbors": [3, 9]}
            ),
            "not saved": lm().fit_resamples(tc.loo_cv(DATA), control=unsaved),
            "fewer than two": lm().last_fit(tc.manual_split(DATA, training=range(59))),
            "test rows": logistic().last_fit(tc.manual_split(DATA, training=range(55))),
        }
    with warnings.catch_warnings(action="error"):
        for method, results in runs.items():
            assert method in repr(results)
            assert "std_err" not in results._repr_html_()


def test_last_fit_has_tidymodels_columns():
    results = lm().last_fit(tc.initial_split(DATA, seed=1))
    columns = [".metric", ".estimator", ".estimate", ".config"]
    assert results.collect_metrics().columns == results.compute_metrics("mae").columns == columns


def test_autoplot_shows_the_estimates():
    for results in (
        lm().last_fit(tc.initial_split(DATA, seed=1)),
        lm().fit_resamples(tc.vfold_cv(DATA, v=3, seed=1)),
    ):
        assert results.autoplot().data["upper"].tolist() == results.conf_int()[".upper"].to_list()


@pytest.mark.parametrize(
    "folds", [tc.vfold_cv(DATA, seed=1), tc.loo_cv(DATA), tc.mc_cv(DATA, times=1)]
)
def test_nothing_is_refitted(folds, monkeypatch):
    runs = {formula: lm(formula).fit_resamples(folds) for formula in ("y ~ x", "y ~ z")}
    for name in ("fit", "cross_predict", "predict_many"):
        monkeypatch.setattr(LmEngine, name, lambda *_: pytest.fail("a model was refitted"))
    assert None not in limits(runs["y ~ x"].conf_int())
    assert None not in limits(tc.compare(runs, "mae"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"level": 95}, "`level`"),
        ({"method": "delong"}, "`method` must be one of"),
        ({"method": "ledell"}, "needs roc_auc"),
        ({"method": "bootstrap"}, "needs one test set"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(tc.UsageError, match=message):
        lm().fit_resamples(tc.vfold_cv(DATA, v=3, seed=1)).conf_int(**arguments)

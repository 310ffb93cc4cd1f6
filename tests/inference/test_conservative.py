import numpy as np
import polars as pl
import pytest
from scipy import stats

import tidycv as tc
from tests.inference.runs import limits, simulated

RNG = np.random.default_rng(4)
DATA = pl.DataFrame({"y": RNG.normal(size=400), "site": np.arange(400) // 10})
NULL = tc.workflow("y ~ 1", tc.null_model())


def reach(data, **options):
    results = NULL.fit_resamples(tc.vfold_cv(data, v=5, seed=1, **options), metrics="mse")
    table = results.conf_int(method="conservative", times=300)
    assert table[".method"][0] == "conservative z"
    return (table[".upper"][0] - table[".lower"][0]) / 2


def test_the_error_is_that_of_a_mean_over_half_the_rows():
    losses = (DATA["y"].to_numpy() - DATA["y"].mean()) ** 2
    assert reach(DATA) == pytest.approx(1.96 * losses.std() / np.sqrt(200), rel=0.15)


def test_groups_go_to_a_half_whole():
    values = RNG.normal(size=100)
    data = pl.DataFrame({"y": np.repeat(values, 4), "site": np.arange(400) // 4})
    expected = 1.96 * ((values - values.mean()) ** 2).std() / np.sqrt(50)
    assert reach(data, group="site") == pytest.approx(expected, rel=0.2)


def test_designs_that_cannot_be_halved_are_refused():
    for results in (
        NULL.fit_resamples(tc.loo_cv(DATA), metrics="mse"),
        NULL.last_fit(tc.initial_split(DATA, seed=1), metrics="mse"),
    ):
        with pytest.raises(tc.UsageError, match="conservative"):
            results.conf_int(method="conservative")
        with pytest.raises(tc.UsageError, match=r"compare\(method='conservative'\) needs"):
            tc.compare({"a": results, "b": results}, method="conservative")


def offset_runs(data):
    """Models with nothing to learn, so that each row's loss is known."""
    folds = tc.vfold_cv(data, v=5, seed=1)
    return {
        name: tc.workflow(f"y ~ 0 + offset({name})", tc.linear_reg()).fit_resamples(
            folds, metrics="mse"
        )
        for name in "ab"
    }


def test_a_comparison_takes_the_error_of_the_paired_losses_on_common_rows():
    y, a, b = np.random.default_rng(1).normal(size=(3, 400))
    # Rows that one model cannot predict would swamp the other's losses.
    y[:40], b[:40] = 100 * y[:40], np.nan
    runs = offset_runs(pl.DataFrame({"y": y, "a": a / 10, "b": b / 10}))
    table = tc.compare(runs, method="conservative", times=300)
    gaps = ((y - a / 10) ** 2 - (y - b / 10) ** 2)[40:]
    difference, lower, upper, p_value = table.row(0)[3:7]
    assert difference == tc.compare(runs)["difference"][0]
    assert (upper - lower) / 2 == pytest.approx(1.96 * gaps.std() / np.sqrt(180), rel=0.15)
    assert p_value == pytest.approx(
        2 * stats.norm.sf(abs(difference) / (upper - lower) * 3.92), 1e-3
    )


def test_candidates_and_workflow_sets_compare_as_their_own_runs_do():
    data = simulated()
    folds, options = tc.vfold_cv(data, 5, seed=1), {"method": "conservative", "times": 4}
    specs = {"heavy": tc.linear_reg(penalty=0.5), "light": tc.linear_reg(penalty=0.01)}
    runs = {name: tc.workflow("y ~ x + z", s).fit_resamples(folds) for name, s in specs.items()}
    expected = pytest.approx(limits(tc.compare(runs, **options)))
    tuning = tc.workflow("y ~ x + z", tc.linear_reg(penalty=tc.tune()))
    tuned = tuning.tune_grid(folds, grid={"penalty": [0.01, 0.5]})
    assert limits(tuned.compare(**options)) == expected
    both = tc.workflow_set({"all": "y ~ x + z"}, specs).workflow_map(
        "fit_resamples", resamples=folds
    )
    assert limits(both.compare(**options)) == expected
    with pytest.warns(tc.TidycvWarning, match="selection-bias"):
        assert limits(tc.compare({"heavy": runs["heavy"], "best": tuned}, **options)) == expected
    nested = tuning.tune_nested(folds, inner=3, grid={"penalty": [0.01, 0.5]})
    with pytest.raises(tc.UsageError, match="outer fold"):
        tc.compare({"heavy": runs["heavy"], "nested": nested}, **options)

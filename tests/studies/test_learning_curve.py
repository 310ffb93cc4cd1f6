import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tidycv.studies.learning import entry_orders, subsets_of, target_sizes

SWISS = tc.datasets.swiss().with_columns(site=np.arange(47) % 12)
MODEL = tc.workflow("Fertility ~ Education", tc.linear_reg())


def subsets(resamples, sizes):
    job = MODEL.fit_resamples(resamples, metrics="rmse").job
    return [subsets_of(job, entry_orders(job), target) for target in target_sizes(job, sizes)]


def test_a_time_design_fits_the_latest_rows():
    data = pl.DataFrame({"y": [0.0, 2, 4, 10, 8]})
    table = tc.workflow("y ~ 1", tc.null_model()).learning_curve(
        tc.rolling_origin(data, initial=4, assess=1), sizes=[2, 4], metrics="mae"
    )
    assert table.columns == ["rows", ".metric", ".set", "mean", ".lower", ".upper"]
    assert table.select("rows", ".set", "mean").rows() == [
        (2, "assessment", 1),
        (2, "analysis", 3),
        (4, "assessment", 4),
        (4, "analysis", 3),
    ]


@pytest.mark.parametrize(
    "resamples",
    [
        tc.vfold_cv(SWISS, v=4, repeats=2, seed=1),
        tc.bootstraps(SWISS, 4, apparent=True, seed=1),
        tc.group_vfold_cv(SWISS, "site", v=4, seed=1),
        tc.loo_cv(SWISS),
        tc.mc_cv(SWISS, times=1, seed=1),
    ],
)
def test_the_full_size_is_the_plain_run(resamples):
    table = MODEL.learning_curve(resamples, sizes=[0.5, 1], metrics="rmse")
    results = MODEL.fit_resamples(resamples, metrics="rmse")
    assert table.row(2)[3:] == pytest.approx(results.conf_int().row(0)[1:4])
    assert table["mean"][3] == pytest.approx(results.collect_metrics(on="analysis")["mean"][0])


def test_subsets_are_nested_and_hold_whole_groups():
    folds = tc.group_vfold_cv(SWISS, "site", v=3, seed=1)
    sites = SWISS["site"].to_numpy()
    for split, small, large in zip(folds, *subsets(folds, [0.3, 0.7]), strict=True):
        assert set(small) < set(large) < set(split.analysis_rows)
        assert np.isin(sites, sites[small]).sum() == len(small)


def test_subsets_keep_the_balance_of_the_strata():
    data = SWISS.head(45).with_columns(kind=pl.Series(["rare"] * 9 + ["common"] * 36))
    (halves,) = subsets(tc.vfold_cv(data, v=3, strata="kind", seed=1), [0.5])
    assert [((rows < 9).sum(), len(rows)) for rows in halves] == [(3, 15)] * 3


def test_a_size_that_cannot_be_fitted_is_null():
    data = pl.DataFrame({"y": [0, 1, 0, 0, 1, 1, 0, 1]})
    model = tc.workflow("y ~ 1", tc.logistic_reg())
    with pytest.warns(tc.TidycvWarning, match="no score for 2 rows"):
        table = model.learning_curve(
            tc.rolling_origin(data, initial=6, assess=2), sizes=[2, 6], metrics="brier_class"
        )
    assert table["mean"].to_list() == [None, None, pytest.approx(0.25), pytest.approx(0.25)]


@pytest.mark.parametrize("sizes", [0, 0.5, [], "half", [0, 1], [0.5, 20], [10, 400], [None]])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(tc.UsageError, match="`sizes`"):
        MODEL.learning_curve(tc.vfold_cv(SWISS, v=3, seed=1), sizes=sizes)


def test_the_plot_asks_for_a_learning_curve():
    with pytest.raises(tc.DataError, match="plot_learning_curve"):
        tc.plot_learning_curve(SWISS)

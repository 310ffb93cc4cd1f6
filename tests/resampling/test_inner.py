from functools import partial

import numpy as np
import polars as pl
import pytest

from tidycv import resampling as rs
from tidycv.errors import UsageError

ROWS = np.arange(120)
DATA = pl.DataFrame({"row": ROWS, "g": ROWS // 6, "y": ROWS % 4 == 0}).with_columns(
    day=pl.col("g").cast(pl.Date)
)


def crosses(resamples, column):
    return any(set(s.analysis()[column]) & set(s.assessment()[column]) for s in resamples)


def test_inner_folds_cover_the_analysis_set_and_keep_the_strata():
    outer = rs.vfold_cv(DATA, v=3, strata="y", seed=1)
    inner = rs.inner_resamples(outer, 1, 4)
    assert inner.data.equals(outer[1].analysis())
    assert [split.assessment()["y"].sum() for split in inner] == [5] * 4


@pytest.mark.parametrize(
    "inner", [4, partial(rs.vfold_cv, v=4), lambda d, seed: rs.mc_cv(d, seed=seed)]
)
def test_inner_folds_depend_on_the_outer_seed_and_the_fold(inner):
    def make(seed, fold):
        return rs.inner_resamples(rs.vfold_cv(DATA, v=3, seed=seed), fold, inner)

    assert make(1, 0).same_folds(make(1, 0))
    assert not make(1, 0).same_folds(make(1, 1))
    assert not make(1, 0).same_folds(make(2, 0))


@pytest.mark.parametrize("scheme", [rs.vfold_cv, rs.mc_cv, rs.bootstraps])
@pytest.mark.parametrize("inner", [3, partial(rs.group_vfold_cv, group="g", v=3)])
def test_outer_groups_stay_together(scheme, inner):
    made = rs.inner_resamples(scheme(DATA, group="g", seed=1), 0, inner)
    assert made.group == "g"
    assert not crosses(made, "g")


def test_copies_of_a_bootstrapped_row_stay_together():
    outer = rs.bootstraps(DATA, times=5, strata="y", seed=1)
    for fold in range(5):
        inner = rs.inner_resamples(outer, fold, 5)
        assert not crosses(inner, "row")
        assert inner.units().tolist() == inner.data["row"].to_list()


def test_inner_slices_keep_time_order_and_the_gap():
    inner = rs.inner_resamples(rs.rolling_origin(DATA, initial=14, gap=2), 0, 3)
    assert [(s.analysis_rows.tolist(), s.assessment_rows.tolist()) for s in inner] == [
        (list(range(stop)), [stop + 2, stop + 3, stop + 4]) for stop in (3, 6, 9)
    ]


def test_inner_slices_do_not_cut_a_day_in_two():
    inner = rs.inner_resamples(rs.sliding_period(DATA, "day", "day", lookback=6), 0, 3)
    assert not crosses(inner, "day")


@pytest.mark.parametrize(
    ("outer", "inner", "message"),
    [
        (rs.vfold_cv(DATA, group="g", seed=1), rs.vfold_cv, "a group of 'g' on both sides"),
        (rs.bootstraps(DATA, seed=1), rs.vfold_cv, "copies of one bootstrapped row"),
        (rs.rolling_origin(DATA, 50), rs.vfold_cv, "time order"),
        (rs.vfold_cv(DATA, seed=1), lambda data: rs.loo_cv(DATA), "the very frame"),
        (rs.vfold_cv(DATA, seed=1), rs.initial_split, "must return resamples"),
        (rs.vfold_cv(DATA, seed=1), rs.group_vfold_cv, "functools.partial"),
        (rs.vfold_cv(DATA, seed=1), rs.loo_cv(DATA), "a number of folds, or a function"),
        (rs.vfold_cv(DATA, seed=1), 1, "`inner` must be a whole number"),
        (rs.vfold_cv(DATA, 2, group="g", seed=1), 11, "only 10 groups"),
        (rs.rolling_origin(DATA), 5, "only 5 time points"),
    ],
)
def test_inner_splits_that_would_leak_or_cannot_be_made_are_refused(outer, inner, message):
    with pytest.raises(UsageError, match=message):
        rs.inner_resamples(outer, 0, inner)

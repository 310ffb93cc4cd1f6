import datetime
from functools import partial

import polars as pl
import pytest

from tidycv import resampling as rs
from tidycv.errors import DataError, UsageError

DAYS = pl.DataFrame({"t": [datetime.date(2024, 1, 1) + datetime.timedelta(i) for i in range(21)]})


def sides(resamples):
    return [(s.analysis_rows.tolist(), s.assessment_rows.tolist()) for s in resamples]


def test_a_gap_leaves_rows_out_between_the_sides():
    expected = [([0, 1, 2], [5, 6]), ([1, 2, 3], [6, 7])]
    data = DAYS.head(8)
    assert sides(rs.rolling_origin(data, 3, 2, cumulative=False, gap=2)) == expected
    assert sides(rs.sliding_window(data, lookback=2, assess_stop=2, gap=2)) == expected
    assert sides(rs.sliding_period(data, "t", "day", lookback=2, assess_stop=2, gap=2)) == expected


def test_weeks_start_at_the_origin():
    slices = rs.sliding_period(DAYS, "t", "week", origin=datetime.date(2024, 1, 8), gap=1)
    assert sides(slices) == [(list(range(7)), list(range(14, 21)))]


def test_a_slice_with_nothing_to_assess_is_left_out():
    assert sides(rs.sliding_period(DAYS[[0, 1, 5, 6]], "t", "day")) == [([0], [1]), ([2], [3])]


def test_days_are_local_and_hours_are_elapsed_when_the_clock_goes_back():
    start = datetime.datetime(2024, 11, 3, 4, tzinfo=datetime.UTC)
    moments = pl.Series([start + datetime.timedelta(hours=i) for i in range(30)])
    data = pl.DataFrame({"t": moments.dt.convert_time_zone("America/New_York")})
    assert sides(rs.sliding_period(data, "t", "day")) == [(list(range(25)), list(range(25, 30)))]
    assert sides(rs.sliding_period(data, "t", "hour")) == [([i], [i + 1]) for i in range(29)]


def test_equal_times_stay_together_in_an_initial_split():
    split = rs.initial_time_split(pl.DataFrame({"t": [1, 2, 3, 4, 5, 6, 6, 7]}), index="t")
    assert (split.assessment_rows.tolist(), split.ordered) == ([5, 6, 7], True)


@pytest.mark.parametrize(
    "scheme",
    [
        rs.initial_time_split,
        rs.initial_validation_time_split,
        rs.rolling_origin,
        rs.sliding_window,
        partial(rs.sliding_period, period="day"),
    ],
)
def test_the_index_must_be_sorted_complete_and_not_text(scheme):
    with pytest.raises(DataError, match=r"goes back at row 1.*data.sort\('t'\)"):
        scheme(DAYS.reverse(), index="t")
    with pytest.raises(DataError, match="missing in 1 row"):
        scheme(DAYS.select(pl.col("t").shift(), x=1), index="t")
    with pytest.raises(DataError, match="try_parse_dates"):
        scheme(DAYS.cast(pl.String), index="t")
    with pytest.raises(UsageError, match="`gap`"):
        scheme(DAYS, index="t", gap=10**30)


@pytest.mark.parametrize("scheme", [rs.initial_time_split, rs.rolling_origin])
def test_rsamples_overlap_is_refused(scheme):
    with pytest.raises(UsageError, match="rows that it was fitted on"):
        scheme(DAYS, lag=2)


def test_any_string_can_name_the_index():
    days = DAYS["t"].cast(pl.Datetime("us", "UTC")).extend_constant(None, 2)
    outer = rs.sliding_period(days.to_frame("^t$"), "^t$", "day", lookback=4, gap=1)
    assert sides(rs.inner_resamples(outer, 0, 1)) == [([0, 1], [3, 4])]

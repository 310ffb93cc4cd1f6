"""Sliding windows over rows, or over calendar periods."""

import datetime
import math
from typing import Literal

import numpy as np
import polars as pl

from tidycv.arguments import check_choice, check_type
from tidycv.arrays import Ints
from tidycv.errors import DataError, UsageError
from tidycv.frames import FrameLike, unnamed
from tidycv.resampling.population import Population
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.windows import check_span, sorted_index, time_slices

Period = Literal["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
# Each period as a count of one of numpy's units.
_PERIODS = {
    "year": ("Y", 1),
    "quarter": ("M", 3),
    "month": ("M", 1),
    "week": ("D", 7),
    "day": ("D", 1),
    "hour": ("s", 3600),
    "minute": ("s", 60),
    "second": ("s", 1),
}


def sliding_window(
    data: FrameLike,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: int = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    gap: int = 0,
    index: str | None = None,
) -> Resamples:
    """Fit on a window of rows that ends at the current row, and assess on rows after it.

    Parameters
    ----------
    data
        A table in time order.
    lookback
        The number of rows before the current one to fit on. `math.inf` takes them all.
    assess_start, assess_stop
        The first and the last row to assess on, counted from the current one.
    complete
        Whether to leave out the first slices, whose analysis windows are short.
    step, skip
        Drop the first `skip` slices, then keep one in every `step`.
    gap
        Move the assessment window this many rows later.
    index
        A time column, to check that the rows are sorted by it.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> slices = tc.sliding_window(pl.DataFrame({"x": range(5)}), lookback=2)
    >>> [(s.analysis_rows.tolist(), s.assessment_rows.tolist()) for s in slices]
    [([0, 1, 2], [3]), ([1, 2, 3], [4])]
    """
    rows = Population.of(data)
    if index is not None:
        sorted_index(rows, index)
    sides = _slide(
        np.arange(rows.n), lookback, assess_start, assess_stop, complete, step, skip, gap
    )
    return time_slices(rows, "Sliding window resampling", index, *sides)


def sliding_period(
    data: FrameLike,
    index: str,
    period: Period,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: int = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    every: int = 1,
    origin: datetime.date | None = None,
    gap: int = 0,
) -> Resamples:
    """Fit on a window of calendar periods, and assess on periods after it.

    A slice whose assessment periods have no rows is left out.

    Parameters
    ----------
    data
        A table sorted by `index`.
    index
        A column of dates or datetimes.
    period
        "year", "quarter", "month", "week", "day", "hour", "minute" or "second".
    lookback, assess_start, assess_stop, complete, step, skip, gap
        As for `sliding_window`, but counted in periods.
    every
        The number of periods to treat as one.
    origin
        The date from which periods are counted. As in R it is 1970-01-01, so weeks start on
        Thursdays unless you give, say, a Monday.

    Examples
    --------
    >>> import datetime, polars as pl, tidycv as tc
    >>> days = pl.date_range(datetime.date(2024, 1, 1), datetime.date(2024, 3, 31), eager=True)
    >>> slices = tc.sliding_period(pl.DataFrame({"day": days}), "day", "month")
    >>> [(len(s.analysis_rows), len(s.assessment_rows)) for s in slices]
    [(31, 29), (29, 31)]
    """
    check_choice("period", str(period), _PERIODS)
    rows = Population.of(data)
    periods = _periods(sorted_index(rows, index), period, origin) // check_span("every", every, 1)
    sides = _slide(periods, lookback, assess_start, assess_stop, complete, step, skip, gap)
    return time_slices(rows, "Sliding period resampling", index, *sides)


def _slide(
    times: Ints,
    lookback: float,
    assess_start: int,
    assess_stop: int,
    complete: bool,
    step: int,
    skip: int,
    gap: int,
) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
    """The starts and stops of each side's rows, with one slice for each distinct time."""
    first = check_span("assess_start", assess_start, 1)
    last = check_span("assess_stop", assess_stop, first)
    step, skip, gap = check_span("step", step, 1), check_span("skip", skip), check_span("gap", gap)
    check_choice("complete", complete, (True, False))
    endless = isinstance(lookback, float) and lookback == math.inf
    back = int(times[-1] - times[0]) if endless else check_span("lookback", lookback)
    now = times[np.diff(times, prepend=times[0] - 1) > 0]
    now = now[now + gap + last <= times[-1]]
    if complete and not endless:
        now = now[now - back >= times[0]]
    now = now[skip::step]

    def between(low: Ints, high: Ints) -> tuple[Ints, Ints]:
        return np.searchsorted(times, low), np.searchsorted(times, high, side="right")

    return between(now - back, now), between(now + gap + first, now + gap + last)


def _periods(times: pl.Series, period: Period, origin: datetime.date | None) -> Ints:
    """The number of whole periods from the origin to each time."""
    if not isinstance(times.dtype, pl.Date | pl.Datetime):
        raise DataError(
            f"`index` must name a column of dates or datetimes, but {times.name!r} has type "
            f"{times.dtype}. Convert it, as with pl.date(pl.col({times.name!r}), 1, 1) for years, "
            "or use sliding_window()."
        )
    origin = datetime.date(1970, 1, 1) if origin is None else origin
    start = pl.Series([check_type("origin", origin, datetime.date, "a date or a datetime")])
    if getattr(origin, "tzinfo", None) is not None:
        raise UsageError("`origin` is read in the time zone of the index. Give it without one.")
    unit, length = _PERIODS[period]
    zone = times.dtype.time_zone if isinstance(times.dtype, pl.Datetime) else None
    if zone is not None and unit == "s":
        # Hours are elapsed time, so that a clock going back does not repeat one.
        start = start.cast(pl.Datetime).dt.replace_time_zone(zone, ambiguous="earliest")
    elif zone is not None:
        times = unnamed(times).dt.replace_time_zone(None)
    counts, zero = (
        s.to_numpy().astype(f"datetime64[{unit}]").view(np.int64) for s in (times, start)
    )
    return np.maximum.accumulate((counts - zero) // length)

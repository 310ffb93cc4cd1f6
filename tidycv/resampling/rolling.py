"""Rolling-origin resampling, for forecasts."""

import numpy as np

from tidycv.arguments import check_choice
from tidycv.frames import FrameLike
from tidycv.resampling.population import Population
from tidycv.resampling.resamples import Resamples
from tidycv.resampling.windows import check_span, refuse_lag, sorted_index, time_slices


def rolling_origin(
    data: FrameLike,
    initial: int = 5,
    assess: int = 1,
    cumulative: bool = True,
    skip: int = 0,
    lag: int = 0,
    *,
    gap: int = 0,
    index: str | None = None,
) -> Resamples:
    """Fit on the rows up to an origin, assess on the next few, and move the origin on.

    Parameters
    ----------
    data
        A table in time order.
    initial, assess
        The number of rows to fit on in the first slice, and to assess on in each.
    cumulative
        Whether the analysis set grows, or keeps its size.
    skip
        The number of origins to pass over between slices.
    lag
        Must be 0: rsample's overlap would put analysis rows in the assessment set.
    gap
        The number of rows to leave out between the two sets.
    index
        A time column, to check that the rows are sorted by it. Slices still count rows: to keep
        the rows of one time together, use `sliding_index` or `sliding_period`.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> slices = tc.rolling_origin(pl.DataFrame({"x": range(6)}), initial=3, gap=1)
    >>> [(s.analysis_rows.tolist(), s.assessment_rows.tolist()) for s in slices]
    [([0, 1, 2], [4]), ([0, 1, 2, 3], [5])]
    """
    initial, assess = check_span("initial", initial, 1), check_span("assess", assess, 1)
    skip, gap = check_span("skip", skip), check_span("gap", gap)
    check_choice("cumulative", cumulative, (True, False))
    refuse_lag(lag)
    rows = Population.of(data)
    if index is not None:
        sorted_index(rows, index)
    stops = np.arange(initial, max(initial, rows.n - assess - gap + 1), skip + 1)
    starts = np.zeros_like(stops) if cumulative else stops - initial
    return time_slices(
        rows,
        "Rolling origin resampling",
        index,
        (starts, stops),
        (stops + gap, stops + gap + assess),
    )

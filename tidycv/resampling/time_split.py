"""Initial splits that train on the past and test on the future."""

import math
from collections.abc import Sequence

import numpy as np

from tidycv.arguments import check_level
from tidycv.arrays import Ints
from tidycv.errors import UsageError, counted
from tidycv.frames import FrameLike
from tidycv.resampling.population import Population
from tidycv.resampling.split import Split, ValidationSplit
from tidycv.resampling.three_way import check_two_shares
from tidycv.resampling.windows import check_span, index_values, refuse_lag, sorted_index


def initial_time_split(
    data: FrameLike, prop: float = 3 / 4, lag: int = 0, *, gap: int = 0, index: str | None = None
) -> Split:
    """Train on the first rows and test on the last.

    Parameters
    ----------
    data
        A table in time order.
    prop
        The share of the rows to train on, rounded down.
    lag
        Must be 0: rsample's overlap would put training rows in the testing set.
    gap
        The number of rows to leave out before the testing set.
    index
        A time column. The rows must be sorted by it, and rows with equal times stay together.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.initial_time_split(pl.DataFrame({"x": range(12)}), gap=1).assessment_rows.tolist()
    [10, 11]
    """
    prop = check_level("prop", prop)
    refuse_lag(lag)
    rows = Population.of(data)
    training, testing = _cut(rows, [math.floor(rows.n * prop)], gap, index)
    return Split(**rows.fields(), ordered=True, analysis_rows=training, assessment_rows=testing)


def initial_validation_time_split(
    data: FrameLike, prop: Sequence[float] = (0.6, 0.2), *, gap: int = 0, index: str | None = None
) -> ValidationSplit:
    """Train on the first rows, validate on the next, and test on the last.

    Parameters
    ----------
    data, index
        As for `initial_time_split`.
    prop
        The shares for training and for validation. The rest is for testing.
    gap
        The number of rows to leave out before the validation set, and before the testing set.

    Examples
    --------
    >>> import polars as pl, tidycv as tc
    >>> tc.initial_validation_time_split(pl.DataFrame({"x": range(10)})).validation_rows.tolist()
    [6, 7]
    """
    first, second = check_two_shares(prop)
    rows = Population.of(data)
    n_training = math.floor(rows.n * first)
    n_validation = math.floor((rows.n - n_training) * (second / (1 - first)))
    training, validation, testing = _cut(rows, [n_training, n_training + n_validation], gap, index)
    return ValidationSplit(
        **rows.fields(),
        ordered=True,
        training_rows=training,
        validation_rows=validation,
        testing_rows=testing,
    )


def _cut(rows: Population, cuts: list[int], gap: int, index: str | None) -> list[Ints]:
    gap = check_span("gap", gap)
    if index is not None:
        times = index_values(sorted_index(rows, index))
        cuts = np.searchsorted(times, times[cuts]).tolist()
    first, *later = np.split(np.arange(rows.n), cuts)
    parts = [first, *(part[gap:] for part in later)]
    if not all(map(len, parts)):
        raise UsageError(
            f"`prop` and `gap` leave one part of a split of {counted(rows.n, 'row')} empty. "
            "Choose a more even `prop`, or a smaller `gap`."
        )
    # Blank rows have no time. In the training set they are dropped and counted.
    placed = rows.place_parts(parts, [1] + [0] * (len(later) - 1))
    return [np.sort(part, kind="stable") for part in placed]

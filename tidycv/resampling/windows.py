"""What the time designs share: runs of consecutive rows, with the past before the future."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_count
from tidycv.arrays import Ints
from tidycv.errors import DataError, UsageError, counted
from tidycv.folds import Folds
from tidycv.frames import is_missing, kind_of, to_floats, unnamed
from tidycv.resampling.population import Population, check_size, real_column
from tidycv.resampling.resamples import Resamples


@frozen(eq=False)
class Windows(Sequence[Ints]):
    """Slices of one array, so that growing windows do not take quadratic memory."""

    rows: Ints
    starts: Ints
    stops: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        return self.rows[self.starts[index] : self.stops[index]]


def sorted_index(rows: Population, index: str) -> pl.Series:
    """The time column of the real rows, which must be complete and ascending."""
    series = real_column(rows.data, rows.real, "index", index)
    kind = kind_of(series.dtype)
    if kind not in ("temporal", "numeric"):
        raise DataError(
            f"`index` must name a column of dates, times or numbers, but {index!r} has type "
            f"{series.dtype}. Read the file with pl.read_csv(..., try_parse_dates=True), or "
            f"convert it with pl.col({index!r}).str.to_date()."
        )
    if missing := int(is_missing(series).sum()):
        raise DataError(
            f"The index {index!r} is missing in {counted(missing, 'row')}, which have no place "
            "in time. Fill those in, or drop them."
        )
    values = index_values(series)
    falls = np.flatnonzero(values[1:] < values[:-1])
    if len(falls):
        raise DataError(
            f"The index {index!r} is not in time order: it goes back at row "
            f"{rows.place(falls + 1)[0]}. Sort the rows first, with data.sort({index!r})."
        )
    return series


def index_values(series: pl.Series) -> Any:
    """An index as numbers that keep its order exactly."""
    exact = series.dtype.is_temporal() or series.dtype.is_integer()
    return unnamed(series).to_physical().to_numpy() if exact else to_floats(series)


def time_slices(
    rows: Population,
    scheme: str,
    index: str | None,
    fit: tuple[Ints, Ints],
    assess: tuple[Ints, Ints],
) -> Resamples:
    """Resamples from the starts and stops of each side. Slices with an empty side are left out."""
    usable = (fit[0] < fit[1]) & (assess[0] < assess[1])
    if not usable.any():
        raise UsageError(
            f"{scheme} finds no slice with rows on both sides among {counted(rows.n, 'row')}. "
            "Use shorter windows, or a smaller `skip` or `gap`."
        )
    starts, sizes = assess[0][usable], (assess[1] - assess[0])[usable]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    check_size(int(offsets[-1]), "Assess on shorter windows, or take longer steps.")
    held_out = rows.place(np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1]))
    kept = Windows(rows.place(np.arange(rows.n)), fit[0][usable], fit[1][usable])
    return Resamples(
        **rows.fields(),
        ordered=True,
        folds=Folds(rows.data.height, held_out, offsets, kept),
        design="time",
        scheme=scheme,
        prefix="Slice",
        time_index=index,
    )


def check_span(name: str, value: object, minimum: int = 0) -> int:
    """A count of rows or periods, capped where it is longer than any data, so that it fits."""
    return min(check_count(name, value, minimum), 2**60)


def refuse_lag(lag: int) -> None:
    """rsample's `lag` repeats analysis rows in the assessment set, where they would be scored."""
    if check_count("lag", lag, 0):
        raise UsageError(
            f"`lag={lag}` would assess a model on rows that it was fitted on. Make lagged "
            "predictors before splitting, with pl.col(...).shift(), and leave `lag` out."
        )

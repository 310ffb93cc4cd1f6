"""Columns whose names polars would read as patterns, or replace."""

from collections.abc import Iterable

import polars as pl

from tidycv.arrays import Ints


def unnamed(series: pl.Series) -> pl.Series:
    """The values without their name.

    Most Series methods look the series up by `pl.col(name)`, and so fail on a name like `^a$`.
    """
    return series.alias("")


def gather(series: pl.Series, rows: Ints | pl.Series) -> pl.Series:
    """The values at these positions, under the same name, whatever it is."""
    return unnamed(series)[rows].alias(series.name)


def frame_of(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """A frame of columns with different names."""
    listed = list(columns)
    # A list is three times quicker, but polars would rename a column that has no name.
    if all(series.name for series in listed):
        return pl.DataFrame(listed)
    return pl.DataFrame({series.name: series for series in listed})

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
    # The constructor is slower, and would rename a column that has no name.
    return listed[0].to_frame().hstack(listed[1:]) if listed else pl.DataFrame()

"""Columns whose names polars would read as patterns."""

import polars as pl


def unnamed(series: pl.Series) -> pl.Series:
    """The values without their name.

    Most Series methods look the series up by `pl.col(name)`, and so fail on a name like `^a$`.
    """
    return series.alias("")

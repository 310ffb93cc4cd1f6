"""Whatever table a user holds, as an eager polars frame."""

import sys
from collections import Counter
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tidycv.errors import DataError, listing
from tidycv.frames.levels import label_of

# polars, pandas or Arrow. The last two cannot be named without importing them.
FrameLike: TypeAlias = pl.DataFrame | pl.LazyFrame | Any


def as_frame(data: FrameLike, argument: str = "data", *, allow_empty: bool = False) -> pl.DataFrame:
    """An eager polars frame from a polars, pandas or Arrow table."""
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame):
        frame = data
    elif isinstance(data, pl.LazyFrame):
        frame = _collect(data, argument)
    elif pandas is not None and isinstance(data, pandas.DataFrame):
        frame = _from_pandas(data)
    elif hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        frame = pl.DataFrame(data)
    else:
        fix = "Read a file with pl.read_csv(), or build a frame with pl.DataFrame()."
        raise DataError(
            f"`{argument}` must be a polars, pandas or Arrow table, "
            f"not a {type(data).__name__}. {fix}"
        )
    if frame.height == 0 and not allow_empty:
        fix = "Check the filter or the file behind it."
        if any("\r" in name for name in frame.columns):
            fix = "Its lines seem unsplit: read the file with pl.read_csv(..., eol_char='\\r')."
        raise DataError(f"`{argument}` is empty: it has no rows. {fix}")
    return frame


def _collect(query: pl.LazyFrame, argument: str) -> pl.DataFrame:
    try:
        return query.collect()
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise DataError(
            f"The LazyFrame given as `{argument}` could not be collected: {cause}. "
            "Call .collect() on it to see the whole error, and correct the query."
        ) from error


def _from_pandas(data: Any) -> pl.DataFrame:
    # polars' own from_pandas needs pyarrow, and loses the order of categories.
    names = [str(name) for name in data.columns]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise DataError(f"The columns {listing(repeated)} appear twice. Rename or drop the copies.")
    return pl.DataFrame(
        {name: _from_pandas_column(name, data.iloc[:, i]) for i, name in enumerate(names)}
    )


def _from_pandas_column(name: str, column: Any) -> pl.Series:
    if column.dtype.name == "category":
        levels = [label_of(level) for level in column.cat.categories]
        if len(set(levels)) < len(levels):
            raise DataError(
                f"Column {name!r} has categories that read the same as text: {listing(levels)}. "
                "Merge or rename them."
            )
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return pl.Series(levels, dtype=pl.Enum(levels)).gather(codes).alias(name)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        dtype = np.float64 if column.dtype.itemsize > 8 else None
        return pl.Series(name, column.to_numpy(dtype, copy=True), nan_to_null=True)
    values = column.astype(object).where(column.notna(), None).tolist()
    try:
        return pl.Series(name, values)
    except (TypeError, OverflowError):
        # Mixed values become floats or text, and the label check names what is wrong with text.
        return pl.Series(name, values, strict=False)

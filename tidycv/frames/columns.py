"""Columns by name and type, and their passage to and from arrays."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, Literal

import numpy as np
import polars as pl

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import DataError, counted, listing, suggestion
from tidycv.frames.misreads import check_number_text
from tidycv.frames.names import unnamed

Kind = Literal["numeric", "boolean", "categorical", "temporal", "empty", "other"]
# Up to here, copying a column takes less time than making a Series does.
_SHORT = 2**12


def kind_of(dtype: pl.DataType) -> Kind:
    """The part that a column of this type can play. `empty` is polars' Null type."""
    return _kind_of_class(type(dtype))


@cache
def _kind_of_class(dtype: Any) -> Kind:
    if dtype.is_numeric():
        return "numeric"
    if dtype in (pl.String, pl.Enum, pl.Categorical):
        return "categorical"
    if dtype is pl.Boolean:
        return "boolean"
    if dtype is pl.Null:
        return "empty"
    return "temporal" if dtype.is_temporal() else "other"


def require_columns(present: Collection[str], wanted: Iterable[str], needed_by: str) -> None:
    """The one check that columns exist. `needed_by` starts the sentence, as in "The formula"."""
    known = set(present)
    absent = [name for name in dict.fromkeys(wanted) if name not in known]
    if not absent:
        return
    hint = "".join(suggestion(str(name), present) for name in absent[:3])
    wanted_names = {str(name).casefold() for name in absent}
    marks = [
        mark
        for mark in ";\t|,"
        for name in present
        if mark in name and wanted_names & {p.strip(' "').casefold() for p in name.split(mark)}
    ]
    if marks:
        hint += f" The file seems unsplit: read it with pl.read_csv(..., separator={marks[0]!r})."
    elif len(known) == 1 or any(not name or "_duplicated_" in name for name in present):
        hint += " If a title stands above the header, read with pl.read_csv(..., skip_rows=1)."
    raise DataError(
        f"{needed_by} needs the {'column' if len(absent) == 1 else 'columns'} {listing(absent)}, "
        f"which the data does not have. Its columns are {listing(present, 20)}."
        f"{hint or ' Check the spelling, or add what is missing.'}"
    )


def require_usable(series: pl.Series) -> Kind:
    """The kind of a column that a model can take; dates and nested types are refused."""
    kind, name = kind_of(series.dtype), series.name
    if kind == "temporal":
        if isinstance(series.dtype, pl.Duration):
            fix = f"step_mutate(pl.col({name!r}).dt.total_seconds())"
        elif isinstance(series.dtype, pl.Time):
            fix = f"step_mutate(pl.col({name!r}).dt.hour())"
        else:
            fix = f"step_date({name!r}, keep_original_cols=False)"
        raise DataError(
            f"Column {name!r} has type {series.dtype}, which a model cannot use as it is. "
            f"Turn it into numbers with {fix}, or leave it out with step_rm({name!r})."
        )
    if kind == "other":
        raise DataError(
            f"Column {name!r} has type {series.dtype}, which a model cannot use. Take plain "
            f"columns out of it with step_mutate(), and leave it out with step_rm({name!r})."
        )
    return kind


def to_floats(series: pl.Series) -> Floats:
    """A numeric or Boolean column as float64, with NaN for missing. It may be a read-only view."""
    if not isinstance(series.dtype, pl.Float64):
        if require_usable(series) == "categorical" and series.null_count() < len(series):
            check_number_text(series)
            raise DataError(
                f"Column {series.name!r} must hold numbers, but it holds the labels "
                f"{listing(unnamed(series).drop_nulls().unique(maintain_order=True))}. "
                "Use a numeric column here, or make indicators with step_dummy()."
            )
        if series.null_count() == len(series):
            return np.full(len(series), np.nan)
        if not series.dtype.is_float():
            return series.cast(pl.Float64).to_numpy()
        series = series.cast(pl.Float64)
    values = series.to_numpy()
    infinite = np.isinf(values)
    if infinite.any():
        raise DataError(
            f"Column {series.name!r} is infinite in {counted(int(infinite.sum()), 'row')}, first "
            f"at row {int(infinite.argmax())}. Correct those values, or make them missing with "
            f"pl.col({series.name!r}).replace([float('inf'), float('-inf')], None)."
        )
    return values


def to_weights(series: pl.Series) -> Floats:
    """Case weights as float64, with NaN for missing. None may be negative."""
    weights = to_floats(series)
    if (weights < 0).any():
        raise DataError(
            f"The case weights in {series.name!r} must not be negative, but the smallest is "
            f"{np.nanmin(weights):g}. Correct or drop those rows."
        )
    return weights


def float_series(name: str, values: Floats) -> pl.Series:
    """A Float64 column in which NaN has become null."""
    return pl.Series(name, np.ascontiguousarray(values, dtype=np.float64), nan_to_null=True)


def many_float_series(arrays: Mapping[str, Floats]) -> dict[str, pl.Series]:
    """`float_series` for each of some arrays of one length."""
    rows = len(next(iter(arrays.values()), ()))
    if len(arrays) < 3 or rows > _SHORT:
        return {name: float_series(name, values) for name, values in arrays.items()}
    whole = float_series("", np.concatenate(list(arrays.values())))
    return {name: whole.slice(at * rows, rows).alias(name) for at, name in enumerate(arrays)}


def is_missing(series: pl.Series) -> Bools:
    """Where a column is null or NaN."""
    # Filling nulls is slow on a long column, whose sum shows quickly that it has no NaN.
    if series.dtype.is_float() and (len(series) < 10_000 or np.isnan(float(unnamed(series).sum()))):
        return np.isnan(series.to_numpy())
    if not series.null_count():
        return np.zeros(len(series), dtype=bool)
    return unnamed(series).is_null().to_numpy()


def blank_rows(frame: pl.DataFrame) -> Bools | None:
    """The rows that are null throughout, as spreadsheets leave them, or None if there are none."""
    if not all(frame.to_series(at).null_count() for at in range(frame.width)):
        return None
    blank = np.logical_and.reduce([is_missing(series) for series in frame.iter_columns()])
    return blank if blank.any() else None


def take_rows(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """The rows at these positions, in this order."""
    return frame[rows]

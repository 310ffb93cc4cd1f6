"""What a piece of a formula evaluates to, and conversions between those forms."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from tidycv.arrays import Bools, Floats
from tidycv.errors import DataError, FormulaError, counted, listing
from tidycv.formula.syntax import Scalar
from tidycv.frames import (
    Factor,
    float_series,
    is_missing,
    kind_of,
    label_of,
    to_factor,
    to_floats,
)

# One value for each row. Labels and logical values are always a Series; a basis is a matrix.
Rows = pl.Series | Floats
Constants = tuple[Scalar, ...]
Value = Rows | Constants

LOGICAL_LEVELS = ("FALSE", "TRUE")


def numbers(value: Value) -> Floats:
    """One number for each row, or the constants as an array."""
    if isinstance(value, pl.Series):
        return to_floats(value)
    if isinstance(value, tuple):
        if is_text(value):
            raise FormulaError(
                f"numbers are needed, not the text {listing(value)}. A column's name takes no "
                "quotes, or backticks."
            )
        return np.array(value, dtype=np.float64)
    if value.ndim > 1:
        raise FormulaError("a basis of several columns must be a term by itself.")
    return value


def rows_of(value: Value) -> Rows:
    """A value that must come from a column."""
    if isinstance(value, tuple):
        raise FormulaError(f"a value for each row is needed, not just {listing(value)}.")
    return value


def finite(values: Floats) -> Floats:
    """The same values, unless one is infinite."""
    infinite = np.isinf(values)
    if infinite.any():
        rows = np.flatnonzero(infinite.reshape(len(values), -1).any(axis=1))
        raise DataError(
            f"the result is infinite in {counted(len(rows), 'row')}, first at row {rows[0]}, as "
            "from log(0) or a division by zero. Drop those rows, or use a transform that is "
            "finite there, such as log1p()."
        )
    return values


def is_text(value: Value) -> bool:
    """Whether a value holds labels."""
    if isinstance(value, tuple):
        return any(isinstance(item, str) for item in value)
    return isinstance(value, pl.Series) and kind_of(value.dtype) == "categorical"


def is_logical(value: Value) -> bool:
    """Whether a value holds TRUE and FALSE."""
    if isinstance(value, tuple):
        return all(isinstance(item, bool) for item in value)
    return isinstance(value, pl.Series) and isinstance(value.dtype, pl.Boolean)


def missing_rows(value: Rows) -> Bools:
    """The rows that have no value."""
    if isinstance(value, pl.Series):
        return is_missing(value)
    return np.isnan(value[:, 0] if value.ndim > 1 else value)


def logical(value: Value) -> Value:
    """Zeros, ones and NaN as FALSE, TRUE and missing."""
    if isinstance(value, tuple):
        return tuple(item if item != item else bool(item) for item in value)
    return float_series("", numbers(value)).cast(pl.Boolean)


def level_name(value: Scalar) -> str:
    """A constant as a label."""
    return LOGICAL_LEVELS[value] if isinstance(value, bool) else label_of(value)


def factor_of(value: Value, labels: list[str] | None = None) -> Factor:
    """Any value as categories, with R's labels for logical ones."""
    rows = rows_of(value)
    series = rows if isinstance(rows, pl.Series) else float_series("", finite(numbers(rows)))
    factor = to_factor(series, keep_unused=True, labels=labels)
    if is_logical(series):
        return Factor(factor.codes, tuple(level.upper() for level in factor.levels))
    return factor


def combine(function: Callable[..., Floats], operands: Sequence[Value]) -> Value:
    """Apply a numpy function to numbers, row by row. Constants alone give constants."""
    arrays = [numbers(operand) for operand in operands]
    if not all(isinstance(operand, tuple) for operand in operands):
        for operand in operands:
            check_single(operand)
        return np.asarray(function(*arrays), dtype=np.float64)
    if len({len(array) for array in arrays} - {1}) > 1:
        raise FormulaError("lists of different lengths cannot be combined.")
    return tuple(np.asarray(function(*arrays), dtype=np.float64).tolist())


def check_single(value: Value) -> None:
    """Refuse a list of constants beside a column, which R would silently recycle."""
    if isinstance(value, tuple) and len(value) != 1:
        raise FormulaError(
            f"a column can be combined with one value, not with {listing(value)}. To test for any "
            "of several, use %in%."
        )

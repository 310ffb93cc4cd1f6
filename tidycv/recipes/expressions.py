"""Polars expressions inside recipes."""

import pickle
from collections.abc import Iterable
from typing import Any

import polars as pl
from attrs import frozen

from tidycv.errors import DataError, UsageError, listing


@frozen(eq=False, repr=False)
class Expression:
    """An expression that refuses to load under another polars, where it may mean something else."""

    expr: pl.Expr

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(dict.fromkeys(self.expr.meta.root_names()))

    def require_row_wise(self) -> None:
        """Refuse it unless its value for a row is certain to depend on that row alone."""
        meta = self.expr.meta
        try:
            row_wise = _separable(self.expr) and (meta.is_length_preserving() or meta.is_scalar())
        except pl.exceptions.PolarsError:
            raise UsageError(
                f"polars cannot tell whether {self!r} depends on other rows, as happens when it "
                "calls a Python function. Write it with plain expressions, or use add_step()."
            ) from None
        if not row_wise:
            raise UsageError(
                f"The value of {self!r} for a row depends on other rows, so new data would "
                "silently get other values. Use a step that learns from the training rows, such "
                "as step_center(), or write the number (or a date's format) into the expression. "
                "Compute a lag before resampling."
            )

    def evaluate(self, columns: Iterable[pl.Series], height: int) -> pl.Series:
        """Its value for each of `height` rows."""
        frame = pl.DataFrame({series.name: _widened(series) for series in columns})
        try:
            result = frame.select(self.expr).to_series()
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
            types = listing(f"{name}: {dtype}" for name, dtype in frame.schema.items())
            raise DataError(
                f"{self!r} failed: {reason}. Check it against its columns' types: {types}."
            ) from None
        if len(result) == 1:
            return result.new_from_index(0, height)
        if len(result) != height:
            raise UsageError(f"{self!r} must give one value for each row. Write it row by row.")
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (pl.__version__, pickle.dumps(self.expr))

    def __repr__(self) -> str:
        return " ".join(str(self.expr).split())


def plain_expression(given: object, step: str) -> Expression:
    """An expression that names each column it reads, so that leaks can be traced."""
    if not isinstance(given, pl.Expr):
        raise UsageError(
            f"{step}() takes polars expressions, such as pl.col('x') > 0, "
            f"not a {type(given).__name__}."
        )
    expression = Expression(given)
    if given.meta.has_multiple_outputs():
        raise UsageError(
            f"In {step}(): {expression!r} picks its columns with a pattern, a list or a selector. "
            "Name each one, as in pl.col('a') + pl.col('b'), with one expression for each result."
        )
    return expression


def _separable(expr: pl.Expr) -> bool:
    """polars 2.0 passes `x - x.mean()` as a whole, so each part is asked as well."""
    pending = [expr]
    while pending:
        meta = pending.pop().meta
        if not meta.is_row_separable():
            return False
        pending += meta.pop()
    return True


def _widened(series: pl.Series) -> pl.Series:
    """Narrow integers would wrap around silently, and polars counts NaN as a large number."""
    if series.dtype.is_float():
        return series.cast(pl.Float64).fill_nan(None)
    narrow = series.dtype.is_integer() and not isinstance(series.dtype, pl.UInt64 | pl.Int128)
    return series.cast(pl.Int64) if narrow else series


def _load(version: str, payload: bytes) -> Expression:
    if version != pl.__version__:
        raise UsageError(
            f"This recipe holds a polars expression that was pickled under polars {version}, and "
            f"it could mean something else under {pl.__version__}. Run the code that built the "
            f"recipe again, or install polars=={version}."
        )
    return Expression(pickle.loads(payload))

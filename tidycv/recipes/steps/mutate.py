"""Columns computed by polars expressions."""

from collections.abc import Iterator
from typing import Any, Self

import polars as pl
from attrs import evolve, frozen

from tidycv.errors import DataError, UsageError
from tidycv.frames import kind_of
from tidycv.recipes.contract import (
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    require_present,
)
from tidycv.recipes.expressions import Expression, plain_expression
from tidycv.recipes.table import Columns, Table


@frozen(eq=False)
class Assignment(Transform):
    """One column and its expression. `dtypes` are those of the inputs, once they are learned."""

    output: str
    expression: Expression
    dtypes: tuple[pl.DataType, ...] = ()

    def apply(self, table: Table) -> Columns:
        pairs = zip(self.inputs, self.dtypes, strict=True)
        columns = (_conformed(table.series(name), dtype) for name, dtype in pairs)
        return {self.output: self.expression.evaluate(columns, table.height).alias(self.output)}

    def train(self, table: Table) -> Columns:
        table.indicators.pop(self.output, None)
        return self.apply(table)

    def variation(self) -> Variation:
        # An Enum's codes, which an expression can read, depend on the levels that were learned.
        return "learned" if any(isinstance(dtype, pl.Enum) for dtype in self.dtypes) else "fixed"

    def facts(self) -> Facts:
        return [{"terms": self.output, "value": repr(self.expression)}]


def _conformed(series: pl.Series, trained: pl.DataType) -> pl.Series:
    """A column of new data, in the type that the expression saw in training."""
    if series.null_count() == len(series):
        return pl.Series(series.name, [None] * len(series), dtype=trained)
    if kind_of(series.dtype) != kind_of(trained):
        raise DataError(
            f"Column {series.name!r} has type {series.dtype}, but had {trained} in training. "
            "Cast it, or check how the file was read."
        )
    return series.cast(trained) if trained.is_float() and series.dtype.is_integer() else series


@frozen(eq=False, repr=False)
class Mutate(Step):
    name = "mutate"
    checks_all_rows = True
    on_outcome = "fixed"
    shareable = True
    local = False
    overwrites = True
    formulas: tuple[Assignment, ...]

    def terms(self) -> str:
        return ", ".join(f"{item.output} = {item.expression!r}" for item in self.formulas)

    def arguments(self) -> dict[str, Any]:
        return {}

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        for formula in self.formulas:
            require_present(table, list(formula.inputs))
            yield evolve(formula, dtypes=tuple(map(table.dtype, formula.inputs)))


def _assignment(name: str | None, given: object) -> Assignment:
    expression = plain_expression(given, "step_mutate")
    expression.require_row_wise()
    output = expression.expr.meta.output_name() if name is None else name
    return Assignment(expression.columns, output, expression)


class MutateSteps(TakesSteps):
    """Computed columns."""

    __slots__ = ()

    def step_mutate(self, /, *expressions: pl.Expr, **named: pl.Expr) -> Self:
        """Add or replace columns, as in `step_mutate(bmi=pl.col("kg") / pl.col("m") ** 2)`.

        The expressions run in order, so one can use the result of another. New columns are
        predictors. An expression is refused if its value for a row depends on other rows, as with
        `mean`, `rank`, `shift` and `over`, or if it makes a predictor from the outcome.
        """
        given = [*((None, expression) for expression in expressions), *named.items()]
        if not given:
            raise UsageError("step_mutate() needs an expression, such as z=pl.col('x') * 2.")
        return self._add(Mutate, [], tuple(_assignment(*pair) for pair in given))

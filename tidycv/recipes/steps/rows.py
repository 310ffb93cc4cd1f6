"""Steps that drop training rows, or make new ones."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_count, check_number
from tidycv.arrays import Floats, Ints
from tidycv.errors import DataError, UsageError
from tidycv.nearest.points import Points
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    NUMBERS,
    Context,
    Step,
    TakesSteps,
    Transform,
    argument,
    checked,
    require_present,
)
from tidycv.recipes.expressions import Expression, plain_expression
from tidycv.recipes.selection import Names, Selection
from tidycv.recipes.selectors import all_outcomes, all_predictors
from tidycv.recipes.steps.sampling import KeptRows, classes_of, shortfalls
from tidycv.recipes.table import PREDICTOR, Columns, Table


@frozen(eq=False, repr=False)
class OmitMissing(Step):
    name = "naomit"
    accepts = None
    on_outcome = "ignored"
    local = False

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        keep = np.ones(table.height, dtype=bool)
        for name in names:
            keep &= ~table.missing(name)
        yield KeptRows((), np.flatnonzero(keep), tuple(names), table.height)


@frozen(eq=False, repr=False)
class Filter(Step):
    name = "filter"
    on_outcome = "ignored"
    local = False
    conditions: tuple[Expression, ...]

    def terms(self) -> str:
        return ", ".join(map(repr, self.conditions))

    def arguments(self) -> dict[str, Any]:
        return {}

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        keep = np.ones(table.height, dtype=bool)
        for condition in self.conditions:
            require_present(table, list(condition.columns))
            result = condition.evaluate(map(table.series, condition.columns), table.height)
            if not isinstance(result.dtype, pl.Boolean):
                raise UsageError(
                    f"{condition!r} gives {result.dtype}, not true or false. Write a comparison."
                )
            keep &= result.fill_null(False).to_numpy()
        terms = tuple(map(repr, self.conditions))
        yield KeptRows((), np.flatnonzero(keep), terms, table.height)


@frozen(eq=False)
class Synthesized(KeptRows):
    """The last of `rows` are copies, whose predictors move `shares` of the way to `partners`."""

    partners: Ints
    shares: Floats

    def train(self, table: Table) -> Columns:
        columns = {name: table.floats(name) for name in table.with_role(PREDICTOR)}
        table.update(columns, ())
        table.take(self.rows)
        for name, values in columns.items():
            # `take` made these arrays, so nothing else holds them.
            copies = table.floats(name)[self.before :]
            copies += self.shares * (values[self.partners] - copies)
        added = np.arange(table.height) >= self.before
        table.synthetic = added if table.synthetic is None else table.synthetic | added
        return {}


@frozen(eq=False, repr=False)
class Smote(Step):
    name = "smote"
    flatters = True
    accepts = None
    on_outcome = "ignored"
    local = False
    over_ratio: Any = argument(check_number, 0, ends=False)
    neighbors: Any = argument(check_count)

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        classes, generator = classes_of(table, names), context.generator()
        if table.roles[names[0]] == PREDICTOR:
            raise UsageError(f"It balances the outcome's classes, but {names[0]!r} is a predictor.")
        matrix = table.matrix(checked(Names(tuple(table.with_role(PREDICTOR))), table, NUMBERS))
        complete = np.asarray(~np.isnan(matrix).any(axis=1))
        starts: list[Ints] = [np.arange(table.height)]
        partners: list[Ints] = [np.arange(0)]
        for members, count in shortfalls(classes.codes, self.over_ratio):
            rows = members[complete[members]]
            if len(rows) < 2 or not matrix.shape[1]:
                raise DataError(
                    f"Class {classes.levels[classes.codes[members[0]]]!r} of {names[0]!r} needs "
                    "two rows with all predictors to draw between. Impute first, or use "
                    "step_upsample()."
                )
            # Every row is used about equally often.
            used = generator.permutation(len(rows))[:count]
            nearest = _nearest_others(matrix[rows], used, min(self.neighbors, len(rows) - 1))
            turns = np.arange(count) % len(used)
            starts.append(rows[used[turns]])
            partners.append(rows[nearest[turns, generator.integers(nearest.shape[1], size=count)]])
        ends = np.concatenate(partners)
        shares = generator.random(len(ends))
        yield Synthesized((), np.concatenate(starts), tuple(names), table.height, ends, shares)


def _nearest_others(points: Floats, rows: Ints, count: int) -> Ints:
    """For each of these rows, the `count` nearest besides itself."""
    found = Points(points).nearest(points[rows], count + 1)[1]
    others = found != rows[:, None]
    # Copies of a row can crowd the row itself out.
    others[others.all(axis=1), 0] = False
    return found[others].reshape(len(rows), count)


class RowSteps(TakesSteps):
    """Steps for training rows. New data and assessment rows are never dropped."""

    __slots__ = ()

    def step_naomit(self, *columns: Selection) -> Self:
        """Drop training rows that lack any of these columns: by default, those of the model."""
        return self._add(OmitMissing, columns or all_predictors() | all_outcomes())

    def step_filter(self, *conditions: pl.Expr) -> Self:
        """Keep the training rows that meet every condition, such as `pl.col("age") >= 18`."""
        if not conditions:
            raise UsageError("step_filter() needs a condition, such as pl.col('age') >= 18.")
        given = tuple(plain_expression(condition, "step_filter") for condition in conditions)
        return self._add(Filter, [], given)

    def step_smote(
        self, column: Selection, *, over_ratio: float | Tune = 1, neighbors: int | Tune = 5
    ) -> Self:
        """Add synthetic training rows until each class has `over_ratio` times the largest.

        Each lies between a row and one of its nearest `neighbors` in the same class. All
        predictors must be numeric, and should be on one scale.
        """
        return self._add(Smote, column, over_ratio, neighbors)

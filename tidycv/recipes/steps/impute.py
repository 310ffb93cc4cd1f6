"""Steps that fill or flag missing values, one column at a time."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_number
from tidycv.arrays import Floats
from tidycv.frames import MISSING, Factor
from tidycv.parameters import Tune
from tidycv.recipes.columnwise import Columnwise, ColumnwiseStep
from tidycv.recipes.contract import (
    LABELS,
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    argument,
    flag,
    nothing_to_learn,
    text,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Columns, Table


@frozen(eq=False)
class FilledNumbers(Columnwise):
    """It learns each column's value, whether it had gaps, and whether it held whole numbers."""

    centre: Callable[[Floats], Floats]

    def change(self, lines: Floats) -> Floats:
        missing = np.isnan(lines)
        if not missing.any():
            return lines
        filled = lines.copy()
        for at in np.flatnonzero(missing.any(axis=1)):
            filled[at, np.flatnonzero(missing[at])] = self.learned[at, 0]
        return filled

    def rules(self) -> dict[str, tuple[Callable[[Floats], float], float]]:
        """For each column that had gaps: what finds its value from known ones, and that value."""
        return {
            name: (partial(_fill, self.centre, bool(whole)), value)
            for name, (value, gappy, whole) in zip(self.inputs, self.learned.tolist(), strict=True)
            if gappy
        }

    def idle(self) -> tuple[str, ...]:
        return tuple(compress(self.inputs, self.learned[:, 1] == 0))

    def variation(self) -> Variation:
        return "filled" if self.learned[:, 1].any() else "identity"

    def facts(self) -> Facts:
        pairs = zip(self.inputs, self.learned[:, 0].tolist(), strict=True)
        return [{"terms": name, "value": value} for name, value in pairs]


def _rounded(centres: Floats, whole: bool | list[bool]) -> Floats:
    # Adding zero turns -0 into 0.
    return np.where(whole, np.rint(centres) + 0.0, centres)


def _fill(centre: Callable[[Floats], Floats], whole: bool, values: Floats) -> float:
    return float(_rounded(centre(values), whole) if whole else centre(values))


@frozen(eq=False, repr=False)
class ImputeNumber(ColumnwiseStep):
    """The base of the steps that fill a column with one number."""

    on_outcome = "ignored"
    shareable = True

    def centre(self, values: Floats) -> Floats:
        """Along the last axis."""
        raise NotImplementedError

    def statistics(self, lines: Floats) -> list[Floats]:
        return [self.centre(lines)]

    def transform(self, table: Table, names: tuple[str, ...], learned: Floats) -> Columnwise:
        (centres, known), whole = learned.T, [table.dtype(name).is_integer() for name in names]
        values = _rounded(centres, whole)
        return FilledNumbers(names, np.array([values, known < table.height, whole]).T, self.centre)


@frozen(eq=False, repr=False)
class ImputeMean(ImputeNumber):
    name = "impute_mean"
    trim: Any = argument(check_number, 0, 0.5)

    def centre(self, values: Floats) -> Floats:
        count = values.shape[-1]
        cut = min(int(count * self.trim), (count - 1) // 2)
        return (np.sort(values)[..., cut:-cut] if cut else values).mean(axis=-1)


@frozen(eq=False, repr=False)
class ImputeMedian(ImputeNumber):
    name = "impute_median"

    def centre(self, values: Floats) -> Floats:
        # np.median partitions at several places, which is ten times slower than at one.
        half, odd = divmod(values.shape[-1], 2)
        parted = np.partition(values, half)
        return parted[..., half] if odd else (parted[..., :half].max(-1) + parted[..., half]) / 2


@frozen(eq=False)
class FilledLevel(Transform):
    levels: tuple[str, ...]
    code: int
    complete: bool
    boolean: bool

    def apply(self, table: Table) -> Columns:
        factor = table.extended(self.name, self.levels)
        filled = Factor(np.where(factor.codes == MISSING, self.code, factor.codes), factor.levels)
        if self.boolean and set(filled.levels) <= {"False", "True"}:
            return {self.name: filled.to_series(self.name).cast(str) == "True"}
        return {self.name: filled}

    def variation(self) -> Variation:
        return "identity" if self.complete else "learned"

    def facts(self) -> Facts:
        return [{"terms": self.name, "value": self.levels[self.code]}]


@frozen(eq=False, repr=False)
class ImputeMode(Step):
    name = "impute_mode"
    accepts = LABELS
    on_outcome = "ignored"
    shareable = True

    def learn_column(self, table: Table, name: str) -> Transform:
        factor = table.factor(name)
        counts = factor.counts
        if not counts.any():
            raise nothing_to_learn(name)
        complete, boolean = counts.sum() == table.height, table.kind(name) == "boolean"
        return FilledLevel((name,), factor.levels, int(counts.argmax()), complete, boolean)


@frozen(eq=False)
class MissingFlag(Transform):
    column: str

    def apply(self, table: Table) -> Columns:
        return {self.column: table.missing(self.name).astype(np.float64)}

    def variation(self) -> Variation:
        return "fixed"


@frozen(eq=False, repr=False)
class IndicateNa(Step):
    name = "indicate_na"
    accepts = None
    shareable = True
    prefix: Any = text()
    keep_original_cols: Any = flag()

    def learn_column(self, table: Table, name: str) -> Transform:
        return MissingFlag((name,), f"{self.prefix}_{name}")


class ImputeSteps(TakesSteps):
    """Simple imputation. The outcome that predictions are scored against is never imputed."""

    __slots__ = ()

    def step_impute_mean(self, *columns: Selection, trim: float | Tune = 0) -> Self:
        """Fill missing numbers with the training mean, rounded for an integer column as in R.

        `trim` is the share of values to leave out at each end.
        """
        return self._add(ImputeMean, columns, trim)

    def step_impute_median(self, *columns: Selection) -> Self:
        """Fill missing numbers with the training median, rounded for an integer column as in R."""
        return self._add(ImputeMedian, columns)

    def step_impute_mode(self, *columns: Selection) -> Self:
        """Fill missing categories with the commonest training level, the first of any that tie."""
        return self._add(ImputeMode, columns)

    def step_indicate_na(
        self, *columns: Selection, prefix: str = "na_ind", keep_original_cols: bool = True
    ) -> Self:
        """Add a 0/1 column, named like `na_ind_age`, that is 1 where a value is missing."""
        return self._add(IndicateNa, columns, prefix, keep_original_cols)

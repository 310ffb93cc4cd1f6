"""Predictors from dates."""

from typing import Any, Self

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_choice
from tidycv.arrays import Floats
from tidycv.errors import DataError, UsageError
from tidycv.frames import MISSING, Factor, unnamed
from tidycv.recipes.contract import Facts, Step, TakesSteps, Transform, Variation, argument, flag
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Column, Columns, Table

_FEATURES = ("year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month")
_LABELS = {
    "dow": ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"),
    "month": (
        "January", "February", "March", "April", "May", "June", "July", "August", "September",
        "October", "November", "December",
    ),
}  # fmt: skip


@frozen(eq=False)
class DateParts(Transform):
    features: tuple[str, ...]
    abbr: bool
    label: bool

    def apply(self, table: Table) -> Columns:
        dates = unnamed(table.series(self.name))
        if dates.null_count() == len(dates):
            dates = pl.Series([None] * len(dates), dtype=pl.Date)
        if not isinstance(dates.dtype, pl.Date | pl.Datetime):
            raise DataError(
                f"Column {self.name!r} has type {dates.dtype}, but this step needs dates. Parse "
                f"text with pl.col({self.name!r}).str.to_date(), or use step_mutate()."
            )
        return {f"{self.name}_{feature}": self._part(dates, feature) for feature in self.features}

    def variation(self) -> Variation:
        return "fixed"

    def facts(self) -> Facts:
        return [{"terms": self.name, "value": feature} for feature in self.features]

    def _part(self, dates: pl.Series, feature: str) -> Column:
        values = _number(dates, feature)
        if feature not in _LABELS or not self.label:
            return values
        levels = tuple(word[:3] if self.abbr else word for word in _LABELS[feature])
        return Factor(np.where(np.isnan(values), MISSING, values - 1).astype(np.int64), levels)


def _number(dates: pl.Series, feature: str) -> Floats:
    def part(name: str) -> Floats:
        return getattr(dates.dt, name)().cast(pl.Float64).to_numpy()

    if feature == "decimal":
        days = part("ordinal_day") - 1
        if isinstance(dates.dtype, pl.Datetime):
            days = days + (part("hour") + (part("minute") + part("second") / 60) / 60) / 24
        return part("year") + days / (365 + part("is_leap_year"))
    if feature == "dow":
        return part("weekday") % 7 + 1
    if feature == "week":
        return np.ceil(part("ordinal_day") / 7)
    if feature == "semester":
        return np.ceil(part("month") / 6)
    return part({"doy": "ordinal_day", "mday": "day"}.get(feature, feature))


def _check_features(name: str, value: Any) -> tuple[str, ...]:
    features = [value] if isinstance(value, str) else value
    if not isinstance(features, list | tuple) or not features:
        raise UsageError(f"`{name}` must be a list such as ['dow', 'month'], not {value!r}.")
    return tuple(dict.fromkeys(check_choice(name, item, _FEATURES) for item in features))


@frozen(eq=False, repr=False)
class Date(Step):
    name = "date"
    accepts = ("temporal",)
    shareable = True
    features: Any = argument(_check_features)
    abbr: Any = flag()
    label: Any = flag()
    keep_original_cols: Any = flag()

    def learn_column(self, table: Table, name: str) -> Transform:
        return DateParts((name,), self.features, self.abbr, self.label)


class DateSteps(TakesSteps):
    """Dates."""

    __slots__ = ()

    def step_date(
        self,
        *columns: Selection,
        features: str | list[str] | tuple[str, ...] = ("dow", "month", "year"),
        abbr: bool = True,
        label: bool = True,
        keep_original_cols: bool = True,
    ) -> Self:
        """Add parts of each date or date-time, named like `date_dow`.

        Parameters
        ----------
        features
            Any of year, doy, mday, week, decimal, semester, quarter, dow and month.
        abbr
            Label with `Sun` and `Jan`, not `Sunday` and `January`.
        label
            Give dow and month as categories. Otherwise they are numbers, and Sunday is 1.
        keep_original_cols
            Keep the date. A model cannot use it, so pass False or give the date another role.
        """
        return self._add(Date, columns, features, abbr, label, keep_original_cols)

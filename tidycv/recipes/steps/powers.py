"""Logs, roots and power transforms."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_count, check_number
from tidycv.arrays import Floats
from tidycv.errors import DataError, UsageError, counted
from tidycv.notes import note
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    argument,
    flag,
    observed,
)
from tidycv.recipes.likeliest import NEAR, exponent, likeliest_power
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Columns, Table

# Of the size of the transformed values. A narrower range keeps fewer than four digits.
_LEAST_RANGE = 1e-12


@frozen(eq=False)
class Curve(Transform):
    """A function of one column. A value outside its domain becomes missing, with a note."""

    def curve(self, values: Floats) -> Floats:
        raise NotImplementedError

    def apply(self, table: Table) -> Columns:
        values = table.floats(self.name)
        with np.errstate(all="ignore"):
            result = self.curve(values)
        finite = np.isfinite(result)
        if not finite.all() and (lost := ~(finite | np.isnan(values))).any():
            result[lost] = np.nan
            note(
                "outside-range",
                f"Column {self.name!r} has no log, root or power in "
                f"{counted(int(lost.sum()), 'row')}, such as at {values[lost][0]:g}. Those values "
                "are now missing. step_yeojohnson() takes zero and negative values.",
            )
        return {self.name: result}


@frozen(eq=False)
class Logged(Curve):
    base: float
    offset: float
    signed: bool

    def curve(self, values: Floats) -> Floats:
        if self.signed:
            logs = np.sign(values) * np.log(np.maximum(np.abs(values), 1))
        else:
            logs = np.log(values + self.offset if self.offset else values)
        return logs if self.base == math.e else logs / math.log(self.base)

    def variation(self) -> Variation:
        return "fixed"

    def facts(self) -> Facts:
        return [{"terms": self.name, "base": self.base}]


@frozen(eq=False, repr=False)
class Log(Step):
    name = "log"
    on_outcome = "fixed"
    shareable = True
    base: Any = argument(check_number, 0, ends=False)
    offset: Any = argument(check_number)
    signed: Any = flag()

    def __attrs_post_init__(self) -> None:
        if self.base == 1:
            raise UsageError("`base` must be a positive number other than 1.")
        if self.signed is True and self.offset != 0:
            raise UsageError("A signed log takes no `offset`. Give one or the other.")

    def learn_column(self, table: Table, name: str) -> Transform:
        zeros = 0 if self.signed else np.count_nonzero(table.floats(name) == -self.offset)
        if zeros:
            raise DataError(
                f"Column {name!r} is {0 - self.offset:g} in {counted(int(zeros), 'row')}, where "
                f"the log is infinite. Give offset={self.offset + 1:g}, or use step_sqrt()."
            )
        return Logged((name,), self.base, self.offset, self.signed)


@frozen(eq=False)
class Rooted(Curve):
    def curve(self, values: Floats) -> Floats:
        return np.sqrt(values)

    def variation(self) -> Variation:
        return "fixed"


@frozen(eq=False, repr=False)
class Sqrt(Step):
    name = "sqrt"
    on_outcome = "fixed"
    shareable = True

    def learn_column(self, table: Table, name: str) -> Transform:
        return Rooted((name,))


@frozen(eq=False)
class Powered(Curve):
    """Box-Cox or, if `two_sided`, Yeo-Johnson. With no `power`, the column is left as it is."""

    power: float | None
    two_sided: bool

    def curve(self, values: Floats) -> Floats:
        if self.power is None:
            return values
        power = exponent(self.power)
        if not self.two_sided:
            return np.expm1(power * np.log(values)) / power
        powers = np.array([power, exponent(2 - self.power)]).take(values < 0)
        return np.copysign(np.expm1(powers * _log_of_one_plus(np.abs(values))) / powers, values)

    def invert(self, values: Floats) -> Floats:
        if self.power is None:
            return values
        with np.errstate(all="ignore"):
            logs = _log_of_power(values, self.power)
            if self.two_sided:
                below = -np.expm1(_log_of_power(-values, 2 - self.power))
                result = np.where(values < 0, below, np.expm1(logs))
            else:
                result = np.exp(logs)
        lost = ~(np.isfinite(result) | np.isnan(values))
        if lost.any():
            note(
                "outside-range",
                f"No value of {self.name!r} matches {counted(int(lost.sum()), 'prediction')} on "
                "its transformed scale, so those rows predict null. Try step_log() instead.",
            )
        return np.where(lost, np.nan, result)

    def facts(self) -> Facts:
        return [] if self.power is None else [{"terms": self.name, "value": self.power}]


def _log_of_one_plus(sizes: Floats) -> Floats:
    """As exact as `np.log1p`, in half its time: what the sum rounds away is put back."""
    sums = sizes + 1
    return np.log(sums) + (sizes - (sums - 1)) / sums


def _check_limits(name: str, value: Any) -> tuple[float, float]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise UsageError(f"`{name}` must be two numbers, such as (-5, 5), not {value!r}.")
    low = check_number(name, value[0])
    return low, check_number(name, value[1], low, ends=False)


@frozen(eq=False, repr=False)
class BoxCox(Step):
    name = "boxcox"
    on_outcome = "undone"
    two_sided: ClassVar[bool] = False
    limits: Any = argument(_check_limits)
    num_unique: Any = argument(check_count, 2)

    def learn_column(self, table: Table, name: str) -> Transform:
        values = observed(table, name)
        if not self.two_sided and values.min() <= 0:
            reason = "it is not positive throughout. Use step_yeojohnson()"
        elif len(set(values[:20].tolist())) < self.num_unique > len(np.unique(values)):
            reason = f"it has fewer than {self.num_unique} different values. Leave it out"
        else:
            power = self._likeliest(values)
            found = Powered((name,), power, self.two_sided)
            with np.errstate(over="ignore"):
                low, high = found.curve(np.array([values.min(), values.max()])).tolist()
            if min(abs(power - limit) for limit in self.limits) <= NEAR:
                reason = "its best power is at one of the `limits`. Widen them"
            elif high - low < _LEAST_RANGE * max(-low, high):
                reason = f"a power of {power:.3g} would round its values together. Use larger units"
            else:
                return found
        note("step-skipped", f"{self.title}() left {name!r} as it is, because {reason}.")
        return Powered((name,), None, self.two_sided)

    def _likeliest(self, values: Floats) -> float:
        if self.two_sided:
            logs, negative = _log_of_one_plus(np.abs(values)), values < 0
            return likeliest_power(logs.compress(~negative), logs.compress(negative), self.limits)
        # Dividing by the geometric mean moves no maximum, and keeps the powers in range.
        logs = np.log(values)
        return likeliest_power(logs - logs.mean(), logs[:0], self.limits)


@frozen(eq=False, repr=False)
class YeoJohnson(BoxCox):
    name = "yeojohnson"
    two_sided = True


def _log_of_power(values: Floats, power: float) -> Floats:
    return values if abs(power) < NEAR else np.log1p(power * values) / power


class PowerSteps(TakesSteps):
    """Transforms that change a column's shape."""

    __slots__ = ()

    def step_log(
        self,
        *columns: Selection,
        base: float | Tune = math.e,
        offset: float | Tune = 0,
        signed: bool = False,
    ) -> Self:
        """Take `log(x + offset)`. For an outcome, predictions and truth are both on that scale.

        With `signed`, it is `sign(x) * log(abs(x))`, and 0 between -1 and 1.
        """
        return self._add(Log, columns, base, offset, signed)

    def step_sqrt(self, *columns: Selection) -> Self:
        """Take the square root. For an outcome, predictions and truth are both on that scale."""
        return self._add(Sqrt, columns)

    def step_boxcox(
        self, *columns: Selection, limits: tuple[float, float] = (-5, 5), num_unique: int = 5
    ) -> Self:
        """Make positive columns more normal, with the likeliest Box-Cox power within `limits`.

        A column with fewer than `num_unique` values, or whose values the power would round
        together, is left as it is, with a note. For an outcome, the transform is undone in the
        predictions.
        """
        return self._add(BoxCox, columns, limits, num_unique)

    def step_yeojohnson(
        self, *columns: Selection, limits: tuple[float, float] = (-5, 5), num_unique: int = 5
    ) -> Self:
        """Like `step_boxcox`, for columns that may be zero or negative."""
        return self._add(YeoJohnson, columns, limits, num_unique)

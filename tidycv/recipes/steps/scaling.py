"""Steps that shift and rescale numeric columns."""

from typing import Any, ClassVar, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_choice, check_number
from tidycv.arrays import Floats
from tidycv.errors import UsageError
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
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Columns, Table


@frozen(eq=False)
class Standardized(Transform):
    mean: float | None
    sd: float | None

    def apply(self, table: Table) -> Columns:
        values = table.floats(self.name) - (self.mean or 0.0)
        if self.sd:
            values /= self.sd
        return {self.name: values}

    def invert(self, values: Floats) -> Floats:
        return values * (self.sd or 1.0) + (self.mean or 0.0)

    def variation(self) -> Variation:
        return "affine"

    def facts(self) -> Facts:
        learned = {"mean": self.mean, "sd": self.sd}
        return [
            {"terms": self.name, "statistic": statistic, "value": value}
            for statistic, value in learned.items()
            if value is not None
        ]


@frozen(eq=False, repr=False)
class Standardize(Step):
    """The base of the steps that subtract the mean, divide by the deviation, or do both."""

    on_outcome = "undone"
    shareable = True
    centers: ClassVar[bool] = True
    scales: ClassVar[bool] = True

    def learn_column(self, table: Table, name: str) -> Transform:
        values = observed(table, name)
        mean = float(values.mean())
        sd = _deviation(name, values, mean) * getattr(self, "factor", 1) if self.scales else None
        return Standardized((name,), mean if self.centers else None, sd)


@frozen(eq=False, repr=False)
class Normalize(Standardize):
    name = "normalize"


@frozen(eq=False, repr=False)
class Center(Standardize):
    name = "center"
    scales = False


@frozen(eq=False, repr=False)
class Scale(Standardize):
    name = "scale"
    centers = False
    factor: Any = argument(check_choice, (1, 2))


@frozen(eq=False)
class Ranged(Transform):
    low: float
    high: float
    target: tuple[float, float]
    clipping: bool

    def apply(self, table: Table) -> Columns:
        values = (table.floats(self.name) - self.low) * self._slope() + self.target[0]
        return {self.name: np.clip(values, *self.target) if self.clipping else values}

    def invert(self, values: Floats) -> Floats:
        return (values - self.target[0]) / self._slope() + self.low

    def variation(self) -> Variation:
        return "learned" if self.clipping else "affine"

    def facts(self) -> Facts:
        return [{"terms": self.name, "min": self.low, "max": self.high}]

    def _slope(self) -> float:
        return (self.target[1] - self.target[0]) / (self.high - self.low or 1.0)


@frozen(eq=False, repr=False)
class Range(Step):
    name = "range"
    on_outcome = "undone"
    min: Any = argument(check_number)
    max: Any = argument(check_number)
    clipping: Any = flag()

    @property
    def shareable(self) -> bool:  # type: ignore[override]
        return self.clipping is False

    def __attrs_post_init__(self) -> None:
        if not self.marks().keys() & {"min", "max"} and self.min >= self.max:
            raise UsageError(f"`min` must be below `max`, not {self.min:g} and {self.max:g}.")

    def learn_column(self, table: Table, name: str) -> Transform:
        values = observed(table, name)
        low, high = float(values.min()), float(values.max())
        if low == high:
            _note_constant(name)
        return Ranged((name,), low, high, (self.min, self.max), self.clipping)


def _deviation(name: str, values: Floats, mean: float) -> float:
    centred = values - mean
    sd = float(np.sqrt(np.einsum("i,i", centred, centred) / max(len(values) - 1, 1)))
    # The mean of a constant can be off in its last digit, which leaves a tiny false spread.
    if sd <= 1e-12 * abs(mean) and values.min() == values.max():
        _note_constant(name)
        return 0.0
    return sd


def _note_constant(name: str) -> None:
    note(
        "constant-column",
        f"Column {name!r} has one value in the training rows, so it was not scaled. "
        "Remove such columns first with step_zv().",
    )


class ScalingSteps(TakesSteps):
    """Scaling. If one of these selects the outcome, predictions are put back on its own scale."""

    __slots__ = ()

    def step_normalize(self, *columns: Selection) -> Self:
        """Subtract the training mean, and divide by the training standard deviation."""
        return self._add(Normalize, columns)

    def step_center(self, *columns: Selection) -> Self:
        """Subtract the training mean."""
        return self._add(Center, columns)

    def step_scale(self, *columns: Selection, factor: int | Tune = 1) -> Self:
        """Divide by `factor` (1 or 2) training standard deviations."""
        return self._add(Scale, columns, factor)

    def step_range(
        self,
        *columns: Selection,
        min: float | Tune = 0,
        max: float | Tune = 1,
        clipping: bool | Tune = True,
    ) -> Self:
        """Rescale so that the training values run from `min` to `max`.

        With `clipping`, new values outside the training range are held at those limits.
        """
        return self._add(Range, columns, min, max, clipping)

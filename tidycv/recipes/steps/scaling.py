"""Steps that shift and rescale numeric columns."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_choice, check_number
from tidycv.arrays import Bools, Floats
from tidycv.errors import UsageError
from tidycv.notes import note
from tidycv.parameters import Tune
from tidycv.recipes.columnwise import Columnwise, ColumnwiseStep
from tidycv.recipes.contract import (
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    argument,
    flag,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import OUTCOME, Columns, Table


@frozen(eq=False)
class Standardized(Columnwise):
    """It learns each column's mean and deviation. One that is not used is 0."""

    centers: bool
    scales: bool

    def change(self, lines: Floats) -> Floats:
        values = lines - self.learned[:, :1]
        if self.scales:
            values /= self._divisors()
        return values

    def invert(self, values: Floats) -> Floats:
        return values * self._divisors()[0, 0] + self.learned[0, 0]

    def variation(self) -> Variation:
        return "affine"

    def facts(self) -> Facts:
        used = {"mean": self.centers, "sd": self.scales}
        return [
            {"terms": name, "statistic": statistic, "value": value}
            for name, values in zip(self.inputs, self.learned.tolist(), strict=True)
            for statistic, value in zip(used, values, strict=True)
            if used[statistic]
        ]

    def _divisors(self) -> Floats:
        return np.where(self.learned[:, 1:] == 0, 1.0, self.learned[:, 1:])


@frozen(eq=False, repr=False)
class Standardize(ColumnwiseStep):
    """The base of the steps that subtract the mean, divide by the deviation, or do both."""

    on_outcome = "undone"
    shareable = True
    centers: ClassVar[bool] = True
    scales: ClassVar[bool] = True

    def statistics(self, lines: Floats) -> list[Floats]:
        mean, none = np.add.reduce(lines, axis=1) / lines.shape[1], np.zeros(len(lines))
        sd = _deviations(lines, mean) * getattr(self, "factor", 1) if self.scales else none
        return [mean if self.centers else none, sd]

    def transform(self, table: Table, names: tuple[str, ...], learned: Floats) -> Columnwise:
        if self.scales:
            _note_constant(names, learned[:, 1] == 0)
        return Standardized(names, learned[:, :2], self.centers, self.scales)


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
class Ranged(Columnwise):
    """It learns each column's smallest and largest value."""

    target: tuple[float, float]
    clipping: bool

    def change(self, lines: Floats) -> Floats:
        values = lines - self.learned[:, :1]
        values *= self._slopes()
        values += self.target[0]
        return np.clip(values, *self.target, out=values) if self.clipping else values

    def invert(self, values: Floats) -> Floats:
        return (values - self.target[0]) / self._slopes()[0, 0] + self.learned[0, 0]

    def variation(self) -> Variation:
        return "learned" if self.clipping else "affine"

    def facts(self) -> Facts:
        pairs = zip(self.inputs, self.learned.tolist(), strict=True)
        return [{"terms": name, "min": low, "max": high} for name, (low, high) in pairs]

    def _slopes(self) -> Floats:
        widths = self.learned[:, 1:] - self.learned[:, :1]
        return (self.target[1] - self.target[0]) / np.where(widths == 0, 1.0, widths)


@frozen(eq=False, repr=False)
class Range(ColumnwiseStep):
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

    def statistics(self, lines: Floats) -> list[Floats]:
        return [lines.min(axis=1), lines.max(axis=1)]

    def transform(self, table: Table, names: tuple[str, ...], learned: Floats) -> Columnwise:
        _note_constant(names, learned[:, 0] == learned[:, 1])
        return Ranged(names, learned[:, :2], (self.min, self.max), self.clipping)


@frozen(eq=False)
class Unchanged(Transform):
    def apply(self, table: Table) -> Columns:
        return {name: table.columns[name] for name in self.inputs}

    def variation(self) -> Variation:
        return "affine"


@frozen(eq=False, repr=False)
class Unscaled(Step):
    """A stand-in for a scaling step, whose work the model would undo."""

    name = "unscaled"
    on_outcome = "undone"
    shareable = True
    original: Standardize | Range

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        if table.kinds(names) == ["numeric"] * len(names) and OUTCOME not in map(
            table.roles.get, names
        ):
            yield Unchanged(tuple(names))
        else:
            yield from self.original.learn(table, names, context)


def _deviations(lines: Floats, means: Floats) -> Floats:
    centred = lines - means[:, None]
    sd = np.sqrt(np.einsum("ij,ij->i", centred, centred) / max(lines.shape[1] - 1, 1))
    # Squares of values so small have lost their digits.
    for at in np.flatnonzero(sd < 1e-140):
        sd[at] = np.hypot.reduce(centred[at], initial=0) / np.sqrt(max(lines.shape[1] - 1, 1))
    # The mean of a constant can be off in its last digit, which leaves a tiny false spread.
    for at in np.flatnonzero(sd <= 1e-12 * np.abs(means)):
        sd[at] *= lines[at].min() < lines[at].max()
    return sd


def _note_constant(names: tuple[str, ...], constant: Bools) -> None:
    for at in np.flatnonzero(constant):
        note(
            "constant-column",
            f"Column {names[at]!r} has one value in the training rows, so it was not scaled. "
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

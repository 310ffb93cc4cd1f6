"""Steps that balance the classes of the training rows by dropping or repeating rows."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_number
from tidycv.arrays import Ints
from tidycv.errors import DataError, UsageError, listing
from tidycv.frames import Factor
from tidycv.limits import DESIGN_BYTES, check_limit
from tidycv.parameters import Tune
from tidycv.recipes.contract import Context, Facts, Step, TakesSteps, Transform, argument
from tidycv.recipes.selection import Names, Selection
from tidycv.recipes.selectors import all_outcomes
from tidycv.recipes.table import Columns, Table

_MOST_NUMERIC_CLASSES = 20


@frozen(eq=False)
class KeptRows(Transform):
    """The training rows that a step keeps. New data is left alone."""

    rows: Ints
    terms: tuple[str, ...]
    before: int

    def apply(self, table: Table) -> Columns:
        return {}

    def train(self, table: Table) -> Columns:
        if not len(self.rows):
            raise DataError("It leaves no training rows. Loosen it, or check the data.")
        table.take(self.rows)
        return {}

    def facts(self) -> Facts:
        counts = {"rows_before": self.before, "rows_after": len(self.rows)}
        return [{"terms": term, **counts} for term in self.terms]


@frozen(eq=False, repr=False)
class Sample(Step):
    """The base of down-sampling and up-sampling. Rows with no class are kept as they are."""

    accepts = None
    on_outcome = "ignored"
    shareable = True
    local = False

    def draw(self, classes: Ints, generator: np.random.Generator) -> Ints:
        """The positions to keep. They do not depend on how the classes are numbered."""
        raise NotImplementedError

    def selects_only(self, outcome: str | None) -> bool:
        """Whether the classes are certain to be the outcome's."""
        return outcome is not None and self.selector in (Names((outcome,)), all_outcomes())

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        rows = self.draw(classes_of(table, names).codes, context.generator())
        yield KeptRows((), rows, tuple(names), table.height)


@frozen(eq=False, repr=False)
class Downsample(Sample):
    name = "downsample"
    under_ratio: Any = argument(check_number, 0, ends=False)

    def draw(self, classes: Ints, generator: np.random.Generator) -> Ints:
        groups = class_rows(classes)
        size = max(int(min(map(len, groups), default=0) * self.under_ratio), 1)
        keep = classes < 0
        for rows in groups:
            keep[generator.choice(rows, size, replace=False) if len(rows) > size else rows] = True
        return np.flatnonzero(keep)


@frozen(eq=False, repr=False)
class Upsample(Sample):
    name = "upsample"
    flatters = True
    over_ratio: Any = argument(check_number, 0, ends=False)

    def draw(self, classes: Ints, generator: np.random.Generator) -> Ints:
        short = shortfalls(classes, self.over_ratio)
        extra = [generator.choice(rows, count) for rows, count in short]
        return np.concatenate([np.arange(len(classes)), *extra])


def classes_of(table: Table, names: list[str]) -> Factor:
    """The one column that gives the classes."""
    if len(names) != 1:
        raise UsageError(
            f"It needs one column of classes, but was given {listing(names) or 'none'}. "
            "Name the outcome."
        )
    factor = table.factor(names[0])
    if table.kind(names[0]) == "numeric" and len(factor.levels) > _MOST_NUMERIC_CLASSES:
        raise DataError(
            f"Column {names[0]!r} has {len(factor.levels):,} different numbers, but this step "
            "needs classes. Name a categorical column, or make classes with step_cut()."
        )
    return factor


def class_rows(classes: Ints) -> list[Ints]:
    """The positions of each class that has rows, in order of first appearance."""
    present = np.flatnonzero(np.bincount(classes + 1)[1:])
    return sorted((np.flatnonzero(classes == code) for code in present), key=lambda rows: rows[0])


def shortfalls(classes: Ints, ratio: float) -> list[tuple[Ints, int]]:
    """Each class that is under `ratio` times the largest: its rows, and how many it lacks."""
    groups = class_rows(classes)
    size = int(max(map(len, groups), default=0) * ratio)
    fix = "Lower `over_ratio`."
    check_limit("The bytes of each balanced column", 8 * size * len(groups), DESIGN_BYTES, fix)
    return [(rows, size - len(rows)) for rows in groups if len(rows) < size]


class SamplingSteps(TakesSteps):
    """Balancing. It applies to training rows only, and shifts the predicted probabilities."""

    __slots__ = ()

    def step_downsample(self, column: Selection, *, under_ratio: float | Tune = 1) -> Self:
        """Drop training rows at random until no class exceeds `under_ratio` times the smallest."""
        return self._add(Downsample, column, under_ratio)

    def step_upsample(self, column: Selection, *, over_ratio: float | Tune = 1) -> Self:
        """Repeat training rows at random until each class has `over_ratio` times the largest."""
        return self._add(Upsample, column, over_ratio)

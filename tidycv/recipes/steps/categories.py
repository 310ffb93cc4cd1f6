"""Steps that declare, pool, add and reorder the levels of a category."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.arguments import check_number
from tidycv.errors import DataError, UsageError, listing
from tidycv.frames import MISSING, NOVEL, Factor, label_of, level_index, require_usable
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    LABELS,
    Context,
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    argument,
    checked,
    nothing_to_learn,
    text,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Columns, Table


@frozen(eq=False)
class Ordered(Transform):
    """Levels in a set order. Novel ones follow them, for later steps to judge."""

    levels: tuple[str, ...]

    def apply(self, table: Table) -> Columns:
        return {self.name: table.extended(self.name, self.levels)}

    def variation(self) -> Variation:
        return "fixed"

    def facts(self) -> Facts:
        return [{"terms": self.name, "value": level} for level in self.levels]


@frozen(eq=False)
class Opened(Transform):
    """The base of the transforms that add `level`, which is predicted even with no rows."""

    kept: tuple[str, ...]
    level: str

    def train(self, table: Table) -> Columns:
        still = (level for level in table.open_levels.get(self.name, ()) if level in self.kept)
        table.open_levels[self.name] = (*still, self.level)
        return self.apply(table)

    def facts(self) -> Facts:
        return [{"terms": self.name, "value": self.level}]


@frozen(eq=False)
class Pooled(Opened):
    """Every level but the kept ones becomes `level`. Unless `declared`, it shows only if used."""

    declared: bool

    def apply(self, table: Table) -> Columns:
        codes = table.coded(self.name, self.kept)
        pooled = codes == NOVEL
        levels = (*self.kept, self.level) if self.declared or pooled.any() else self.kept
        return {self.name: Factor(np.where(pooled, len(self.kept), codes), levels)}

    def facts(self) -> Facts:
        return [{"terms": self.name, "retained": level} for level in self.kept]


@frozen(eq=False)
class Labelled(Opened):
    """Missing values become `level`."""

    def apply(self, table: Table) -> Columns:
        factor = table.extended(self.name, (*self.kept, self.level))
        codes = np.where(factor.codes == MISSING, len(self.kept), factor.codes)
        return {self.name: Factor(codes, factor.levels)}


@frozen(eq=False, repr=False)
class Other(Step):
    name = "other"
    accepts = LABELS
    threshold: Any = argument(check_number, 0)
    other: Any = text()

    def learn_column(self, table: Table, name: str) -> Transform:
        factor = table.factor(name)
        counts = factor.counts
        if not counts.any():
            raise nothing_to_learn(name)
        common = (counts if self.threshold >= 1 else counts / counts.sum()) >= self.threshold
        common[counts.argmax()] = True
        kept = tuple(level for level, keep in zip(factor.levels, common, strict=True) if keep)
        _require_new(name, kept, self.other, "other")
        return Pooled((name,), kept, self.other, not common.all())


@frozen(eq=False, repr=False)
class Novel(Step):
    name = "novel"
    accepts = LABELS
    new_level: Any = text()

    def learn_column(self, table: Table, name: str) -> Transform:
        kept = table.levels_in_use(name)
        _require_new(name, kept, self.new_level, "new_level")
        return Pooled((name,), kept, self.new_level, True)


@frozen(eq=False, repr=False)
class Unknown(Step):
    name = "unknown"
    accepts = LABELS
    new_level: Any = text()

    def learn_column(self, table: Table, name: str) -> Transform:
        levels = table.factor(name).levels
        _require_new(name, levels, self.new_level, "new_level")
        return Labelled((name,), levels, self.new_level)


@frozen(eq=False, repr=False)
class Relevel(Step):
    name = "relevel"
    checks_all_rows = True
    accepts = LABELS
    on_outcome = "fixed"
    shareable = True
    ref_level: Any

    def learn(self, table: Table, names: list[str], context: Context) -> Iterator[Transform]:
        for name in names:
            levels = list(table.factor(name).levels)
            try:
                levels.insert(0, levels.pop(level_index(levels, self.ref_level, name)))
            except UsageError:
                # In the whole data it is a slip, but one fold may well lack a rare level.
                if context.check:
                    raise
            yield Ordered((name,), tuple(levels))


def _check_levels(name: str, value: Any) -> tuple[str, ...]:
    listed = isinstance(value, Iterable) and not isinstance(value, str | set | dict)
    labels = tuple(map(label_of, value)) if listed else ()
    if not labels or len(set(labels)) < len(labels):
        raise UsageError(f"`{name}` must be a list of different values, not {value!r}.")
    return labels


@frozen(eq=False, repr=False)
class MakeFactor(Step):
    name = "factor"
    accepts = None
    on_outcome = "fixed"
    shareable = True
    levels: Any = argument(_check_levels, optional=True)

    def choose(self, table: Table, context: Context) -> list[str]:
        names = checked(self.selector, table, None)
        for name in names:
            require_usable(table.series(name))
        return names

    def learn_column(self, table: Table, name: str) -> Transform:
        if self.levels is None:
            return Ordered((name,), table.factor(name).levels)
        if extra := table.extended(name, self.levels).levels[len(self.levels) :]:
            raise DataError(
                f"Column {name!r} has the values {listing(extra)}, which `levels` does not list. "
                "Add them to `levels`, or correct them."
            )
        return Ordered((name,), self.levels)


def _require_new(name: str, levels: tuple[str, ...], level: str, argument: str) -> None:
    if level in levels:
        raise DataError(
            f"Column {name!r} already has a level {level!r}. Give `{argument}` another label."
        )


class CategorySteps(TakesSteps):
    """Levels."""

    __slots__ = ()

    def step_other(
        self, *columns: Selection, threshold: float | Tune = 0.05, other: str = "other"
    ) -> Self:
        """Pool rare levels, and any that are new later, into one level called `other`.

        A level is rare below `threshold`: a share of the training rows or, from 1 up, a count.
        """
        return self._add(Other, columns, threshold, other)

    def step_novel(self, *columns: Selection, new_level: str = "new") -> Self:
        """Give levels that had no training rows the label `new_level`, so they are predicted."""
        return self._add(Novel, columns, new_level)

    def step_unknown(self, *columns: Selection, new_level: str = "unknown") -> Self:
        """Give missing categories the label `new_level`."""
        return self._add(Unknown, columns, new_level)

    def step_relevel(self, *columns: Selection, ref_level: object) -> Self:
        """Make `ref_level` the first level, and so the reference."""
        return self._add(Relevel, columns, ref_level)

    def step_factor(self, *columns: Selection, levels: Iterable[object] | None = None) -> Self:
        """Declare that numbers, Booleans or text are categories, and that their labels are meant.

        `levels` lists the values in order. By default they are sorted.
        """
        return self._add(MakeFactor, columns, levels)

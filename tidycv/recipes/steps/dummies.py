"""Indicator columns for categories."""

import re
from typing import Any, Self

import numpy as np
from attrs import frozen

from tidycv.frames import MISSING, NOVEL, note_novel
from tidycv.limits import DESIGN_BYTES, DUMMY_COLUMNS, check_limit
from tidycv.notes import note
from tidycv.parameters import Tune
from tidycv.recipes.contract import (
    LABELS,
    Facts,
    Step,
    TakesSteps,
    Transform,
    Variation,
    flag,
    nothing_to_learn,
)
from tidycv.recipes.selection import Selection
from tidycv.recipes.table import Columns, Table

_R_KEYWORDS = frozenset({
    "if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE",
    "NULL", "Inf", "NaN", "NA",
})  # fmt: skip


@frozen(eq=False)
class Indicators(Transform):
    """`columns` stand for the levels from `first` on. Any later level is coded as all zeros."""

    levels: tuple[str, ...]
    first: int
    columns: tuple[str, ...]
    # The codes of the levels that are predicted even with no training rows.
    open: tuple[int, ...]

    guards = True

    def apply(self, table: Table) -> Columns:
        codes = table.coded(self.name, self.levels)
        positions = np.arange(self.first, self.first + len(self.columns))
        block = (codes == positions[:, None]).astype(np.float64)
        if codes.min(initial=0) < 0:
            block[:, codes < 0] = np.nan
            if (novel := codes == NOVEL).any():
                note_novel(self.name, table.series(self.name), codes)
                table.withhold(novel)
                codes = np.maximum(codes, MISSING)
        key = (self.name, *self.columns[:1])
        table.codes[key] = (
            np.where(np.isin(codes, self.open), MISSING, codes) if self.open else codes
        )
        table.indicators.update({name: (key, i) for i, name in enumerate(self.columns, self.first)})
        return dict(zip(self.columns, block, strict=True))

    def variation(self) -> Variation:
        return "fixed"

    def facts(self) -> Facts:
        coded = self.levels[self.first : self.first + len(self.columns)]
        return [{"terms": self.name, "columns": level} for level in coded]


@frozen(eq=False, repr=False)
class Dummy(Step):
    name = "dummy"
    accepts = LABELS
    shareable = True
    one_hot: Any = flag()
    keep_original_cols: Any = flag()

    def learn_column(self, table: Table, name: str) -> Transform:
        levels, open_levels = table.levels_in_use(name), table.open_levels.get(name, ())
        if not levels:
            raise nothing_to_learn(name)
        fix = "Pool its rare levels with step_other(), or use step_target_encode()."
        check_limit(f"The number of indicators for {name!r}", len(levels), DUMMY_COLUMNS, fix)
        size = 8 * len(levels) * table.height
        check_limit(f"The bytes of the indicators for {name!r}", size, DESIGN_BYTES, fix)
        first = 0 if self.one_hot else 1
        if len(levels) == first:
            note(
                "constant-column",
                f"Column {name!r} has only the level {levels[0]!r} in the training rows, so it "
                "gets no indicator. Remove such columns first with step_zv().",
            )
        columns = indicator_names(name, levels[first:])
        levels += tuple(level for level in open_levels if level not in levels)
        return Indicators((name,), levels, first, columns, tuple(map(levels.index, open_levels)))


def indicator_names(name: str, levels: tuple[str, ...]) -> tuple[str, ...]:
    """Column names as R's recipes spells them: `x_b`, `x_X2`, `x_New.York`."""
    names: dict[str, None] = {}
    for level in levels:
        word = level if re.match(r"[^\W\d_]|\.(?!\d)", level) else f"X{level}"
        word = re.sub(r"[^\w.]", ".", word) + ("." if word in _R_KEYWORDS else "")
        # Levels such as "<5" and ">5" are spelled alike, and must not share a column.
        unique, copies = f"{name}_{word}", 0
        while unique in names:
            copies += 1
            unique = f"{name}_{word}.{copies}"
        names[unique] = None
    return tuple(names)


class DummySteps(TakesSteps):
    """Indicators."""

    __slots__ = ()

    def step_dummy(
        self, *columns: Selection, one_hot: bool | Tune = False, keep_original_cols: bool = False
    ) -> Self:
        """Replace each category with 0/1 columns, named like `species_Gentoo`.

        A missing value gives null indicators. So does a level with no training rows, whose rows
        predict null unless `step_novel` or `step_other` came first.

        Parameters
        ----------
        one_hot
            Give the first level a column too. By default it is the reference, and has none.
        keep_original_cols
            Keep the category beside its indicators.
        """
        return self._add(Dummy, columns, one_hot, keep_original_cols)

"""The levels and the interaction cells that the training rows have."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Bools, Ints
from tidycv.errors import counted, listing
from tidycv.formula.values import Rows, factor_of, is_logical
from tidycv.frames import MISSING, NOVEL, Factor, codes_for, note_novel
from tidycv.limits import check_limit
from tidycv.notes import note


@frozen
class Category:
    """A categorical variable. Its `open` levels have no training rows, and act as the first."""

    name: str
    levels: tuple[str, ...]
    open: tuple[str, ...]

    @classmethod
    def learn(
        cls, name: str, factor: Factor, rows: Bools, open_levels: Sequence[str]
    ) -> tuple[Category, Ints]:
        """Keep the levels that `rows` have, and give every row's code under them."""
        # The extra place at the end is where MISSING points.
        seen = np.zeros(len(factor.levels) + 1, dtype=bool)
        seen[factor.codes if rows.all() else factor.codes[rows]] = True
        levels = tuple(level for level, kept in zip(factor.levels, seen, strict=False) if kept)
        unseen = [level for level in dict.fromkeys(open_levels) if level not in levels]
        category = cls(name, levels, tuple(unseen) if levels else ())
        if len(levels) == 1:
            note(
                "single-level",
                f"{name!r} has only the level {levels[0]!r} in the training rows, so its effect "
                "cannot be estimated. Leave it out, or drop such columns with step_zv().",
            )
        return category, category._closed(factor.codes_under(levels + category.open))

    def codes(self, value: Rows) -> Ints:
        """The codes of new rows, with a note for any that are `NOVEL`."""
        if not isinstance(value, pl.Series) or is_logical(value):
            value = factor_of(value).to_series(self.name)
        codes = codes_for(value, self.levels + self.open)
        note_novel(self.name, value, codes)
        return self._closed(codes)

    def _closed(self, codes: Ints) -> Ints:
        return np.where(codes >= len(self.levels), 0, codes) if self.open else codes


@frozen(eq=False)
class Crossing:
    """An interaction of categorical variables, and the cells of it that have training rows."""

    variables: tuple[int, ...]
    categories: tuple[Category, ...]
    seen: Ints

    @classmethod
    def learn(
        cls,
        variables: tuple[int, ...],
        categories: tuple[Category, ...],
        codes: Sequence[Ints],
        rows: Bools,
    ) -> Crossing:
        """Find the cells that `rows` have. `codes` has an array for each of `categories`."""
        size = math.prod(len(category.levels) for category in categories)
        check_limit("The cells in an interaction", size, 2**62, "Cross fewer columns.")
        cells = _cell_numbers(categories, codes)
        return cls(variables, categories, np.unique(cells[rows & (cells >= 0)]))

    def cells(self, codes: Sequence[Ints]) -> Ints:
        """Each row's place among the cells seen: `NOVEL` in another, `MISSING` in none."""
        cells = _cell_numbers(self.categories, codes)
        places = np.searchsorted(self.seen, cells)
        known = np.append(self.seen, MISSING)[places] == cells
        return np.where(cells < 0, MISSING, np.where(known, places, NOVEL))

    def note_empty(self, codes: Sequence[Ints], empty: Bools) -> None:
        """Make the `novel-level` note for the rows that fell in empty cells."""
        found = np.unique(np.column_stack([column[empty] for column in codes]), axis=0)
        cells = [
            ":".join(
                category.levels[code] for category, code in zip(self.categories, cell, strict=True)
            )
            for cell in found
        ]
        note(
            "novel-level",
            f"The interaction {':'.join(category.name for category in self.categories)} has cells "
            f"with no training rows: {listing(cells)} ({counted(int(empty.sum()), 'row')}). Those "
            "rows predict null. To predict them, pool rare levels with step_other() or drop the "
            "interaction.",
        )


def _cell_numbers(categories: Sequence[Category], codes: Sequence[Ints]) -> Ints:
    cells = np.zeros(len(codes[0]), dtype=np.int64)
    for category, column in zip(categories, codes, strict=True):
        cells = np.where((cells < 0) | (column < 0), MISSING, cells * len(category.levels) + column)
    return cells

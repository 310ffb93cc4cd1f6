"""A frame held ready for many folds to take rows from."""

from collections.abc import Callable, Container
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from tidycv.arrays import Floats, Ints
from tidycv.frames.columns import take_rows
from tidycv.frames.levels import Factor, to_factor
from tidycv.frames.numbers import COPIED_CELLS


class Taken(dict[str, Floats]):
    """Some rows of the columns of floats. `factors` give those rows of a text column as codes."""

    factors: dict[str, Callable[[], Factor]]


class Separated(NamedTuple):
    """A frame whose columns of plain floats are arrays, from which rows are quicker to take."""

    rest: pl.DataFrame
    names: list[str]
    lines: Floats | list[Floats]
    # Each text column's codes, once some fold has asked for them.
    coded: dict[str, Factor | None]

    @classmethod
    def of(cls, frame: pl.DataFrame, kept: Container[str]) -> "Separated":
        """Columns stay in the frame if they are `kept`, or an array could not give them back."""
        names, lines = [], []
        for series in frame.iter_columns():
            if isinstance(series.dtype, pl.Float64) and series.name not in kept:
                values = series.to_numpy()
                if len(values) - np.count_nonzero(np.isfinite(values)) == series.null_count():
                    names.append(series.name)
                    lines.append(values)
        taken = set(names)
        others = [name for name in frame.columns if name not in taken]
        rest = frame[others] if others else pl.DataFrame()
        small = len(names) * frame.height <= COPIED_CELLS
        text = (own.name for own in rest.iter_columns() if isinstance(own.dtype, pl.String))
        return cls(rest, names, np.array(lines) if names and small else lines, dict.fromkeys(text))

    def take(self, rows: Ints) -> tuple[pl.DataFrame, Taken]:
        """These rows of the other columns, and of each array."""
        rest = take_rows(self.rest, rows) if self.rest.width else pl.DataFrame(height=len(rows))
        if isinstance(self.lines, np.ndarray):
            taken = Taken(zip(self.names, self.lines.take(rows, axis=1), strict=True))
        else:
            taken = Taken(zip(self.names, (own.take(rows) for own in self.lines), strict=True))
        taken.factors = {name: partial(self._factor, name, rows) for name in self.coded}
        return rest, taken

    def _factor(self, name: str, rows: Ints) -> Factor:
        whole = self.coded[name] = self.coded[name] or to_factor(self.rest.get_column(name))
        return Factor(whole.codes.take(rows), whole.levels).without_unused()

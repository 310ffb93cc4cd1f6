"""A frame held ready for many folds to take rows from."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import polars as pl

from tidycv.arrays import Floats, Ints
from tidycv.frames.columns import take_rows
from tidycv.frames.numbers import COPIED_CELLS


class Separated(NamedTuple):
    """A frame whose columns of plain floats are arrays, from which rows are quicker to take."""

    rest: pl.DataFrame
    names: list[str]
    lines: Floats | list[Floats]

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
        return cls(rest, names, np.array(lines) if names and small else lines)

    def take(self, rows: Ints) -> tuple[pl.DataFrame, dict[str, Floats]]:
        """These rows of the other columns, and of each array."""
        rest = take_rows(self.rest, rows) if self.rest.width else pl.DataFrame(height=len(rows))
        if isinstance(self.lines, np.ndarray):
            return rest, dict(zip(self.names, self.lines.take(rows, axis=1), strict=True))
        return rest, {
            name: own.take(rows) for name, own in zip(self.names, self.lines, strict=True)
        }

"""Many numeric columns, read and checked together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from tidycv.arrays import Bools, Floats
from tidycv.frames.columns import to_floats
from tidycv.frames.known import conform
from tidycv.pieces import BLOCK_CELLS, each_piece

# From here, polars converts columns quicker together than one by one.
_MANY = 24
# With more rows, that gain is lost to page faults in the array that polars allocates.
_ROWS_TOGETHER = 3000
# From here, a column is worth a thread's while.
_LONG = 2**15
# Past this, columns are left where they are: a copy would cost more than it saves.
COPIED_CELLS = 2**23
_CONVERTED_TOGETHER = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8}


class Numbers(NamedTuple):
    """A line of values for each column, and the rows with a gap, if any has one.

    The lines are either a new matrix, or a list of arrays that must not be written to.
    """

    lines: Floats | list[Floats]
    gaps: Bools | None

    def take(self, rows: slice) -> "Numbers":
        """These rows, with no copy."""
        lines = self.lines
        some = lines[:, rows] if isinstance(lines, np.ndarray) else [line[rows] for line in lines]
        return Numbers(some, None if self.gaps is None else self.gaps[rows])

    def matrix(self) -> Floats:
        """The columns side by side, in an array that nothing else holds."""
        lines = self.lines
        if isinstance(lines, np.ndarray) or not lines or len(lines[0]) < _LONG:
            return np.asarray(lines).T
        matrix = np.empty((len(lines), len(lines[0])))
        list(each_piece(lambda at: np.copyto(matrix[at], lines[at]), range(len(lines))))
        return matrix.T


def read_numbers(frame: pl.DataFrame, names: Sequence[str], made: Mapping[str, Floats]) -> Numbers:
    """These columns, from `made` or else from the frame. Infinity and text are refused."""
    most = COPIED_CELLS if len(names) >= _MANY and frame.height < _LONG else BLOCK_CELLS
    if 0 < len(names) * frame.height <= most:
        lines = _together(frame, names, made)
        if lines is not None:
            if np.isfinite(lines).all():
                return Numbers(lines, None)
            # Otherwise the loop names the column.
            if not np.isinf(lines).any():
                return Numbers(lines, np.asarray(np.isnan(lines).any(axis=0)))
    listed, gaps = [made[n] if n in made else _floats(frame.get_column(n)) for n in names], None
    each = each_piece if frame.height >= _LONG else map
    for name, values, finite in zip(names, listed, each(_is_finite, listed), strict=True):
        if not finite:
            missing = np.isnan(to_floats(pl.Series(name, values)))
            gaps = missing if gaps is None else gaps | missing
    return Numbers(listed, gaps)


def _together(
    frame: pl.DataFrame, names: Sequence[str], made: Mapping[str, Floats]
) -> Floats | None:
    if len(names) < _MANY or frame.height > _ROWS_TOGETHER or not made.keys().isdisjoint(names):
        return np.array([made[n] if n in made else _floats(frame.get_column(n)) for n in names])
    part = frame[list(names)]
    if not _CONVERTED_TOGETHER.issuperset(map(type, part.dtypes)):
        return None
    return part.to_numpy(order="fortran", writable=True).astype(np.float64, copy=False).T


def _floats(series: pl.Series) -> Floats:
    if isinstance(series.dtype, pl.Float64):
        return series.to_numpy()
    return to_floats(conform(series, "numeric", None))


def _is_finite(values: Floats) -> bool:
    return bool(np.isfinite(values).all())

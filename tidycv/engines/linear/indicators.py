"""A design's centre and, if it is mostly indicators, its columns as sets that skip the zeros."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.linear.basis import Basis
from tidycv.lines import FEWEST_IN_SET, Exclusive, Lines, Matrix, sets_pay
from tidycv.medians import typical

# Looking for sets in a matrix reads every cell, so it must be large and mostly empty.
_FEWEST_COLUMNS, _MOST_FILLED = 40, 0.25


def centre_design(x: Matrix, intercept: bool, weights: Floats | None) -> tuple[Basis, Matrix]:
    """A typical basis, and the design: a matrix as it was, or else `Lines` on that basis."""
    columns = np.arange(x.shape[1])
    dense = x.dense.T if isinstance(x, Lines) else x
    centre = typical(dense, weights) if intercept else np.zeros(dense.shape[1])
    if isinstance(x, Lines):
        centre = x.placed(np.pad(centre, (0, x.width - len(centre))))
    basis = Basis(columns, centre, intercept)
    lines = x if isinstance(x, Lines) else _find_sets(x, centre)
    if lines is None:
        return basis, x
    assert lines.order is not None
    own = Basis(columns[: len(lines.dense)], lines.held(centre)[: len(lines.dense)], intercept)
    order = np.append(0, lines.order + 1) if intercept else lines.order
    return basis, Lines(own.block(lines.dense.T, slice(None)), lines.sets, order)


def may_have_sets(x: Matrix) -> bool:
    """A quick look, which rules out a matrix whose values seldom repeat."""
    if isinstance(x, Lines):
        return True
    sample = x[:: len(x) // 8 + 1]
    return bool(np.count_nonzero(sample[1:] == sample[:-1]) > sample.size / 8)


def _find_sets(x: Floats, centre: Floats) -> Lines | None:
    """Runs of columns that never leave their centre in the same row, as `step_dummy` makes them.

    The sets are centred, and the dense lines are not.
    """
    count, width = x.shape
    if width < _FEWEST_COLUMNS or not sets_pay(count, width, width):
        return None
    sample = x[:: count // 64 + 1] != centre
    if sample.mean() > _MOST_FILLED:
        return None
    sets, held, start = [], list[int](), 0
    places, values = np.zeros(count, dtype=np.intp), np.zeros(count)
    for column in range(width + 1):
        rows = None if column == width else np.flatnonzero(x[:, column] != centre[column])
        if rows is None or places[rows].any():
            if column - start >= FEWEST_IN_SET:
                plain = bool((values == (places > 0)).all())
                sets.append(Exclusive(places, column - start, None if plain else values))
                held += range(start, column)
            places, values, start = np.zeros(count, dtype=np.intp), np.zeros(count), column
        if rows is not None:
            places[rows], values[rows] = column - start + 1, x[rows, column] - centre[column]
    if not sets_pay(count, len(held), width):
        return None
    others = np.setdiff1d(np.arange(width), held)
    return Lines(x.T[others], tuple(sets), np.append(others, held))

"""Columns that earlier ones explain: the note, and those that every fold would leave out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cholesky import LARGEST_SQUARES
from tidycv.engines.linear.least_squares import drop_aliased, triangle_of
from tidycv.errors import counted, listing
from tidycv.folds import Folds
from tidycv.lines import Lines
from tidycv.notes import Note

# Far inside any fit's tolerance, as long as each fold has this share of the column's squares.
_EXACT, _LEAST_SHARE = 1e-14, 1e-3
_SPARE_ROWS, _MOST_ROUNDS = 32, 6


def aliased_note(names: Sequence[str], too_few_rows: int | None = None) -> Note:
    """For columns that a fit left out, perhaps because it had only so many rows."""
    cause = "each is constant or a combination of earlier columns"
    if too_few_rows is not None:
        cause = f"{counted(too_few_rows, 'row')} cannot estimate more coefficients"
    return Note(
        "aliased",
        f"The coefficients of {listing(names)} are null: {cause}. "
        "Predictions leave those columns out. Remove them from the model.",
    )


@np.errstate(all="ignore")
def without_aliases(data: ModelData, folds: Folds) -> tuple[Ints, Note] | None:
    """The other columns and the note, if some are aliased in all the rows, and so in each fold."""
    weights = np.ones(len(data)) if data.weights is None else data.weights
    if (dropped := _aliased(data, weights)) is None:
        return None
    if folds.analysis_sums(weights > 0).min() <= len(data.names) + 1:
        return None
    for squares in weights * data.select(dropped).x.T ** 2:
        if (total := squares.sum()) and folds.analysis_sums(squares).min() < _LEAST_SHARE * total:
            return None
    kept = np.delete(np.arange(len(data.names)), dropped)
    return kept, aliased_note([data.names[column] for column in dropped])


def _aliased(data: ModelData, weights: Floats) -> Ints | None:
    """Columns that earlier ones explain in a few rows, which the rows that disagree then join."""
    used = np.flatnonzero(weights > 0)
    rows = used[:: max(len(used) // (2 * len(data.names) + _SPARE_ROWS), 1)]
    lines = x if isinstance(x := data.design, Lines) else Lines(x.T)
    for _ in range(_MOST_ROUNDS):
        if (found := _relations(data.take(rows).x, data.intercept)) is None:
            break
        dropped, slopes, levels = found
        sizes = weights @ data.select(dropped).x ** 2
        if not sizes.max() < LARGEST_SQUARES:
            break
        # A column of zeros needs no other to explain it.
        filled = sizes > 0
        misses = np.square(lines.along(slopes[filled]) + levels[filled, None]) * weights
        wrong = ~(misses.sum(axis=1) <= _EXACT**2 * sizes[filled])
        if not wrong.any():
            return dropped
        rows = np.union1d(rows, misses[wrong].argmax(axis=1))
    return None


def _relations(x: Floats, intercept: bool) -> tuple[Ints, Floats, Floats] | None:
    """The aliased columns and, for each, the slopes and the level of a sum that is zero."""
    if not (x.size and np.abs(x).max() ** 2 < LARGEST_SQUARES):
        return None
    basis, first = Basis.centred(x, intercept), int(intercept)
    triangle = triangle_of(basis.block(x, slice(None)).T)
    kept, _ = drop_aliased(basis, triangle, _EXACT)
    dropped = np.delete(np.arange(basis.size), kept)
    if not len(dropped):
        return None
    own, others = np.hsplit(triangle_of(triangle[:, [*kept, *dropped]])[: len(kept)], [len(kept)])
    sums = np.eye(basis.size)[dropped]
    # A later column may differ from a dropped one in other rows, so it takes no part.
    sums[:, kept] = -np.linalg.solve(own, others * (kept[:, None] < dropped)).T
    return dropped - first, sums[:, first:], sums[:, :first].sum(1) - sums[:, first:] @ basis.centre

"""Columns that earlier ones explain: the note, and those that every fold would leave out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tidycv.arrays import Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.least_squares import condense, drop_aliased, triangle_of
from tidycv.errors import FitError, counted, listing
from tidycv.folds import Folds
from tidycv.notes import Note

# Far inside any fit's tolerance, as long as each fold has this share of the column's squares.
_EXACT, _LEAST_SHARE = 1e-14, 1e-3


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
    if folds.analysis_sums(weights > 0).min() <= len(data.names) + 1:
        return None
    basis = Basis.centred(data.x, data.intercept, data.weights)
    try:
        rows = condense(basis, data.x, data.weights, np.zeros(len(data)))
    except FitError:
        return None
    kept = basis.keep(drop_aliased(basis, triangle_of(rows), _EXACT)[0]).columns
    dropped = np.setdiff1d(basis.columns, kept).tolist()
    for column in dropped:
        squares = weights * data.x[:, column] ** 2
        if folds.analysis_sums(squares).min() < _LEAST_SHARE * squares.sum():
            return None
    return (kept, aliased_note([data.names[column] for column in dropped])) if dropped else None

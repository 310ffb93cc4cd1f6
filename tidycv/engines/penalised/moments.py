"""Weighted sums of columns, and the standardising that follows from them."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.indicators import centre_design, may_have_sets
from tidycv.errors import FitError, listing
from tidycv.lines import Lines
from tidycv.pieces import cached_slices, each_piece

# Centring loses digits where it leaves a fold less than this share of a column's sum of squares.
LEAST_SPREAD = 1e-3


@frozen(eq=False)
class Scaling:
    """The columns that vary, and the centre and standard deviation (over n) of each.

    Without an intercept the centres are zero, but the scales are the same, as in glmnet.
    """

    width: int
    columns: Ints
    centre: Floats
    scale: Floats

    @classmethod
    def from_moments(cls, mean: Floats, variance: Floats, intercept: bool) -> Scaling:
        columns = np.flatnonzero(variance > 0)
        return cls(len(mean), columns, mean[columns] * intercept, np.sqrt(variance[columns]))

    def restore(self, intercepts: Floats, slopes: Floats) -> Floats:
        """Coefficients on the original scale, along the last axis, with the intercept first."""
        coefficients = np.zeros((*intercepts.shape, 1 + self.width))
        slopes = slopes / self.scale
        coefficients[..., 0] = intercepts - slopes @ self.centre
        coefficients[..., 1 + self.columns] = slopes
        return coefficients


def row_shares(data: ModelData) -> Floats:
    """Each row's weight, scaled so that they sum to 1."""
    weights = np.ones(len(data)) if data.weights is None else data.weights
    return weights / weights.sum()


def net_outcome(data: ModelData) -> Floats:
    return data.y if data.offset is None else data.y - data.offset


def standardise(data: ModelData, shares: Floats) -> tuple[Scaling, Lines]:
    """The scaling, and a column of ones followed by the standardised columns."""
    design = np.empty((1 + data.x.shape[1], len(data)))
    mean, variance = np.empty((2, data.x.shape[1]))
    design[0], heaviest = 1, data.x[shares.argmax()]

    def of_columns(columns: slice) -> None:
        # Taking off one of its own values leaves a constant column exactly zero.
        raw, shift, body = data.x.T[columns], heaviest[columns], design[1:][columns]
        mean[columns] = np.dot(np.subtract(raw, shift[:, None], out=body), shares) + shift
        np.subtract(raw, mean[columns, None], out=body)
        variance[columns] = np.dot(np.square(body), shares)
        if not data.intercept:
            body[:] = raw
        body *= 1 / np.sqrt(variance[columns, None])

    with np.errstate(all="ignore"):
        list(each_piece(of_columns, cached_slices(len(mean), len(data), 4)))
    require_finite(variance, data.names)
    scaling = Scaling.from_moments(mean, variance, data.intercept)
    if len(scaling.columns) < scaling.width:
        design = design[np.append(0, 1 + scaling.columns)]
    return scaling, Lines(design)


def scale_sets(data: ModelData, shares: Floats) -> tuple[Scaling, Lines] | None:
    """`standardise` for a design that is mostly indicators, whose zeros stay zero.

    An intercept makes up for the centre being only typical. None if that would cost digits.
    """
    if not data.intercept or not may_have_sets(data.design):
        return None
    basis, lines = centre_design(data.design, True, shares)
    if not isinstance(lines, Lines):
        return None
    (means,), (squares,) = fold_moments(lines, shares[None])
    variance = (squares - means**2)[1:]
    if not (variance > LEAST_SPREAD * squares[1:]).all():
        return None
    scaling = Scaling.from_moments(basis.centre, variance, True)
    return scaling, lines.scaled(np.append(1, 1 / scaling.scale))


def fold_moments(design: Lines, shares: Floats) -> tuple[Floats, Floats]:
    """The mean and the mean square of each column, under each line of weights."""

    def of_lines(lines: slice) -> Floats:
        dense = design.dense[lines]
        return np.array([np.dot(shares, own.T) for own in (dense, np.square(dense))])

    parts = [*each_piece(of_lines, cached_slices(len(design.dense), design.rows, 4))]
    for own in design.sets:
        sums = [(own.totals(own.times(each)), own.squares(each)) for each in shares]
        parts.append(np.swapaxes(sums, 0, 1))
    means, squares = design.placed(np.concatenate(parts, axis=2))
    return means, squares


def require_finite(squares: Floats, names: tuple[str, ...]) -> None:
    if huge := [names[column] for column in np.flatnonzero(~np.isfinite(squares))]:
        raise FitError(f"The values of {listing(huge)} are too large to square. Rescale them.")

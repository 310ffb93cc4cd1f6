"""Weighted sums of columns, and the standardising that follows from them."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.errors import FitError, listing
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


def standardise(data: ModelData, shares: Floats) -> tuple[Scaling, Floats]:
    """The scaling, and a row of ones followed by a row for each standardised column."""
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
    return scaling, design


def fold_moments(design: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The mean and the mean square of each line of the design, under each line of weights."""

    def of_lines(lines: slice) -> Floats:
        return np.array(
            [np.dot(shares, own.T) for own in (design[lines], np.square(design[lines]))]
        )

    means, squares = np.concatenate(
        list(each_piece(of_lines, cached_slices(len(design), design.shape[1], 4))), axis=2
    )
    return means, squares


def require_finite(squares: Floats, names: tuple[str, ...]) -> None:
    if huge := [names[column] for column in np.flatnonzero(~np.isfinite(squares))]:
        raise FitError(f"The values of {listing(huge)} are too large to square. Rescale them.")

"""Weighted sums of columns, and the standardising that follows from them."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.products import typical
from tidycv.errors import FitError, listing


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
    # Taking off one of its own values leaves a constant column exactly zero.
    shift = typical(data.x, None)
    design = np.ones((1 + len(shift), len(data)))
    with np.errstate(over="ignore", invalid="ignore"):
        body = np.subtract(data.x.T, shift[:, None], out=design[1:])
        mean = body @ shares
        body -= mean[:, None]
        variance = np.einsum("ij,ij,j->i", body, body, shares)
    require_finite(variance, data.names)
    scaling = Scaling.from_moments(mean + shift, variance, data.intercept)
    if len(scaling.columns) < scaling.width:
        design = design[np.append(0, 1 + scaling.columns)]
    if not data.intercept:
        design[1:] += (mean + shift)[scaling.columns, None]
    design[1:] /= scaling.scale[:, None]
    return scaling, design


def require_finite(squares: Floats, names: tuple[str, ...]) -> None:
    if huge := [names[column] for column in np.flatnonzero(~np.isfinite(squares))]:
        raise FitError(f"The values of {listing(huge)} are too large to square. Rescale them.")

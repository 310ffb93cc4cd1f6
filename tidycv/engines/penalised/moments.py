"""Weighted sums of columns, and the standardising that follows from them."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.basis import spans
from tidycv.errors import FitError, listing

_SAMPLED_ROWS = 64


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


def typical_row(values: Floats, rows: Ints) -> Floats:
    """A middling value from each column. Subtracting it leaves a constant column exactly zero."""
    sample = values[rows[:: 1 + len(rows) // _SAMPLED_ROWS]]
    return np.sort(sample, axis=0)[len(sample) // 2]


def standardise(data: ModelData, shares: Floats) -> tuple[Scaling, Floats]:
    """The scaling, and a row of ones followed by a row for each standardised column."""
    shift = typical_row(data.x, np.arange(len(data)))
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


def cross_products(data: ModelData, y: Floats, rows: Ints, shift: Floats) -> Floats:
    """Weighted cross-products over `rows` of a one, then the columns and `y`, less `shift`."""
    width = len(shift) + 1
    total = np.zeros((width, width))
    with np.errstate(over="ignore", invalid="ignore"):
        for span in spans(len(rows), width):
            chunk = rows[span]
            block = np.ones((len(chunk), width))
            np.subtract(data.x[chunk], shift[:-1], out=block[:, 1:-1])
            np.subtract(y[chunk], shift[-1], out=block[:, -1])
            if data.weights is not None:
                block *= np.sqrt(data.weights[chunk])[:, None]
            total += block.T @ block
    return total


def require_finite(squares: Floats, names: tuple[str, ...]) -> None:
    if huge := [names[column] for column in np.flatnonzero(~np.isfinite(squares))]:
        raise FitError(f"The values of {listing(huge)} are too large to square. Rescale them.")

"""Rows that a separated logit has left far behind, and a few that can stand in for them.

Such a row keeps one token weight and one residual, whatever the coefficients. So a step sees only
the total weight, mean and covariance of each class's far rows.
"""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Bools, Floats
from tidycv.engines.data import gather_rows
from tidycv.engines.linear.least_squares import triangle_of
from tidycv.engines.linear.outcome import Outcome

# An offset that keeps a stand-in far, wherever it lies.
_ENDLESS = 1e200


def with_stand_ins(
    x: Floats, offset: Floats | None, outcome: Outcome, far: Bools
) -> tuple[Floats, Floats, Outcome]:
    """The design, offset and outcome of the other rows, followed by the stand-ins'."""
    near, y, weights = np.flatnonzero(~far), outcome.y, outcome.weights
    own_offset = np.zeros(len(near)) if offset is None else offset[near]
    parts = [(gather_rows(x, near), own_offset, y[near], weights[near])]
    for level in (0.0, 1.0):
        if len(rows := np.flatnonzero(far & (y == level) & (weights > 0))):
            total = weights[rows].sum()
            points = _same_moments(gather_rows(x, rows), weights[rows] / total)
            ones, endless = np.ones(len(points)), (2 * level - 1) * _ENDLESS
            parts.append((points, endless * ones, level * ones, total / len(points) * ones))
    x, offset, y, weights = map(np.concatenate, zip(*parts, strict=True))
    return np.asfortranarray(x), offset, Outcome(y, weights, weights)


def _same_moments(x: Floats, shares: Floats) -> Floats:
    """Two points of equal weight for each column, with these rows' mean and covariance."""
    mean = shares @ x
    reach = triangle_of((x - mean) * np.sqrt(shares * x.shape[1])[:, None])
    return np.concatenate([mean + reach, mean - reach])

"""Columns moved to where float32 tells their values apart."""

from __future__ import annotations

import math

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from tidycv.arrays import Floats

_FLOAT32_DIGITS = 24
_LEAST_SHARE_DISTINCT = 0.99


@frozen(eq=False)
class Rescaling:
    """An increasing map of one column, linear between its knots and flat outside them."""

    source: Floats
    target: Floats

    @classmethod
    def learn(cls, values: Floats) -> Rescaling:
        """A straight line, which keeps midpoints; or ranks, if outliers would squash the rest."""
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) < 2:
            low = float(distinct.sum())
            return cls(np.array([low, low + abs(low) + 1]), np.array([0.0, 1.0]))
        ends = distinct[[0, -1]]
        # A power of two scales without rounding.
        fraction, _ = math.frexp(ends[1] - ends[0])
        line = cls(ends, np.array([0.0, fraction * 2**_FLOAT32_DIGITS]))
        kept = 1 + np.count_nonzero(np.diff(line.apply(distinct)) >= 1 / 2**10)
        if kept >= _LEAST_SHARE_DISTINCT * len(distinct):
            return line
        return cls(distinct, np.arange(len(distinct), dtype=np.float64))

    def apply(self, values: Floats) -> NDArray[np.float32]:
        """Values as scikit-learn's trees take them."""
        return np.interp(values, self.source, self.target).astype(np.float32)

    def undo(self, thresholds: Floats) -> Floats:
        """Thresholds in the column's own units. An infinite one parts off the missing values."""
        original = np.interp(thresholds, self.target, self.source)
        return np.where(np.isfinite(thresholds), original, thresholds)


def rescaled(x: Floats, maps: tuple[Rescaling, ...]) -> NDArray[np.float32]:
    """Each column under its own map."""
    return np.array([one.apply(values) for one, values in zip(maps, x.T, strict=True)]).T

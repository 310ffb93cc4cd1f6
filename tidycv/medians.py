"""A quick median, for a centre or a scale that one extreme row cannot drag away."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats


def typical(values: Floats, weights: Floats | None = None, sample: int = 64) -> Floats:
    """Down the first axis, the upper median of a `sample` of the rows that have weight."""
    rows = slice(None, None, len(values) // sample + 1)
    if weights is None:
        some = values[rows]
    else:
        fitted = np.flatnonzero(weights)
        some = values[fitted[:: len(fitted) // sample + 1] if len(fitted) else rows]
    return np.sort(some, axis=0)[len(some) // 2]

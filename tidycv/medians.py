"""A quick median, for a centre or a scale that one extreme row cannot drag away."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats, Ints


def typical(values: Floats, weights: Floats | None = None, sample: int = 64) -> Floats:
    """Down the first axis, the upper median of a `sample` of the rows that have weight."""
    rows: slice | Ints = slice(None, None, len(values) // sample + 1)
    if weights is not None and (has_weight := weights != 0).any() and not has_weight.all():
        fitted = np.flatnonzero(has_weight)
        rows = fitted[:: len(fitted) // sample + 1]
    some = np.sort(values[rows], axis=0)
    return some[len(some) // 2]

"""The radial kernel of support vector regression, which libsvm works out one pair at a time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.estimator_traits import is_among
from tidycv.pieces import cached_slices

# A larger share of error would leave too many entries to redo.
_MOST_ERROR = 1e-11


def is_radial(estimator: Any) -> bool:
    """Whether it is a support vector regression with this kernel."""
    return is_among(estimator, ("NuSVR", "SVR")) and estimator.kernel == "rbf"


def radial_values(fitted: Any, vectors: Floats, gamma: float, x: Floats) -> Floats:
    """The predictions of a fit whose support `vectors` these are.

    libsvm's own allocate memory for each pair of rows.
    """
    from scipy.spatial.distance import cdist

    values = np.empty(len(x))
    for rows in cached_slices(len(x), len(vectors)):
        kernel = np.exp(-gamma * cdist(x[rows], vectors, "sqeuclidean"))
        values[rows] = (kernel * fitted.dual_coef_).sum(axis=1)
    return values + fitted.intercept_


def gamma_of(estimator: Any, x: Floats) -> float:
    """What `estimator.gamma` comes to on these rows."""
    if estimator.gamma == "scale":
        return 1 / (x.shape[1] * spread) if (spread := float(x.var())) else 1.0
    return 1 / x.shape[1] if estimator.gamma == "auto" else float(estimator.gamma)


def radial_kernel(x: Floats, gamma: float) -> Floats | None:
    """A kernel that gives the very same fit: libsvm rounds each entry to single precision."""
    from scipy.linalg.blas import ddot

    squares, kernel = np.vecdot(x, x), np.empty((len(x), len(x)))
    error = 4 * np.finfo(float).eps * (1 + (x.shape[1] + 4) * gamma * squares.max())
    if not error < _MOST_ERROR:
        return None
    ones = np.ones(len(x))
    left, right = np.column_stack([2 * x, -squares, -ones]), np.vstack([x.T, ones, squares])
    for rows in cached_slices(len(x), len(x)):
        part = np.exp((gamma * left[rows]) @ right[:, : rows.stop])
        low, high = ((part * (1 + side * error)).astype(np.float32) for side in (-1, 1))
        # An entry that could round either way is worked out in libsvm's own order.
        for cell in np.flatnonzero(low != high).tolist():
            one, other = x[rows.start + cell // rows.stop], x[cell % rows.stop]
            apart = ddot(one, one) + ddot(other, other) - 2 * ddot(one, other)
            part.flat[cell] = math.exp(-gamma * apart)
        kernel[rows, : rows.stop], kernel[: rows.start, rows] = part, part[:, : rows.start].T
    np.fill_diagonal(kernel, 1)
    return kernel

"""A fitted estimator's predictions, from its coefficients where that is much quicker."""

from __future__ import annotations

from typing import Any

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.estimator_traits import is_among
from tidycv.pieces import cached_slices

_LINEAR = ("ElasticNet", "Lasso", "LinearRegression", "Ridge")


def values_of(estimator: Any, x: Floats) -> Any:
    """What `estimator.predict(x)` gives."""
    if is_among(estimator, _LINEAR) and np.isfinite(x).all():
        return x @ estimator.coef_ + estimator.intercept_
    if is_among(estimator, ("NuSVR", "SVR")) and estimator.kernel == "rbf" and np.isfinite(x).all():
        from scipy.spatial.distance import cdist

        # libsvm allocates memory for each pair of rows.
        vectors, values = estimator.support_vectors_, np.empty(len(x))
        for rows in cached_slices(len(x), len(vectors)):
            kernel = np.exp(-estimator._gamma * cdist(x[rows], vectors, "sqeuclidean"))
            values[rows] = (kernel * estimator.dual_coef_).sum(axis=1)
        return values + estimator.intercept_
    return estimator.predict(x)

"""A fitted estimator's predictions, from its coefficients where that is much quicker."""

from __future__ import annotations

from typing import Any

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.estimator_kernel import is_radial, radial_values
from tidycv.engines.estimator_traits import is_among

_LINEAR = ("ElasticNet", "Lasso", "LinearRegression", "Ridge")


def values_of(estimator: Any, x: Floats) -> Any:
    """What `estimator.predict(x)` gives."""
    if is_among(estimator, _LINEAR) and np.isfinite(x).all():
        return x @ estimator.coef_ + estimator.intercept_
    if is_radial(estimator) and np.isfinite(x).all():
        return radial_values(estimator, estimator.support_vectors_, estimator._gamma, x)
    return estimator.predict(x)

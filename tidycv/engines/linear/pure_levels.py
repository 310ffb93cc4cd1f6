"""Shortcut for the commonest separation: levels whose rows all have the outcome at one bound.

Their coefficients have no maximum, and end wherever R's rule stops. So the steps are R's, from its
start. Once the other rows have settled, only those of the pure levels are worked on.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.absorbing import regression_on
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.newton import Counts
from tidycv.engines.linear.outcome import Outcome
from tidycv.engines.linear.products import Regression
from tidycv.engines.linear.scoring import DEFAULT_ITERATIONS, slack
from tidycv.lines import Lines

# In a linear predictor. After so small a move, the next is about its square.
_SETTLED = 1e-4
# Past this, means are held short of their bounds.
_FURTHEST = 30.0
_CLOSE_CALL = 1e-3


class PureLevels(NamedTuple):
    """The columns that are zero outside such levels, and the rows that they mark."""

    columns: Ints
    rows: Bools


def find_pure_levels(data: ModelData, counts: Counts, weights: Floats) -> PureLevels | None:
    """None if there are none, or if some other column has a part in the separation."""
    basis, y, used = counts.basis, counts.y, weights > 0
    if not basis.intercept:
        return None
    if not isinstance(counts.x, Lines):
        sample = counts.x[:: len(y) // 16 + 1] == basis.centre
        if not (2 * sample.sum(axis=0) > len(sample)).any():
            return None
    # No column's values cancel against these.
    uneven = np.sqrt(np.arange(2.0, len(y) + 2)) * used

    def zero_in(rows: Bools) -> Bools:
        return np.asarray(counts.score(uneven * rows)[1:] == 0)

    pure = zero_in(y != 0) | (counts.is_logit and zero_in(y != 1))
    if not len(columns := np.flatnonzero(pure)):
        return None
    values = (data.select(columns).x - basis.centre[columns]) * used[:, None]
    rows = np.asarray(values.any(axis=1))
    sizes = np.abs(values.sum(axis=0)) / np.maximum(np.count_nonzero(values, axis=0), 1)
    marks = np.allclose(np.abs(values), (values != 0) * sizes, rtol=1e-9, atol=0) and sizes.all()
    return PureLevels(columns, rows) if marks and (zero_in(~rows) == pure).all() else None


def follow_r(counts: Counts, outcome: Outcome, family: Family, pure: Bools) -> Floats | None:
    """The coefficients where R stops, if only the `pure` rows are then still moving."""
    apart, weights = np.flatnonzero(pure), outcome.weights * ~pure
    few, few_weights, fitted = counts.take(apart), outcome.weights[apart], weights > 0

    def regression(part: Counts, own: Floats, eta: Floats) -> Regression:
        variance = part.variance(mean := part.to_mean(eta.copy()))
        response = eta + (part.y - mean) / variance - (0 if part.offset is None else part.offset)
        return regression_on(part.basis, part.x, own * variance, response, absorb=True)

    def deviance(part: Counts, own: Floats, eta: Floats) -> float:
        if not np.abs(eta).max() < _FURTHEST:
            return np.nan
        return float(own @ family.unit_deviance(part.y, part.to_mean(eta.copy())))

    eta = family.link.apply(family.first_mean(outcome.y, outcome.per_copy(outcome.weights)))
    few_eta, before, settled = eta[apart], np.inf, False
    for _ in range(DEFAULT_ITERATIONS):
        if not settled:
            rest = regression(counts, weights, eta)
            rest_products = rest.products()
        products = (rest_products + regression(few, few_weights, few_eta).products())[None]
        factors = rest.factor(products)
        if not factors.whole_strain[0] < 1:
            return None
        (coefficients,) = rest.solution(factors, products)
        if not settled:
            eta, earlier = counts.predictors(coefficients) * fitted, eta
            settled = np.abs(eta - earlier).max() < _SETTLED
            rest_deviance = deviance(counts, weights, eta)
        few_eta = few.predictors(coefficients)
        now = rest_deviance + deviance(few, few_weights, few_eta)
        fall, before = (before - now) / slack(now), now
        if not fall > 1 + _CLOSE_CALL:
            drift = np.abs(counts.predictors(coefficients) * fitted - eta).max()
            stops = settled and 0 < fall < 1 - _CLOSE_CALL and drift < _SETTLED
            return coefficients if stops else None
    return None

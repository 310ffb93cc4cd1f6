"""Penalised least squares from cross-products, which folds can share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Floats
from tidycv.engines.data import ModelData
from tidycv.engines.linear.cross_lm import regression_of
from tidycv.engines.linear.products import Regression
from tidycv.engines.penalised.moments import (
    LEAST_SPREAD,
    Scaling,
    require_finite,
)
from tidycv.engines.penalised.penalties import Penalty, paths, stepping_stones
from tidycv.engines.penalised.quadratic import Quadratic
from tidycv.folds import Folds


@frozen(eq=False)
class Sums:
    """Cross-products of a one, then the columns and the outcome less `shift`, over `count` rows."""

    products: Floats
    shift: Floats
    count: int

    @classmethod
    def of(cls, data: ModelData) -> Sums:
        """Over all the rows, whose weights are positive."""
        regression, shift = _regression(data)
        with np.errstate(over="ignore", invalid="ignore"):
            products = regression.products()
        require_finite(products.diagonal()[1:], (*data.names, data.outcome))
        return cls(products, shift, len(data))


def _regression(data: ModelData) -> tuple[Regression, Floats]:
    """Always with a column of ones, since the scales need the means. Also the shift."""
    regression, level = regression_of(evolve(data, intercept=True))
    return regression, np.append(regression.basis.centre, level)


def sums_by_fold(data: ModelData, folds: Folds) -> Iterator[Sums | None]:
    """Each fold's sums, from those that the folds share wherever that is accurate."""
    regression, shift = _regression(data)
    sizes = folds.analysis_sizes.tolist()
    for batch, found in regression.fold_products(folds):
        for fold, products in enumerate(found, batch.start):
            squares = products.diagonal()[1:]
            spread = squares - products[0, 1:] ** 2 / products[0, 0]
            if (spread >= LEAST_SPREAD * squares).all() and np.isfinite(squares).all():
                yield Sums(products, shift, sizes[fold])
                continue
            rows = folds.analysis(fold)
            rows = rows if data.weights is None else rows[data.weights[rows] > 0]
            yield Sums.of(data.take(rows)) if len(rows) else None


def solve_sums(sums: Sums, intercept: bool, penalties: Sequence[Penalty]) -> Floats:
    """A row of coefficients for each penalty, with the intercept first."""
    total = sums.products[0, 0]
    offsets = sums.products[0, 1:] / total
    second = sums.products[1:, 1:] / total
    second -= np.outer(offsets, offsets)
    mean = offsets + sums.shift
    scaling = Scaling.from_moments(mean[:-1], second.diagonal()[:-1], intercept)
    if not intercept:
        second += np.outer(mean, mean)
    columns, scale = scaling.columns, scaling.scale
    varying = (
        second[:-1, :-1] if len(columns) == scaling.width else second[np.ix_(columns, columns)]
    )
    gram = np.outer(1 / scale, 1 / scale)
    gram *= varying
    linear = second[-1, columns] / scale
    # glmnet scales the outcome too, which weakens its ridge penalty by that factor.
    spread = np.sqrt(max(second[-1, -1], 0)) or 1.0

    quadratic = Quadratic(gram, np.ones(len(columns)))
    crowded = 2 * len(columns) > sums.count
    slopes = np.empty((len(penalties), len(columns)))
    for path in paths(penalties):
        coef = np.zeros(len(columns))
        top = reached = np.abs(linear).max(initial=0)
        for position in path:
            goal = penalties[position]
            for penalty in (*stepping_stones(top, reached, goal), goal) if crowded else (goal,):
                coef = quadratic.minimise(linear, penalty.l1, penalty.l2 / spread, coef)
            slopes[position], reached = coef, goal.l1
    return scaling.restore(np.full(len(penalties), mean[-1] * intercept), slopes)

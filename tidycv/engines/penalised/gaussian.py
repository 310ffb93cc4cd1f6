"""Penalised least squares from cross-products, which folds can share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.penalised.moments import (
    Scaling,
    cross_products,
    net_outcome,
    require_finite,
    typical_row,
)
from tidycv.engines.penalised.penalties import Penalty, paths, stepping_stones
from tidycv.engines.penalised.quadratic import Quadratic
from tidycv.folds import Folds

# A fold that keeps less than this share of a column's sum of squares loses digits by subtraction.
_LEAST_SHARE = 1e-3


@frozen(eq=False)
class Sums:
    """Cross-products of a one, then the columns and the outcome less `shift`, over `count` rows."""

    products: Floats
    shift: Floats
    count: int

    @classmethod
    def from_rows(cls, data: ModelData, rows: Ints) -> Sums:
        y = net_outcome(data)
        shift = np.append(typical_row(data.x, rows), typical_row(y, rows))
        products = cross_products(data, y, rows, shift)
        require_finite(products.diagonal()[1:], (*data.names, data.outcome))
        return cls(products, shift, len(rows))

    def select(self, columns: Ints | None) -> Sums:
        if columns is None:
            return self
        kept = np.concatenate([[0], 1 + columns, [len(self.shift)]])
        return Sums(self.products[np.ix_(kept, kept)], self.shift[kept[1:] - 1], self.count)


def sums_by_fold(data: ModelData, folds: Folds) -> Iterator[Sums | None]:
    """Each fold's sums, as the total less its held-out rows where that is accurate."""

    def weighted(rows: Ints) -> Ints:
        return rows if data.weights is None else rows[data.weights[rows] > 0]

    def direct(rows: Ints) -> Sums | None:
        return Sums.from_rows(data, rows) if len(rows) else None

    y = net_outcome(data)
    total = direct(weighted(np.arange(len(data)))) if folds.kept is None else None
    for fold in range(len(folds)):
        if total is not None:
            held_out = weighted(np.unique(folds.assessment(fold)))
            left = total.products - cross_products(data, y, held_out, total.shift)
            whole = total.products.diagonal()
            if left[0, 0] > _LEAST_SHARE * whole[0]:
                spread = left.diagonal()[1:] - left[0, 1:] ** 2 / left[0, 0]
                if (spread >= _LEAST_SHARE * whole[1:]).all():
                    yield Sums(left, total.shift, total.count - len(held_out))
                    continue
        yield direct(weighted(folds.analysis(fold)))


def solve_sums(sums: Sums, intercept: bool, penalties: Sequence[Penalty]) -> Floats:
    """A row of coefficients for each penalty, with the intercept first."""
    moments = sums.products / sums.products[0, 0]
    second = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
    mean = moments[0, 1:] + sums.shift
    scaling = Scaling.from_moments(mean[:-1], second.diagonal()[:-1], intercept)
    if not intercept:
        second += np.outer(mean, mean)
    columns, scale = scaling.columns, scaling.scale
    gram = second.take(columns, axis=0).take(columns, axis=1) / np.outer(scale, scale)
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

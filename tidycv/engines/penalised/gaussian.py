"""Penalised least squares from cross-products, which folds can share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats
from tidycv.engines.contract import Fills
from tidycv.engines.data import ModelData
from tidycv.engines.linear.cross_lm import regression_of
from tidycv.engines.linear.fills import tied_products
from tidycv.engines.linear.products import Regression
from tidycv.engines.penalised.moments import (
    LEAST_SPREAD,
    require_finite,
)
from tidycv.engines.penalised.penalties import Penalty, paths, stepping_stones
from tidycv.engines.penalised.quadratic import NEAR_FLOOR, Quadratics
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


def sums_by_fold(data: ModelData, folds: Folds, fills: Fills | None) -> Iterator[Sums | None]:
    """Each fold's sums, from those that the folds share wherever that is accurate.

    With `fills`, the data has their indicators, and the sums are of each fold's own columns.
    """
    regression, shift = _regression(data)
    sizes, shifts = folds.analysis_sizes.tolist(), np.tile(shift, (len(folds), 1))
    if fills is not None:
        indicators = slice(-len(fills.columns) - 1, -1)
        shifts[:, fills.columns] += fills.shifts * shift[indicators]
        shifts = np.delete(shifts, indicators, axis=1)
    for batch, found, _ in regression.fold_products(folds):
        own = found if fills is None else tied_products(found, fills, batch, 1)
        for fold, products in enumerate(own, batch.start):
            squares = products.diagonal()[1:]
            spare = squares - products[0, 1:] ** 2 / products[0, 0] - LEAST_SPREAD * squares
            # Only its own fold can word the note for a filled column that is constant.
            if (spare >= 0 if fills is None else spare > 0).all() and np.isfinite(squares).all():
                yield Sums(products, shifts[fold], sizes[fold])
                continue
            rows = folds.analysis(fold)
            rows = rows if data.weights is None else rows[data.weights[rows] > 0]
            yield Sums.of(data.take(rows)) if len(rows) and fills is None else None


def solve_sums(
    fits: Sequence[Sums], intercept: bool, penalties: Sequence[Penalty]
) -> tuple[Floats, Bools]:
    """Coefficients by fit and penalty, with the intercept first, and which of them are firm.

    The others rest on so small a penalty that the last digits of the sums can show in them.
    """
    second = np.array([each.products for each in fits])
    second /= second[:, :1, :1].copy()
    offsets, second = second[:, 0, 1:], second[:, 1:, 1:]
    second -= offsets[:, :, None] * offsets[:, None]
    mean, variance = offsets + [each.shift for each in fits], np.einsum("fii->fi", second)[:, :-1]
    # A constant column gets no slope, and so no coefficient.
    varies = variance > 0
    shrink = varies / np.sqrt(np.where(varies, variance, 1))
    if not intercept:
        second += mean[:, :, None] * mean[:, None]
    grams = shrink[:, :, None] * shrink[:, None]
    grams *= second[:, :-1, :-1]
    np.einsum("fii->fi", grams)[~varies] = 1
    # glmnet scales the outcome too, which weakens its ridge penalty by that factor.
    spreads = [math.sqrt(max(each, 0)) or 1.0 for each in second[:, -1, -1].tolist()]
    crowded = any(2 * own > each.count for own, each in zip(varies.sum(axis=1), fits, strict=True))
    slopes, firm = _follow(grams, second[:, -1, :-1] * shrink, spreads, penalties, crowded)
    slopes *= shrink[:, None]
    levels = mean[:, -1:] - np.matvec(slopes, mean[:, :-1])
    return np.concatenate([levels[:, :, None] * intercept, slopes], axis=2), firm


def _follow(
    grams: Floats, linear: Floats, spreads: list[float], penalties: Sequence[Penalty], crowded: bool
) -> tuple[Floats, Bools]:
    """Standardised slopes by fit and penalty, and which are firm."""
    quadratics, everyone = Quadratics(grams, np.ones(linear.shape)), np.arange(len(linear))
    slopes = np.empty((len(linear), len(penalties), linear.shape[1]))
    firm = np.ones(slopes.shape[:2], dtype=bool)
    for path in paths(penalties):
        coef = np.zeros(linear.shape)
        top = reached = np.abs(linear).max(initial=0)
        for position in path:
            goal = penalties[position]
            for penalty in (*stepping_stones(top, reached, goal), goal) if crowded else (goal,):
                l2 = [penalty.l2 / spread for spread in spreads]
                coef = quadratics.minimise(everyone, linear, penalty.l1, l2, coef)
            slopes[:, position], reached = coef, goal.l1
            if goal.amount < NEAR_FLOOR * max(spreads):
                firm[:, position] = quadratics.are_firm()
    return slopes, firm

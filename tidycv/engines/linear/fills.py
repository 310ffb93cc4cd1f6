"""Folds whose imputed values differ, as restrictions of one wider design.

With an indicator of each imputed column's gaps, a fold's own column is the shared one plus a
multiple of that indicator. So the indicator's coefficient is tied to the column's.
"""

from __future__ import annotations

import numpy as np
from attrs import evolve

from tidycv.arrays import Floats
from tidycv.engines.contract import Fills
from tidycv.engines.data import ModelData
from tidycv.engines.linear.cholesky import Factors, Solver
from tidycv.engines.linear.products import Regression

# Tying loses digits where it leaves less than this share of a column's sum of squares.
_LEAST_LEFT = 1e-3


def with_indicators(data: ModelData, fills: Fills | None) -> ModelData:
    """The wider design, in which an indicator has the name of its column."""
    if fills is None:
        return data
    names = data.names + tuple(data.names[column] for column in fills.columns)
    x = np.concatenate([data.x.T, fills.gaps], dtype=np.float64).T
    return evolve(data, x=x, names=names, terms=names)


def tied_products(products: Floats, fills: Fills, batch: slice, first: int) -> Floats:
    """A batch of folds' products of their own columns, which start at `first`, and the response.

    A column that has cancelled, as where a fold knows only one value, gets squares of zero.
    """
    count, columns, shifts = len(fills.columns), fills.columns + first, fills.shifts[batch]
    untied = products[:, columns, columns]
    for _ in range(2):
        own = np.delete(products, slice(-count - 1, -1), axis=1)
        own[:, columns] += shifts[:, :, None] * products[:, -count - 1 : -1]
        products = own.swapaxes(1, 2)
    products[:, columns, columns] *= products[:, columns, columns] > _LEAST_LEFT * untied
    return products


def fold_factors(
    regression: Regression, products: Floats, fills: Fills | None, batch: slice
) -> Solver:
    """What solves for a batch of folds' coefficients on the wider design."""
    if fills is None:
        return regression.factor(products)
    basis = regression.basis
    centre, first = basis.shifts(), int(basis.intercept)
    own = tied_products(products, fills, batch, first)[:, :-1, :-1]
    factors = Factors.of(own, None if centre is None else centre[: own.shape[1]])
    tied = factors.inverse[:, :, fills.columns + first] * fills.shifts[batch, None]
    return Factors(np.concatenate([factors.inverse, tied], axis=2), factors.strain)

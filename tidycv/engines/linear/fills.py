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
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cholesky import Factors


def with_indicators(data: ModelData, fills: Fills) -> ModelData:
    """The wider design. Only its arrays are used, so the indicators have no names."""
    return evolve(data, x=np.concatenate([data.x.T, fills.gaps], dtype=np.float64).T)


def fold_factors(basis: Basis, products: Floats, fills: Fills | None, batch: slice) -> Factors:
    """Factors that solve for a batch of folds' coefficients on the wider design."""
    centre = basis.shifts()
    if fills is None:
        return Factors.of(products, centre)
    count = len(fills.columns)
    free = basis.size - count
    ties = np.tile(np.eye(free, basis.size), (len(products), 1, 1))
    ties[:, fills.columns + basis.intercept, free + np.arange(count)] = fills.shifts[batch]
    own = ties @ products @ ties.transpose(0, 2, 1)
    factors = Factors.of(own, None if centre is None else centre[:free])
    return Factors(factors.inverse @ ties, factors.strain)

"""A design that is mostly indicators, held sparse so that its products skip the zeros."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.basis import Basis

# A scipy CSR array with a row for each row of the data, and a column for each coefficient.
Sparse: TypeAlias = Any

# Below these, dense products are done before scipy.sparse would be imported, or are as quick.
_FEWEST_COLUMNS, _FEWEST_CELLS, _MOST_FILLED = 60, 500_000, 0.12


def sparse_design(basis: Basis, x: Floats) -> Sparse | None:
    """The centred design, if most cells equal their column's centre."""
    if x.shape[1] < _FEWEST_COLUMNS or x.size < _FEWEST_CELLS:
        return None
    if (x[:: len(x) // 64 + 1] != basis.centre).mean() > _MOST_FILLED:
        return None
    from scipy.sparse import csc_array

    # Column by column, as they lie in memory, the cells are already in a CSC array's order.
    cells = np.flatnonzero(basis.centre[:, None] != x.T)
    starts = cells.searchsorted(np.arange(0, x.size + 1, len(x)))
    counts, first = np.diff(starts), len(x) * basis.intercept
    values = x.ravel(order="F").take(cells) - basis.centre.repeat(counts)
    rows = cells - np.arange(0, x.size, len(x)).repeat(counts)
    if basis.intercept:
        values, rows = np.append(np.ones(first), values), np.append(np.arange(first), rows)
        starts = np.append(0, first + starts)
    return csc_array((values, rows, starts), shape=(len(x), basis.size)).tocsr()


def sparse_gram(design: Sparse, weights: Floats | None) -> Floats:
    """The weighted cross-products of the columns."""
    scaled = design
    if weights is not None:
        scaled = design.copy()
        scaled.data *= np.repeat(weights, np.diff(design.indptr))
    return (design.T @ scaled).toarray()


def sparse_products(
    design: Sparse, weights: Floats | None, response: Floats, rows: Ints | slice
) -> Floats:
    """The cross-products of some rows, with the response in the last row and column."""
    part, own = design[rows], response[rows]
    weights = None if weights is None else weights[rows]
    weighted = own if weights is None else own * weights
    products = np.empty((design.shape[1] + 1,) * 2)
    products[:-1, :-1] = sparse_gram(part, weights)
    products[-1, :-1] = products[:-1, -1] = weighted @ part
    products[-1, -1] = weighted @ own
    return products

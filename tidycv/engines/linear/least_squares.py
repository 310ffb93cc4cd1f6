"""One weighted least-squares problem: its triangular factor, aliased columns and solution."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.basis import Basis
from tidycv.errors import FitError
from tidycv.lines import squared

# The share of a column's length that earlier columns must leave unexplained, as in R.
LM_TOLERANCE = 1e-7
GLM_TOLERANCE = 1e-11
# Past this variance inflation, cross-products lose digits that a QR factor keeps.
_MOST_INFLATION = 1e5
# SciPy's LAPACK is quicker to call, but on more columns its threads would fight numpy's.
_FEW_COLUMNS = 32


def condense(basis: Basis, x: Floats, weights: Floats | None, response: Floats) -> Floats:
    """Weighted rows, the response last. Many rows are rotated into a few with the same solution."""
    pieces = []
    for rows, block in basis.blocks(x, spare=1):
        block[-1] = response[rows]
        if weights is not None:
            block *= np.sqrt(weights[rows])
        whole = block.shape[1] == len(x)
        pieces.append(block.T if whole else np.linalg.qr(block.T, mode="r"))
    condensed = np.concatenate(pieces)
    if not np.abs(condensed).max() < 1e150:
        raise FitError(
            "The fit met values too large to square (past 1e150). Rescale the predictors and the "
            "outcome, or look for extreme values."
        )
    return condensed


def triangle_of(rows: Floats) -> Floats:
    """The square, upper-triangular matrix with the same cross-products as these rows."""
    size = rows.shape[1]
    triangle = np.zeros((size, size))
    if rows.size:
        triangle[: len(rows)] = np.linalg.qr(rows, mode="r")
    return triangle


def quick_triangle(
    basis: Basis,
    x: Floats,
    weights: Floats,
    response: Floats,
    kept: Floats | None = None,
    others: Floats | None = None,
) -> Floats:
    """`[R, Q'response]`, from cross-products where that is accurate and by QR elsewhere.

    `kept` is the block of all the rows with a spare line, which a small design need not make again.
    `others` is the answer for further rows.
    """
    size = basis.size
    if others is None and (len(x) < size or not size):
        # With more columns than rows, a square factor could dwarf the data.
        return np.asarray(np.linalg.qr(condense(basis, x, weights, response), mode="r"))[:size]
    products: Any = 0 if others is None else others.T @ others
    for rows, block in basis.blocks(x, spare=1) if kept is None else [(slice(None), kept)]:
        roots = np.sqrt(weights[rows])
        weighted = np.empty_like(block) if block is kept else block
        np.multiply(block[:-1], roots, out=weighted[:-1])
        np.multiply(response[rows], roots, out=weighted[-1])
        products += squared(weighted)
    # The whole factor's last column is Q'response. Its corner is not wanted, and must not fail.
    products[size, size] = np.inf
    with suppress(np.linalg.LinAlgError):
        factor, inverse = _upper_factor(products)
        if (np.vecdot(inverse, inverse) * products.diagonal()[:size]).max() < _MOST_INFLATION:
            return factor[:size]
    condensed = condense(basis, x, weights, response)
    return triangle_of(condensed if others is None else np.vstack([condensed, others]))[:size]


def _upper_factor(products: Floats) -> tuple[Floats, Floats]:
    """Cholesky's factor, and the inverse of all but its last row and column."""
    if len(products) > _FEW_COLUMNS:
        factor: Any = np.linalg.cholesky(products, upper=True)
        return factor, np.linalg.inv(factor[:-1, :-1])
    from scipy.linalg import lapack

    factor, failed = lapack.dpotrf(products)
    if failed:
        raise np.linalg.LinAlgError
    return factor, lapack.dtrtri(factor[:-1, :-1])[0]


def drop_aliased(basis: Basis, triangle: Floats, tolerance: float) -> tuple[Ints, Floats]:
    """The columns that earlier ones do not explain, and their factor. Later columns are carried."""
    raw = triangle[:, : basis.size].copy()
    if basis.intercept:
        raw[0, 1:] += raw[0, 0] * basis.centre
    least = tolerance * np.linalg.norm(raw, axis=0)
    if len(triangle) >= basis.size and (np.abs(triangle.diagonal()[: basis.size]) > least).all():
        return np.arange(basis.size), triangle[: basis.size]
    work = triangle.copy()
    kept: list[int] = []
    for column in range(basis.size):
        # Only the lines from the rank so far down to the diagonal are still unexplained.
        rest = work[len(kept) : column + 1, column:]
        length = np.linalg.norm(rest[:, 0])
        if length > least[column]:
            mirror = rest[:, 0].copy()
            mirror[0] += np.copysign(length, mirror[0])
            mirror /= np.linalg.norm(mirror)
            rest -= np.outer(2 * mirror, mirror @ rest)
            kept.append(column)
    carried = [*kept, *range(basis.size, work.shape[1])]
    return np.array(kept, dtype=np.intp), np.triu(work[: len(kept), carried])


def solve(rows: Floats, triangle: Floats) -> Floats:
    """statsmodels' solution for condensed rows of full rank, whose columns have this factor."""
    from statsmodels.regression.linear_model import OLS

    if not len(triangle):
        return np.zeros(0)
    # On orthonormal columns its pseudo-inverse drops nothing, and it has no cause to warn.
    inverse = np.linalg.inv(triangle)
    return inverse @ OLS(rows[:, -1], rows[:, :-1] @ inverse, hasconst=False).fit().params

"""How columns relate to each other and to an outcome, for the steps that filter them."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from tidycv.arrays import Bools, Floats
from tidycv.frames import Factor, float_series

# What is left of a column, relative to its length, below which it adds nothing. R's lm uses it.
_DEPENDENT = 1e-7


def correlations(matrix: Floats, *, ranks: bool = False) -> Floats:
    """Correlations over the rows that have both values; 0 for a pair that has none."""
    known = ~np.isnan(matrix)
    if ranks:
        ranked = [float_series("", column).rank().to_numpy() for column in matrix.T]
        result = correlations(np.column_stack(ranked))
        # Ranks change with the rows that are used, so a pair with different gaps is ranked again.
        for i, j in combinations(range(matrix.shape[1] if not known.all() else 0), 2):
            if (known[:, i] != known[:, j]).any():
                pair = matrix[:, [i, j]][known[:, i] & known[:, j]]
                result[i, j] = result[j, i] = correlations(pair, ranks=True)[0, 1]
        return result
    centred, _ = _centred(matrix)
    products = centred.T @ centred
    if known.all():
        squares = np.diag(products)[:, None]
    else:
        present = known.astype(np.float64)
        counts, sums = np.maximum(present.T @ present, 1), centred.T @ present
        products -= sums * sums.T / counts
        uncentred = (centred**2).T @ present
        squares = uncentred - sums**2 / counts
        squares[squares < 1e-12 * uncentred] = 0
    result = np.clip(_ratio(products, np.sqrt(squares * squares.T)), -1, 1)
    np.fill_diagonal(result, 1)
    return result


def dependent_columns(matrix: Floats) -> list[int]:
    """The columns that are linear combinations of earlier ones."""
    reduced = np.asarray(np.linalg.qr(matrix, mode="r"))
    basis, dependent = np.empty((len(reduced), len(reduced))), list[int]()
    for index, column in enumerate(reduced.T):
        rank, rest = index - len(dependent), column
        for _ in range(2):
            rest = rest - (basis[:rank] @ rest) @ basis[:rank]
        length = np.linalg.norm(rest)
        if length <= _DEPENDENT * np.linalg.norm(column):
            dependent.append(index)
        else:
            basis[rank] = rest / length
    return dependent


def explained_shares(blocks: Iterable[Floats], outcome: Floats | Factor) -> Iterator[Floats]:
    """For each block, the share of each column's variance that the outcome explains.

    A column is scored over the rows that have both.
    """
    if isinstance(outcome, Factor):
        scored = outcome.codes >= 0
        targets = (np.arange(len(outcome.levels))[:, None] == outcome.codes[scored]).astype(float)
    else:
        scored = ~np.isnan(outcome)
        targets = _centred(outcome[scored, None])[0].T
    # With no gaps, one column of ones stands for them all.
    whole = _spreads(targets, np.ones((targets.shape[1], 1)), isinstance(outcome, Factor))
    for block in blocks:
        centred, missing = _centred(block if scored.all() else block[scored])
        spreads = whole
        if missing is not None:
            spreads = _spreads(targets, (~missing).astype(np.float64), isinstance(outcome, Factor))
        explained = _ratio((targets @ centred) ** 2, spreads).sum(axis=0)
        yield _ratio(explained, np.einsum("ij,ij->j", centred, centred))


def _spreads(targets: Floats, present: Floats, are_classes: bool) -> Floats:
    """Over each column's rows: each class' count, or the outcome's centred sum of squares."""
    sums = targets @ present
    return sums if are_classes else targets**2 @ present - _ratio(sums**2, present.sum(axis=0))


def _centred(matrix: Floats) -> tuple[Floats, Bools | None]:
    """Columns less their means, with 0 for missing, and any gaps. A constant is exactly 0."""
    sums = np.ones(len(matrix)) @ matrix
    if len(matrix) and not np.isnan(sums).any():
        means = sums / len(matrix)
        # The mean of a constant can be off in its last digits.
        for column in np.flatnonzero(np.abs(means - matrix[0]) <= 1e-9 * np.abs(means)):
            means[column] = matrix[0, column] + (matrix[:, column] - matrix[0, column]).mean()
        return matrix - means, None
    centred, missing = matrix - np.fmin.reduce(matrix, axis=0, initial=np.inf), np.isnan(matrix)
    centred[missing] = 0
    centred -= _ratio(centred.sum(axis=0), len(matrix) - missing.sum(axis=0))
    centred[missing] = 0
    return centred, missing


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)

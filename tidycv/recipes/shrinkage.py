"""Each level's mean outcome, shrunk towards the overall mean, without each inner fold in turn."""

from itertools import accumulate

import numpy as np

from tidycv.arrays import Floats, Ints


@np.errstate(all="ignore")
def level_means(keys: Ints, target: Floats, shape: tuple[int, int], prior: float | None) -> Floats:
    """A line of means for each fold left out, then one for all the rows.

    `keys` are flat positions by fold and level, where the last level is for rows with none.
    """
    if not (known := ~np.isnan(target)).all():
        keys, target = keys[known], target[known]
    # Leaving out one more fold, which is empty, gives the line for all the rows.
    size = (shape[0] + 1) * shape[1]
    counts, sums = np.bincount(keys, minlength=size), np.bincount(keys, target, size)
    squares = np.bincount(keys, (target - (sums / counts).take(keys)) ** 2, size)
    cells = np.array([counts, sums, squares], dtype=np.float64).reshape(3, -1, shape[1])
    # Taking a fold from the total would leave traces of its outcomes in the last digits.
    before, after = _earlier(cells), _earlier(cells[:, ::-1])[:, ::-1]
    rows, totals, within = before + after
    within += _between(before, after)
    overall = totals.sum(axis=1, keepdims=True) / rows.sum(axis=1, keepdims=True)
    shifts = (totals - rows * overall) / np.maximum(rows, 1)
    priors = _prior_rows(rows, shifts, within)[:, None] if prior is None else prior
    rows[:, -1] = 0
    return overall + shifts * rows / np.maximum(rows + priors, 1e-300)


def _earlier(cells: Floats) -> Floats:
    """The count, sum and sum of squares about the mean, for all the folds before each."""
    found = np.zeros(cells.shape)
    # np.cumsum is slow along a short axis.
    for fold in range(cells.shape[1] - 1):
        np.add(found[:, fold], cells[:, fold], out=found[:, fold + 1])
    for fold, added in enumerate(accumulate(_between(found[:, :-1], cells[:, :-1])), 1):
        found[2, fold] += added
    return found


def _between(one: Floats, other: Floats) -> Floats:
    """What pooling two groups adds to their sums of squares."""
    gaps = one[1] * other[0] - other[1] * one[0]
    return gaps * gaps / np.maximum(one[0] * other[0] * (one[0] + other[0]), 1)


def _prior_rows(counts: Floats, shifts: Floats, squares: Floats) -> Floats:
    """Variance within levels over variance between them, by one-way analysis of variance."""
    spread = (squares + counts * shifts**2).sum(axis=1) / counts.sum(axis=1)
    counts, shifts, residual = counts[:, :-1], shifts[:, :-1], squares[:, :-1].sum(axis=1)
    rows, levels = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
    within = np.where(rows > levels, residual / (rows - levels), spread)
    centred = shifts - ((counts * shifts).sum(axis=1) / rows)[:, None]
    explained = (counts * centred**2).sum(axis=1)
    between = (explained - (levels - 1) * within) / (rows - (counts**2).sum(axis=1) / rows)
    return np.where((levels > 1) & (between > 0), within / between, np.inf)

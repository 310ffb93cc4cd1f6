"""What `step_pca` and `step_select_best` would learn in each fold, from shared sums."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.engines.contract import Fills
from tidycv.engines.data import ModelData, gather_rows
from tidycv.engines.linear.fills import with_indicators
from tidycv.engines.linear.settling import in_groups
from tidycv.engines.penalised.gaussian import Sums, sums_by_fold
from tidycv.engines.penalised.moments import LEAST_SPREAD
from tidycv.folds import Folds
from tidycv.frames import Factor
from tidycv.lines import squared
from tidycv.medians import typical
from tidycv.pieces import cached_slices, each_piece

_GROUP_CELLS, _FOLDS_AT_ONCE = 2**21, 16
# From here, finding only the leading vectors takes half the time or less.
_MANY_COLUMNS, _COLUMNS_A_VECTOR = 128, 12


class Trend(NamedTuple):
    """The outcome's regression on components: its level at the columns' means, and its slopes."""

    level: float
    means: Floats
    slopes: Floats


class Ranked(NamedTuple):
    """A fold's best merits, in order, and those columns: positions, or a line of loadings each.

    A fold whose sums have lost digits has none.
    """

    merits: Floats
    leaders: Floats | Ints
    trend: Trend | None = None


def is_wide(columns: int, folds: Folds) -> bool:
    """Whether each fold's components are best found from the products of its rows."""
    return bool(columns > folds.analysis_sizes.max())


def components(
    data: ModelData, folds: Folds, most: int, fills: Fills | None
) -> Iterator[Ranked | None]:
    """The principal components of each fold's normalised columns, up to their signs.

    There are no `fills` where the data `is_wide`.
    """
    if is_wide(len(data.names), folds):
        x, y, places = data.x - (centre := typical(data.x)), data.y, range(len(folds))
        yield from each_piece(lambda at: _by_rows(x, y, folds.analysis(at), centre, most), places)
        return
    by_fold = sums_by_fold(with_indicators(data, fills), folds, fills)
    while some := list(islice(by_fold, _FOLDS_AT_ONCE)):
        yield from each_piece(lambda sums: _by_columns(sums, most), some)


def _by_columns(sums: Sums | None, most: int) -> Ranked | None:
    if sums is None:
        return None
    products = sums.products
    means = products[0, 1:] / products[0, 0]
    centred = products[1:-1, 1:] - np.outer(products[0, 1:-1], means)
    if not (centred.diagonal() > LEAST_SPREAD * products.diagonal()[1:-1]).all():
        return None
    scales = centred.diagonal() ** -0.5
    variances, vectors = _leading(centred[:, :-1] * np.outer(scales, scales), most)
    vectors *= scales
    slopes = vectors @ centred[:, -1] / variances[: len(vectors)]
    means += sums.shift
    return Ranked(variances, vectors, Trend(means[-1], means[:-1], slopes))


def _by_rows(x: Floats, y: Floats, rows: Ints, centre: Floats, most: int) -> Ranked | None:
    block, y = gather_rows(x, rows), y[rows]
    means = block.mean(axis=0)
    block -= means
    squares = np.einsum("ij,ij->j", block, block)
    if not (squares > LEAST_SPREAD * len(rows) * means**2).all():
        return None
    block *= (scales := squares**-0.5)
    variances, vectors = _leading(squared(block), most)
    slopes = vectors @ (y - y.mean()) / variances[: len(vectors)]
    return Ranked(variances, vectors @ block * scales, Trend(y.mean(), centre + means, slopes))


def _leading(products: Floats, most: int) -> tuple[Floats, Floats]:
    """At least one eigenvalue more than `most`, if there is one, and so many vectors as lines."""
    size, values = len(products), np.empty(0)
    if size >= max(_MANY_COLUMNS, _COLUMNS_A_VECTOR * (most + 1)):
        from scipy.linalg import eigh

        with suppress(np.linalg.LinAlgError):
            values, vectors = eigh(products, subset_by_index=(size - most - 1, size - 1))
    # Among tied eigenvalues, LAPACK may find fewer than it was asked for.
    if len(values) <= most:
        values, vectors = np.linalg.eigh(products)
    return values[::-1], vectors.T[::-1][:most].copy()


def best_columns(
    x: Floats, outcome: Floats | Factor, folds: Folds, most: int
) -> Iterator[Ranked | None]:
    """The columns in order of the share of their variance that the outcome explains."""
    centre = x.mean(axis=0)
    for _, copies in in_groups(folds, np.arange(len(folds)), _GROUP_CELLS):
        weights = copies / copies.sum(axis=1, keepdims=True)
        contrasts = _contrasts(outcome, weights)
        left = np.concatenate([weights[:, None], contrasts], axis=1).reshape(-1, len(x))

        def of_columns(some: slice, left: Floats = left, weights: Floats = weights) -> Floats:
            block = x[:, some] - centre[some]
            sums = np.dot(left, block).reshape(len(weights), -1, block.shape[1])
            return np.hstack([np.dot(weights, np.square(block, out=block))[:, None], sums])

        found = np.dstack(list(each_piece(of_columns, cached_slices(len(centre), len(x), 32))))
        for (squares, means, *sums), own in zip(found, contrasts.sum(axis=2), strict=True):
            variances = squares - means**2
            shares = np.square(sums - np.outer(own, means)).sum(axis=0) / variances
            order = np.argsort(-shares)
            sound = (variances > LEAST_SPREAD * squares).all()
            yield Ranked(shares[order], order[:most]) if sound else None


def _contrasts(outcome: Floats | Factor, weights: Floats) -> Floats:
    """By fold, weighted lines that are orthonormal and, with a constant, span the outcome."""
    if isinstance(outcome, Factor):
        lines = (np.unique(outcome.codes)[:, None] == outcome.codes)[None]
    else:
        lines = (outcome - (weights @ outcome)[:, None])[:, None]
    weighted = lines * weights[:, None]
    spread = np.sqrt((weighted * lines).sum(axis=2, keepdims=True))
    # Where the outcome is all but constant, rounding decides the order.
    least = 0 if isinstance(outcome, Factor) else 1e-5 * np.abs(outcome).max()
    return weighted / np.where(spread > least, spread, np.nan)

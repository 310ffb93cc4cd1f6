"""Where the Newton steps of logit and log-linear fits start."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.linear.absorbing import regression_on
from tidycv.engines.linear.newton import Counts
from tidycv.engines.linear.products import Regression
from tidycv.engines.linear.secants import Secants, remember, secant_step
from tidycv.folds import Folds
from tidycv.lines import Lines

_WARM_ROWS, _SAMPLED_ROWS = 50_000, 1_000
_MOST_SECANTS, _NEAR = 15, 0.3
_LONGEST_SAMPLED_STEP = 1.0
# Single precision shows that no column is aliased only if the factor is this far from strained.
SINGLE_STRAIN = 0.02


class _Sampled(NamedTuple):
    """Evenly spaced rows, with weights that stand for all the rows, and a rough fit to them."""

    counts: Counts
    weights: Floats
    coefficients: Floats


def _rough_fit(counts: Counts, weights: Floats) -> _Sampled | None:
    """A fit to a sample of the rows, if there are many and the sample has a maximum."""
    rows = len(weights)
    stride = rows // max(min(rows // 8, _WARM_ROWS), 100 * counts.basis.size)
    if stride < 8:
        return None
    sample, weights = counts.take(slice(None, None, stride)), stride * weights[::stride]
    found = sample.maximise(weights, sample.null_start(weights), tolerance=1e-2)
    return None if found is None else _Sampled(sample, weights, found)


def warm_start(counts: Counts, weights: Floats) -> Floats:
    """Where one fit should start."""
    rough = _rough_fit(counts, weights)
    return counts.null_start(weights) if rough is None else rough.coefficients


def pooled_start(counts: Counts, weights: Floats, folds: Folds) -> Floats | None:
    """A rough fit to the rows as the folds use them. If it has no maximum, nor have they."""
    if folds.kept is not None:
        uses = np.zeros(len(weights))
        for rows in folds.kept:
            uses += np.bincount(rows, minlength=len(weights))
        weights = weights * uses
    start = _pooled(counts.rough, weights)
    if start is not None or counts.rough is counts:
        return start
    # Single precision fails a logit with sound columns only where double precision would.
    is_sound = counts.is_logit and counts.rough.factor(weights).whole_strain[0] < SINGLE_STRAIN
    return None if is_sound else _pooled(counts, weights)


def _pooled(counts: Counts, weights: Floats) -> Floats | None:
    if (sampled := _rough_fit(counts, weights)) is None:
        start = counts.null_start(weights)
        if counts.favours_secants and not isinstance(counts.x, Lines):
            start, arrived = _approach(counts, weights, start)
            if arrived:
                return start
        return counts.maximise(weights, start, tolerance=1e-3)
    # One step on the exact score and a sample's curvature saves the folds several of their own.
    sample, own, rough = sampled
    factors = sample.factor(own * sample.variance(sample.means(own, rough)))
    if factors.whole_strain[0] < 1:
        residuals = weights * (counts.y - counts.means(weights, rough))
        change = factors.solve(counts.score(residuals)[None])
        # A longer one shows that the sample lacks rows that matter.
        if counts.furthest_moves(change)[0] < _LONGEST_SAMPLED_STEP:
            return rough + change[0]
    return counts.maximise(weights, rough, tolerance=1e-3)


def _approach(counts: Counts, weights: Floats, start: Floats) -> tuple[Floats, bool]:
    """Secant steps from the curvature's diagonal alone, and whether they came near a maximum."""
    diagonal, last = _diagonal(counts, weights), np.inf
    coefficients, eta, fitted = start, counts.predictors(start), weights > 0
    secants: Secants = []
    change, before = np.zeros((2, len(start)))
    for _ in range(_MOST_SECANTS):
        mean = counts.to_mean(np.where(fitted, eta, 0.0))
        score = counts.score(weights * (counts.y - mean))
        remember(secants, change, before - score)
        change, before = secant_step(lambda downhill: downhill / diagonal, score, secants), score
        moves = counts.along(change)
        # Newton's step along this line, held to where the curvature is still much the same.
        size = np.abs(moves).max()
        length = min(score @ change / ((weights * counts.variance(mean)) @ moves**2), 3 / size)
        if not length * size > 0:
            return start, False
        change *= length
        coefficients, eta = coefficients + change, eta + length * moves
        if max(last, length * size) < _NEAR:
            return coefficients, True
        last = length * size
    return coefficients, False


def _diagonal(counts: Counts, weights: Floats) -> Floats:
    """Roughly each column's mean square: from a few rows, and as if one more had its extreme."""
    assert not isinstance(counts.x, Lines)
    sample = counts.basis.block(counts.x, slice(None, None, len(weights) // _SAMPLED_ROWS + 1))
    squares = np.vecdot(sample, sample) / sample.shape[1] + counts.extremes**2 / len(weights)
    return squares * weights.sum()


def first_step(counts: Counts, weights: Floats, start: Floats, *, absorb: bool) -> Regression:
    """The regression that gives any fold's curvature at the start, and its Newton step."""
    mean = counts.rough.means(weights, start)
    variance = np.maximum(counts.variance(mean), 1e-100)
    response = (counts.y - mean) / variance
    return regression_on(counts.basis, counts.x, weights * variance, response, absorb=absorb)

"""Profile-likelihood limits: where the best deviance with one coefficient fixed meets a target."""

from __future__ import annotations

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.linear.basis import spans
from tidycv.engines.linear.distributions import critical_value
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.scoring import Point, Problem
from tidycv.errors import FitError

# In standard errors.
_PRECISION = 1e-7
_MOST_STEPS = 60


def profile_limits(fit: Estimates, level: float) -> tuple[Floats, Floats]:
    """Lower and upper limits of the raw coefficients; NaN where there is none."""
    size, dispersion, problem = fit.basis.size, fit.dispersion, fit.problem
    limits = np.full((2, size), np.nan)
    if not dispersion > 0:
        return limits[0], limits[1]
    rise = dispersion * critical_value(level, np.inf) ** 2
    best = problem.at(fit.coefficients)
    # Each limit is the furthest that a direction reaches within the target deviance.
    signs = np.repeat([-1.0, 1.0], size)
    directions = signs[:, None] * np.tile(fit.basis.uncentring(), (2, 1))
    if fit.separation is None:
        reach = _reach_together(problem, best, fit.inverse_triangle(), directions, rise)
        pending = np.isnan(reach)
    else:
        reach = np.full(2 * size, np.nan)
        # Under complete separation the deviance bounds no coefficient at all.
        pending = np.full(2 * size, fit.separation.rows < np.count_nonzero(fit.outcome.weights))
        pending.reshape(2, size)[:, fit.separation.culprits] = False
    for limit in np.flatnonzero(pending):
        reach[limit] = _reach_alone(problem, best, directions[limit], rise)
    limits = (signs * reach).reshape(2, size) + fit.raw_coefficients
    return limits[0], limits[1]


def _reach_together(
    problem: Problem, best: Point, inverse: Floats, directions: Floats, rise: float
) -> Floats:
    """Venzon and Moolgavkar's steps for all limits in each pass, on the fit's own curvature."""
    axes = directions @ inverse
    lengths = np.linalg.norm(axes, axis=1)
    axes /= lengths[:, None]
    moves = np.sqrt(rise) * axes
    reach, before = np.full(len(axes), np.nan), np.full(len(axes), np.inf)
    active = np.arange(len(axes))
    while len(active):
        deviances, scores = _evaluate(problem, best.coefficients + moves[active] @ inverse.T)
        scores = scores @ inverse
        room = best.deviance + rise - deviances + (scores**2).sum(axis=1)
        change = scores + np.sqrt(room)[:, None] * axes[active]
        moves[active] += change
        sizes = np.linalg.norm(change, axis=1) / np.sqrt(rise)
        # What is left to go shrinks at the rate of the last two steps.
        rates = np.where(np.isinf(before[active]), 1, sizes / before[active])
        done = sizes * np.minimum(rates, 1) < _PRECISION
        reach[active[done]] = (lengths * (moves * axes).sum(axis=1))[active[done]]
        closing = sizes < 0.7 * before[active]
        before[active] = sizes
        active = active[closing & ~done]
    return reach


def _evaluate(problem: Problem, coefficients: Floats) -> tuple[Floats, Floats]:
    """The deviance and the score at each row of coefficients."""
    family, outcome = problem.family, problem.outcome
    deviances, scores = np.zeros(len(coefficients)), np.zeros(coefficients.shape)
    for rows in spans(len(problem.x), 2 * len(coefficients)):
        block, y, weights = problem.basis.block(problem.x, rows), outcome.y[rows], outcome.weights
        eta = coefficients @ block
        if problem.offset is not None:
            eta += problem.offset[rows]
        mean = family.link.mean(eta)
        deviances += family.unit_deviance(y, mean) @ weights[rows]
        residuals = y - mean
        if not family.is_canonical_count:
            deviances[~family.admits(eta, mean)] = np.nan
            residuals *= family.link.slope(eta) / family.variance(mean)
        block *= weights[rows]
        scores += residuals @ block.T
    return deviances, scores


def _reach_alone(problem: Problem, best: Point, direction: Floats, rise: float) -> float:
    """A bracketed search for one limit, for a likelihood far from quadratic."""
    inside, near, far = best, 0.0, np.inf
    inverse = np.linalg.inv(problem.step_from(best).triangle)
    axis = direction @ inverse
    tangent = inverse @ axis / (axis @ axis)
    # A step that moves some linear predictor by many units would land on a flat likelihood.
    stride = 4 / np.abs(problem.basis.combine(problem.x, tangent)).max()
    reach = min(float(np.sqrt(rise * (axis @ axis))), stride)
    for _ in range(_MOST_STEPS):
        try:
            start = problem.at(inside.coefficients + (reach - near) * tangent)
            point, slope, onward = _best_along(problem, start, direction)
        except FitError:
            far, reach = reach, (near + reach) / 2
            continue
        # The root of the rise in deviance is nearly linear in the coefficient.
        root = np.sqrt(max(point.deviance - best.deviance, 0))
        guess = reach + (np.sqrt(rise) - root) * 2 * root / slope
        if abs(root / np.sqrt(rise) - 1) < 1e-5:
            return float(guess)
        if root**2 < rise:
            inside, near, tangent = point, reach, onward
        else:
            far = reach
        bound = min(far, 3 * reach)
        reach = guess if near < guess < bound else (near + bound) / 2
    return np.nan


def _best_along(problem: Problem, point: Point, direction: Floats) -> tuple[Point, float, Floats]:
    """Minimise with `direction` held fixed. Also gives the profile's slope and tangent there."""
    for _ in range(_MOST_STEPS):
        if not np.isfinite(point.deviance):
            break
        step = problem.step_from(point)
        inverse = np.linalg.inv(step.triangle)
        axis = direction @ inverse
        tangent = inverse @ axis / (axis @ axis)
        pull = direction @ step.change
        step.change[:] -= pull * tangent
        if np.sum((step.triangle @ step.change) ** 2) < 1e-12 * (point.deviance + 0.1):
            return point, -2 * pull / (axis @ axis), tangent
        point = problem.advance(step, point.deviance)
    raise FitError("The profile has no minimum here.")

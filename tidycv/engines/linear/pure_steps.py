"""R's steps where some levels are pure, for several fits that weigh the same rows differently.

The coefficients of those levels have no maximum, and end wherever R's rule stops. So the steps are
R's, from its start. Once the other rows have settled, each level's rows just move together.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from attrs import frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.linear.absorbing import regression_on
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.maximum import SLOW
from tidycv.engines.linear.newton import Counts
from tidycv.engines.linear.outcome import Outcome
from tidycv.engines.linear.products import Regression
from tidycv.engines.linear.scoring import DEFAULT_ITERATIONS, LAST_LOGIT, slack
from tidycv.pieces import each_piece

# In a linear predictor. After so small a move, the next is about its square.
_SETTLED = 1e-4
_CLOSE_CALL = 1e-3


class Runaways(NamedTuple):
    """The pure levels' `rows`, a level at a time. Each of `directions` raises one alone, by 1."""

    rows: Ints
    sizes: Ints
    directions: Floats

    @classmethod
    def of(cls, counts: Counts, rows: Ints, directions: Floats) -> Runaways | None:
        """Rows that the same `directions` move are a level. None unless each can move alone."""
        marks = counts.take(rows).along(directions)
        _, first, level = np.unique(
            np.packbits(marks != 0, axis=0), return_index=True, return_inverse=True, axis=1
        )
        if not len(first) == len(directions) == np.linalg.matrix_rank(marks[:, first] != 0):
            return None
        own = np.asarray(np.linalg.solve(marks[:, first], directions), dtype=np.float64)
        return cls(rows[np.argsort(level, kind="stable")], np.bincount(level), own)

    @property
    def starts(self) -> Ints:
        return self.sizes.cumsum() - self.sizes

    def means(self, values: Floats, weights: Floats) -> Floats:
        """Each fit's weighted mean in each level."""
        totals, weight = np.add.reduceat([values * weights, weights], self.starts, axis=2)
        return np.asarray(totals / weight)


@frozen(eq=False)
class _Rows:
    """Some rows at one step, with a line of weights, predictors and means for each fit."""

    counts: Counts
    family: Family
    weights: Floats
    eta: Floats
    mean: Floats

    def at(self, eta: Floats) -> _Rows:
        """A row that a fit leaves out gets a harmless predictor."""
        eta = np.where(self.weights > 0, eta, 0.0)
        return _Rows(self.counts, self.family, self.weights, eta, self.counts.to_mean(eta.copy()))

    def only(self, fits: Bools) -> _Rows:
        lines = (each[fits] for each in (self.weights, self.eta, self.mean))
        return self if fits.all() else _Rows(self.counts, self.family, *lines)

    def deviances(self) -> Floats:
        """NaN where R would hold some mean short of its bound."""
        found = np.vecdot(self.weights, self.family.unit_deviance(self.counts.y, self.mean))
        return np.where(np.abs(self.eta).max(axis=1) < LAST_LOGIT, found, np.nan)

    def working(self, fits: int | slice) -> tuple[Floats, Floats]:
        """The weights of the next step, and the predictors that it aims for."""
        mean = self.mean[fits]
        variance = self.counts.variance(mean)
        return self.weights[fits] * variance, self.eta[fits] + (self.counts.y - mean) / variance

    def products(self) -> Floats:
        """Those of each fit's next step."""

        def of_fit(fit: int) -> Floats:
            weights, aims = self.working(fit)
            offset = self.counts.offset
            response = aims if offset is None else aims - offset
            return _regression(self.counts, weights, response).products()

        return np.array(list(each_piece(of_fit, range(len(self.weights)))))


class _Settled(NamedTuple):
    """Each fit after the step in which its other rows settled, or with 0 `steps` if they never did.

    `coefficients` are at those rows' maximum, and `eta` is that of the pure levels' rows.
    """

    steps: Ints
    coefficients: Floats
    eta: Floats
    deviance_of_others: Floats
    deviance_before: Floats


def follow_r(
    counts: Counts, outcome: Outcome, family: Family, levels: Runaways, copies: Floats
) -> tuple[Floats, Bools]:
    """For each line of `copies` of the rows, the coefficients where R stops, and if they hold."""
    weights, rows = outcome.weights * copies, levels.rows
    mean = family.first_mean(outcome.y, outcome.per_copy(outcome.weights))
    start = [np.broadcast_to(each, weights.shape) for each in (family.link.apply(mean), mean)]
    pure = _Rows(counts.take(rows), family, *(each[:, rows] for each in (weights, *start)))
    weights[:, rows] = 0
    settled = _settle_others(_Rows(counts, family, weights, *start), pure, levels)
    shifts, stopped = _run_away(pure, levels, settled)
    return settled.coefficients + shifts @ levels.directions, stopped


def _settle_others(others: _Rows, pure: _Rows, levels: Runaways) -> _Settled:
    """Whole steps, until only the pure levels move. A slow fit has other rows that run away."""
    count, basis = len(pure.weights), pure.counts.basis
    found = _Settled(
        np.zeros(count, dtype=np.intp),
        np.zeros((count, basis.size)),
        np.zeros(pure.weights.shape),
        *np.zeros((2, count)),
    )
    # A level's own coefficient fits one row exactly, so these leave the others' maximum as it is.
    firsts = np.zeros(len(levels.rows))
    firsts[levels.starts] = others.weights.max()
    anchors = _regression(pure.counts, firsts, np.zeros(len(firsts)))

    def solve(products: Floats) -> tuple[Floats, Bools]:
        factors = anchors.factor(products)
        return anchors.solution(factors, products), factors.whole_strain < 1

    fits, before = np.arange(count), np.full(count, np.inf)
    for step in range(1, SLOW + 1):
        products, earlier = others.products(), others.eta
        coefficients, sound = solve(products + pure.products())
        others, pure = (each.at(each.counts.predictors(coefficients)) for each in (others, pure))
        deviance = others.deviances()
        now, settles = deviance + pure.deviances(), np.abs(others.eta - earlier).max(1) < _SETTLED
        if (done := sound & settles).any():
            alone, holds = solve(products[done] + anchors.products())
            drift = others.counts.predictors(alone) * (others.weights[done] > 0) - others.eta[done]
            steps = step * (holds & (np.abs(drift).max(axis=1) < _SETTLED))
            values = steps, alone, pure.eta[done], deviance[done], before[done]
            for target, own in zip(found, values, strict=True):
                target[fits[done]] = own
        if not (going := sound & ~settles & (before - now > (1 + _CLOSE_CALL) * slack(now))).any():
            break
        fits, before, others, pure = fits[going], now[going], others.only(going), pure.only(going)
    return found


def _run_away(pure: _Rows, levels: Runaways, settled: _Settled) -> tuple[Floats, Bools]:
    """How far each level lies from the settled coefficients at the end, and if R surely stops."""
    origin, pure = pure.counts.predictors(settled.coefficients), pure.at(settled.eta)
    shifts, before = levels.means(pure.eta - origin, pure.weights), settled.deviance_before
    going, stopped = settled.steps > 0, np.zeros(len(shifts), dtype=bool)
    for further in range(DEFAULT_ITERATIONS):
        now = settled.deviance_of_others + pure.deviances()
        fall, before = (before - now) / slack(now), now
        stopped |= going & (fall > 0) & (fall < 1 - _CLOSE_CALL)
        going &= (fall > 1 + _CLOSE_CALL) & (settled.steps + further < DEFAULT_ITERATIONS)
        if not going.any():
            break
        weights, aims = pure.working(slice(None))
        shifts[going] = levels.means(aims - origin, weights)[going]
        pure = pure.at(origin + shifts.repeat(levels.sizes, axis=1))
    return shifts, stopped


def _regression(counts: Counts, weights: Floats, response: Floats) -> Regression:
    return regression_on(counts.basis, counts.x, weights, response, absorb=True)

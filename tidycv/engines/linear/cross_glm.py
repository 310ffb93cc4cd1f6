"""Logit and log-linear fits for every fold, by steps from one warm start."""

from __future__ import annotations

import math
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.contract import Fills
from tidycv.engines.data import ModelData
from tidycv.engines.linear.cholesky import Solver
from tidycv.engines.linear.dealing import fold_batches
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.fills import fold_factors, with_indicators
from tidycv.engines.linear.newton import Block, Counts
from tidycv.engines.linear.outcome import (
    as_prediction,
    check_outcome,
    fractional_counts,
)
from tidycv.engines.linear.products import Regression
from tidycv.engines.linear.pure_levels import PureFits, find_pure_levels
from tidycv.engines.linear.separation import is_given_away
from tidycv.engines.linear.settling import SINGLE_CELLS, in_groups, settle
from tidycv.engines.linear.starts import SINGLE_STRAIN, first_step, pooled_start
from tidycv.errors import DataError
from tidycv.folds import Folds
from tidycv.lines import Lines
from tidycv.notes import Note

_GROUP_CELLS = 2**25
# In any linear predictor.
_TOLERANCE = 3e-7


def is_plain(data: ModelData, family: Family) -> bool:
    """Whether `fit` would take this outcome with no error and no note."""
    try:
        check_outcome(data, family)
    except DataError:
        return False
    return len(data) > 0 and fractional_counts(data, family) is None


class HeldOut(NamedTuple):
    """Predictions that hold where `vouched` or `noted`. If `troubled`, no start was found."""

    values: Floats
    vouched: Bools
    noted: dict[int, Note]
    troubled: bool


@np.errstate(all="ignore")
def cross_glm(data: ModelData, folds: Folds, family: Family, fills: Fills | None = None) -> HeldOut:
    """Each fold's held-out rows, as its own fit would predict them."""
    counts, weights = Counts.of(data, family)
    eta, vouched = np.zeros((1, len(folds.held_out))), np.zeros(len(folds), dtype=bool)
    noted: dict[int, Note] = {}
    start = None
    # If one column or some level separates the outcome, the folds share no maximum.
    if not is_given_away(data):
        if (pure := find_pure_levels(data, counts, weights)) is None:
            start = pooled_start(counts, weights, folds)
        # A fold would scale its own sampling weights, and so start R's steps elsewhere.
        elif fills is None and data.weight_kind != "sampling":
            pure_fits = PureFits.of(data, family, counts, pure)
            if pure_fits is not None:
                eta, noted = pure_fits.cross_predict(folds)
    if start is not None:
        if fills is not None:
            counts, _ = Counts.of(with_indicators(data, fills), family)
            start = np.pad(start, (0, len(fills.columns)))
        fits = _FoldFits(counts, weights, start, fills)
        exact = first_step(counts, weights, start, absorb=fills is None)
        for batch, others in fold_batches(folds, math.prod(exact.shape)):
            products, factors = fits.first_products(exact, folds, batch, others)
            coefficients = exact.solution(factors, products, start)
            vouched[batch] = fits.solve(folds, batch, coefficients, factors)
            exact.predict_held_out(folds, batch, coefficients[:, :, None], eta)
    if data.offset is not None:
        eta += data.offset[folds.held_out]
    values = as_prediction(family.link.mean(eta[0]), data.classes, data.event)
    return HeldOut(values, vouched, noted, start is None)


@frozen(eq=False)
class _FoldFits:
    """What the fits of all folds have in common."""

    counts: Counts
    weights: Floats
    start: Floats
    fills: Fills | None

    def first_products(
        self, exact: Regression, folds: Folds, batch: slice, others: Ints | None
    ) -> tuple[Floats, Solver]:
        """A batch of folds' products, in single precision if that will do, and their factors."""

        def of(regression: Regression) -> tuple[Floats, Solver]:
            products = regression.products_of_batch(folds, batch, others)
            return products, fold_factors(exact, products, self.fills, batch)

        if (rough := self.counts.rough) is not self.counts:
            assert not isinstance(rough.x, Lines)
            products, factors = of(evolve(exact, basis=rough.basis, x=rough.x))
            if (factors.whole_strain < SINGLE_STRAIN).all():
                return products, factors
        return of(exact)

    def solve(self, folds: Folds, batch: slice, coefficients: Floats, factors: Solver) -> Bools:
        """Take a batch of folds' coefficients on from their first step, and say which arrived."""
        arrived = np.zeros(len(coefficients), dtype=bool)
        sound = np.flatnonzero(factors.whole_strain < 1)
        for members, copies in in_groups(folds, sound + batch.start, _GROUP_CELLS):
            group = members - batch.start
            coefficients[group], arrived[group] = self._finish(
                copies, coefficients[group], factors, group
            )
            # Slow folds get full Newton steps, which know nothing of tied coefficients.
            for line in np.flatnonzero(~arrived[group]) if self.fills is None else ():
                found = self.counts.maximise(self.weights * copies[line], self.start)
                if found is not None:
                    coefficients[group[line]], arrived[group[line]] = found, True
        return arrived

    def _finish(
        self, copies: Floats, coefficients: Floats, factors: Solver, group: Ints
    ) -> tuple[Floats, Bools]:
        """Step on exact scores and each fold's first curvature."""
        counts, moves = self.counts, coefficients - self.start

        def stepper(fits: Ints, points: Floats, single: bool) -> tuple[Floats, Floats]:
            used = copies if len(fits) == len(copies) else copies[fits]
            scores = self._scores(used, points, single)
            return factors.solve(scores, group[fits]), scores

        mix, single = counts.favours_secants, math.prod(counts.x.shape) >= SINGLE_CELLS.start
        arrived = settle(
            stepper,
            coefficients,
            counts.reach,
            _TOLERANCE,
            measure=counts.rough.furthest_moves,
            last_moves=moves,
            mix=mix,
            single=single,
        )
        return coefficients, arrived

    @cached_property
    def _is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def _scores(self, copies: Floats, coefficients: Floats, single: bool) -> Floats:
        counts = self.counts.rough if single else self.counts
        weights, coefficients = self.weights, coefficients.astype(counts.y.dtype, copy=False)

        def of_block(block: Block) -> Floats:
            rows, eta = block.rows, block.along(coefficients)
            if counts.offset is not None:
                eta += counts.offset[rows]
            # Where the columns stay in double precision, the exponentials still need not.
            mean = counts.to_mean(eta.astype(np.float32, copy=False) if single else eta)
            residuals = np.subtract(counts.y[rows], mean, out=eta)
            residuals *= copies[:, rows]
            if self._is_weighted:
                residuals *= weights[rows]
            return block.against(residuals).astype(np.float64, copy=False)

        return reduce(np.add, counts.over_blocks(of_block))

"""Folds that share one standardised design, and step together from a fit to all their rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.linear.settling import SINGLE_CELLS, in_groups, settle
from tidycv.engines.penalised.gaps import Gaps
from tidycv.engines.penalised.kronecker import Kronecker
from tidycv.engines.penalised.likelihoods import Likelihood
from tidycv.engines.penalised.newton import Descent
from tidycv.engines.penalised.quadratic import Quadratic, Quadratics, ridge_of
from tidycv.folds import Folds
from tidycv.lines import Lines
from tidycv.pieces import each_piece, even_slices

# The most cells in a group's shares, and in its linear predictors for a run of rows.
_GROUP_CELLS, _RUN_CELLS = 2**23, 2**17
# A fold with less of the pooled spread in some direction may have an aliased column.
LEAST_SHARE = 0.05
# A pooled fit needs no more rows than this for each coefficient, nor a shorter last step.
_POOLED_ROWS, _POOLED_STEP = 600, 0.05


def shares_in_groups(folds: Folds, weights: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Groups of the folds that fit any weight, and each one's row weights, which sum to 1."""
    for members, copies in in_groups(folds, np.arange(len(folds)), _GROUP_CELLS):
        shares = copies * weights
        totals = shares.sum(axis=1)
        if not (filled := totals > 0).all():
            members, shares, totals = members[filled], shares[filled], totals[filled]
        if len(members):
            shares /= totals[:, None]
            yield members, shares


@frozen(eq=False)
class FoldGroup:
    """`shares` has a line of row weights for each fold, and replaces those of `likelihood`.

    `design` is led by a column of ones if there is an `intercept`. `gaps` has these folds' shifts.
    """

    likelihood: Likelihood
    design: Lines
    intercept: bool
    offset: Floats | None
    shares: Floats
    gaps: Gaps | None

    def pooled(self) -> Descent:
        """A rough path for the rows as the folds use them, or for a sample of very many."""
        shares, size = self.shares.mean(axis=0), self.design.width * self.likelihood.predictors
        rows = slice(None, None, max(len(shares) // (_POOLED_ROWS * size + 1), 1))
        sample = self.likelihood.on(rows, shares[rows] * (shares.sum() / shares[rows].sum()))
        if not np.isfinite(sample.intercepts(None)).all():
            rows = slice(None, None, 1)
            sample = self.likelihood.on(rows, shares)
        design = self.design if rows.step == 1 else self.design.take(np.arange(len(shares))[rows])
        offset = None if self.offset is None else self.offset[rows]
        return Descent(sample, design, self.intercept, offset, last_step=_POOLED_STEP)

    def settle(
        self,
        hessian: Floats | Kronecker,
        scales: Floats,
        l1: float,
        l2: float,
        coef: Floats,
        tolerance: float,
    ) -> tuple[Bools, Bools]:
        """Move each fold's flat `coef` to its minimum. `scales` are 0 for the intercept.

        It gives the folds that arrived, and the columns that any might use.
        """
        width, predictors = self.design.width, self.likelihood.predictors
        scales = np.tile(scales, predictors)
        if isinstance(hessian, Kronecker):
            shared: Kronecker | Quadratic = hessian
        else:
            gram = hessian
            shared, own = Quadratic(gram, np.sign(scales[0])), Quadratics(gram, scales)
        ridges, scores = ridge_of(scales, l2), np.zeros_like(coef)
        dropped = np.zeros(coef.shape, dtype=bool)

        def stepper(folds: Ints, points: Floats, single: bool) -> tuple[Floats, Floats]:
            scores[folds] = (self._in_single if single else self)._scores(folds, points)
            found = scores[folds]
            if l1 == 0:
                pulls = found - ridges[folds] * points
                return shared.solve(pulls.T, l2).T, pulls
            steps = own.minimise(folds, found + points @ gram, l1, [l2] * len(folds), points)
            dropped[folds] = steps == 0
            steps -= points
            return steps, steps @ gram + ridges[folds] * steps

        single = self.design.dense.size in SINGLE_CELLS
        rough = self._in_single if single else self

        def reach(changes: Floats) -> Floats:
            return rough.design.reach(changes.reshape(len(changes), predictors, width)).sum(axis=1)

        measure = rough._furthest_moves
        arrived = settle(stepper, coef, reach, tolerance, measure=measure, mix=True, single=single)
        # A blend of steps only comes near the lasso's zeros, and what is left would order ties.
        coef[dropped] = 0
        wanted = np.abs(scores[arrived]) >= 0.99 * l1 * scales[arrived]
        return arrived, np.asarray(wanted.reshape(len(wanted) * predictors, width).any(axis=0))

    def keep_rank(self, columns: Bools) -> Bools:
        """The folds in which no mix of these columns has lost nearly all its spread.

        Along such a mix the pooled curvature would take no step, whatever the fold's own fit does.
        """
        design = self.design if columns.all() else self.design.select(np.flatnonzero(columns))
        most = self.shares.max(axis=0)
        # Each fold's weights are `most` less what it leaves out, which for v-folds is few rows.
        patterns = (self.shares == 0) & (most > 0)
        groups = [np.flatnonzero(each) for each in patterns]

        def products(rows: Ints) -> Floats:
            return design.take(rows).products(most[rows])

        if (patterns.sum(axis=0) == (most > 0)).all():
            lost = list(each_piece(products, groups))
            total = sum(lost)
        else:
            *lost, total = each_piece(products, [*groups, np.flatnonzero(most)])
        # Rows that no fold fits may be all that tells two columns apart.
        unseen = design.take(np.flatnonzero(most == 0)).products(None) * most[most > 0].mean()
        allowed = total - LEAST_SHARE * (total + unseen) + 1e-12 * np.eye(design.width)
        if self.gaps is not None:
            # (a + b)^2 is at least (a^2 - 2 b^2) / 2, so shifts can take no more than this.
            overlaps, directions = 2 * self.gaps.marks.products(most), self.gaps.directions
            for each, shifts in zip(lost, self.gaps.shifts, strict=True):
                moves = shifts[:, None] * directions[:, columns]
                each += moves.T @ overlaps @ moves
        return np.array([_is_positive(allowed - each) for each in lost])

    @cached_property
    def _in_single(self) -> FoldGroup:
        design = self.design.in_single
        shares: Any = self.shares.astype(np.float32)
        gaps = self.gaps and evolve(self.gaps, marks=self.gaps.marks.in_single)
        likelihood = self.likelihood.in_single()
        return evolve(self, likelihood=likelihood, design=design, shares=shares, gaps=gaps)

    def _furthest_moves(self, changes: Floats) -> Floats:
        def furthest(run: slice, lines: Lines, moves: Floats) -> Floats:
            return np.abs(moves, out=moves).max(axis=2)

        return reduce(np.maximum, self._over_runs(furthest, changes)).sum(axis=1)

    def _scores(self, folds: Ints, coef: Floats) -> Floats:
        chosen = slice(None) if len(folds) == len(self.shares) else folds
        gaps = self.gaps and self.gaps.of_folds(folds)

        def score(run: slice, lines: Lines, eta: Floats) -> Floats:
            if self.offset is not None:
                eta += self.offset[run]
            if gaps is not None:
                eta += gaps.along(coef.reshape(len(folds), -1, lines.width), run)
            residuals, shares = self.likelihood.residuals(eta, run), self.shares[chosen, None, run]
            residuals = np.multiply(residuals, shares, out=eta if len(eta) == len(folds) else None)
            scores = lines.against(residuals.reshape(-1, lines.rows))
            if gaps is not None:
                scores += gaps.against(residuals, run).reshape(scores.shape)
            return scores

        # The folds often start from one point.
        points = coef[:1] if gaps is None and (coef == coef[0]).all() else coef
        return reduce(np.add, self._over_runs(score, points)).reshape(len(folds), -1)

    def _over_runs(
        self, work: Callable[[slice, Lines, Floats], Floats], coef: Floats
    ) -> Iterator[Floats]:
        """`work` on each run of the rows, with their linear predictors by point and class."""
        rows, width = self.design.shape
        stacked = coef.reshape(len(coef) * self.likelihood.predictors, width)
        stacked = stacked.astype(self.shares.dtype, copy=False)

        def of_run(run: slice) -> Floats:
            lines = self.design.take(run)
            return work(run, lines, lines.along(stacked).reshape(len(coef), -1, lines.rows))

        cells = max(len(self.shares) * self.likelihood.predictors, len(self.design.dense) // 4)
        return each_piece(of_run, even_slices(rows, max(_RUN_CELLS // cells, 256)))


def _is_positive(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True

"""Newton's method for logit and log-linear fits. It gives up on anything but a clear maximum."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cholesky import Factors
from tidycv.engines.linear.sparse import Sparse, sparse_gram

_MOST_STEPS = 25
_KEPT_CELLS = 2**23


@frozen(eq=False)
class Counts:
    """A binomial outcome on the logit link, or a Poisson one on the log link."""

    basis: Basis
    x: Floats
    y: Floats
    offset: Floats | None
    is_logit: bool
    sparse: Sparse | None

    def take(self, rows: slice) -> Counts:
        offset = None if self.offset is None else self.offset[rows]
        sparse = None if self.sparse is None else self.sparse[rows]
        return Counts(self.basis, self.x[rows], self.y[rows], offset, self.is_logit, sparse)

    def blocks(self) -> Iterable[tuple[slice, Floats]]:
        """The rows, with a line for each coefficient. Unless they are many, they are cut once."""
        if self.sparse is not None:
            return [(slice(None), self.sparse.T)]
        return self._kept_blocks if self.x.size <= _KEPT_CELLS else self.basis.blocks(self.x)

    @cached_property
    def _kept_blocks(self) -> list[tuple[slice, Floats]]:
        return list(self.basis.blocks(self.x))

    def reach(self) -> Floats:
        """The most that a unit change in each coefficient can move a linear predictor."""
        centre = self.basis.centre
        furthest = np.maximum(self.x.max(axis=0) - centre, centre - self.x.min(axis=0))
        return np.concatenate([[1.0] * self.basis.intercept, furthest])

    def to_mean(self, eta: Floats) -> Floats:
        """Turn linear predictors into means, in place."""
        if not self.is_logit:
            return np.exp(eta, out=eta)
        np.exp(np.negative(eta, out=eta), out=eta)
        eta += 1
        return np.reciprocal(eta, out=eta)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean) if self.is_logit else mean

    def null_start(self, weights: Floats) -> Floats:
        start = np.zeros(self.basis.size)
        events = weights @ self.y
        if self.is_logit:
            shift = 0 if self.offset is None else weights @ self.offset / weights.sum()
            level = np.log(events / (weights.sum() - events)) - shift
        else:
            exposure = weights.sum() if self.offset is None else weights @ np.exp(self.offset)
            level = np.log(events / exposure)
        start[: int(self.basis.intercept)] = level
        return start

    def maximise(self, weights: Floats, start: Floats, tolerance: float = 1e-9) -> Floats | None:
        """The coefficients, once the error left in every linear predictor is under `tolerance`.

        Under separation some row's predictor keeps moving by 1 a step, so there is no answer.
        """
        basis = self.basis

        def along(coefficients: Floats) -> Floats:
            return np.concatenate([coefficients @ block for _, block in self.blocks()])

        coefficients, fitted = start, weights > 0
        eta = along(start) if self.offset is None else along(start) + self.offset
        # How far the predictors have moved since the curvature was last computed.
        # A rough answer can make do with an older one.
        drift, stale = np.inf, max(0.05, 30 * tolerance**0.5)
        for _ in range(_MOST_STEPS):
            mean = self.to_mean(np.where(fitted, eta, 0.0))
            residuals, score = weights * (self.y - mean), np.zeros(basis.size)
            roots = np.sqrt(weights * self.variance(mean)) if drift > stale else None
            curvature = np.zeros((basis.size, basis.size))
            for rows, block in self.blocks():
                score += block @ residuals[rows]
                if roots is not None and self.sparse is not None:
                    curvature += sparse_gram(block.T, roots[rows] ** 2)
                elif roots is not None:
                    scaled = block * roots[rows]
                    curvature += scaled @ scaled.T
            if roots is not None:
                factors, drift = Factors.of(curvature[None], basis.shifts()), 0.0
                if not factors.strain[0, -1] < 1:
                    return None
            change = factors.solve(score[None])[0]
            moves = along(change)
            size = np.abs(moves).max()
            if not np.isfinite(size):
                return None
            # An exponential mean overshoots badly on a long step up.
            fraction = 1.0 if self.is_logit else 3 / moves.max(initial=3, where=fitted)
            coefficients, eta = coefficients + fraction * change, eta + fraction * moves
            drift += size
            if size * drift < tolerance:
                return coefficients
        return None

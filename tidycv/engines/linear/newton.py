"""Newton's method for logit and log-linear fits. It gives up on anything but a clear maximum."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, reduce

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cholesky import Factors
from tidycv.engines.linear.dealing import runs
from tidycv.engines.linear.products import squared
from tidycv.engines.linear.sparse import Sparse, sparse_gram
from tidycv.pieces import each_piece

_MOST_STEPS = 25
_KEPT_CELLS, _REACH_CELLS = 2**23, 2**18
# From here, a curvature costs more than the many steps that it would save.
_MANY_COEFFICIENTS = 64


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

    def over_blocks(self, work: Callable[[slice, Floats], Floats]) -> Iterator[Floats]:
        """`work` on each run of rows, and its block with a line for each coefficient."""
        if self.sparse is not None:
            return iter([work(slice(None), self.sparse.T)])
        if self.x.size <= _KEPT_CELLS:
            return each_piece(lambda kept: work(*kept), self._kept_blocks)
        pieces = runs(*self.x.shape)
        return each_piece(lambda rows: work(rows, self.basis.block(self.x, rows)), pieces)

    @cached_property
    def _kept_blocks(self) -> list[tuple[slice, Floats]]:
        whole = self.basis.block(self.x, slice(None))
        return [(rows, whole[:, rows]) for rows in runs(*self.x.shape)]

    @property
    def favours_secants(self) -> bool:
        return self.basis.size >= _MANY_COEFFICIENTS

    def reach(self) -> Floats:
        """The most that a unit change in each coefficient can move a linear predictor."""
        x, centre = self.x, self.basis.centre

        def furthest(columns: slice) -> Floats:
            own = x[:, columns]
            return np.maximum(own.max(axis=0) - centre[columns], centre[columns] - own.min(axis=0))

        step = max(_REACH_CELLS // len(x), 1)
        pieces = [slice(start, start + step) for start in range(0, x.shape[1], step)]
        return np.concatenate([[1.0] * self.basis.intercept, *each_piece(furthest, pieces)])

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
        coefficients, fitted, eta = start, weights > 0, self.predictors(start)
        # How far the predictors have moved since the curvature was last computed.
        # A rough answer can make do with an older one.
        drift, stale = np.inf, max(0.05, 30 * tolerance**0.5)
        for _ in range(_MOST_STEPS):
            mean = self.to_mean(np.where(fitted, eta, 0.0))
            if drift > stale:
                factors, drift = self.factor(weights * self.variance(mean)), 0.0
                if not factors.strain[0, -1] < 1:
                    return None
            change = factors.solve_one(self.score(weights * (self.y - mean)))
            moves = self.along(change)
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

    def along(self, change: Floats) -> Floats:
        """How far this change in the coefficients moves each linear predictor."""
        return np.concatenate(list(self.over_blocks(lambda _, block: change @ block)))

    def predictors(self, coefficients: Floats) -> Floats:
        eta = self.along(coefficients)
        return eta if self.offset is None else eta + self.offset

    def score(self, residuals: Floats) -> Floats:
        return reduce(np.add, self.over_blocks(lambda rows, block: block @ residuals[rows]))

    def diagonal(self, weights: Floats) -> Floats:
        """Each column's weighted sum of squares."""
        if self.sparse is not None:
            return weights @ self.sparse**2
        parts = self.over_blocks(lambda rows, x: np.einsum("ij,ij,j->i", x, x, weights[rows]))
        return reduce(np.add, parts)

    def factor(self, variances: Floats) -> Factors:
        """The factor of the curvature, where the rows have these weighted variances."""
        if self.sparse is not None:
            curvature = sparse_gram(self.sparse, variances)
        else:
            roots = np.sqrt(variances)
            parts = self.over_blocks(lambda rows, block: squared(block * roots[rows]))
            curvature = reduce(np.add, parts)
        return Factors.of(curvature[None], self.basis.shifts())

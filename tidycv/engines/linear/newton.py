"""Newton's method for logit and log-linear fits. It gives up on anything but a clear maximum."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.absorbing import regression_on
from tidycv.engines.linear.basis import Basis
from tidycv.engines.linear.cholesky import Solver
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.indicators import centre_design
from tidycv.engines.linear.outcome import response_of
from tidycv.engines.linear.settling import SINGLE_CELLS
from tidycv.lines import Lines, Matrix
from tidycv.pieces import each_piece, even_slices, runs

_MOST_STEPS, _MOST_UNIT_STEPS = 25, 6
_KEPT_CELLS, _REACH_CELLS = 2**19, 2**18
_FAR = 1e3
# From here, a curvature costs more than the many steps that it would save.
_MANY_COEFFICIENTS = 64
_SINGLE_FROM = 128
# Sets fill the cache about as so many dense lines do.
_SET_COST = 24


class Block(NamedTuple):
    """Some rows, with a line for each coefficient.

    Given a `centre`, the lines are the raw columns: it is yet to be taken off, and they lack ones.
    """

    rows: slice
    lines: Lines
    centre: Floats | None = None

    def along(self, coefficients: Floats) -> Floats:
        """The linear predictors of coefficients that lie along the last axis."""
        if self.centre is None:
            return self.lines.along(coefficients)
        slopes = coefficients[..., 1:]
        eta = self.lines.along(slopes)
        eta += (coefficients[..., 0] - slopes @ self.centre)[..., None]
        return eta

    def against(self, residuals: Floats) -> Floats:
        """Each column's product with residuals that lie along the last axis."""
        products = self.lines.against(residuals)
        if self.centre is None:
            return products
        totals = residuals.sum(axis=-1, keepdims=True)
        return np.concatenate([totals, products - totals * self.centre], axis=-1)


@frozen(eq=False)
class Counts:
    """A binomial outcome on the logit link, or a Poisson one on the log link.

    `basis` and `x` are as `centre_design` gives them.
    """

    basis: Basis
    x: Matrix
    y: Floats
    offset: Floats | None
    is_logit: bool

    @classmethod
    def of(cls, data: ModelData, family: Family) -> tuple[Counts, Floats]:
        """The rows, and their weights."""
        weights = np.ones(len(data)) if data.weights is None else data.weights
        if data.trials is not None:
            weights = weights * data.trials
        basis, x = centre_design(data.design, data.intercept, weights)
        return cls(basis, x, response_of(data), data.offset, family.is_logit), weights

    def take(self, rows: slice | Ints) -> Counts:
        offset = None if self.offset is None else self.offset[rows]
        x = x.take(rows) if isinstance(x := self.x, Lines) else np.asfortranarray(x[rows])
        return Counts(self.basis, x, self.y[rows], offset, self.is_logit)

    def over_blocks(self, work: Callable[[Block], Floats]) -> Iterator[Floats]:
        """`work` on each run of the rows."""
        if self._kept_blocks is not None:
            return each_piece(work, self._kept_blocks)
        return each_piece(lambda rows: work(self._centred(rows)), runs(*self.x.shape))

    def _centred(self, rows: slice) -> Block:
        if isinstance(self.x, Lines):
            return Block(rows, self.x.take(rows))
        return Block(rows, Lines(self.basis.block(self.x, rows)))

    @cached_property
    def _kept_blocks(self) -> list[Block] | None:
        """None where they would be a large copy of the design."""
        basis, x = self.basis, self.x
        if isinstance(x, Lines):
            return [self._centred(rows) for rows in runs(x.rows, len(x.dense) + _SET_COST)]
        if x.size <= _KEPT_CELLS:
            return [self._centred(rows) for rows in runs(*x.shape)]
        # Raw columns serve unless one lies so far from zero that centring late would lose digits.
        spread = np.abs(x[:: len(x) // 256 + 1] - basis.centre) >= np.abs(basis.centre) / _FAR
        if (spread.mean(axis=0) < 0.05).any():
            return None
        centre = basis.centre if basis.intercept else None
        return [Block(rows, Lines(x[rows].T), centre) for rows in runs(*x.shape)]

    @cached_property
    def rough(self) -> Counts:
        """These rows in single precision, if that is safe and halves a large cost."""
        basis, x = self.basis, self.x
        if isinstance(x, Lines) or x.dtype == np.float32:
            return self
        if basis.size < _SINGLE_FROM and x.size not in SINGLE_CELLS:
            return self
        single: Any = np.empty(x.shape, np.float32, order="F")

        def fill(columns: slice) -> None:
            np.subtract(x[:, columns], basis.centre[columns], out=single[:, columns])

        list(each_piece(fill, self._column_runs))
        y: Any = self.y.astype(np.float32)
        rough = evolve(self, basis=evolve(basis, centre=0 * basis.centre), x=single, y=y)
        return rough if ((rough.extremes > 1e-8) & (rough.extremes < 1e8)).all() else self

    @property
    def _column_runs(self) -> list[slice]:
        return even_slices(self.x.shape[1], max(_REACH_CELLS // len(self.y), 1))

    @property
    def favours_secants(self) -> bool:
        return self.basis.size >= _MANY_COEFFICIENTS

    def reach(self, changes: Floats) -> Floats:
        """The most that each of these changes in the coefficients can move a linear predictor."""
        if isinstance(self.x, Lines):
            return self.x.reach(changes)
        return np.abs(changes) @ self.extremes

    def furthest_moves(self, changes: Floats) -> Floats:
        """What `reach` is a bound for."""
        changes = changes.astype(self.y.dtype)
        moves = self.over_blocks(lambda block: np.abs(block.along(changes)).max(axis=1))
        return reduce(np.maximum, moves)

    @cached_property
    def extremes(self) -> Floats:
        """How far each column of a matrix goes from its centre."""
        if self.rough is not self:
            return self.rough.extremes
        x, centre = self.x, self.basis.centre
        assert not isinstance(x, Lines)

        def furthest(columns: slice) -> Floats:
            own = x[:, columns]
            return np.maximum(own.max(axis=0) - centre[columns], centre[columns] - own.min(axis=0))

        return np.concatenate(
            [[1.0] * self.basis.intercept, *each_piece(furthest, self._column_runs)]
        )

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

    def maximise(
        self, weights: Floats, start: Floats, tolerance: float = 1e-9, longest: float = 20.0
    ) -> Floats | None:
        """The coefficients, once the error left in every linear predictor is under `tolerance`.

        Under separation there is no answer: some row's predictor keeps moving by 1 a step, or the
        rows' mean move grows past the `longest`.
        """
        coefficients, fitted, eta = start, weights > 0, self.predictors(start)
        # How far the predictors have moved since the curvature was last computed.
        # A rough answer can make do with an older one.
        drift, stale = np.inf, max(0.05, 30 * tolerance**0.5)
        unit_steps, stride = 0, np.inf
        for _ in range(_MOST_STEPS):
            mean = self.to_mean(np.where(fitted, eta, 0.0))
            if drift > stale:
                factors, drift = self.factor(weights * self.variance(mean)), 0.0
                if not factors.whole_strain[0] < 1:
                    return None
            change = factors.solve(self.score(weights * (self.y - mean))[None])[0]
            moves = self.along(change)
            lengths, last = np.abs(moves), stride
            size, stride = lengths.max(), lengths.sum() / len(lengths)
            unit_steps = unit_steps + 1 if abs(size - 1) < 0.05 else 0
            if (
                not np.isfinite(size)
                or unit_steps == _MOST_UNIT_STEPS
                or stride > max(last, longest)
            ):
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
        return np.concatenate(list(self.over_blocks(lambda block: block.along(change))), -1)

    def predictors(self, coefficients: Floats) -> Floats:
        eta = self.along(coefficients)
        return eta if self.offset is None else eta + self.offset

    def means(self, weights: Floats, coefficients: Floats) -> Floats:
        """Fitted means. A row with no weight gets a harmless one."""
        return self.to_mean(np.where(weights > 0, self.predictors(coefficients), 0.0))

    def score(self, residuals: Floats) -> Floats:
        return reduce(np.add, self.over_blocks(lambda block: block.against(residuals[block.rows])))

    def factor(self, variances: Floats) -> Solver:
        """The factor of the curvature, where the rows have these weighted variances."""
        regression = regression_on(self.basis, self.x, variances, self.y, absorb=True)
        return regression.factor(regression.products()[None])

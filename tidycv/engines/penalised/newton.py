"""Proximal Newton steps for a penalised likelihood, warm from one penalty to the next."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.linear.secants import Secants, remember, secant_step
from tidycv.engines.penalised.kronecker import Kronecker
from tidycv.engines.penalised.likelihoods import Likelihood, Multinomial
from tidycv.engines.penalised.quadratic import RIDGE_FLOOR, Quadratic, ridge_of
from tidycv.limits import DESIGN_BYTES, check_limit
from tidycv.lines import Lines

# A step that moves no linear predictor further than this is the last.
_LAST_STEP = 1e-7
_MOST_STEPS, _APPROACHING_STEPS = 300, 8
# The Hessian is the costly part, so it is kept while each step is this much below the last.
_CONTRACTION = 0.25
# A step is stretched if it is longer than this, and than this share of the last.
_RUNNING = 0.5
# A Hessian costs about one step for each so many coefficients. A rough fit ends before a
# new one would repay that, so it waits longer.
_SIZE_PER_STEP, _ROUGH_SIZE_PER_STEP = 16, 4
_MOST_SECANTS, _RECENT_SECANTS = 60, 10
# A large Hessian still serves folds after the linear predictors have moved so far.
_NEAR_MEAN, _NEAR_MOST = 0.15, 1.0
# A Hessian is mended if this share of the rows, or less, have moved so far. Taking terms from a
# larger one would leave rounding that rivals the ridge floor.
_FEW_MOVED, _MOVED, _LARGEST_MENDED = 0.1, 0.03, 100.0
# A rough fit forms large Hessians in single precision, with a diagonal raised to cover its error.
_SINGLE_FROM, _SINGLE_ROUNDING = 64, 3e-5
ROUNDING = 1e-13
# Up to so many columns are all worked on. Of more, a working set has some to spare.
_FEW_COLUMNS, _FEWEST_SPARE, _MOST_SPARE = 128, 16, 48
# The floor lets a separated row go well past this linear predictor.
_EXTREME = 12.0
# A stand-in serves so many coefficients, if a ridge penalty bounds how far it can be wrong.
_STAND_IN_FROM, _STAND_IN_RIDGE = 300, 1e-3
_MOST_STAND_INS, _STAND_IN_STEPS = 6, 25


def promising(slopes: Floats, used: Bools, entering: int) -> Ints:
    """A working set: the `used` columns, and the steepest others, with room for those entering."""
    count = int(np.count_nonzero(used))
    spare = min(max(2 * entering, _FEWEST_SPARE), max(count, _MOST_SPARE))
    size = min(count + max(count // 2, spare), len(slopes))
    return np.sort(np.argpartition(np.where(used, -np.inf, -slopes), size - 1)[:size])


def check_size(coefficients: int) -> None:
    check_limit(
        "The size in bytes of the fit's second derivatives",
        8 * coefficients**2,
        DESIGN_BYTES // 8,
        "Use fewer predictors or classes, or a larger lasso penalty.",
    )


class Descent:
    """The state of one path. `coef` has a row for each linear predictor.

    `design` is led by a column of ones if there is an `intercept`. Under a
    lasso penalty, only a working set of the most promising columns enters the Hessian.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        design: Lines,
        intercept: bool,
        offset: Floats | None,
        last_step: float = _LAST_STEP,
    ) -> None:
        self._last_step, self._is_rough = last_step, last_step > _LAST_STEP
        # Least squares needs no floor there, and with one its answer would depend on the centring.
        self._on_intercept = 0.0 if likelihood.is_quadratic else RIDGE_FLOOR
        self._quadratic: Quadratic | None = None
        # The last Hessian that was formed from all the rows, and their curvature then.
        self._formed: tuple[Floats, Floats] | None = None
        # Whether the Hessian is that of the present point, but for a last tiny step.
        self._current_hessian = False
        self.likelihood = likelihood
        self.design = design
        start = likelihood.intercepts(offset) * intercept
        self.coef = np.zeros((len(start), design.width))
        self.coef[:, : int(intercept)] = start[:, None]
        self.eta = start[:, None] + (np.zeros(design.rows) if offset is None else offset)
        self._eta_of_hessian = self.eta.copy()
        self.current = likelihood.evaluate(self.eta)
        self._scales = (np.arange(design.width) >= intercept).astype(np.float64)
        self._work_on(np.arange(design.width if design.width <= _FEW_COLUMNS else int(intercept)))

    def refresh(self) -> Quadratic:
        """The Hessian at the present point."""
        if self._current_hessian and self._quadratic is not None:
            return self._quadratic
        if self._formed is None or (hessian := self._mended(*self._formed)) is None:
            hessian = self._hessian(self._working)
            self._formed, self._eta_of_hessian = (hessian, self.current.curvature), self.eta.copy()
        self._quadratic = Quadratic(hessian, self._scales_now, self._on_intercept)
        self._current_hessian = True
        return self._quadratic

    def whole_hessian(self) -> Floats:
        """The Hessian of every column, at or near the present point."""
        if len(self._columns) < self.design.width:
            return self._hessian(self.design)
        if self._quadratic is not None and self.design.width > _FEW_COLUMNS:
            moves = np.abs(self.eta - self._eta_of_hessian)
            if moves.mean() < _NEAR_MEAN and moves.max() < _NEAR_MOST:
                return self._quadratic.gram
        return self.refresh().gram

    def stand_in(self, l1: float, l2: float) -> Kronecker | None:
        """What can take the place of a costly Hessian at the present point."""
        likelihood = self.likelihood
        if l1 or l2 < _STAND_IN_RIDGE or self.coef.size < _STAND_IN_FROM:
            return None
        # The loss is not finite where folds were pooled that all lack a class.
        if not isinstance(likelihood, Multinomial) or not np.isfinite(self.current.loss):
            return None
        # Uncentred columns would lose too much in single precision.
        design = self.design if self._scales[0] or self.design.sets else self.design.in_single
        return Kronecker(design, self.current.curvature, likelihood.shares, self._scales)

    def slopes(self) -> Floats:
        """How steeply the loss falls along each penalised column."""
        slopes = np.abs(self.design.against(self.current.residual)).max(axis=0)
        return slopes * self._scales

    def solve(self, l1: float, l2: float) -> bool:
        """Move `coef` to the minimum, and say whether it got there."""
        if l1 == 0 and len(self._columns) < self.design.width:
            self._work_on(np.arange(self.design.width))
            if self._suits_single(self.design) and len(self.coef) == 1:
                self._approach(l2)
        elif self._quadratic is None:
            self._widen(l1)
        for _ in range(_MOST_STAND_INS):
            if (stand_in := self.stand_in(l1, l2)) is None:
                break
            self._quadratic = None
            if self._converge(0, l2, _STAND_IN_STEPS, stand_in):
                return True
        for _ in range(_MOST_STEPS):
            converged = not len(self._columns) or self._converge(l1, l2)
            if not converged or not self._widen(l1):
                return converged
        return False

    def separates(self) -> bool:
        """After an unpenalised fit: whether only the ridge floor keeps the estimates finite."""
        # Without the floor, the next step would move the separated rows on by about 1.
        return (
            self.is_extreme() and self.likelihood.distance(self.design.along(self.runaway())) > 0.3
        )

    def is_extreme(self) -> bool:
        """Whether some row is predicted so surely that the ridge floor could matter."""
        return self.likelihood.distance(self.eta) >= _EXTREME

    def runaway(self) -> Floats:
        """After an unpenalised fit: the step that the ridge floor holds back."""
        coef = self.coef.ravel()
        step = self.refresh().minimise(RIDGE_FLOOR * coef, 0, 0, coef)
        return step.reshape(self.coef.shape)

    def _approach(self, l2: float) -> None:
        """Secant steps as if no columns were correlated, so that one Hessian may be enough."""
        diagonal = np.full(self.design.width, self.current.curvature.sum())
        self._quadratic = Quadratic(diagonal, self._scales_now, self._on_intercept)
        self._converge(0, l2, _APPROACHING_STEPS)
        self._quadratic = None

    def _suits_single(self, design: Lines) -> bool:
        rough = self._is_rough and self.likelihood.is_identified
        return rough and not design.sets and design.width >= _SINGLE_FROM

    def _hessian(self, design: Lines) -> Floats:
        if not self._suits_single(design):
            return self.likelihood.hessian(design, self.current.curvature)
        hessian = self.likelihood.hessian(design.in_single, self.current.curvature)
        hessian.ravel()[:: len(hessian) + 1] *= 1 + _SINGLE_ROUNDING
        return hessian

    def _mended(self, hessian: Floats, curvature: Floats) -> Floats | None:
        """An old Hessian with new terms for the rows that have moved, if they are few."""
        moved = np.flatnonzero(np.abs(self.eta - self._eta_of_hessian).max(axis=0) > _MOVED)
        if not 0 < len(moved) < _FEW_MOVED * self.design.rows:
            return None
        if self._suits_single(self._working) or hessian.diagonal().max() > _LARGEST_MENDED:
            return None
        lines = self._working.take(moved)
        part = self.likelihood.on(moved, self.likelihood.shares[moved])
        old = part.hessian(lines, curvature[..., moved])
        return hessian - old + part.hessian(lines, self.current.curvature[..., moved])

    def _widen(self, l1: float) -> bool:
        """Choose a new working set, if a column outside this one would enter."""
        if len(self._columns) == self.design.width:
            return False
        slopes = self.slopes()
        outside = slopes > l1 + ROUNDING
        outside[self._columns] = False
        if not outside.any():
            return False
        used = self.coef.any(axis=0) | (self._scales == 0)
        self._work_on(promising(slopes, used, int(outside.sum())))
        return True

    def _work_on(self, columns: Ints) -> None:
        check_size(len(self.coef) * len(columns))
        self._columns = columns
        self._scales_now = np.tile(self._scales[columns], len(self.coef))
        working = self.design if len(columns) == self.design.width else self.design.select(columns)
        self._working = working.in_single if self._suits_single(working) else working
        self._gradient = self._working.against(self.current.residual).ravel()
        self._quadratic = self._formed = None

    def _converge(
        self, l1: float, l2: float, most_steps: int = _MOST_STEPS, stand_in: Kronecker | None = None
    ) -> bool:
        scales, last_step = self._scales_now, self._last_step
        ridge = ridge_of(scales, l2, self._on_intercept)

        def cost(coef: Floats) -> float:
            return float(l1 * (scales @ np.abs(coef)) + ridge @ coef**2 / 2)

        coef = self.coef[:, self._columns].ravel()
        objective, previous, converged = self.current.loss + cost(coef), np.inf, False
        secants: Secants = []
        per_step = _ROUGH_SIZE_PER_STEP if self._is_rough else _SIZE_PER_STEP
        patience = min(len(coef) // per_step, _MOST_SECANTS)
        for _ in range(most_steps):
            fresh = self._quadratic is None and stand_in is None
            quadratic = stand_in or self._quadratic or self.refresh()
            gradient = self._gradient
            if l1 == 0:
                solve = partial(quadratic.solve, l2=l2)
                step = _scaled_step(solve, gradient - ridge * coef, secants[-_RECENT_SECANTS:])
            else:
                assert isinstance(quadratic, Quadratic)
                linear = gradient + quadratic.gram @ coef
                step = quadratic.minimise(linear, l1, l2, coef) - coef
            move = self._working.along(step.reshape(len(self.coef), -1))
            distance = length = self.likelihood.distance(move)
            while True:
                trial = self.likelihood.evaluate(self.eta + move)
                value = trial.loss + cost(coef + step)
                if value <= objective * (1 + ROUNDING) or not length > last_step:
                    break
                step, move, length = step / 2, move / 2, length / 2
            # Towards separation, Newton's steps are all about 1 long, and there may be dozens.
            stretch = fresh and l1 == 0 and length == distance > _RUNNING * max(previous, 1)
            while stretch:
                further = self.likelihood.evaluate(self.eta + 2 * move)
                lower = further.loss + cost(coef + 2 * step)
                if stretch := lower < value * (1 - ROUNDING):
                    step, move, trial, value = 2 * step, 2 * move, further, lower
            stalled = fresh and distance > previous / 2 and value >= objective * (1 - ROUNDING)
            coef, objective = coef + step, value
            self.eta += move
            self.current = trial
            self._gradient = self._working.against(trial.residual).ravel()
            whole = self.likelihood.is_quadratic and length == distance
            exact = whole and self._quadratic is not None and self._quadratic.is_firm
            converged = distance < last_step or stalled or exact
            self._current_hessian &= distance < last_step
            # Near separation the curvature vanishes too fast for secants: they get one try.
            final = converged and not self._is_rough
            doubtful = final and not stand_in and bool(patience and secants) and self.is_extreme()
            if converged and not doubtful:
                break
            if l1 == 0:
                remember(secants, step, gradient - self._gradient + ridge * step)
            slow = length < distance or distance > _CONTRACTION * previous
            if doubtful or (slow and not stand_in and not 0 < len(secants) < patience):
                self._quadratic, secants, converged = None, [], False
                if patience and not self._is_rough and self.is_extreme():
                    patience = 0
            previous = np.inf if doubtful else distance
        self.coef[:, self._columns] = coef.reshape(len(self.coef), -1)
        return converged


def _scaled_step(solve: Callable[[Floats], Floats], downhill: Floats, secants: Secants) -> Floats:
    """`secant_step`, with the old Hessian scaled to the curvature along the last step."""
    if not secants:
        return solve(downhill)
    step, fall = secants[-1]
    scale = step @ fall / (fall @ solve(fall))
    return secant_step(lambda right: scale * solve(right), downhill, secants)

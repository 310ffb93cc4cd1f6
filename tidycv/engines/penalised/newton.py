"""Proximal Newton steps for a penalised likelihood, warm from one penalty to the next."""

from __future__ import annotations

import copy
from functools import partial

import numpy as np

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.secants import Secants, remember, secant_step
from tidycv.engines.penalised.likelihoods import Likelihood
from tidycv.engines.penalised.quadratic import RIDGE_FLOOR, Quadratic
from tidycv.limits import DESIGN_BYTES, check_limit

# A step that moves no linear predictor further than this is the last.
_LAST_STEP = 1e-7
_MOST_STEPS = 300
# The Hessian is the costly part, so it is kept while each step is this much below the last.
_CONTRACTION = 0.25
# A Hessian costs about one step for each so many coefficients.
_SIZE_PER_STEP = 4
_MOST_SECANTS = 60
_ROUNDING = 1e-13
_SPARE_COLUMNS = 128
# The floor lets a separated row go well past this linear predictor.
_EXTREME = 12.0


class Descent:
    """The state of one path. `coef` has a row for each linear predictor.

    `design` has a row for each column, led by a row of ones if there is an `intercept`. Under a
    lasso penalty, only a working set of the most promising columns enters the Hessian.
    """

    def __init__(
        self, likelihood: Likelihood, design: Floats, intercept: bool, offset: Floats | None
    ) -> None:
        self._quadratic: Quadratic | None = None
        # Whether the Hessian is that of the present point, but for a last tiny step.
        self._current_hessian = False
        self.likelihood = likelihood
        self.design = design
        start = likelihood.intercepts(offset) * intercept
        self.coef = np.zeros((len(start), len(design)))
        self.coef[:, : int(intercept)] = start[:, None]
        self.eta = start[:, None] + (np.zeros(design.shape[1]) if offset is None else offset)
        self.current = likelihood.evaluate(self.eta)
        self._penalised = (np.arange(len(design)) >= intercept).astype(np.float64)
        self._work_on(np.arange(len(design) if len(design) <= _SPARE_COLUMNS else int(intercept)))

    def refresh(self) -> Quadratic:
        """The Hessian at the present point."""
        if self._current_hessian and self._quadratic is not None:
            return self._quadratic
        hessian = self.likelihood.hessian(self._working, self.current.curvature)
        self._quadratic, self._current_hessian = Quadratic(hessian, self._penalised_now), True
        return self._quadratic

    def branch(self, likelihood: Likelihood) -> Descent:
        """A path for other weights, which starts from this one's point and Hessian."""
        other = copy.copy(self)
        other.likelihood, other.coef, other.eta = likelihood, self.coef.copy(), self.eta.copy()
        other.current, other._current_hessian = likelihood.evaluate(self.eta), False
        other._gradient = (other.current.residual @ self._working.T).ravel()
        return other

    def slopes(self) -> Floats:
        """How steeply the loss falls along each penalised column."""
        return np.abs(self.current.residual @ self.design.T).max(axis=0) * self._penalised

    def solve(self, l1: float, l2: float) -> bool:
        """Move `coef` to the minimum, and say whether it got there."""
        if l1 == 0 and len(self._columns) < len(self.design):
            self._work_on(np.arange(len(self.design)))
        for _ in range(_MOST_STEPS):
            converged = not len(self._columns) or self._converge(l1, l2)
            if not converged or len(self._columns) == len(self.design):
                return converged
            slopes = self.slopes()
            if np.delete(slopes, self._columns).max() <= l1 + _ROUNDING:
                return True
            used = self.coef.any(axis=0) | (self._penalised == 0)
            count = int(used.sum())
            best = np.argsort(np.where(used, -np.inf, -slopes))
            self._work_on(np.sort(best[: count + max(count, _SPARE_COLUMNS)]))
        return False

    def separates(self) -> bool:
        """After an unpenalised fit: whether only the ridge floor keeps the estimates finite."""
        # Without the floor, the next step would move the separated rows on by about 1.
        return self.is_extreme() and self.likelihood.distance(self.runaway() @ self.design) > 0.3

    def is_extreme(self) -> bool:
        """Whether some row is predicted so surely that the ridge floor could matter."""
        return self.likelihood.distance(self.eta) >= _EXTREME

    def runaway(self) -> Floats:
        """After an unpenalised fit: the step that the ridge floor holds back."""
        coef = self.coef.ravel()
        step = self.refresh().minimise(RIDGE_FLOOR * coef, 0, 0, coef)
        return step.reshape(self.coef.shape)

    def _work_on(self, columns: Ints) -> None:
        check_limit(
            "The size in bytes of the fit's second derivatives",
            8 * (len(self.coef) * len(columns)) ** 2,
            DESIGN_BYTES // 8,
            "Use fewer predictors or classes, or a larger lasso penalty.",
        )
        self._columns = columns
        self._penalised_now = np.tile(self._penalised[columns], len(self.coef))
        self._working = self.design if len(columns) == len(self.design) else self.design[columns]
        self._gradient = (self.current.residual @ self._working.T).ravel()
        self._quadratic = None

    def _converge(self, l1: float, l2: float) -> bool:
        penalised = self._penalised_now
        ridge = l2 * penalised + RIDGE_FLOOR

        def cost(coef: Floats) -> float:
            return float(l1 * (penalised @ np.abs(coef)) + ridge @ coef**2 / 2)

        coef = self.coef[:, self._columns].ravel()
        objective, previous, converged = self.current.loss + cost(coef), np.inf, False
        secants: Secants = []
        patience = min(len(coef) // _SIZE_PER_STEP, _MOST_SECANTS)
        for _ in range(_MOST_STEPS):
            fresh = self._quadratic is None
            quadratic = self._quadratic or self.refresh()
            gradient = self._gradient
            if l1 == 0:
                solve = partial(quadratic.minimise, l1=0, l2=l2, start=coef)
                step = secant_step(solve, gradient - ridge * coef, secants)
            else:
                linear = gradient + quadratic.gram @ coef
                step = quadratic.minimise(linear, l1, l2, coef) - coef
            move = step.reshape(len(self.coef), -1) @ self._working
            distance = length = self.likelihood.distance(move)
            while True:
                trial = self.likelihood.evaluate(self.eta + move)
                value = trial.loss + cost(coef + step)
                if value <= objective * (1 + _ROUNDING) or not length > _LAST_STEP:
                    break
                step, move, length = step / 2, move / 2, length / 2
            stalled = fresh and distance > previous / 2 and value >= objective * (1 - _ROUNDING)
            coef, objective = coef + step, value
            self.eta += move
            self.current = trial
            self._gradient = (trial.residual @ self._working.T).ravel()
            converged = distance < _LAST_STEP or stalled
            self._current_hessian &= distance < _LAST_STEP
            # Near separation the curvature vanishes too fast for secants: they get one try.
            doubtful = converged and bool(patience and secants) and self.is_extreme()
            if converged and not doubtful:
                break
            if l1 == 0:
                remember(secants, step, gradient - self._gradient + ridge * step)
            slow = length < distance or distance > _CONTRACTION * previous
            if doubtful or (slow and not 0 < len(secants) < patience):
                self._quadratic, secants, converged = None, [], False
                if patience and self.is_extreme():
                    patience = 0
            previous = np.inf if doubtful else distance
        self.coef[:, self._columns] = coef.reshape(len(self.coef), -1)
        return converged

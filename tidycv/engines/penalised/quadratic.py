"""The elastic net on a Gram matrix, solved exactly by moving columns in and out of an active set.

Coordinate descent crawls on correlated columns, and where it stops depends on where it began.
An exact solution is the same from a warm start as from a cold one.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import FitError

# The least ridge penalty, on standardised columns. It leaves one solution where the lasso has
# many (copied columns, more columns than rows) and a finite one where classes separate.
RIDGE_FLOOR = 1e-10
# Below this penalty, the ridge floor may be what holds back a separated or a very wide fit.
NEAR_FLOOR = 1e-5
# A slope this small beside the largest is rounding error.
_ROUNDING = 1e-14
_FEWEST_ENTRANTS = 16
_FIRM_PIVOT = 0.01
_GUESSES = 3
# LAPACK copies the factor to solve with it, which one right-hand side this long does not repay.
_LONG_SIDE = 128


def ridge_of(scales: Floats, l2: float, on_intercept: float = RIDGE_FLOOR) -> Floats:
    """Each coefficient's ridge penalty, with the floor."""
    return np.where(scales > 0, (l2 + RIDGE_FLOOR) * scales**2, on_intercept)


class Quadratic:
    """Minimises `b'Gb / 2 - c'b + sum(l1 * |b|) + sum(l2 * b^2) / 2` for one Gram matrix G.

    The penalties apply to each coefficient times its `scales`, which is 0 for an intercept. The
    last Cholesky factor is kept, since neighbouring problems usually have the same active set.
    With no lasso penalty, a diagonal G may be given as a vector.
    """

    def __init__(self, gram: Floats, scales: Floats, on_intercept: float = RIDGE_FLOOR) -> None:
        self._on_intercept = on_intercept
        self.gram = gram
        self.scales = scales
        self._factored: tuple[bytes, float] | None = None
        self._factor = gram
        self._ridge: tuple[float, Floats] | None = None

    def minimise(self, linear: Floats, l1: float, l2: float, start: Floats) -> Floats:
        """The minimiser. Each pass lowers the objective, so no active set comes round twice."""
        if l1 == 0 or not len(start):
            return self.solve(linear, l2)
        limits = l1 * self.scales
        slack = limits + _ROUNDING * np.abs(linear).max()
        coef, settled = start, False
        for _ in range(100 + 50 * len(start)):
            slope = linear - self.gram @ coef
            entrants = self._entrants(coef, np.abs(slope) - slack)
            if settled and not len(entrants):
                return coef
            signs = np.sign(coef)
            signs[entrants] = np.sign(slope[entrants])
            moved, now_settled = self._descend(linear, limits, l2, coef, signs)
            if settled and np.array_equal(moved, coef):
                return coef
            coef, settled = moved, now_settled
        raise FitError("The penalised fit did not settle. Use a larger `penalty`.")

    @staticmethod
    def _entrants(coef: Floats, excess: Floats) -> Ints:
        """The idle columns whose slopes most exceed the penalty."""
        entrants = ((excess > 0) & (coef == 0)).nonzero()[0]
        if len(entrants) <= _FEWEST_ENTRANTS:
            return entrants
        most = max(_FEWEST_ENTRANTS, int(np.count_nonzero(coef)) // 2)
        return entrants[np.argsort(-excess[entrants])[:most]]

    def _descend(
        self, linear: Floats, limits: Floats, l2: float, coef: Floats, signs: Floats
    ) -> tuple[Floats, bool]:
        """A lower point, and whether it is the minimum over its own non-zero columns."""
        while True:
            goal, flipped = self._aim(linear, limits, l2, signs)
            if not len(flipped):
                return goal, True
            idle = flipped[coef[flipped] == 0]
            if not len(idle):
                break
            signs[idle] = 0

        # Dropping every column that changes sign usually helps. Dropping the first always does.
        shares = coef[flipped] / (coef[flipped] - goal[flipped])
        cautious = coef + shares.min() * (goal - coef)
        cautious[flipped[shares.argmin()]] = 0
        while len(flipped):
            signs[flipped] = 0
            goal, flipped = self._aim(linear, limits, l2, signs)
        step, middle = goal - cautious, (goal + cautious) / 2
        change = step @ (self.gram @ middle + self.ridge(l2) * middle - linear)
        change += limits @ (np.abs(goal) - np.abs(cautious))
        return (goal, True) if change < 0 else (cautious, False)

    def _aim(self, linear: Floats, limits: Floats, l2: float, signs: Floats) -> tuple[Floats, Ints]:
        """The minimum if the signs were right, and the penalised columns where they are not."""
        goal = self.solve_among(signs, linear - limits * signs, l2)
        return goal, (goal * signs * self.scales < 0).nonzero()[0]

    def solve_among(self, marks: Floats, right: Floats, l2: float) -> Floats:
        """`solve`, with the columns whose `marks` are zero held at zero."""
        active, goal = marks.nonzero()[0], np.zeros(len(marks))
        goal[active] = self._solve(active, right[active], l2)
        return goal

    def ridge(self, l2: float) -> Floats:
        """Each column's ridge penalty."""
        if self._ridge is None or self._ridge[0] != l2:
            self._ridge = l2, ridge_of(self.scales, l2, self._on_intercept)
        return self._ridge[1]

    @property
    def is_firm(self) -> bool:
        """Whether the last solution was so well determined that refining it would gain nothing."""
        return bool((self._factor.diagonal() > _FIRM_PIVOT).all())

    def solve(self, right: Floats, l2: float) -> Floats:
        """The minimum with no lasso penalty, for a linear term or a matrix of them."""
        if self.gram.ndim == 1:
            return (right.T / (self.gram + self.ridge(l2))).T
        return self._solve(np.arange(len(right)), right, l2)

    def _solve(self, active: Ints, right: Floats, l2: float) -> Floats:
        if not len(active):
            return right
        lapack = _lapack()
        if self._factored != (key := (active.tobytes(), l2)):
            whole = len(active) == len(self.gram)
            block = self.gram.copy() if whole else self.gram.take(active, 0).take(active, 1)
            block.ravel()[:: len(active) + 1] += self.ridge(l2)[active]
            self._factor, failed = lapack.dpotrf(block.T, lower=1, clean=0, overwrite_a=1)
            if failed:
                raise FitError(
                    "The predictors are too nearly dependent for so small a penalty. Use a larger "
                    "`penalty`, or centre the predictors."
                )
            self._factored = key
        if right.ndim > 1 or len(right) < _LONG_SIDE:
            return lapack.dpotrs(self._factor, right, lower=1)[0]
        from scipy.linalg.blas import dtrsv

        return dtrsv(self._factor, dtrsv(self._factor, right, lower=1), lower=1, trans=1)


class Quadratics:
    """Problems of one size, with a line of `scales` each, and one Gram matrix or a stack of them.

    From a near start, the slopes usually show the whole active set. So all the problems guess
    theirs together, and only one that keeps missing searches alone.
    """

    def __init__(self, grams: Floats, scales: Floats) -> None:
        self._grams, self._scales = grams, scales
        stack = grams if grams.ndim == 3 else [grams] * len(scales)
        self._each = [Quadratic(gram, own) for gram, own in zip(stack, scales, strict=True)]

    def minimise(
        self, members: Ints, linear: Floats, l1: float, l2: list[float], start: Floats
    ) -> Floats:
        """The minimisers of some `members`, which ascend. Other arguments have a line for each."""
        each = [self._each[at] for at in members.tolist()]
        coef, found = start.copy(), np.zeros(len(each), dtype=bool)
        if l1 and len(each) > 1 and start.size:
            found = self._guess(members, linear, l1, l2, coef)
        for at in (~found).nonzero()[0].tolist():
            coef[at] = each[at].minimise(linear[at], l1, l2[at], start[at])
        return coef

    def are_firm(self) -> Bools:
        return np.array([each.is_firm for each in self._each])

    def _guess(
        self, members: Ints, linear: Floats, l1: float, l2: list[float], coef: Floats
    ) -> Bools:
        """Move `coef` in place, and say which of its lines are minimisers."""
        grams, scales = self._grams, self._scales[members]
        if grams.ndim == 3 and len(members) < len(grams):
            grams = grams[members]
        limits, signs = l1 * scales, np.sign(coef)
        slack = limits + _ROUNDING * np.abs(linear).max(axis=1, keepdims=True)
        found, guessing = np.zeros(len(coef), dtype=bool), np.ones(len(coef), dtype=bool)
        for guess in range(_GUESSES + 1):
            slope = linear - (np.matvec(grams, coef) if grams.ndim == 3 else coef @ grams)
            entering = (np.abs(slope) > slack) & (signs == 0)
            if guess:
                leaving = coef * signs * scales < 0
                found |= guessing & ~(entering | leaving).any(axis=1)
                if guess == _GUESSES or found.all():
                    break
                signs[leaving] = 0
            guessing &= ~found & (entering.sum(axis=1) <= _FEWEST_ENTRANTS)
            if not guessing.any():
                break
            np.copyto(signs, np.sign(slope), where=entering)
            right = linear - limits * signs
            for at in guessing.nonzero()[0].tolist():
                coef[at] = self._each[members[at]].solve_among(signs[at], right[at], l2[at])
        return found


@cache
def _lapack() -> Any:
    from scipy.linalg import lapack

    return lapack

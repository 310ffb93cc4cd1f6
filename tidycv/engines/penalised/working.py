"""The lasso on few of many columns, for folds that share one standardised design."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.penalised.newton import ROUNDING, check_size, promising
from tidycv.engines.penalised.penalties import Penalty, stepping_stones
from tidycv.engines.penalised.quadratic import Quadratic
from tidycv.lines import Lines
from tidycv.pieces import each_piece

_MOST_ROUNDS = 300
# On a smaller design, the solver spends its time under Python's lock.
_THREADED_CELLS = 2**20


class _Working(NamedTuple):
    """A fold's least squares on some columns."""

    columns: Ints
    quadratic: Quadratic
    linear: Floats


class WorkingSets:
    """One path for several folds, each with a line of `shares`, `scales` and `coef`.

    A fold is solved exactly on its own working set. One pass over the design then shows, for all
    the folds, whether any other column would enter. `scales` are 0 for an intercept, and each
    fold's ridge penalty is over its outcome's `spreads`, as in glmnet.
    """

    def __init__(
        self, design: Lines, y: Floats, shares: Floats, scales: Floats, spreads: Floats
    ) -> None:
        self._design, self._y, self._shares = design, y, shares
        self._scales, self._spreads = scales, spreads
        self._sets: dict[int, _Working] = {}
        self.coef = np.outer(shares @ y, scales[0] == 0)
        self._errors = y - self.coef[:, :1]
        self._slopes = np.empty(scales.shape)
        self._per_scale = 1 / np.where(scales > 0, scales, np.inf)
        self._measure(list(range(len(shares))))
        self._top = self._reached = float(self._slopes[0].max())

    def solve(self, goal: Penalty) -> Bools:
        """Move on to a smaller penalty, and say which folds' answers hold."""
        everyone = list(range(len(self.coef)))
        far = 2 * self._design.width > self._design.rows
        stones = list(stepping_stones(self._top, self._reached, goal)) if far else []
        if stones and not self._sets:
            # The first fold's answer spares the others the way down.
            for stone in (*stones, goal):
                self._converge(everyone[:1], stone)
            self.coef[1:], self._errors[1:], stones = self.coef[0], self._errors[0], []
            self._measure(everyone)
        for stone in (*stones, goal):
            unsettled = self._converge(everyone, stone)
        self._reached = goal.l1
        # Twin columns share an effect by the ridge floor, to digits that depend on the centring.
        firm = [self._sets[fold].quadratic.is_firm for fold in everyone]
        return np.array([firm[fold] and fold not in unsettled for fold in everyone])

    def _converge(self, folds: list[int], penalty: Penalty) -> list[int]:
        """Solve these folds, and give any that did not settle."""

        def minimise(fold: int) -> None:
            if fold not in self._sets or self._entering(fold, penalty):
                self._choose(fold, penalty)
            columns, quadratic, linear = self._sets[fold]
            coef, l2 = self.coef[fold], penalty.l2 / self._spreads[fold]
            coef[columns] = quadratic.minimise(linear, penalty.l1, l2, coef[columns])
            used = columns[coef[columns] != 0]
            self._errors[fold] = self._y - self._design.select(used).along(coef[used])

        each = each_piece if self._design.dense.size >= _THREADED_CELLS else map
        for _ in range(_MOST_ROUNDS):
            list(each(minimise, folds))
            self._measure(folds)
            if not (folds := [fold for fold in folds if self._entering(fold, penalty)]):
                break
        return folds

    def _measure(self, folds: list[int]) -> None:
        """How steeply each fold's loss falls along each penalised column."""
        slopes = np.abs(self._design.against(self._shares[folds] * self._errors[folds]))
        self._slopes[folds] = slopes * self._per_scale[folds]

    def _entering(self, fold: int, penalty: Penalty) -> int:
        """How many columns outside the fold's set would enter."""
        outside = self._slopes[fold] > penalty.l1 + ROUNDING
        outside[self._sets[fold].columns if fold in self._sets else self.coef[fold] != 0] = False
        return int(np.count_nonzero(outside))

    def _choose(self, fold: int, penalty: Penalty) -> None:
        scales, shares = self._scales[fold], self._shares[fold]
        used = (self.coef[fold] != 0) | (scales == 0)
        columns = promising(self._slopes[fold], used, self._entering(fold, penalty))
        check_size(len(columns))
        lines = self._design.select(columns)
        quadratic = Quadratic(lines.products(shares), scales[columns], on_intercept=0)
        self._sets[fold] = _Working(columns, quadratic, lines.against(shares * self._y))

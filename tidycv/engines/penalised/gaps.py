"""Folds that share a design but for the values that they impute."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from tidycv.arrays import Bools, Floats, Ints
from tidycv.engines.contract import Fills
from tidycv.lines import Lines


@frozen(eq=False)
class Gaps:
    """Where line `i` of `marks` is 1, a fold adds `shifts[fold, i] * directions[i]` to the row."""

    marks: Lines
    directions: Floats
    shifts: Floats

    @classmethod
    def of(cls, fills: Fills, directions: Floats) -> Gaps:
        return cls(Lines(fills.gaps.astype(np.float64)), directions, fills.shifts)

    def of_folds(self, folds: Ints | Bools) -> Gaps:
        return evolve(self, shifts=self.shifts[folds])

    def along(self, coef: Floats, rows: slice) -> Floats:
        """What the shifts add to the linear predictors. `coef` is by fold, predictor and column."""
        effects = coef @ self.directions.T * self.shifts[:, None]
        eta = self.marks.take(rows).along(effects.reshape(-1, self.marks.width))
        return eta.reshape(*coef.shape[:2], -1)

    def against(self, residuals: Floats, rows: slice) -> Floats:
        """What the shifts add to the scores. `residuals` are by fold, predictor and row."""
        sums = self.marks.take(rows).against(residuals.reshape(-1, residuals.shape[2]))
        return sums.reshape(*residuals.shape[:2], -1) * self.shifts[:, None] @ self.directions

"""What a linear or generalised linear fit found, and the plain quantities that follow from it."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.linear.basis import INTERCEPT, Basis
from tidycv.engines.linear.families import Family
from tidycv.engines.linear.outcome import Outcome
from tidycv.engines.linear.scoring import Problem
from tidycv.engines.linear.separation import Separation, separation_message


@frozen(eq=False, kw_only=True)
class Estimates:
    """`coefficients` are on `basis`. `triangle` is the factor of its columns under `working`.

    Those are the weights at `previous`, the coefficients that the last iteration set out from.
    """

    data: ModelData
    family: Family
    outcome: Outcome
    basis: Basis
    coefficients: Floats
    previous: Floats
    working: Floats
    triangle: Floats
    iterations: int = 1
    converged: bool = True
    separation: Separation | None = None

    @property
    def problem(self) -> Problem:
        return Problem(self.basis, self.data.x, self.data.offset, self.outcome, self.family)

    @property
    def all_names(self) -> list[str]:
        """Every coefficient's name, aliased ones included."""
        return [INTERCEPT] * self.basis.intercept + list(self.data.names)

    @property
    def positions(self) -> Ints:
        """Where the estimated coefficients stand among them all."""
        first = int(self.basis.intercept)
        return np.concatenate([np.arange(first), self.basis.columns + first])

    @property
    def aliased(self) -> list[str]:
        kept = set(self.basis.columns.tolist())
        return [name for column, name in enumerate(self.data.names) if column not in kept]

    @property
    def separation_message(self) -> str | None:
        if (found := self.separation) is None:
            return None
        blamed = self.basis.columns[found.culprits - self.basis.intercept]
        return separation_message(self.data, blamed, found.rows, len(self.data))

    @property
    def raw_coefficients(self) -> Floats:
        return self.basis.uncentring() @ self.coefficients

    @property
    def df_residual(self) -> float:
        return self.outcome.count - self.basis.size

    @property
    def df_reference(self) -> float:
        """The degrees of freedom of a coefficient's statistic; infinite for a z."""
        return np.inf if self.family.fixed_dispersion else self.df_residual

    @property
    def is_sampled(self) -> bool:
        return self.data.weight_kind == "sampling"

    def eta(self, data: ModelData) -> Floats:
        return self.basis.combine(data.x, self.coefficients, data.offset)

    def mean(self, data: ModelData) -> Floats:
        with np.errstate(all="ignore"):
            return self.family.link.mean(self.eta(data))

    def working_residuals(self) -> Floats:
        if self.family.is_least_squares:
            # Taking the level off first keeps the digits of an outcome such as 1e9 + noise.
            slopes = self.coefficients.copy()
            slopes[: int(self.basis.intercept)] = 0
            level = self.coefficients[0] if self.basis.intercept else 0.0
            explained = self.basis.combine(self.data.x, slopes, self.data.offset)
            return (self.outcome.y - level) - explained
        eta, link = self.eta(self.data), self.family.link
        return (self.outcome.y - link.mean(eta)) / link.slope(eta)

    def deviance(self) -> float:
        if self.family.is_least_squares:
            return float(self.working @ self.working_residuals() ** 2)
        return self.problem.at(self.coefficients).deviance

    @cached_property
    def dispersion(self) -> float:
        if self.family.fixed_dispersion:
            return 1.0
        if self.df_residual <= 0:
            return np.nan
        return float(self.working @ self.working_residuals() ** 2) / self.df_residual

    def inverse_triangle(self) -> Floats:
        """Times its own transpose, this is the covariance for a dispersion of 1."""
        return np.asarray(np.linalg.inv(self.triangle), dtype=np.float64)

    def spread(self, x: Floats, root: Floats) -> Floats:
        """The variance of each row's linear predictor, given a root of the covariance."""
        variances = np.empty(len(x))
        for rows, block in self.basis.blocks(x):
            rotated = root.T @ block
            variances[rows] = np.einsum("ij,ij->j", rotated, rotated)
        return variances

    def leverages(self) -> Floats:
        """The hat value of one copy of each row."""
        spread = self.spread(self.data.x, self.inverse_triangle())
        hat = spread * self.outcome.per_copy(self.working)
        return np.where(hat > 1 - 1e-12, 1.0, hat)

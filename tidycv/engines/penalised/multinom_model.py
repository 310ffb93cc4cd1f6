"""A fitted multinomial regression, and its tables."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.display import Part, Printable, format_value
from tidycv.engines.contract import Model, TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.linear.basis import INTERCEPT, Basis
from tidycv.engines.linear.coefficients import float_columns
from tidycv.engines.linear.distributions import critical_value, two_sided_p
from tidycv.engines.penalised.likelihoods import Evaluation, Multinomial
from tidycv.engines.penalised.model import observations, ranked
from tidycv.engines.penalised.predictions import Response, predict
from tidycv.engines.penalised.problems import multinomial_of
from tidycv.engines.penalised.quadratic import RIDGE_FLOOR
from tidycv.errors import DataError, UsageError
from tidycv.lines import Lines


@frozen(eq=False, repr=False)
class MultinomModel(Model, Printable):
    """`rotated` has a row for each class after the first, on orthonormal columns.

    `unwinding` turns such a row into coefficients on `basis`.
    """

    predicts_in_runs = True
    data: ModelData
    response: Response
    basis: Basis
    unwinding: Floats
    rotated: Floats

    @cached_property
    def coefficients(self) -> Floats:
        """A row for each class that had rows, with the intercept first. Aliased columns get 0."""
        coefficients = np.zeros((1 + len(self.rotated), 1 + len(self.data.names)))
        coefficients[1:] = self._placed(self.rotated @ self._to_raw().T, 0)
        return coefficients

    def predict(self, new: ModelData) -> Floats:
        return predict(self.response, self.coefficients, new)

    @property
    def native(self) -> Any:
        """The model itself, since no other library took part."""
        return self

    def tidy(self, options: TidyOptions) -> pl.DataFrame:
        """broom's table. Intervals are Wald's."""
        estimate, error = self.coefficients[1:].copy(), self._errors(options)
        estimate[np.isnan(error)] = np.nan
        shown = np.exp if options.exponentiate else np.asarray
        with np.errstate(all="ignore"):
            columns = {
                "estimate": shown(estimate),
                "std.error": error,
                "statistic": estimate / error,
                "p.value": two_sided_p(estimate / error, np.inf),
            }
            if options.conf_int:
                margin = critical_value(options.conf_level, np.inf) * error
                columns["conf.low"] = shown(estimate - margin)
                columns["conf.high"] = shown(estimate + margin)
        first = int(not self.data.intercept)
        terms, levels = [INTERCEPT, *self.data.names][first:], self.response.present_classes[1:]
        return pl.DataFrame(
            [
                pl.Series("y.level", [level for level in levels for _ in terms], pl.String),
                pl.Series("term", terms * len(levels), pl.String),
                *float_columns({name: each[:, first:].ravel() for name, each in columns.items()}),
            ]
        )

    def glance(self) -> pl.DataFrame:
        deviance, count = 2 * self._evaluated()[2].loss, self.rotated.size
        # Sampling weights give no true likelihood.
        aic = None if self.data.weight_kind == "sampling" else deviance + 2 * count
        row = {"edf": count, "deviance": deviance, "AIC": aic, "nobs": observations(self.data)}
        return pl.DataFrame([row], schema_overrides={"AIC": pl.Float64})

    def importance(self) -> pl.DataFrame:
        """Each column's largest absolute z statistic over the classes."""
        with np.errstate(all="ignore"):
            statistics = self.coefficients[1:, 1:] / self._errors(TidyOptions())[:, 1:]
        return ranked(self.data.names, np.abs(statistics).max(axis=0))

    def describe(self) -> Sequence[Part]:
        return [self._heading(), self.tidy(TidyOptions()).select("y.level", "term", "estimate")]

    def summary(self) -> Sequence[Part]:
        figures = self.glance().row(0, named=True)
        return [
            self._heading(),
            self.tidy(TidyOptions()),
            f"Residual deviance: {format_value(figures['deviance'], 5)}",
            f"AIC: {format_value(figures['AIC'], 5)}",
        ]

    def _parts(self) -> Sequence[Part]:
        return self.describe()

    def _heading(self) -> str:
        return f"Log-odds of each class against {self.response.present_classes[0]!r}"

    def _to_raw(self) -> Floats:
        return self.basis.uncentring() @ self.unwinding

    def _placed(self, values: Floats, fill: float) -> Floats:
        """Values by class and basis column, spread over an intercept and all the columns."""
        placed = np.full((len(values), 1 + len(self.data.names)), float(fill))
        placed[:, np.append(0, 1 + self.basis.columns)[int(not self.basis.intercept) :]] = values
        return placed

    def _evaluated(self) -> tuple[Multinomial, Floats, Evaluation]:
        data = self.data
        weights = np.ones(len(data)) if data.weights is None else data.weights
        likelihood = multinomial_of(data, weights, reference=True)
        design = self.unwinding.T @ self.basis.block(data.x, slice(None))
        return likelihood, design, likelihood.evaluate(self.rotated @ design)

    def _errors(self, options: TidyOptions) -> Floats:
        likelihood, design, at_fit = self._evaluated()
        information = likelihood.hessian(Lines(design), at_fit.curvature)
        information += RIDGE_FLOOR * likelihood.shares.sum() * np.eye(len(information))
        covariance = np.linalg.inv(information)
        if options.robust or options.clusters is not None or self.data.weight_kind == "sampling":
            scores = (at_fit.residual[:, None] * design).reshape(len(covariance), len(self.data))
            covariance = covariance @ self._meat(scores, options) @ covariance
        to_raw = np.kron(np.eye(len(self.rotated)), self._to_raw())
        variances = np.maximum(((to_raw @ covariance) * to_raw).sum(axis=1), 0)
        return self._placed(np.sqrt(variances).reshape(self.rotated.shape), np.nan)

    def _meat(self, scores: Floats, options: TidyOptions) -> Floats:
        """The scores' cross-products, with the small-sample factors that glm fits use."""
        data, count = self.data, observations(self.data)
        spare = count - len(scores)
        if options.robust in ("HC2", "HC3") or (options.robust == "HC1" and spare <= 0):
            raise UsageError(
                f"{options.robust} errors are not defined for this multinomial fit. "
                "Use robust='HC0'."
            )
        if options.clusters is None:
            if data.weights is not None and data.weight_kind == "frequency":
                scores = scores / np.sqrt(data.weights)
            divisor = {None: count - 1, "HC0": count, "HC1": spare}[options.robust]
            return scores @ scores.T * count / divisor
        labels, codes = np.unique(options.clusters, return_inverse=True)
        if len(labels) < 2:
            raise DataError(
                "Cluster-robust errors need at least 2 clusters, and the fitted rows are all in "
                "one. Name a column that tells the clusters apart."
            )
        totals = np.zeros((len(labels), len(scores)))
        np.add.at(totals, codes, scores.T)
        factor = (count - 1) / spare if options.robust == "HC1" else 1.0
        return totals.T @ totals * factor * len(labels) / (len(labels) - 1)

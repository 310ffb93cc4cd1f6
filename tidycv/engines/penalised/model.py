"""A fitted lasso, ridge or elastic net."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve, frozen

from tidycv.arrays import Floats
from tidycv.display import Part, Printable, format_value
from tidycv.engines.contract import Model, TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.linear.basis import INTERCEPT
from tidycv.engines.penalised.moments import row_shares, standardise
from tidycv.engines.penalised.penalties import Penalty
from tidycv.engines.penalised.predictions import Response, linear_predictors, predict
from tidycv.engines.penalised.problems import likelihood_of, solve
from tidycv.errors import UsageError, counted


@frozen(eq=False, repr=False)
class PenalisedModel(Model, Printable):
    """`coefficients` has a row for each linear predictor, and the intercept in its first column."""

    predicts_in_runs = True
    data: ModelData
    response: Response
    penalty: Penalty
    coefficients: Floats

    def predict(self, new: ModelData) -> Floats:
        return predict(self.response, self.coefficients, new)

    @property
    def native(self) -> Any:
        """The model itself, since no other library took part."""
        return self

    def tidy(self, options: TidyOptions) -> pl.DataFrame:
        if options.conf_int or options.robust or options.clusters is not None:
            raise UsageError(
                "A penalised fit has no standard errors or intervals, since its coefficients are "
                "shrunk on purpose. For inference, fit the model without a penalty."
            )
        terms = [INTERCEPT] * self.data.intercept + list(self.data.names)
        estimates = self.coefficients[:, int(not self.data.intercept) :].ravel()
        with np.errstate(over="ignore"):
            columns = [
                pl.Series("term", terms * len(self.coefficients), pl.String),
                pl.Series("estimate", np.exp(estimates) if options.exponentiate else estimates),
                pl.Series("penalty", np.full(len(estimates), self.penalty.amount)),
            ]
        if self.response.family == "multinomial":
            labels = [label for label in self.response.present_classes for _ in terms]
            columns.insert(0, pl.Series("class", labels, pl.String))
        return pl.DataFrame(columns)

    def glance(self) -> pl.DataFrame:
        data = self.data
        empty = data.select(np.arange(0))
        null = self._deviance(empty, solve(self.response.family, empty, [Penalty(1, 1)])[0][0])
        deviance = self._deviance(data, self.coefficients)
        row = {
            "penalty": self.penalty.amount,
            "mixture": self.penalty.mixture,
            "df": self._kept(),
            "nulldev": null,
            "deviance": deviance,
            "dev.ratio": 1 - deviance / null if null > 0 else None,
            "nobs": observations(data),
        }
        return pl.DataFrame([row], schema_overrides={"dev.ratio": pl.Float64})

    def importance(self) -> pl.DataFrame:
        """The size of each standardised coefficient, averaged over classes."""
        scaling, _ = standardise(self.data, row_shares(self.data))
        sizes = np.abs(self.coefficients[:, 1:]).mean(axis=0)
        sizes[scaling.columns] *= scaling.scale
        return ranked(self.data.names, sizes)

    def describe(self) -> Sequence[Part]:
        penalty = self.penalty
        kind = {0.0: "Ridge", 1.0: "Lasso"}.get(penalty.mixture, "Elastic net")
        table = self.tidy(TidyOptions()).drop("penalty")
        return [
            f"{kind} ({self.response.family}), penalty {format_value(penalty.amount)}, "
            f"mixture {format_value(penalty.mixture)}: "
            f"{self._kept():,} of {counted(len(self.data.names), 'column')} kept",
            table.filter(table["estimate"] != 0),
        ]

    def _parts(self) -> Sequence[Part]:
        return self.describe()

    def _kept(self) -> int:
        return int(self.coefficients[:, 1:].any(axis=0).sum())

    def _deviance(self, data: ModelData, coefficients: Floats) -> float:
        weights = np.ones(len(data)) if data.weights is None else data.weights
        likelihood = likelihood_of(self.response.family, evolve(data, offset=None), weights)
        return 2 * likelihood.evaluate(linear_predictors(coefficients, data.x, data.offset)).loss


def observations(data: ModelData) -> int:
    """The number of rows, counting each copy that a frequency weight stands for."""
    if data.weights is not None and data.weight_kind == "frequency":
        return round(float(data.weights.sum()))
    return len(data)


def ranked(names: Sequence[str], importance: Floats) -> pl.DataFrame:
    """`term` and `importance`, largest first and null last."""
    order = np.argsort(-importance, kind="stable")
    return pl.DataFrame(
        [
            pl.Series("term", [names[column] for column in order], pl.String),
            pl.Series("importance", importance[order], nan_to_null=True),
        ]
    )

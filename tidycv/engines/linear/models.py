"""Fitted lm and glm models: what they answer, and how they print."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.display import Part, format_value
from tidycv.engines.contract import Model, TidyOptions
from tidycv.engines.data import ModelData
from tidycv.engines.linear.coefficients import coefficient_table, float_columns
from tidycv.engines.linear.covariance import covariance_of
from tidycv.engines.linear.distributions import critical_value
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.goodness import COUNTS, glm_statistics, lm_statistics
from tidycv.engines.linear.influence import (
    inflation_table,
    outlier_table,
    residuals_of,
    row_diagnostics,
)
from tidycv.engines.linear.native import native_results
from tidycv.engines.linear.outcome import as_prediction
from tidycv.errors import UsageError, listing

# A perfect fit or a saturated one divides by zero. The result is null, with no warning.
_quietly = np.errstate(all="ignore")
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


@frozen(eq=False, repr=False)
class _LinearModel(Model):
    predicts_in_runs = True
    fit: Estimates

    @abstractmethod
    def _statistics(self) -> dict[str, float]: ...

    def predict(self, new: ModelData) -> Floats:
        return as_prediction(self.fit.mean(new), self.fit.data.classes, self.fit.data.event)

    @_quietly
    def interval(
        self, new: ModelData, kind: Literal["conf_int", "pred_int"], level: float
    ) -> tuple[Floats, Floats]:
        fit = self.fit
        covariance = covariance_of(fit)
        variance = fit.spread(new.x, covariance.root)
        if kind == "pred_int":
            if not fit.family.is_least_squares:
                raise UsageError(
                    f"type='pred_int' needs normal errors on the identity link, and this is a "
                    f"{fit.family.name} model with the {fit.family.link_name} link. "
                    "Use type='conf_int' for an interval of the mean."
                )
            variance += fit.dispersion
        eta, margin = fit.eta(new), critical_value(level, covariance.df) * np.sqrt(variance)
        low, high = eta - margin, eta + margin
        link = fit.family.link
        if link.positive or fit.family.link_name == "inverse":
            # These links turn round or jump at zero, so a limit stops there.
            low = np.where(eta > 0, np.maximum(low, 0.0), low)
            high = np.where(eta < 0, np.minimum(high, -0.0), high)
        ends = link.mean(low), link.mean(high)
        return np.minimum(*ends), np.maximum(*ends)

    @_quietly
    def glance(self) -> pl.DataFrame:
        statistics = self._statistics()
        columns = float_columns({name: np.array([float(statistics[name])]) for name in statistics})
        whole = self.fit.outcome.count.is_integer()
        return pl.DataFrame(
            [item.cast(pl.Int64) if whole and item.name in COUNTS else item for item in columns]
        )

    @_quietly
    def vif(self) -> pl.DataFrame:
        return inflation_table(self.fit)

    def importance(self) -> pl.DataFrame:
        table = self.tidy(TidyOptions()).slice(int(self.fit.basis.intercept))
        return table.select("term", importance=pl.col("statistic").abs()).sort(
            "importance", descending=True, nulls_last=True, maintain_order=True
        )

    def describe(self) -> Sequence[Part]:
        estimate = np.full(len(self.fit.all_names), np.nan)
        estimate[self.fit.positions] = self.fit.raw_coefficients
        terms = pl.Series("term", self.fit.all_names, pl.String)
        return [pl.DataFrame([terms, *float_columns({"estimate": estimate})])]

    def _summary_tables(self, residuals: str) -> list[Part]:
        fit = self.fit
        # Quartiles of the rows as repeated, without repeating them.
        values = residuals_of(fit)[0]
        order = np.argsort(values)
        ends = np.cumsum(fit.outcome.copies[order])
        places = np.linspace(0, ends[-1] - 1, 5)
        below, above = (
            values[order][np.searchsorted(ends, edge(places), side="right").clip(max=len(ends) - 1)]
            for edge in (np.floor, np.ceil)
        )
        quartiles = below + (above - below) * (places % 1)
        table = self.tidy(TidyOptions())
        stars = [
            next((mark for limit, mark in _STARS if p is not None and p < limit), "")
            for p in table["p.value"]
        ]
        letter = "z" if fit.family.fixed_dispersion else "t"
        headings = ["term", "Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
        parts: list[Part] = [
            f"{residuals}:",
            pl.DataFrame([quartiles.tolist()], ["Min", "1Q", "Median", "3Q", "Max"], orient="row"),
            "Coefficients:",
            table.rename(dict(zip(table.columns, headings, strict=True))).with_columns(
                pl.Series(" ", stars, pl.String)
            ),
            "Significance: *** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1",
        ]
        if fit.aliased:
            parts.append(f"Not estimated, since aliased: {listing(fit.aliased)}")
        if fit.is_sampled:
            parts.append("Standard errors are sandwich estimates, for the sampling weights.")
        return parts


@frozen(eq=False, repr=False)
class LmModel(_LinearModel):
    """A least-squares fit."""

    @property
    @_quietly
    def native(self) -> Any:
        return native_results(self.fit, as_glm=False)

    def _statistics(self) -> dict[str, float]:
        return lm_statistics(self.fit)

    @_quietly
    def tidy(self, options: TidyOptions) -> pl.DataFrame:
        return coefficient_table(self.fit, options, can_profile=False)

    @_quietly
    def diagnostics(self) -> pl.DataFrame:
        columns = row_diagnostics(self.fit) | {".resid": self.fit.working_residuals()}
        return pl.DataFrame(float_columns(columns))

    @_quietly
    def outlier_test(self) -> pl.DataFrame:
        return outlier_table(self.fit, self.fit.df_residual - 1)

    @_quietly
    def summary(self) -> Sequence[Part]:
        shown = _shown(self._statistics())
        weighted = self.fit.data.weight_kind in ("precision", "sampling")
        parts = self._summary_tables("Weighted residuals" if weighted else "Residuals")
        df = shown["df.residual"]
        parts.append(f"Residual standard error: {shown['sigma']} on {df} degrees of freedom")
        if self.fit.basis.size > self.fit.basis.intercept:
            parts += [
                f"Multiple R-squared: {shown['r.squared']}, "
                f"Adjusted R-squared: {shown['adj.r.squared']}",
                f"F-statistic: {shown['statistic']} on {shown['df']} and {df} DF, "
                f"p-value: {shown['p.value']}",
            ]
        return parts


@frozen(eq=False, repr=False)
class GlmModel(_LinearModel):
    """A generalised linear fit."""

    @property
    @_quietly
    def native(self) -> Any:
        return native_results(self.fit, as_glm=True)

    def _statistics(self) -> dict[str, float]:
        return glm_statistics(self.fit)

    @_quietly
    def tidy(self, options: TidyOptions) -> pl.DataFrame:
        return coefficient_table(self.fit, options, can_profile=True)

    @_quietly
    def diagnostics(self) -> pl.DataFrame:
        return pl.DataFrame(float_columns(row_diagnostics(self.fit)))

    @_quietly
    def outlier_test(self) -> pl.DataFrame:
        return outlier_table(self.fit, np.inf)

    def describe(self) -> Sequence[Part]:
        return [self._family_line(), *super().describe(), *self._cautions()]

    @_quietly
    def summary(self) -> Sequence[Part]:
        fit, shown = self.fit, _shown(self._statistics(), digits=5)
        return [
            self._family_line(),
            *self._summary_tables("Deviance residuals"),
            f"Dispersion: {format_value(fit.dispersion, 7)}"
            f" ({'fixed' if fit.family.fixed_dispersion else 'estimated'})",
            f"Null deviance: {shown['null.deviance']} on {shown['df.null']} degrees of freedom",
            f"Residual deviance: {shown['deviance']} on {shown['df.residual']} degrees of freedom",
            f"AIC: {shown['AIC']}",
            f"Fisher scoring iterations: {fit.iterations}",
            *self._cautions(),
        ]

    def _family_line(self) -> str:
        return f"Family: {self.fit.family.name}, link: {self.fit.family.link_name}"

    def _cautions(self) -> list[str]:
        if message := self.fit.separation_message:
            return [message]
        return [] if self.fit.converged else ["The fit did not converge."]


def _shown(statistics: dict[str, float], digits: int = 4) -> dict[str, str]:
    return {name: format_value(float(value), digits) for name, value in statistics.items()}

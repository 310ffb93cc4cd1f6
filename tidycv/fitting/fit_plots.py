"""The plots of a fitted model."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import polars as pl

from tidycv import plots
from tidycv.arguments import check_choice
from tidycv.display import format_value
from tidycv.engines.contract import Model
from tidycv.errors import UsageError
from tidycv.fitting.predicting import predict_interval, predict_values, predictor_columns
from tidycv.frames import (
    float_series,
    frame_of,
    gather,
    kind_of,
    take_rows,
    to_factor,
    to_floats,
    unnamed,
)

if TYPE_CHECKING:
    from plotnine import ggplot

    from tidycv.fitting.fit import Fit

T = TypeVar("T")

# The method of the engine's model that each plot draws on.
_SOURCES = {
    "plot_diagnostics": "diagnostics",
    "plot_coefficients": "tidy",
    "plot_importance": "importance",
    "plot_tree": "nodes",
}
_CURVE_POINTS = 200


class FitPlots:
    """Gives `Fit` its plots."""

    __slots__ = ()

    def plot_diagnostics(self, x: str | None = None) -> ggplot:
        """A QQ plot, residuals, Cook's distance and leverage.

        Parameters
        ----------
        x
            A numeric predictor to plot the residuals against too. The default is the model's
            predictor, if it has only one.
        """
        fit = cast("Fit", self)
        table = self._table("plot_diagnostics", fit.diagnostics)
        numeric = [
            name for name in predictor_columns(fit) if fit.task.frame[name].dtype.is_numeric()
        ]
        if x is None and len(predictor_columns(fit)) == len(numeric) == 1:
            x = numeric[0]
        against = None
        if x is not None:
            against = gather(fit.task.frame[check_choice("x", x, numeric)], table[".row"])
        least_squares = fit.plan.spec.engine.name == "lm"
        df_residual = fit.glance()["df.residual"][0] if least_squares else None
        return plots.plot_residual_panels(table, df_residual, against)

    def plot_fit(self, x: str | None = None, *, level: float = 0.95) -> ggplot:
        """The data and the fitted curve, with a confidence band where the model has one.

        Parameters
        ----------
        x
            The predictor on the horizontal axis. The others are held at their median or their
            commonest level. It may be left out if there is only one.
        level
            The band's confidence level.
        """
        fit = cast("Fit", self)
        outcome, predictors = fit.task.outcome, predictor_columns(fit)
        if len(outcome.classes) > 2:
            raise self._refusal("plot_fit")
        name = predictors[0] if x is None and len(predictors) == 1 else x
        name = check_choice("x", cast(str, name), predictors)
        rows = np.unique(fit.fitted_rows[fit.fitted_rows >= 0])
        training = take_rows(fit.task.frame, rows)
        held = [_typical(unnamed(training[n])).alias(n) for n in predictors if n != name]
        along = _range_of(unnamed(training[name])).alias(name)
        grid = frame_of([along, *(value.new_from_index(0, len(along)) for value in held)])

        curve, y, y_label = predict_values(fit, grid), fit.task.y[rows], outcome.name
        if outcome.classes:
            modelled = outcome.modelled_class
            curve, y = curve[:, modelled], (y == modelled).astype(float)
            y_label = f"Probability that {outcome.name} is {outcome.classes[modelled]}"
        lower = upper = np.full(len(along), np.nan)
        if _offers(fit.model, "interval"):
            lower, upper = predict_interval(fit, grid, "conf_int", level)
        bands = [float_series(*pair) for pair in (("y", curve), ("lower", lower), ("upper", upper))]
        settings = ", ".join(f"{value.name} = {format_value(value[0])}" for value in held[:6])
        return plots.plot_curve(
            pl.DataFrame([_on_axis(training[name]), float_series("y", y)]),
            pl.DataFrame([_on_axis(along), *bands]),
            name,
            y_label,
            f"Held at {settings}{', ...' * (len(held) > 6)}" if held else None,
        )

    def plot_coefficients(self, *, exponentiate: bool = False, level: float = 0.95) -> ggplot:
        """Each coefficient but the intercept, with its interval where the model has one."""
        fit = cast("Fit", self)
        with_limits = fit.plan.spec.engine.name != "glmnet"
        table = self._table("plot_coefficients", lambda: fit.tidy(with_limits, level, exponentiate))
        table = table.filter(table["term"] != "(Intercept)")
        table = table.rename({"y.level": "class"}, strict=False)
        label = "Ratio (exponentiated coefficient)" if exponentiate else "Coefficient"
        label += f", with {level:.0%} interval" if with_limits else ""
        return plots.plot_estimates(table, float(exponentiate), label, log_scale=exponentiate)

    def plot_importance(self, most: int = 20) -> ggplot:
        """The `most` important terms, by the model's own measure."""
        table = self._table("plot_importance", cast("Fit", self).importance)
        return plots.plot_importances(table, "Importance", most)

    def plot_tree(self) -> ggplot:
        """A pruned tree, with each node's prediction and share of the rows."""
        fit = cast("Fit", self)
        return plots.plot_nodes(self._table("plot_tree", fit.nodes), fit.task.outcome.name)

    def _applicable(self) -> list[str]:
        fit = cast("Fit", self)
        names = [plot for plot, source in _SOURCES.items() if _offers(fit.model, source)]
        if fit.plan.spec.model == "null_model":
            names = []
        return names + ["plot_fit"] * (len(fit.task.outcome.classes) <= 2)

    def _refusal(self, plot: str) -> UsageError:
        others = ", ".join(f"{name}()" for name in self._applicable())
        return UsageError(
            f"{plot}() does not apply to this {cast('Fit', self).plan.spec.model}() fit. "
            + (f"These do: {others}." if others else "Resample it, and plot the results.")
        )

    def _table(self, plot: str, make: Callable[[], T]) -> T:
        if plot not in self._applicable():
            raise self._refusal(plot)
        return make()


def _offers(model: Model, method: str) -> bool:
    return getattr(type(model), method) is not getattr(Model, method)


def _range_of(series: pl.Series) -> pl.Series:
    """Values that span a column: a fine grid, or its own values if they are few or not numbers."""
    distinct = series.drop_nulls().unique().sort()
    if kind_of(series.dtype) != "numeric" or len(distinct) <= 12:
        return distinct
    values = to_floats(distinct)
    return pl.Series(series.name, np.linspace(np.nanmin(values), np.nanmax(values), _CURVE_POINTS))


def _typical(series: pl.Series) -> pl.Series:
    """One value that the column really has: its median, or its commonest label."""
    if kind_of(series.dtype) in ("categorical", "boolean"):
        factor = to_factor(series)
        return series.filter(factor.codes == factor.counts.argmax()).head(1)
    known = series.drop_nulls().drop_nans() if series.dtype.is_float() else series.drop_nulls()
    return known.sort().slice(len(known) // 2, 1) if len(known) else series.head(1)


def _on_axis(series: pl.Series) -> pl.Series:
    dtype: Any = pl.Float64 if series.dtype.is_numeric() else pl.String
    return series.cast(dtype).alias("x")

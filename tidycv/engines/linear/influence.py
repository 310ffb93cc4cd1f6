"""Diagnostics of rows and of terms. With frequency weights, a row's values are one copy's."""

from __future__ import annotations

import numpy as np
import polars as pl

from tidycv.arrays import Floats
from tidycv.engines.linear.coefficients import float_columns
from tidycv.engines.linear.distributions import two_sided_p
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.least_squares import triangle_of
from tidycv.errors import DataError, listing

_MOST_OUTLIERS = 10


def residuals_of(fit: Estimates) -> tuple[Floats, Floats]:
    """Deviance and Pearson residuals."""
    outcome = fit.outcome
    root_weights = np.sqrt(outcome.per_copy(outcome.weights))
    if fit.family.is_least_squares:
        weighted = root_weights * fit.working_residuals()
        return weighted, weighted
    mean = fit.mean(fit.data)
    sizes = np.sqrt(np.maximum(fit.family.unit_deviance(outcome.y, mean), 0))
    return (
        root_weights * np.copysign(sizes, outcome.y - mean),
        root_weights * (outcome.y - mean) / np.sqrt(fit.family.variance(mean)),
    )


def row_diagnostics(fit: Estimates) -> dict[str, Floats]:
    """As in broom, `.fitted` is on the link's scale and a glm's `.resid` is a deviance residual."""
    deviance, pearson = residuals_of(fit)
    hat, dispersion = fit.leverages(), fit.dispersion
    room = np.where((hat < 1) & (fit.outcome.weights > 0), 1 - hat, np.nan)
    studentized = np.copysign(np.sqrt(deviance**2 + hat * pearson**2 / room), deviance)
    if not fit.family.fixed_dispersion:
        without_row = np.maximum(fit.outcome.copies @ deviance**2 - deviance**2 / room, 0)
        df = fit.df_residual - 1
        studentized /= np.sqrt(without_row / df) if df > 0 else np.nan
    return {
        ".fitted": fit.eta(fit.data),
        ".resid": deviance,
        ".std.resid": deviance / np.sqrt(dispersion * room),
        ".stud.resid": studentized,
        ".hat": hat,
        ".cooksd": (pearson / room) ** 2 * hat / (dispersion * fit.basis.size),
    }


def outlier_table(fit: Estimates, df: float) -> pl.DataFrame:
    """Up to ten rows with a Bonferroni p-value of 0.05 or less, or else the most extreme row."""
    studentized = row_diagnostics(fit)[".stud.resid"]
    tested = np.flatnonzero(~np.isnan(studentized))
    rows = tested[np.argsort(-np.abs(studentized[tested]), kind="stable")[:_MOST_OUTLIERS]]
    p_values = two_sided_p(studentized[rows], df)
    adjusted = np.minimum(p_values * fit.outcome.copies[tested].sum(), 1)
    columns = {"rstudent": studentized[rows], "p.value": p_values, "bonferroni": adjusted}
    table = pl.DataFrame([pl.Series(".row", rows, pl.Int64), *float_columns(columns)])
    return table.head(max(1, int((adjusted <= 0.05).sum())))


def inflation_table(fit: Estimates) -> pl.DataFrame:
    """Fox and Monette's generalised VIF, which is the usual one for a term of one column."""
    if fit.aliased:
        raise DataError(
            f"The variance inflation of {listing(fit.aliased)} is infinite, since earlier columns "
            "explain them exactly. Remove them from the model, then call vif() again."
        )
    first = int(fit.basis.intercept)
    triangle = fit.triangle[first:, first:]
    inverse = fit.inverse_triangle()[first:, first:]
    members: dict[str, list[int]] = {}
    for column, term in enumerate(fit.data.terms):
        members.setdefault(term, []).append(column)
    # The volume of a term's estimates, over what it would be with no other terms.
    inflation = np.exp(
        [_log_volume(triangle[:, own]) + _log_volume(inverse[own].T) for own in members.values()]
    )
    df = np.array([len(own) for own in members.values()], dtype=np.int64)
    return pl.DataFrame(
        {
            "term": pl.Series(list(members), dtype=pl.String),
            "vif": inflation,
            "df": df,
            "adjusted": inflation ** (1 / (2 * df)),
        }
    )


def _log_volume(columns: Floats) -> float:
    return 2 * float(np.log(np.abs(triangle_of(columns).diagonal())).sum())

"""The covariance of the coefficients: the model's own, or a sandwich."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from tidycv.arrays import Floats, Ints
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.least_squares import triangle_of
from tidycv.errors import DataError, counted
from tidycv.notes import note

# The power of (1 - leverage) that divides a residual.
_LEVERAGE_POWERS = {"HC2": 0.5, "HC3": 1.0}


@frozen(eq=False)
class Covariance:
    """`root @ root.T`, on the fit's basis, with the degrees of freedom of its statistics."""

    root: Floats
    df: float
    is_sandwich: bool


def covariance_of(
    fit: Estimates, robust: str | None = None, clusters: Ints | None = None
) -> Covariance:
    """Sampling weights get a sandwich unasked, scaled by n / (n - 1) as in survey analysis."""
    inverse, count, df = fit.inverse_triangle(), fit.outcome.count, fit.df_reference
    if robust is None and clusters is None and not fit.is_sampled:
        return Covariance(inverse * np.sqrt(fit.dispersion), df, False)
    if fit.df_residual <= 0:
        return Covariance(inverse * np.nan, df, True)
    # Weighted rows with orthonormal columns, on which the bread is the identity.
    root_weights = np.sqrt(fit.working)
    rows = (inverse.T @ fit.basis.block(fit.data.x, slice(None)) * root_weights).T
    residuals = root_weights * fit.working_residuals()
    if clusters is None:
        scores = rows * _row_residuals(fit, residuals, robust)[:, None]
        factor = {None: count / (count - 1), "HC1": count / fit.df_residual}.get(robust, 1.0)
    else:
        robust = robust or ("HC1" if fit.family.is_least_squares else "HC0")
        scores = _cluster_scores(rows, residuals, clusters, _LEVERAGE_POWERS.get(robust))
        groups = len(scores)
        factor = 1.0 if robust in _LEVERAGE_POWERS else groups / (groups - 1)
        factor *= (count - 1) / fit.df_residual if robust == "HC1" else 1.0
        df = df if np.isinf(df) else groups - 1
    return Covariance(inverse @ triangle_of(scores).T * np.sqrt(factor), df, True)


def _row_residuals(fit: Estimates, residuals: Floats, robust: str | None) -> Floats:
    # Copies of a row add their squared scores; they do not add up before squaring.
    residuals = residuals * np.sqrt(fit.outcome.per_copy(np.ones(len(residuals))))
    if robust not in _LEVERAGE_POWERS:
        return residuals
    room = 1 - fit.leverages()
    if not room.all():
        note(
            "leverage-one",
            f"{robust} errors leave out {counted(int((room == 0).sum()), 'row')} of leverage 1, "
            "so they are too small for the terms that rest on those rows. Merge rare levels.",
        )
    return residuals / np.where(room > 0, room, np.inf) ** _LEVERAGE_POWERS[robust]


def _cluster_scores(rows: Floats, residuals: Floats, clusters: Ints, power: float | None) -> Floats:
    order = np.argsort(clusters, kind="stable")
    starts = np.unique(clusters[order], return_index=True)[1]
    if len(starts) < 2:
        raise DataError(
            "Cluster-robust errors need at least 2 clusters, and the fitted rows are all in one. "
            "Name a column that tells the clusters apart."
        )
    rows = rows[order]
    scores = np.add.reduceat(rows * residuals[order, None], starts)
    if power is not None:
        # Bell and McCaffrey's correction, from the singular values of each cluster's rows.
        for score, members in zip(scores, np.split(rows, starts[1:]), strict=True):
            _, singular, axes = np.linalg.svd(members, full_matrices=False)
            room = 1 - singular**2
            score[:] = (axes @ score / np.where(room > 1e-10, room, np.inf) ** power) @ axes
    return scores

"""Statistics of a whole fit, by broom's names."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from tidycv.engines.linear.covariance import covariance_of
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.maximum import maximise
from tidycv.engines.linear.outcome import fractional_counts
from tidycv.engines.linear.scoring import DEFAULT_ITERATIONS

COUNTS = frozenset({"df", "df.null", "df.residual", "nobs"})
# An outcome that never varies has a null deviance of 0, not a logarithm of 0.
_MEAN_BOUNDS = {"binomial": (1e-300, 1 - 1e-16), "poisson": (1e-300, np.inf)}


def lm_statistics(fit: Estimates) -> dict[str, float]:
    from scipy.special import fdtrc

    first = int(fit.basis.intercept)
    deviance, df, count = np.float64(fit.deviance()), fit.basis.size - first, fit.outcome.count
    explained = np.sum((fit.triangle @ fit.coefficients)[first:] ** 2)
    r_squared = explained / (explained + deviance) if df else 0.0
    dispersion = np.float64(fit.dispersion)
    if not df:
        statistic = np.nan
    elif fit.is_sampled:
        statistic = _wald_statistic(fit) / df
    else:
        statistic = explained / df / dispersion
    return {
        "r.squared": r_squared,
        "adj.r.squared": 1 - (1 - r_squared) * (count - first) / (fit.df_residual or np.nan),
        "sigma": np.sqrt(dispersion),
        "statistic": statistic,
        "p.value": fdtrc(df, fit.df_residual, statistic),
        "df": df or np.nan,
        **_shared_statistics(fit, deviance),
    }


def glm_statistics(fit: Estimates) -> dict[str, float]:
    return {
        "null.deviance": _null_deviance(fit),
        "df.null": fit.outcome.count - fit.basis.intercept,
        **_shared_statistics(fit, fit.deviance()),
    }


def _shared_statistics(fit: Estimates, deviance: float) -> dict[str, float]:
    likelihood = _log_likelihood(fit, np.float64(deviance))
    parameters = fit.basis.size + (not fit.family.fixed_dispersion)
    return {
        "logLik": likelihood,
        "AIC": 2 * parameters - 2 * likelihood,
        "BIC": np.log(fit.outcome.count) * parameters - 2 * likelihood,
        "deviance": deviance,
        "df.residual": fit.df_residual,
        "nobs": fit.outcome.count,
    }


def _wald_statistic(fit: Estimates) -> float:
    """Of all the slopes together, under the sandwich."""
    first = int(fit.basis.intercept)
    root = (fit.triangle @ covariance_of(fit).root)[first:]
    if not np.isfinite(root).all() or np.linalg.matrix_rank(root) < len(root):
        return np.nan
    slopes = (fit.triangle @ fit.coefficients)[first:]
    return float(slopes @ np.linalg.solve(root @ root.T, slopes))


def _null_deviance(fit: Estimates) -> float:
    first = int(fit.basis.intercept)
    problem = evolve(fit.problem, basis=fit.basis.keep(np.arange(first)))
    if not first:
        return problem.at(np.zeros(0)).deviance
    if problem.offset is None:
        mean = np.clip(fit.outcome.mean, *_MEAN_BOUNDS.get(fit.family.kind, (-np.inf, np.inf)))
        return float(fit.outcome.weights @ fit.family.unit_deviance(fit.outcome.y, mean))
    return maximise(*problem.begin(), 4 * DEFAULT_ITERATIONS).point.deviance


def _log_likelihood(fit: Estimates, deviance: float) -> float:
    """NaN where there is no likelihood: quasi families, sampling weights, fractional counts."""
    from scipy.special import gammaln

    family, y, weights = fit.family, fit.outcome.y, fit.outcome.weights
    if family.name != family.kind or fit.is_sampled or fractional_counts(fit.data, family):
        return np.nan
    copies, count, total = fit.outcome.copies, fit.outcome.count, weights.sum()
    own_weights = fit.outcome.per_copy(weights)
    if family.kind == "gaussian":
        spread = np.log(2 * np.pi * deviance / count) + 1
        return (copies @ np.log(own_weights) - count * spread) / 2
    if family.kind == "inverse.gaussian":
        return -(total * (np.log(2 * np.pi * deviance / total) + 1) + 3 * weights @ np.log(y)) / 2
    mean = fit.mean(fit.data)
    if family.kind == "poisson":
        return weights @ (y * np.log(mean) - mean - gammaln(y + 1))
    if family.kind == "Gamma":
        shape = total / deviance
        scaled = shape * y / mean
        return weights @ (shape * np.log(scaled) - scaled - np.log(y) - gammaln(shape))
    # As in R, the weights of shares are their trials, unless trials were given.
    trials = fit.data.trials
    if trials is None:
        trials = own_weights if ((y > 0) & (y < 1)).any() else np.ones(len(y))
    yes, no = trials * y, trials * (1 - y)
    ways = gammaln(trials + 1) - gammaln(yes + 1) - gammaln(no + 1)
    repeats = weights / np.where(trials > 0, trials, 1)
    return repeats @ (ways + yes * np.log(mean) + no * np.log1p(-mean))

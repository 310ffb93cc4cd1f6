"""A fit as statsmodels' results object, on the raw columns and under their names."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from tidycv.engines.linear.covariance import covariance_of
from tidycv.engines.linear.estimates import Estimates
from tidycv.errors import UsageError

_FAMILIES = {
    "gaussian": "Gaussian",
    "binomial": "Binomial",
    "poisson": "Poisson",
    "Gamma": "Gamma",
    "inverse.gaussian": "InverseGaussian",
}
_LINKS = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cauchit": "Cauchy",
    "cloglog": "CLogLog",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
    "1/mu^2": "InverseSquared",
}


def native_results(fit: Estimates, as_glm: bool) -> Any:
    """It holds the fit's own estimates, and leaves out aliased columns."""
    import pandas as pd

    if not fit.basis.size:
        raise UsageError("statsmodels has no object for a model with no coefficients. Add a term.")
    used = fit.outcome.weights > 0
    columns = fit.data.x[:, fit.basis.columns][used]
    exog = pd.DataFrame(
        np.column_stack([np.ones(len(columns)), columns]) if fit.basis.intercept else columns,
        columns=np.array(fit.all_names)[fit.positions].tolist(),
    )
    endog = pd.Series(fit.outcome.y[used], name=fit.data.outcome)
    root = fit.basis.uncentring() @ fit.inverse_triangle()
    # Only statsmodels' GLM knows frequency weights.
    build = _glm_results if as_glm or fit.data.weight_kind == "frequency" else _lm_results
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = build(fit, endog, exog, root @ root.T)
    if fit.is_sampled:
        root = fit.basis.uncentring() @ covariance_of(fit).root
        results._results.cov_params_default = root @ root.T
        results._results.cov_type = "sandwich"
        results._results.cov_kwds = {"description": "Sandwich errors, for sampling weights."}
    return results


def _lm_results(fit: Estimates, endog: Any, exog: Any, unscaled: Any) -> Any:
    from statsmodels.regression import linear_model as sm

    if fit.data.offset is not None:
        endog = endog - fit.data.offset
    if fit.data.weights is None:
        model, results = sm.OLS(endog, exog, hasconst=fit.basis.intercept), sm.OLSResults
    else:
        model = sm.WLS(endog, exog, fit.outcome.weights, hasconst=fit.basis.intercept)
        results = sm.RegressionResults
    model.rank, model.normalized_cov_params = fit.basis.size, unscaled
    model.pinv_wexog = unscaled @ model.wexog.T
    return sm.RegressionResultsWrapper(results(model, fit.raw_coefficients, unscaled))


def _glm_results(fit: Estimates, endog: Any, exog: Any, unscaled: Any) -> Any:
    from statsmodels.genmod import families
    from statsmodels.genmod import generalized_linear_model as sm

    data, outcome = fit.data, fit.outcome
    used = outcome.weights > 0
    own_weights = outcome.per_copy(outcome.weights)[used]
    if data.trials is not None:
        trials = data.trials[used]
        endog = (endog * trials).to_frame().assign(failures=(1 - endog) * trials)
        own_weights = own_weights / trials
    link = getattr(families.links, _LINKS[fit.family.link_name])()
    model = sm.GLM(
        endog,
        exog,
        family=getattr(families, _FAMILIES[fit.family.kind])(link, check_link=False),
        offset=None if data.offset is None else data.offset[used],
        freq_weights=outcome.copies[used] if data.weight_kind == "frequency" else None,
        var_weights=None if (own_weights == 1).all() else own_weights,
    )
    model.df_model, model.df_resid = fit.basis.size - fit.basis.intercept, fit.df_residual
    model.mu, model.weights, model.scale = fit.mean(data)[used], fit.working[used], fit.dispersion()
    if fit.family.name != fit.family.kind:
        model.scaletype = "X2"
    use_t = not fit.family.fixed_dispersion
    results = sm.GLMResults(model, fit.raw_coefficients, unscaled, model.scale, use_t=use_t)
    results.method, results.converged = "IRLS", fit.converged
    results.fit_history = {"iteration": fit.iterations}
    return sm.GLMResultsWrapper(results)

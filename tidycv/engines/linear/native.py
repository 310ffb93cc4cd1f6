"""A fit as statsmodels' results object, on the raw columns and under their names."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from tidycv.arrays import Floats
from tidycv.engines.linear.covariance import covariance_of
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.scoring import TOLERANCE
from tidycv.engines.overhearing import overhearing
from tidycv.errors import FitError, UsageError
from tidycv.notes import note

_ADVICE = "Centre and rescale the predictors, or use the family's default link."


def native_results(fit: Estimates, as_glm: bool) -> Any:
    """statsmodels' own fit of the columns that are not aliased."""
    import pandas as pd

    if not fit.basis.size:
        raise UsageError("statsmodels has no object for a model with no coefficients. Add a term.")
    used = fit.outcome.weights > 0
    exog = pd.DataFrame(fit.data.x[np.ix_(used, fit.basis.columns)], copy=False)
    if fit.basis.intercept:
        exog.insert(0, "ones", 1.0)
    exog.columns = np.array(fit.all_names)[fit.positions].tolist()
    endog = pd.Series(fit.outcome.y[used], name=fit.data.outcome)
    # Only statsmodels' GLM knows frequency weights, and can scale a sandwich.
    refit = _glm if as_glm or fit.data.weight_kind in ("frequency", "sampling") else _lm
    with overhearing(alone=True):
        try:
            results = refit(fit, endog, exog)
        except ValueError as cause:
            raise FitError(f"statsmodels cannot fit the raw columns. {_ADVICE}") from cause
    estimates, errors = fit.raw_coefficients, _errors(fit)
    gaps = np.fmax(np.abs(results.params - estimates), 10 * np.abs(results.bse - errors))
    if fit.separation is None and (gaps > 0.1 * errors + 1e-12 * np.abs(estimates).max()).any():
        note(
            "engine-differs",
            f"statsmodels' numbers for the raw columns differ from those of tidy(). {_ADVICE}",
        )
    return results


def _errors(fit: Estimates) -> Floats:
    return np.linalg.norm(fit.basis.uncentring() @ covariance_of(fit).root, axis=1)


def _lm(fit: Estimates, endog: Any, exog: Any) -> Any:
    from statsmodels.regression.linear_model import OLS, WLS

    if fit.data.offset is not None:
        endog = endog - fit.data.offset
    if fit.data.weights is None:
        return OLS(endog, exog, hasconst=fit.basis.intercept).fit()
    return WLS(endog, exog, fit.outcome.weights, hasconst=fit.basis.intercept).fit()


def _glm(fit: Estimates, endog: Any, exog: Any) -> Any:
    """It repeats the last iteration, whose weights give R's standard errors."""
    from statsmodels.genmod.generalized_linear_model import GLM

    data, outcome = fit.data, fit.outcome
    used = outcome.weights > 0
    own_weights = outcome.per_copy(outcome.weights)[used]
    if data.trials is not None:
        trials = data.trials[used]
        endog = (endog * trials).to_frame().assign(failures=(1 - endog) * trials)
        own_weights = own_weights / trials
    family, link = fit.family.in_statsmodels()
    model = GLM(
        endog,
        exog,
        family(link, check_link=False),
        offset=None if data.offset is None else data.offset[used],
        freq_weights=outcome.copies[used] if data.weight_kind == "frequency" else None,
        var_weights=None if (own_weights == 1).all() else own_weights,
    )
    model.df_model, model.df_resid = fit.basis.size - fit.basis.intercept, fit.df_residual
    # statsmodels divides by the scale, and takes 0 to mean that none was given.
    scale = float(np.nan_to_num(fit.dispersion, nan=np.inf)) or 1e-300
    start, use_t = fit.basis.uncentring() @ fit.previous, not fit.family.fixed_dispersion
    step = partial(model.fit, start, maxiter=1, scale=scale, use_t=use_t)
    if not fit.is_sampled:
        return step(atol=TOLERANCE / 10 / scale, rtol=TOLERANCE)
    # Only this method puts the expected information in a sandwich, as R does. The factor is
    # n / (n - 1), but for the slight lag of R's weights behind its estimates.
    step = partial(step, method="newton", optim_hessian="eim", ridge_factor=0, cov_type="HC0")
    ratios = _errors(fit) / step().bse.to_numpy()
    return step(cov_kwds={"scaling_factor": np.outer(ratios, ratios)})

"""The coefficient table."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import polars as pl

from tidycv.arrays import Floats
from tidycv.engines.contract import TidyOptions
from tidycv.engines.linear.covariance import covariance_of
from tidycv.engines.linear.distributions import critical_value, two_sided_p
from tidycv.engines.linear.estimates import Estimates
from tidycv.engines.linear.profile import profile_limits


def float_columns(columns: Mapping[str, Floats]) -> list[pl.Series]:
    """Arrays as columns, with null for NaN."""
    return [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]


def coefficient_table(fit: Estimates, options: TidyOptions, can_profile: bool) -> pl.DataFrame:
    """broom's table. A sandwich has no likelihood to profile, so its intervals are Wald's."""
    covariance = covariance_of(fit, options.robust, options.clusters)
    estimate = fit.raw_coefficients
    error = np.linalg.norm(fit.basis.uncentring() @ covariance.root, axis=1)
    columns = {
        "estimate": estimate,
        "std.error": error,
        "statistic": estimate / error,
        "p.value": two_sided_p(estimate / error, covariance.df),
    }
    if options.conf_int:
        if can_profile and options.conf_method == "profile" and not covariance.is_sandwich:
            low, high = profile_limits(fit, options.conf_level)
        else:
            margin = critical_value(options.conf_level, covariance.df) * error
            low, high = estimate - margin, estimate + margin
        columns |= {"conf.low": low, "conf.high": high}
    names = fit.all_names
    for name, values in columns.items():
        on_coefficient_scale = name == "estimate" or name.startswith("conf.")
        columns[name] = np.full(len(names), np.nan)
        columns[name][fit.positions] = (
            np.exp(values) if options.exponentiate and on_coefficient_scale else values
        )
    return pl.DataFrame([pl.Series("term", names, pl.String), *float_columns(columns)])

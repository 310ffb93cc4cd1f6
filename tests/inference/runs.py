"""Small data sets and runs for the tests of intervals."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tidycv as tc


def simulated(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, rows))
    y = x + z / 2 + noise
    return pl.DataFrame(
        {
            "x": x,
            "z": z,
            "y": y,
            "sick": np.where(y > 0, "yes", "no"),
            "site": np.arange(rows) % 12,
            "w": rng.integers(1, 4, rows),
        }
    )


def lm(formula="y ~ x"):
    return tc.workflow(formula, tc.linear_reg())


def logistic(formula="sick ~ x"):
    return tc.workflow(formula, tc.logistic_reg())


def limits(table, row=0):
    return table.select(".lower", ".upper").row(row)


def fold_scores(results, metric):
    table = results.collect_metrics(summarize=False)
    return table.filter(table[".metric"] == metric)[".estimate"].to_numpy()


def errors(results):
    table = results.collect_predictions()
    return (table["y"] - table[".pred"]).to_numpy()


def widened_rmse(results, variance, freedom):
    """The plain lower limit, and an upper one on the log scale about the pooled rmse."""
    mean, pooled = fold_scores(results, "rmse").mean(), np.sqrt(np.mean(errors(results) ** 2))
    reach = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
    return pytest.approx((mean - reach, pooled * np.exp(reach / mean)))

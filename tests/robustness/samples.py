"""A small, clean frame with a column for every role, and ways to spoil it."""

import numpy as np
import polars as pl

import tidycv as tc


def sample(n=60, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.integers(1, 100, n).astype(float), rng.normal(size=n)
    return pl.DataFrame(
        {
            "x": x,
            "z": z,
            "g": rng.permutation(np.resize(["female", "male", "unsure"], n)),
            "w": rng.integers(1, 4, n),
            "k": np.arange(n) % 12,
            "y": 5 + x / 10 + z + rng.normal(size=n),
            "c": np.where(z + rng.logistic(size=n) > 0, "yes", "no"),
        }
    )


DATA = sample()


def with_text(column, value, data=DATA):
    """The frame as a reader gives it when the first cell of a column holds `value`."""
    return data.with_columns(pl.Series(column, [value, *data[column][1:].cast(pl.String)]))


def folds_of(data):
    return tc.vfold_cv(data, 3, seed=1)


def means(workflow, resamples):
    return workflow.fit_resamples(resamples).collect_metrics()["mean"].to_numpy()


def least_squares(y, *columns):
    """Coefficients, intercept first, from numpy alone."""
    x = np.column_stack([np.ones(len(y)), *(np.asarray(c, dtype=float) for c in columns)])
    return np.linalg.lstsq(x, np.asarray(y, dtype=float))[0]

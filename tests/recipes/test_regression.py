"""The least squares behind step_impute_linear()."""

import numpy as np
import pytest

from tidycv.recipes.regression import Design


@pytest.mark.parametrize("names", ["x", "g", "gh", "xgzh", "gxzk", "xXgG", "ku"])
def test_fitted_values_are_those_of_the_dense_design(names):
    rng = np.random.default_rng(3)
    x, z, y = rng.normal(size=(3, 300))
    g, h = rng.integers([[30], [2]], size=(2, 300)).astype(float)
    every = {"x": x, "X": 2 * x, "z": z + 1e3, "k": np.full(300, 0.1)}
    every |= {"g": g, "G": g, "h": h, "u": np.zeros(300)}
    sizes = {"g": 30, "G": 31, "h": 2, "u": 1}
    blocks = [every[n][:, None] == np.arange(sizes[n]) if n in sizes else every[n] for n in names]
    dense = np.column_stack([np.ones(300), *blocks])
    design = Design.of({name: every[name] for name in names}, sizes)
    intercept, slopes = design.regress(y)
    expected = dense @ np.linalg.lstsq(dense, y)[0]
    np.testing.assert_allclose(intercept + design.times(slopes), expected, atol=1e-9)

"""Powers found from moments, and level means found from cells, against their definitions."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import tidycv as tc
from tidycv.recipes.likeliest import Side
from tidycv.recipes.shrinkage import level_means

DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "negative": lambda rng, n: -rng.gamma(2, 50, n),
    "counts": lambda rng, n: rng.poisson(6, n).astype(float),
    "heavy": lambda rng, n: rng.standard_cauchy(n),
    "incomes": lambda rng, n: rng.lognormal(10, 0.5, n),
    "outlier": lambda rng, n: np.append(rng.normal(size=n), 1e6),
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("power", [-4, -1, -0.01, 0, 0.002, 0.5, 2, 3.9, 7])
def test_moments_are_those_of_the_transformed_values(draw, power):
    logs = np.log1p(np.abs(DRAWS[draw](np.random.default_rng(0), 12_000)))
    # Without its constant, the curve keeps its digits however flat it is.
    curve = np.exp(power * logs) / power if power else logs
    mean, squares = Side(logs).moments(power)
    assert mean == pytest.approx(curve.mean() - (1 / power if power else 0), rel=1e-10)
    assert squares == pytest.approx(curve.var() * len(curve), rel=1e-9, abs=1e-20)


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("rows", [30, 700])
def test_the_search_stops_where_brents_does(draw, rows):
    x = DRAWS[draw](np.random.default_rng(rows), rows)
    expected = optimize.fminbound(lambda power: -stats.yeojohnson_llf(power, x), -2, 4, xtol=1e-4)
    recipe = tc.recipe("~ x", pl.DataFrame({"x": x})).step_yeojohnson("x", limits=(-2, 4))
    assert recipe.prep().tidy(1)["value"][0] == pytest.approx(expected, abs=1e-7)


def shrunk_means(levels, y, count):
    groups = [y[levels == level] for level in range(count)]
    sizes = np.array([len(own) for own in groups])
    means = np.array([own.mean() if len(own) else 0 for own in groups])
    rows, used = sizes.sum(), np.count_nonzero(sizes)
    within = sum(((own - mean) ** 2).sum() for own, mean in zip(groups, means, strict=True))
    within /= rows - used
    explained = sizes @ (means - sizes @ means / rows) ** 2
    between = (explained - (used - 1) * within) / (rows - sizes @ sizes / rows)
    return np.append(y.mean() + (means - y.mean()) * sizes / (sizes + within / between), y.mean())


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("count", [4, 90])
def test_level_means_leave_out_each_fold(count, offset):
    rng = np.random.default_rng(count)
    folds, levels = rng.integers(0, 4, 200), rng.integers(0, count + 1, 200)
    y = 3 * np.sin(levels) + rng.normal(size=200)
    y[::17] = np.nan
    found = level_means(folds * (count + 1) + levels, y + offset, (4, count + 1), None)
    for fold, line in enumerate(found):
        kept = (folds != fold) & ~np.isnan(y)
        expected = shrunk_means(levels[kept], y[kept], count)
        np.testing.assert_allclose(line - offset, expected, atol=1e-8)


@pytest.mark.parametrize("step", ["step_boxcox", "step_yeojohnson"])
def test_a_power_that_would_round_values_together_is_not_used(step):
    skewed = np.exp(np.random.default_rng(0).normal(size=200))
    data = pl.DataFrame({"y": skewed, "c": 1e5 + 2e4 * skewed})
    with pytest.warns(tc.TidycvWarning, match="would round its values together"):
        baked = getattr(tc.recipe("y ~ c", data), step)("c").prep().bake(data)
    assert baked["c"].equals(data["c"])
    in_larger_units = data.with_columns(pl.col("c") / 1e3)
    baked = getattr(tc.recipe("y ~ c", data), step)("c").prep(in_larger_units).bake(None)
    assert baked["c"].n_unique() == 200

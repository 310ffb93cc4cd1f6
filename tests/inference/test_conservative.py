import numpy as np
import polars as pl
import pytest

import tidycv as tc

RNG = np.random.default_rng(4)
DATA = pl.DataFrame({"y": RNG.normal(size=400), "site": np.arange(400) // 10})
NULL = tc.workflow("y ~ 1", tc.null_model())


def reach(data, **options):
    results = NULL.fit_resamples(tc.vfold_cv(data, v=5, seed=1, **options), metrics="mse")
    table = results.conf_int(method="conservative", times=300)
    assert table[".method"][0] == "conservative z"
    return (table[".upper"][0] - table[".lower"][0]) / 2


def test_the_error_is_that_of_a_mean_over_half_the_rows():
    losses = (DATA["y"].to_numpy() - DATA["y"].mean()) ** 2
    assert reach(DATA) == pytest.approx(1.96 * losses.std() / np.sqrt(200), rel=0.15)


def test_groups_go_to_a_half_whole():
    values = RNG.normal(size=100)
    data = pl.DataFrame({"y": np.repeat(values, 4), "site": np.arange(400) // 4})
    expected = 1.96 * ((values - values.mean()) ** 2).std() / np.sqrt(50)
    assert reach(data, group="site") == pytest.approx(expected, rel=0.2)


def test_designs_that_cannot_be_halved_are_refused():
    for results in (
        NULL.fit_resamples(tc.loo_cv(DATA), metrics="mse"),
        NULL.last_fit(tc.initial_split(DATA, seed=1), metrics="mse"),
    ):
        with pytest.raises(tc.UsageError, match="conservative"):
            results.conf_int(method="conservative")

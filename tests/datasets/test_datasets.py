import numpy as np
import polars as pl
import pytest

from tests.support import shared_csv
from tidycv import datasets
from tidycv.errors import UsageError

SIMULATED = {
    "mercury.csv": datasets.simulate_mercury,
    "pku_train.csv": datasets.simulate_pku,
    "dhs.csv": datasets.simulate_contraception,
}


def test_bundled_data_has_its_published_figures():
    assert datasets.swiss()["Fertility"].mean() == pytest.approx(70.14255)
    assert (datasets.affairs()["nbaffairs"] > 0).sum() == 150
    penguins = datasets.penguins()
    assert penguins.null_count().row(0) == (0, 0, 2, 2, 2, 2, 11, 0)
    assert penguins["body_mass_g"].mean() == pytest.approx(4201.754)


@pytest.mark.parametrize("name", ["swiss", "affairs"])
def test_bundled_data_is_the_reference_data(name):
    assert getattr(datasets, name)().equals(shared_csv(f"{name}.csv"))


@pytest.mark.parametrize("file", SIMULATED)
def test_a_stand_in_resembles_the_real_file(file):
    real, simulated = shared_csv(file), SIMULATED[file]()
    assert (simulated.schema, simulated.height) == (real.schema, real.height)
    assert simulated.null_count().equals(real.null_count())
    for column in real:
        assert abs(simulated[column.name].mean() - column.mean()) < 0.25 * column.std()
        if column.n_unique() < 10:
            assert set(simulated[column.name]) == set(column)


@pytest.mark.parametrize("simulate", SIMULATED.values())
def test_the_seed_decides_the_rows(simulate):
    assert simulate().equals(simulate())
    assert not simulate(seed=7).equals(simulate(seed=8))
    with pytest.raises(UsageError, match="`seed`"):
        simulate(seed=-1)


def test_mercury_clusters_in_communities_and_loses_many_rows():
    people = datasets.simulate_mercury().filter(pl.col("withinid") == 1)
    assert (people.height, people["cid"].n_unique()) == (1126, 23)
    assert people.n_unique(["cid", "native", "urban"]) == 23
    complete = people.drop_nulls()
    assert 0.55 < complete.height / people.height < 0.65
    within = complete.select(pl.col("lhairHg") - pl.col("lhairHg").mean().over("cid")).to_series()
    assert within.var() < 0.8 * complete["lhairHg"].var()


def test_pku_is_best_fitted_by_a_middling_degree():
    _, x, y = datasets.simulate_pku().to_numpy().T
    errors = []
    for degree in range(1, 21):
        basis = np.linalg.qr(np.polynomial.legendre.legvander(x / 12.5 - 1, degree))[0]
        errors.append(np.std((y - basis @ (basis.T @ y)) / (1 - (basis**2).sum(axis=1))))
    assert 4 <= 1 + np.argmin(errors) <= 8
    assert min(errors[0], errors[-1]) > 1.1 * min(errors)


def test_a_quarter_of_eligible_women_use_modern_contraception():
    women = datasets.simulate_contraception().filter(pl.col("v213") == 0, pl.col("v536") > 0)
    assert women.height == pytest.approx(6805, abs=100)
    assert (women["v364"] == 1).mean() == pytest.approx(0.259, abs=0.01)

import pickle

import numpy as np
import polars as pl
import pytest

from tests.support import r_answers
from tidycv import parameters as p
from tidycv.errors import LimitError, UsageError

R = r_answers("dials")


@pytest.mark.parametrize("name", R["single"])
def test_regular_values_match_dials(name):
    for levels, expected in R["single"][name].items():
        values = p.grid_regular(getattr(p, name)(), levels=int(levels))[name].to_list()
        inexact = isinstance(values[0], float)
        assert values == (pytest.approx(expected, rel=1e-12, abs=0) if inexact else expected)


@pytest.mark.parametrize("levels", [[4, 3, 2], {"min_n": 2, "mtry": 3, "cost_complexity": 4}])
def test_a_crossed_grid_has_the_rows_of_dials_in_order(levels):
    grid = p.grid_regular(p.cost_complexity((-4, -1)), p.mtry((2, 9)), p.min_n(), levels=levels)
    assert grid.to_dict(as_series=False) == R["crossed"]
    assert grid.dtypes == [pl.Float64, pl.Int64, pl.Int64]


@pytest.mark.parametrize("make", [p.grid_random, p.grid_space_filling])
def test_seeded_grids_repeat_and_stay_in_range(make):
    given = p.penalty((-3, 1), id="^a$"), p.min_n(), p.weight_func(["cos", "inv"])
    grid = make(*given, size=60, seed=3)
    assert grid.equals(make(*given, size=60, seed=3))
    assert not grid.equals(make(*given, size=60, seed=4))
    assert grid.height == 60
    logs = np.log10(grid["^a$"].to_numpy())
    assert -3 <= logs.min() < -2.5 < 0.5 < logs.max() <= 1
    assert set(grid["min_n"]) <= set(range(2, 41))
    assert set(grid["weight_func"]) == {"cos", "inv"}


@pytest.mark.parametrize("make", [p.grid_random, p.grid_space_filling])
def test_repeats_are_dropped(make):
    assert sorted(make(p.degree(), size=50)["degree"]) == [1, 2, 3]


def test_a_space_filling_grid_covers_each_axis_and_keeps_points_apart():
    points = p.grid_space_filling(p.mixture(), p.threshold(), size=10).to_numpy()
    np.testing.assert_allclose(np.sort(points, axis=0).T, [np.linspace(0, 1, 10)] * 2)
    gaps = np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(10, 1)]
    assert gaps.min() > 2 / 9
    assert p.grid_space_filling(p.mixture(), size=1).rows() == [(0.5,)]


def test_a_parameter_of_ones_own():
    def values(**given):
        return p.grid_regular(p.parameter("a", **given))["a"].to_list()

    assert values(range=(1, 4)) == [1, 2, 4]
    assert values(range=(1.0, 4.0)) == [1, 2.5, 4]
    assert values(range=(-1, 1), transform="log2") == [0.5, 1, 2]
    assert values(range=(0, 1), transform="log10", integer=True) == [1, 3, 10]
    assert values(values=[(5,), (5, 5), None, 7]) == [(5,), (5, 5), None]


def test_parameters_pickle_and_print():
    assert pickle.loads(pickle.dumps(p.penalty())) == p.penalty()
    assert "depends on the data" in repr(p.mtry())
    assert p.top_k((1, 3)).name == "k"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: p.grid_regular(), "at least one parameter"),
        (lambda: p.grid_regular(p.penalty), "not a function"),
        (lambda: p.grid_regular(p.degree(), p.degree()), "its own `id`"),
        (lambda: p.grid_regular(p.degree(), levels=0), "`levels` must be a whole number"),
        (lambda: p.grid_regular(p.degree(), levels=[2, 2]), "one for each"),
        (lambda: p.grid_regular(p.degree(), levels={"a": 2}), "must name 'degree'"),
        (lambda: p.grid_random(p.mtry()), "number of predictors"),
        (lambda: p.grid_random(p.degree(), size=0), "`size`"),
        (lambda: p.grid_space_filling(p.degree(), seed="a"), "`seed`"),
        (lambda: p.penalty((1, -1)), "from low to high"),
        (lambda: p.penalty(3), "a lower and an upper limit"),
        (lambda: p.penalty((0.001, 1000)), "log10 units"),
        (lambda: p.penalty((0, float("nan"))), "finite"),
        (lambda: p.min_n((1.5, 4)), "whole numbers"),
        (lambda: p.trees((1, 1e30)), "must stay within"),
        (lambda: p.parameter("a"), "either"),
        (lambda: p.parameter("a", values=[]), "empty"),
        (lambda: p.parameter("a", values=[1], transform="log"), "apply to a `range`"),
        (lambda: p.parameter("a", range=(0, 1), transform="sqrt"), "`transform`"),
    ],
)
def test_bad_arguments_are_refused(call, words):
    with pytest.raises(UsageError, match=words):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: p.grid_regular(p.penalty(), levels=10**12),
        lambda: p.grid_regular(p.penalty(), p.mixture(), levels=1000),
        lambda: p.grid_random(p.penalty(), size=10**12),
        lambda: p.grid_space_filling(p.penalty(), size=10**12),
    ],
)
def test_huge_grids_are_refused(call):
    with pytest.raises(LimitError, match="candidates"):
        call()

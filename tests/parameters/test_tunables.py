import itertools

import numpy as np
import polars as pl
import pytest

from tidycv.errors import LimitError, UsageError
from tidycv.parameters import (
    Tunable,
    as_grid,
    default_parameter,
    is_log_scaled,
    penalty,
    simpler_direction,
)


def marked(*names, owner="linear_reg"):
    return [Tunable(name, name, owner) for name in names]


@pytest.mark.parametrize(
    ("owner", "argument", "limits", "simpler", "logged"),
    [
        ("linear_reg", "penalty", (-10, 0), 1, True),
        ("linear_reg", "mixture", (0.05, 1), 0, False),
        ("boost_tree", "learn_rate", (-3, -0.5), -1, True),
        ("rand_forest", "mtry", (1, 8), -1, False),
        ("rand_forest", "min_n", (2, 40), 1, False),
        ("nearest_neighbor", "neighbors", (1, 15), 1, False),
        ("step_impute_knn", "neighbors", (1, 10), 1, False),
        ("step_poly", "degree", (1, 3), -1, False),
        ("step_other", "threshold", (0, 0.1), 1, False),
        ("step_corr", "threshold", (0, 1), -1, False),
        ("step_select_best", "k", (1, 8), -1, False),
        ("set_threshold", "threshold", (0.05, 0.95), 0, False),
    ],
)
def test_defaults_follow_the_owner_and_the_argument(owner, argument, limits, simpler, logged):
    tunable = Tunable("mine", argument, owner)
    found = default_parameter(tunable, 8)
    assert (found.name, found.range) == ("mine", limits)
    assert (simpler_direction(tunable), is_log_scaled(tunable)) == (simpler, logged)


def test_a_missing_default_asks_for_values():
    (foreign,) = marked("penalty", owner="sklearn_model")
    assert (simpler_direction(foreign), is_log_scaled(foreign)) == (0, False)
    with pytest.raises(UsageError, match="no default range.*'penalty': \\[...\\]"):
        default_parameter(foreign, 8)
    with pytest.raises(UsageError, match="number of predictors"):
        default_parameter(Tunable("mtry", "mtry", "rand_forest"), None)


def test_a_dict_is_crossed_in_the_order_of_the_tunables():
    given = {"d": "cos", "c": np.array([2, 2]), "b": range(1, 3), "a": [0, 0.5, 0.0]}
    grid = as_grid(given, marked(*"abcd"))
    assert grid.schema == {"a": pl.Float64, "b": pl.Int64, "c": pl.Int64, "d": pl.String}
    assert grid.rows() == [(a, b, 2, "cos") for b in (1, 2) for a in (0, 0.5)]


def test_a_frame_keeps_its_rows_less_repeats():
    frame = pl.DataFrame({"*": [3, 1, 3, 3], "a": [0.1, 0.2, 0.1, 0.3]})
    assert as_grid(frame, marked("a", "*")).rows() == [(0.1, 3), (0.2, 1), (0.3, 3)]


@pytest.mark.parametrize(
    "values",
    [[None, 3], [None], [(5,), (5, 5)], [[1], [1.0]], [1, 1.0, True, "a"], [{0: 1}], [2**70]],
)
def test_scikit_learn_values_survive_with_their_types(values):
    tunables = marked("a", owner="sklearn_model")
    grid = as_grid({"a": values + values}, tunables)
    assert repr(grid["a"].to_list()) == repr(values)
    assert repr(as_grid(grid, tunables)["a"].to_list()) == repr(values)


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"penalti": [1]}, "Did you mean 'penalty'"),
        ({}, "no values for 'penalty'"),
        ({"penalty": []}, "empty"),
        (pl.DataFrame(schema={"penalty": pl.Float64}), "empty"),
        ({"penalty": [1, None]}, "missing value"),
        (pl.DataFrame({"penalty": [np.nan]}), "missing value"),
        ({"penalty": penalty()}, "grid_regular"),
        ([0.1, 1], "a dict of lists"),
    ],
)
def test_bad_grids_are_refused(grid, words):
    with pytest.raises(UsageError, match=words):
        as_grid(grid, marked("penalty"))


@pytest.mark.parametrize("values", [range(1000), range(10**15), itertools.count()])
def test_huge_grids_are_refused(values):
    with pytest.raises(LimitError):
        as_grid({"a": values, "b": range(1000)}, marked("a", "b"))

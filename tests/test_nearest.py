"""The searches give what measuring every pair gives."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tidycv.nearest.choosing import first
from tidycv.nearest.gower import gower_nearest
from tidycv.nearest.points import Points

SHAPES = {
    "plain": lambda x: x,
    "tied": np.round,
    "constant": np.zeros_like,
    "far from zero": lambda x: x + 1e9,
    "tiny": lambda x: x * 1e-60,
    "huge": lambda x: x * 1e60,
    "two tight clusters": lambda x: x * 1e-5 + np.sign(x[:, :1]),
    "outliers": lambda x: x * np.where(np.arange(len(x)) % 97, 1, 1e30)[:, None],
    "an outlying query": lambda x: x * np.where(np.arange(len(x)), 1, 1e50)[:, None],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("rows", "columns", "count", "power"),
    [
        (1, 2, 1, 2),
        (9, 3, 9, 2),
        (1500, 1, 4, 2),
        (1500, 8, 6, 2),
        (700, 60, 40, 2),
        (99, 4, 3, 1),
        (1, 90, 1, 1),
        (900, 20, 6, 1),
        (200, 500, 5, 1),
    ],
)
def test_points_are_the_nearest_of_all(shape, rows, columns, count, power):
    values = SHAPES[shape](np.random.default_rng(rows).normal(size=(rows + 40, columns)))
    queries, points = values[:40], values[40:]
    every = cdist(queries, points, "minkowski", p=power)
    distances, positions = Points(points, power).nearest(queries, count)
    np.testing.assert_allclose(distances, np.sort(every)[:, :count], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(every, positions, 1), rtol=1e-12)
    assert np.diff(np.sort(positions)).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("missing", [0, 0.5])
def test_gower_ties_go_to_the_earlier_point(shape, missing):
    rng = np.random.default_rng(2)
    values = SHAPES[shape](rng.normal(size=(1000, 4))).T.copy()
    values /= np.maximum(np.ptp(values[:, 100:], axis=1, keepdims=True), 1e-99)
    values[2] = rng.integers(4, size=1000)
    values[rng.random(values.shape) < missing] = np.nan
    queries, points = values[:, :100], values[:, 100:]
    gaps = np.ma.masked_invalid(np.minimum(np.abs(queries[..., None] - points[:, None]), 1))
    every = gaps.mean(axis=0).filled(np.inf)
    distances, positions = gower_nearest(queries, points, 5)
    np.testing.assert_array_equal(positions, np.argsort(every, kind="stable")[:, :5])
    np.testing.assert_allclose(distances, np.sort(every)[:, :5], rtol=1e-12)


@pytest.mark.parametrize("shape", ["plain", "tied", "constant", "two tight clusters", "outliers"])
@pytest.mark.parametrize(("rows", "columns"), [(20_000, 2), (900, 9), (300, 40)])
def test_standardised_points_are_the_nearest_of_all(shape, rows, columns):
    values = SHAPES[shape](np.random.default_rng(rows).normal(size=(rows + 40, columns)))
    values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-99)
    queries, points = values[:40], values[40:]
    distances = Points(points, standardised=True).nearest(queries, 20)[0]
    np.testing.assert_allclose(distances, np.sort(cdist(queries, points))[:, :20], rtol=1e-12)


def test_distances_that_differ_in_the_last_bit_keep_their_order():
    distances = 1 + np.random.default_rng(0).integers(9, size=(3, 30)) * np.finfo(float).eps
    rows, positions = np.indices(distances.shape).reshape(2, -1)
    found = first(rows, positions, distances.ravel(), 20)[1]
    np.testing.assert_array_equal(found, np.argsort(distances, kind="stable")[:, :20])


@pytest.mark.parametrize("seed", range(40))
def test_gower_on_any_size_and_mix_of_variables(seed):
    rng = np.random.default_rng(seed)
    variables, rows = rng.choice([1, 2, 5, 40]), rng.choice([3, 40, 900])
    values = rng.normal(size=(variables, rows + 310)) ** rng.choice([1, 1, 9])
    values[:, :5] *= 50
    values /= np.ptp(values[:, 310:], axis=1, keepdims=True)
    for at in np.flatnonzero(rng.random(variables) < 0.3):
        values[at] = rng.integers(-2, rng.choice([1, 3, 500]), size=values.shape[1])
    values[rng.random(values.shape) < rng.choice([0, 0.1, 0.8])] = np.nan
    queries, points = values[:, :310], values[:, 310:]
    total, shared = np.zeros((2, 310, rows))
    for ours, theirs in zip(queries, points, strict=True):
        gaps = np.minimum(np.abs(ours[:, None] - theirs), 1)
        total, shared = total + np.nan_to_num(gaps), shared + ~np.isnan(gaps)
    every = np.where(shared > 0, total / np.maximum(shared, 1), np.inf)
    positions = gower_nearest(queries, points, 3)[1]
    np.testing.assert_array_equal(positions, np.argsort(every, kind="stable")[:, :3])

"""The searches give what measuring every pair gives."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tidycv.nearest import Points, gower_nearest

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
    [(1, 2, 1, 2), (9, 3, 9, 2), (1500, 1, 4, 2), (1500, 8, 6, 2), (700, 60, 40, 2), (99, 4, 3, 1)],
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

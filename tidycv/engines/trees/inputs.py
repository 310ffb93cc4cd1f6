"""Rows and columns as scikit-learn's trees should see them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints
from tidycv.engines.data import ModelData
from tidycv.engines.guards import repeat_by_frequency

# scikit-learn holds sizes in C integers. No tree is this deep, and no node this large.
_LARGEST_SIZE = 2**30
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def canonical(data: ModelData) -> tuple[ModelData, Ints]:
    """The data in an order set by its content alone, and where each column came from."""
    data = repeat_by_frequency(data)
    rows, columns, _ = canonical_order(data)
    return data.select(columns).take(rows), columns


def canonical_order(data: ModelData) -> tuple[Ints, Ints, NDArray[np.uint32]]:
    """An order of the rows and of the columns, and a line of ranks for each of those columns.

    scikit-learn breaks ties between splits by position and by rounding, so without this the same
    rows in another order could give another tree. Rows are sorted by a hash of their ranks, which
    no change of units alters.
    """
    columns = sorted(range(len(data.names)), key=data.names.__getitem__)
    extra = (data.y,) if data.weights is None else (data.y, data.weights)
    ranks = np.empty((len(columns) + len(extra), len(data)), dtype=np.uint32)
    key = np.zeros(len(data), dtype=np.uint64)
    for rank, values in zip(ranks, (*(data.x[:, at] for at in columns), *extra), strict=True):
        rank[:] = _ranks(values)
        key ^= rank
        key *= _ODD_MULTIPLIER
        key ^= key >> np.uint64(32)
    return np.argsort(key), np.array(columns, dtype=np.intp), ranks[: len(columns)]


def _ranks(values: Floats) -> NDArray[Any]:
    """How many distinct values lie below each one. Missing values share the last rank."""
    if values[0] in (0, 1):
        # Indicators are slow to sort, and are their own ranks.
        ones = values == 1
        if np.count_nonzero(values) == np.count_nonzero(ones) < len(values):
            return ones
    order = np.argsort(values)
    ordered = values[order]
    rises = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
    ranks = np.zeros(len(values), dtype=np.uint32)
    ranks[order[1:]] = np.cumsum(rises, dtype=np.uint32)
    return ranks


def outcome_scale(y: Floats) -> tuple[float, float]:
    """A centre and a spread to take out of a numeric outcome.

    scikit-learn stops at a fixed tiny variance, and its sums of squares cancel under a big offset.
    """
    centre = float(y.mean())
    return centre, float(np.abs(y - centre).max()) or 1.0


def targets(data: ModelData) -> Floats:
    """The columns whose sum of squares a tree should lower.

    For classes these are indicators, since their sum of squares is Gini's index, and scikit-learn
    grows a regression tree faster than a classification tree. Of two classes, one says it all.
    """
    if not data.classes:
        centre, spread = outcome_scale(data.y)
        return ((data.y - centre) / spread)[:, None]
    codes = np.arange(len(data.classes))
    return (data.y[:, None] == (codes[1:] if len(codes) == 2 else codes)).astype(np.float64)


def sizes_for_sklearn(**sizes: float) -> dict[str, Any]:
    """Whole numbers as scikit-learn takes them: it reads a float as a share of the rows."""
    return {name: min(int(size), _LARGEST_SIZE) for name, size in sizes.items()}

"""Rows and columns as scikit-learn's trees should see them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import polars as pl
from attrs import evolve

from tidycv.arrays import Floats, Ints
from tidycv.engines.contract import Args
from tidycv.engines.data import ModelData
from tidycv.engines.guards import repeat_by_frequency

# scikit-learn holds sizes in C integers. No tree is this deep, and no node this large.
LARGEST_COUNT = 2**30
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def canonical(data: ModelData) -> tuple[ModelData, Ints]:
    """The data in an order that depends only on its content, and where each column came from.

    scikit-learn breaks ties between splits by position and by rounding, so without this the same
    rows in another order could give another tree.
    """
    data = repeat_by_frequency(data)
    columns = np.array(sorted(range(len(data.names)), key=data.names.__getitem__), dtype=np.intp)
    data = data.select(columns)
    data = evolve(data, x=np.asfortranarray(data.x))
    key = np.zeros(len(data), dtype=np.uint64)
    for values in (*data.x.T, data.y, *(() if data.weights is None else (data.weights,))):
        # Zero and NaN each have several bit patterns, which must hash alike.
        key ^= np.fmin(values + 0.0, np.inf).view(np.uint64)
        key *= _ODD_MULTIPLIER
        key ^= key >> np.uint64(32)
    return data.take(np.argsort(key)), columns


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


def group_candidates(
    candidates: Sequence[Args], key: Callable[[Args], Hashable]
) -> list[list[int]]:
    """Positions of the candidates that share a key, and so can share a fit."""
    groups: dict[Hashable, list[int]] = {}
    for position, args in enumerate(candidates):
        groups.setdefault(key(args), []).append(position)
    return list(groups.values())


def importance_table(terms: Sequence[str], by_column: Floats) -> pl.DataFrame:
    """Importance summed over each term's columns, largest first."""
    totals: dict[str, float] = {}
    for term, value in zip(terms, by_column.tolist(), strict=True):
        totals[term] = totals.get(term, 0.0) + value
    rows = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
    return pl.DataFrame(rows, schema={"term": pl.String, "importance": pl.Float64}, orient="row")

"""scikit-learn's histogram booster, with its slowest chores done more quickly.

Both changes rest on private names. A version that does these chores elsewhere only loses the gain.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats, Ints
from tidycv.engines.trees.boost_grower import LeanGrowth
from tidycv.engines.trees.inputs import in_order
from tidycv.pieces import cached_slices

# Of more, scikit-learn samples whole rows to place its bins.
BINNED_ROWS = 200_000
# scikit-learn keeps infinity for the cut that parts off missing values.
_LAST_EDGE = 1e300


def fit_booster(booster: Any, x: Floats, y: NDArray[Any], weights: Floats | None) -> None:
    """As `booster.fit`, for valid parameters and no categorical columns."""
    if len(x) <= BINNED_ROWS:
        # Weights move the bins, and are passed on, from version 1.9.
        booster._bin_data = lambda x, weights=None, **_: _binned(booster._bin_mapper, x, weights)
    try:
        with suppress(AttributeError, ImportError, KeyError, TypeError):
            _with_lean_growth(type(booster).fit)(booster, x, y, weights)
            return
        booster.fit(x, y, weights)
    finally:
        vars(booster).pop("_bin_data", None)


def _binned(mapper: Any, x: Floats, weights: Floats | None) -> NDArray[np.uint8]:
    """What the mapper's `fit_transform` does, with one sort of each column."""

    @cache
    def ends(size: int) -> tuple[Ints, Ints]:
        """Between which of so many sorted values scikit-learn puts its edges."""
        (places,) = mapper.fit(np.arange(size, dtype=np.float64)[:, None]).bin_thresholds_
        return np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp)

    ends(len(x))
    bins, all_edges = np.empty(x.T.shape, dtype=np.uint8), []
    for part in cached_slices(len(bins), 2 * len(x)):
        cells = bins[part].ravel()
        for line, order in zip(*in_order(np.ascontiguousarray(x.T[part])), strict=True):
            known = line[: line.searchsorted(np.nan)]
            if np.count_nonzero(steps := known[1:] != known[:-1]) < mapper.n_bins - 1:
                edges = (known[:-1][steps] + known[1:][steps]) / 2
            else:
                if weights is None:
                    low, high = (known[end] for end in ends(len(known)))
                    edges = high - (high - low) / 2
                else:
                    own = weights.take(order[: len(known)] % len(x))
                    edges = _weighted_edges(known, own, mapper.n_bins - 1)
                edges = edges[np.append(True, edges[1:] != edges[:-1])]
            all_edges.append(edges := np.minimum(edges, _LAST_EDGE))
            stops = np.concatenate([[0], known.searchsorted(edges, "right"), [len(known)]])
            cells[order[: len(known)]] = np.arange(len(edges) + 1).repeat(stops[1:] - stops[:-1])
            cells[order[len(known) :]] = mapper.missing_values_bin_idx_
    mapper.bin_thresholds_, mapper.is_categorical_ = all_edges, np.zeros(len(bins), dtype=np.uint8)
    mapper.n_bins_non_missing_ = np.array([len(edges) + 1 for edges in all_edges], dtype=np.uint32)
    return bins.T


def _weighted_edges(ordered: Floats, weights: Floats, bins: int) -> Floats:
    """The values that part the weight evenly, or midpoints where a share is met exactly."""
    reached = weights.cumsum()
    shares = np.linspace(0, 100, bins + 1)[1:-1] / 100 * reached[-1]
    at = reached.searchsorted(shares)
    is_met = reached[at] - shares <= np.finfo(float).eps
    return (ordered[at] + ordered.take(at + is_met, mode="clip")) / 2


@cache
def _with_lean_growth(fit: Callable[..., Any]) -> Callable[..., Any]:
    """A copy of `fit` whose trees grow by `LeanGrowth`. Other fits are untouched."""
    plain = inspect.unwrap(fit)
    lean = type("TreeGrower", (LeanGrowth, plain.__globals__["TreeGrower"]), {})
    names = plain.__globals__ | {"TreeGrower": lean}
    copy = FunctionType(plain.__code__, names, None, plain.__defaults__, plain.__closure__)
    copy.__kwdefaults__ = plain.__kwdefaults__
    return copy

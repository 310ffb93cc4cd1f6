"""scikit-learn's histogram booster, with its slowest chores done on arrays.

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
from tidycv.engines.trees.inputs import in_order
from tidycv.pieces import cached_slices

# Of more, scikit-learn samples whole rows to place its bins.
BINNED_ROWS = 200_000
# scikit-learn keeps infinity for the cut that parts off missing values.
_LAST_EDGE = 1e300
_FIELDS = frozenset({
    "value", "count", "depth", "gain", "is_leaf", "left", "right", "missing_go_to_left",
    "feature_idx", "bin_threshold", "num_threshold", "is_categorical", "bitset_idx",
})  # fmt: skip


def fit_booster(booster: Any, x: Floats, y: NDArray[Any], weights: Floats | None) -> None:
    """As `booster.fit`, for valid parameters and no categorical columns."""
    if len(x) <= BINNED_ROWS:
        # Weights move the bins, and are passed on, from version 1.9.
        booster._bin_data = lambda x, weights=None, **_: _binned(booster._bin_mapper, x, weights)
    try:
        _with_quick_records(type(booster).fit)(booster, x, y, weights)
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
def _with_quick_records(fit: Callable[..., Any]) -> Callable[..., Any]:
    """A copy of `fit` whose trees are written down by `_predictor`. Other fits are untouched."""
    plain = inspect.unwrap(fit)
    if (grower := plain.__globals__.get("TreeGrower")) is None:
        return fit

    def make_predictor(self: Any, *args: Any, **options: Any) -> Any:
        with suppress(AttributeError, ImportError, TypeError, ValueError):
            return _predictor(self, *args, **options)
        return grower.make_predictor(self, *args, **options)

    quick = type("TreeGrower", (grower,), {"make_predictor": make_predictor})
    names = plain.__globals__ | {"TreeGrower": quick}
    copy = FunctionType(plain.__code__, names, None, plain.__defaults__, plain.__closure__)
    copy.__kwdefaults__ = plain.__kwdefaults__
    return copy


def _predictor(grower: Any, binning_thresholds: list[Floats]) -> Any:
    """A grown tree's records, written a field at a time and not a cell at a time."""
    from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
    from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

    if set(PREDICTOR_RECORD_DTYPE.names) != _FIELDS:
        raise TypeError("A field that is not known here would be left empty.")
    nodes, splits, waiting = list[Any](), [], [grower.root]
    while waiting:
        if not (node := waiting.pop()).is_leaf:
            splits.append(len(nodes))
            waiting += node.right_child, node.left_child
        nodes.append(node)
    place, found = {node: at for at, node in enumerate(nodes)}, [nodes[at] for at in splits]
    cuts = [(node.split_info.feature_idx, node.split_info.bin_idx) for node in found]
    records, at = np.zeros(len(nodes), dtype=PREDICTOR_RECORD_DTYPE), np.array(splits, dtype=int)
    records["value"] = [node.value for node in nodes]
    records["count"] = [node.n_samples for node in nodes]
    records["depth"] = [node.depth for node in nodes]
    records["gain"] = [node.split_info.gain if node.split_info else -1.0 for node in nodes]
    records["is_leaf"] = 1
    for name, values in {
        "is_leaf": 0,
        "left": at + 1,
        "right": [place[node.right_child] for node in found],
        "missing_go_to_left": [node.split_info.missing_go_to_left for node in found],
        "feature_idx": [column for column, _ in cuts],
        "bin_threshold": [cut for _, cut in cuts],
        # A cut after the last bin parts off the missing values.
        "num_threshold": [
            edges[cut] if cut < len(edges := binning_thresholds[column]) else np.inf
            for column, cut in cuts
        ],
    }.items():
        records[name][at] = values
    no_categories = np.zeros((0, 8), dtype=np.uint32)
    return TreePredictor(records, no_categories, no_categories)

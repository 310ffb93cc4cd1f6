"""scikit-learn estimators rebuilt on the user's own columns, for `extract_fit_engine`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Floats
from tidycv.engines.trees.builder import new_tree
from tidycv.engines.trees.nodes import Nodes

_LEAF, _UNDEFINED = -1, -2


def blank(estimator: Any, n_columns: int, classes: tuple[str, ...]) -> Any:
    """Fit a tree or a forest to nothing but the number of columns and the classes."""
    y = np.repeat(np.array(classes) if classes else np.zeros(1), 3)
    estimator.fit(np.zeros((len(y), n_columns)), y)
    if classes:
        estimator.classes_ = np.array(classes)
    return estimator


def fill_tree(estimator: Any, records: NDArray[Any], value: Floats, depth: int) -> Any:
    """Give an estimator these nodes. Its pickled state is the only way in that it offers."""
    values = np.ascontiguousarray(value.reshape(len(records), 1, -1))
    # The state must go into an empty tree: one that has nodes does not make room for more.
    tree_class, shape, _ = estimator.tree_.__reduce__()
    estimator.tree_ = tree_class(*shape)
    estimator.tree_.__setstate__(
        {"max_depth": depth, "node_count": len(records), "nodes": records, "values": values}
    )
    return estimator


def native_tree(
    nodes: Nodes, n_columns: int, classes: tuple[str, ...], params: dict[str, Any]
) -> Any:
    """The scikit-learn tree that has exactly these nodes."""
    estimator = blank(new_tree(bool(classes), **params), n_columns, classes)
    split = nodes.right >= 0
    with np.errstate(over="ignore"):
        # scikit-learn goes left on `<=`, after rounding the data to float32.
        rounded = nodes.threshold.astype(np.float32).astype(np.float64)
        threshold = np.maximum(np.nextafter(rounded, -np.inf), nodes.below.astype(np.float32))
    records = np.zeros(len(nodes), dtype=estimator.tree_.__getstate__()["nodes"].dtype)
    records["left_child"] = np.where(split, np.arange(len(nodes)) + 1, _LEAF)
    records["right_child"] = nodes.right
    records["feature"] = np.where(split, nodes.column, _UNDEFINED)
    records["threshold"] = np.where(split, threshold, _UNDEFINED)
    records["impurity"] = nodes.impurity / nodes.weight
    records["n_node_samples"] = nodes.count
    records["weighted_n_node_samples"] = nodes.weight
    records["missing_go_to_left"] = nodes.missing_left
    return fill_tree(estimator, records, nodes.value, int(nodes.depth.max()))

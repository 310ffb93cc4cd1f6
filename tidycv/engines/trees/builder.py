"""One call of scikit-learn's tree builder, on input that is already checked."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidycv.arrays import Bools, Floats


def new_tree(classifies: bool, **params: Any) -> Any:
    """An unfitted scikit-learn tree."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if classifies else DecisionTreeRegressor)(**params)


def gaps_in(x: NDArray[np.float32]) -> Bools | None:
    """The columns that have missing values, or None if none has."""
    return np.isnan(x.min(axis=0)) if np.isnan(x.min(initial=0)) else None


def fit_tree(
    x: Any, y: Floats, weights: Floats | None, gaps: Bools | None, params: dict[str, Any]
) -> Any:
    """The `tree_` of a regressor, or for the entropy of a classifier. `y` has two axes.

    `params` are the estimator's, but for `min_weight_leaf`, which is not a share of the weight.
    """
    classifies = params.get("criterion") == "entropy"
    if not classifies and "max_leaf_nodes" not in params:
        # These names are private. A version that changes them only loses the gain.
        with suppress(ImportError, TypeError):
            return _build(x, y, weights, gaps, params)
    params = dict(params)
    if weights is not None and "min_weight_leaf" in params:
        params["min_weight_fraction_leaf"] = min(params.pop("min_weight_leaf") / weights.sum(), 0.5)
    estimator = new_tree(classifies, **params)
    # scikit-learn looks for missing values only as part of its checks.
    return estimator.fit(x, y, sample_weight=weights, check_input=gaps is not None).tree_


def _build(
    x: Any, y: Floats, weights: Floats | None, gaps: Bools | None, params: dict[str, Any]
) -> Any:
    """What a regressor's `fit` does after its checks, which take as long as a small tree."""
    from sklearn.tree._criterion import MSE
    from sklearn.tree._splitter import BestSparseSplitter, BestSplitter
    from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

    (rows, width), outputs = x.shape, y.shape[1]
    tried, least = params.get("max_features", width), params.get("min_samples_leaf", 1)
    kind = BestSplitter if isinstance(x, np.ndarray) else BestSparseSplitter
    lightest = params.get("min_weight_leaf", 0.0)
    splitter = kind(MSE(outputs, rows), tried, least, lightest, params["random_state"], None)
    builder = DepthFirstTreeBuilder(
        splitter, params["min_samples_split"], least, lightest, params.get("max_depth", rows), 0.0
    )
    shape = width, np.ones(outputs, dtype=np.intp), outputs
    try:
        # From version 1.10, it asks for each column's count of categories.
        tree = Tree(*shape, np.full(width, -1, dtype=np.intp))
    except TypeError:
        tree = Tree(*shape)
    builder.build(tree, x, y, weights, gaps)
    return tree

"""Boosted trees, by scikit-learn's histogram gradient boosting."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arguments import check_count, check_number
from tidycv.arrays import Floats, Ints
from tidycv.display import Part
from tidycv.engines.contract import Args
from tidycv.engines.data import Mode, ModelData
from tidycv.engines.guards import (
    Rule,
    all_classes,
    check_args,
    importance_table,
    require_predictors,
)
from tidycv.engines.trees.booster import BINNED_ROWS, fit_booster
from tidycv.engines.trees.ensemble import EnsembleEngine, EnsembleModel, columns_to_try
from tidycv.engines.trees.inputs import canonical, sizes_for_sklearn
from tidycv.errors import UsageError, counted

_MODEL = "boost_tree()"
_MOST_BINS = 255
_MANY_ROWS = 50_000
_NOT_OFFERED = {
    "loss_reduction": "scikit-learn's boosting has no such limit; raise `min_n` instead",
    "sample_size": "scikit-learn's boosting uses every row for every tree; lower `mtry` instead",
    "stop_iter": "it would hold out rows that you did not choose; tune `trees` instead",
    "early_stopping": "it would hold out rows that you did not choose; tune `trees` instead",
}


def _check_bins(name: str, value: object) -> None:
    check_number(name, check_count(name, value, 2), 2, _MOST_BINS)


_RULES: dict[str, Rule] = {
    "trees": check_count,
    "tree_depth": check_count,
    "learn_rate": partial(check_number, low=0, ends=False),
    "min_n": check_count,
    "mtry": check_count,
    "l2_regularization": partial(check_number, low=0),
    "max_leaf_nodes": partial(check_count, minimum=2),
    "max_bins": _check_bins,
}


@frozen(eq=False, repr=False)
class BoostModel(EnsembleModel):
    """A booster fitted on `columns`, in that order. Its class labels are positions in `classes`."""

    estimator: Any
    columns: Ints
    terms: tuple[str, ...]
    classes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"BoostModel({counted(self.estimator.n_iter_, 'tree')})"

    def predict(self, new: ModelData) -> Floats:
        """The prediction after the last tree."""
        return self.predict_first(new, {self.estimator.n_iter_})[self.estimator.n_iter_]

    def predict_first(self, new: ModelData, sizes: set[int]) -> dict[int, Floats]:
        """Predictions after each of these numbers of trees."""
        if not len(new):
            return dict.fromkeys(sizes, np.empty((0, len(self.classes)) if self.classes else 0))
        booster = self.estimator
        staged = booster.staged_predict_proba if self.classes else booster.staged_predict
        # Rows are predicted one by one, so threads change no digit. They only pay for many rows.
        with _openmp().limit(limits=1 if len(new) < _MANY_ROWS else None):
            return {
                size: all_classes(values, booster.classes_, len(self.classes))
                if self.classes
                else values
                for size, values in enumerate(staged(new.x[:, self.columns]), start=1)
                if size in sizes
            }

    @property
    def native(self) -> Any:
        """scikit-learn's histogram booster, on the columns in the user's order."""
        booster = copy.deepcopy(self.estimator)
        for nodes in _node_arrays(booster):
            nodes["feature_idx"] = self.columns[nodes["feature_idx"]]
        return booster

    def describe(self) -> Sequence[Part]:
        """The booster's size and settings."""
        booster = self.estimator
        return (
            f"{counted(booster.n_iter_, 'tree')}, tree_depth {booster.max_depth}, "
            f"learn_rate {booster.learning_rate:g}, min_n {booster.min_samples_leaf}",
        )

    def importance(self) -> pl.DataFrame:
        """Each term's share of the total gain of all the splits."""
        nodes = np.concatenate(_node_arrays(self.estimator))
        splits = nodes[nodes["is_leaf"] == 0]
        gains = np.bincount(self.columns[splits["feature_idx"]], splits["gain"], len(self.terms))
        return importance_table(self.terms, gains / (gains.sum() or 1.0))


@frozen
class BoostEngine(EnsembleEngine):
    """Fits boosted trees on every row that it is given: there is no early stopping.

    The defaults are those of tidymodels with xgboost: `trees=15`, `tree_depth=6`, `learn_rate=0.3`,
    `min_n=1` (the fewest rows in a leaf) and `mtry` all the columns. `set_engine` takes
    scikit-learn's `l2_regularization` (1, as in xgboost), `max_leaf_nodes` and `max_bins`.
    """

    releases_gil_from = 200_000
    default_trees = 15

    def check(self, args: Args, mode: Mode) -> None:
        """Refuse an unknown argument or a bad value."""
        for name, reason in _NOT_OFFERED.items():
            if name in args:
                raise UsageError(f"{_MODEL} cannot take `{name}`: {reason}.")
        check_args(_MODEL, args, _RULES)

    def fit(self, data: ModelData, args: Args, seed: int) -> BoostModel:
        """Boost on one thread."""
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        require_predictors(_MODEL, data)
        width = len(data.names)
        counts = sizes_for_sklearn(
            max_iter=self._trees(args),
            max_depth=args.get("tree_depth", 6),
            min_samples_leaf=args.get("min_n", 1),
            **{name: args[name] for name in ("max_leaf_nodes", "max_bins") if name in args},
        )
        mtry = columns_to_try(args, width, width)
        kind = HistGradientBoostingClassifier if data.classes else HistGradientBoostingRegressor
        booster = kind(
            **{"max_leaf_nodes": None, **counts},
            learning_rate=float(args.get("learn_rate", 0.3)),
            l2_regularization=float(args.get("l2_regularization", 1)),
            # scikit-learn takes a share of the columns and rounds it up.
            max_features=1.0 if mtry == width else (mtry - 0.5) / width,
            early_stopping=False,
            random_state=seed % 2**32,
        )
        terms = data.terms
        data, columns = canonical(data, quick=len(data) <= BINNED_ROWS)
        # A column with no known value cannot be binned. `canonical` made this array.
        x = data.x
        x[:, np.isnan(np.fmin.reduce(x))] = 0
        # The penalty is measured against the weights, whose unit must not matter.
        weights = None if data.weights is None else data.weights / data.weights.mean()
        with _openmp().limit(limits=1):
            fit_booster(booster, x, data.y.astype(np.intp) if data.classes else data.y, weights)
        return BoostModel(booster, columns, terms, data.classes)


def _node_arrays(booster: Any) -> list[Any]:
    """Each tree's nodes, to which scikit-learn has no public way."""
    return [tree.nodes for step in booster._predictors for tree in step]


@cache
def _openmp() -> Any:
    """OpenMP's thread limit, which is set for the calling thread alone. Finding it is slow."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
